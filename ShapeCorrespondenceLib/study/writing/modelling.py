"""Adding the shape model to a draft of the results."""

from __future__ import annotations

import math

import numpy as np
from pandas import DataFrame

from ...geometry.arrays import Array, as_points
from ...geometry.surface import Surface
from ...io.frames import to_lps
from ...io.meshes import read_vtp
from ...io.shapes import write_shape
from ...io.tables import write_table
from ...stats.quality import model_quality
from ...stats.shape_model import ShapeModel
from ..manifest import write_manifest
from ..results import Results

_SCORE_COLUMNS = 10
"""Modes in subjects.csv and modes.vtp; scores.csv and model.npz have them all."""
_WHOLE = 0.98  # The share of valid points above which the fit's own estimates do no harm.
_FEWEST_WHOLE, _MOST_WHOLE = 3, 100  # Enough to have modes; more would only cost time.


def write_model(draft: Results) -> None:
    """Model the subjects whose status is ok, and add their scores to subjects.csv."""
    if not draft.ids:
        return
    points, valid = draft.points()
    cells = draft.shape(draft.ids[0])
    if isinstance(cells, Surface) and draft.subjects.at[draft.ids[0], "reflected"] == "yes":
        cells = cells.turned_inside_out()
    shares = np.zeros(points.shape[1])
    for own in points:
        weights = cells.with_points(own).weights
        shares += weights / weights.sum()
    _complete_broken(draft, points, valid, shares)
    model = ShapeModel(scaling=draft.settings.space == "shape").fit(points, shares)

    folder = draft.folder / "model"
    model.save(folder / "model.npz")
    write_shape(folder / "mean.vtp", cells.with_points(model.mean_), _first_modes(model))
    write_shape(folder / "modes.vtp", cells.with_points(model.mean_), _mode_vectors(model))
    variances = {
        "mode": np.arange(1, len(model.modes_) + 1),
        "variance": model.variances_,
        "share": model.explained_variance_ratio_,
    }
    write_table(folder / "variances.csv", DataFrame(variances))
    gaps = draft.subjects.loc[draft.ids, "reconstruction_rms"].to_numpy()
    write_table(folder / "quality.csv", DataFrame(model_quality(model, gaps)))
    _write_scores(draft, model)


def fill_gaps(results: Results, subject: str, model: ShapeModel) -> Array:
    """Rewrite a subject's invalid points as the model's likeliest, and give its `points`."""
    (fitted,), (valid,) = results.points([subject])
    shape, scalars = read_vtp(results.shape_path(subject))
    points = model.complete(fitted, valid)
    # From the model's terms to the subject's own: its unit, its side and, for a contour, its plane.
    start, end = fitted.mean(axis=0), shape.points.mean(axis=0)
    own = (points - start) @ np.linalg.lstsq(fitted - start, shape.points - end)[0] + end
    own[valid] = shape.points[valid]
    write_shape(results.shape_path(subject), shape.with_points(own), scalars)
    return points


def _complete_broken(draft: Results, points: Array, valid: Array, weights: Array) -> None:
    """Estimate broken subjects' gaps from the whole ones, or their breaks would become modes."""
    whole = valid.mean(axis=1) >= _WHOLE
    if whole.all() or whole.sum() < _FEWEST_WHOLE:
        return
    rows = np.flatnonzero(whole)[:: math.ceil(whole.sum() / _MOST_WHOLE)]
    model = ShapeModel(scaling=draft.settings.space == "shape").fit(points[rows], weights)
    for row in np.flatnonzero(~whole):
        points[row] = fill_gaps(draft, draft.ids[row], model)
    write_manifest(draft.folder, draft.info | {"completed": int(np.sum(~whole))})


def _first_modes(model: ShapeModel) -> dict[str, Array]:
    """How far each point moves for one standard deviation, to colour the mean by."""
    moves = np.linalg.norm(model.modes_[:3], axis=2) * model.deviations_[:3, None]
    return {f"mode_{number}": lengths for number, lengths in enumerate(moves, 1)}


def _mode_vectors(model: ShapeModel) -> dict[str, Array]:
    """Each point's move for one standard deviation, in the file's frame, for other programs."""
    spans = zip(model.modes_[:_SCORE_COLUMNS], model.deviations_, strict=False)
    return {
        f"mode_{number}": to_lps(as_points(mode * deviation))
        for number, (mode, deviation) in enumerate(spans, 1)
    }


def _write_scores(draft: Results, model: ShapeModel) -> None:
    names = [f"mode_{number + 1}" for number in range(len(model.modes_))]
    scores = DataFrame(model.scores_ / model.deviations_, draft.ids, names)
    scores.insert(0, "centroid_size", model.sizes_)
    write_table(draft.folder / "model" / "scores.csv", scores.reset_index(names="id"))
    table = draft.subjects.join(scores.iloc[:, : 1 + _SCORE_COLUMNS])
    write_table(draft.folder / "subjects.csv", table.reset_index())
