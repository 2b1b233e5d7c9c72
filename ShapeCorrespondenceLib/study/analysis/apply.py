"""Scoring newly fitted subjects against a finished run."""

from __future__ import annotations

import shutil
from typing import Any

import numpy as np
from pandas import DataFrame

from ...core.issues import Issue
from ...geometry.arrays import rms_radius
from ...io.meshes import read_vtp
from ...io.shapes import write_shape
from ...io.tables import write_table
from ...stats.norms import FEWEST, Norms
from ..results import Results
from ..writing.modelling import fill_gaps

# No patient is this many times larger or smaller than a cohort; the nearest wrong unit is ten.
_WRONG_UNITS = 4.0


def score_subjects(frozen: Results, new: Results) -> None:
    """Add scores to `new`'s subjects.csv and shapes, and complete its partial shapes.

    `frozen` is only read. Its model is copied, so that the new folder can be viewed on its own.
    """
    model = frozen.model
    norms = Norms(model, frozen.mean, *frozen.points()) if len(frozen.ids) >= FEWEST else None
    table = new.subjects.copy()
    rows = {}
    for subject in table.index[table["status"] != "failed"]:
        rows[subject] = _score(subject, frozen, new, norms)
        ratio = rows[subject]["centroid_size"] / np.median(model.sizes_)
        plausible = model.scaling or 1 / _WRONG_UNITS < ratio < _WRONG_UNITS
        if table.at[subject, "status"] == "ok" and not plausible:
            table.at[subject, "status"] = "check"
            issue = Issue.of("size_unlike_run", ratio=ratio)
            message, codes = table.at[subject, "message"], table.at[subject, "issues"]
            table.at[subject, "message"] = f"{message or f'{subject}:'} {issue}"
            table.at[subject, "issues"] = f"{issue.code} {codes}".strip()
    table = table.join(DataFrame.from_dict(rows, orient="index"))
    table = table.sort_values("status", key=lambda column: column == "ok", kind="stable")
    write_table(new.folder / "subjects.csv", table.reset_index(names="id"))
    (new.folder / "model").mkdir(exist_ok=True)
    for name in ("model.npz", "mean.vtp", "quality.csv"):
        shutil.copyfile(frozen.folder / "model" / name, new.folder / "model" / name)


def _score(subject: str, frozen: Results, new: Results, norms: Norms | None) -> dict[str, Any]:
    model, path = frozen.model, new.shape_path(subject)
    (fitted,), (valid,) = new.points([subject])
    points = fitted if valid.all() else model.complete(fitted, valid)
    if not valid.all():
        fill_gaps(new, subject, fitted, points)

    listed = frozen.subjects.columns.str.startswith("mode_").sum()
    modes = (model.transform(points) / model.deviations_)[:listed]
    row = {"centroid_size": rms_radius(points, model.weights_)}
    row |= {f"mode_{number}": value for number, value in enumerate(modes, 1)}
    if norms:
        score = norms.score(points, valid)
        shape, scalars = read_vtp(path)
        write_shape(path, shape, scalars | {"standard_score": score.standard_scores})
        row |= {
            "distance": score.distance,
            "distance_limit": score.limit,
            "distance_p": score.p,
            "beyond_limit": int(score.distance > score.limit),
        }
    return row
