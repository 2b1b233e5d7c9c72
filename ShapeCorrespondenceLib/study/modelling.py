"""Adding the shape model to a draft of the results."""

from __future__ import annotations

import numpy as np
from pandas import DataFrame

from ..geometry.arrays import Array
from ..geometry.surface import Surface
from ..io.shapes import write_shape
from ..io.tables import write_table
from ..model.quality import model_quality
from ..model.shape_model import ShapeModel
from .results import Results

_SCORE_COLUMNS = 10
"""Modes listed in subjects.csv; model/scores.csv has them all."""


def write_model(draft: Results) -> None:
    """Model the subjects whose status is ok, and add their scores to subjects.csv."""
    if not draft.ids:
        return
    points, _ = draft.points()
    cells = draft.shape(draft.ids[0])
    if isinstance(cells, Surface) and draft.subjects.at[draft.ids[0], "reflected"] == "yes":
        cells = cells.turned_inside_out()
    shares = np.zeros(points.shape[1])
    for own in points:
        weights = cells.with_points(own).weights
        shares += weights / weights.sum()
    model = ShapeModel(scaling=draft.settings.space == "shape").fit(points, shares)

    folder = draft.folder / "model"
    model.save(folder / "model.npz")
    write_shape(folder / "mean.vtp", cells.with_points(model.mean_), _first_modes(model))
    variances = {
        "mode": np.arange(1, len(model.modes_) + 1),
        "variance": model.variances_,
        "share": model.explained_variance_ratio_,
    }
    write_table(folder / "variances.csv", DataFrame(variances))
    gaps = draft.subjects.loc[draft.ids, "reconstruction_rms"].to_numpy()
    write_table(folder / "quality.csv", DataFrame(model_quality(model, gaps)))
    _write_scores(draft, model)


def _first_modes(model: ShapeModel) -> dict[str, Array]:
    """How far each point moves for one standard deviation, to colour the mean by."""
    moves = np.linalg.norm(model.modes_[:3], axis=2) * model.deviations_[:3, None]
    return {f"mode_{number}": lengths for number, lengths in enumerate(moves, 1)}


def _write_scores(draft: Results, model: ShapeModel) -> None:
    names = [f"mode_{number + 1}" for number in range(len(model.modes_))]
    scores = DataFrame(model.scores_ / model.deviations_, draft.ids, names)
    scores.insert(0, "centroid_size", model.sizes_)
    write_table(draft.folder / "model" / "scores.csv", scores.reset_index(names="id"))
    table = draft.subjects.join(scores.iloc[:, : 1 + _SCORE_COLUMNS])
    write_table(draft.folder / "subjects.csv", table.reset_index())
