"""Writing one shape of the model as a mesh: its mean, any scores, or a group's mean."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from ...core.text import number
from ...errors import ShapeCorrespondenceError
from ...geometry.arrays import Array
from ...io.names import extension
from ...io.shapes import write_shape
from ...stats.chosen_shapes import ChosenShapes, check_mode, choose_shapes
from ...stats.design.covariates import find_name
from ...stats.displacement import outward_part
from ...stats.group_means import group_mean, members, sample_column
from ..results import Results

MESH_FORMATS = ("ply", "stl", "vtp")
_FURTHEST = 10  # Standard deviations. A larger score was surely meant in another unit.
_MODE = re.compile(r"\s*mode[_ ]?(\d{1,9})\s*=", re.IGNORECASE)


def write_mesh(
    results: Results,
    shape: str,
    format: str,
    path: Path,
    *,
    detail: bool,
    adjust: str | None,
    keep: str | None,
    space: str | None,
) -> None:
    """Write a `named_shape`, with its displacement from the mean."""
    if extension(path) != f".{format}":
        raise ShapeCorrespondenceError(
            f"Other programs would not know {path.name} for a mesh of the format {format}. End "
            f"its name with .{format}."
        )
    # Groups that differ in a covariate would otherwise lose their own difference with it.
    if not keep and "=" in shape and not _MODE.match(shape):
        keep = shape.partition("=")[0]
    chosen = choose_shapes(results.sample, results.model, space=space, adjust=adjust, keep=keep)
    mean = chosen.mean
    if format != "vtp" and mean.kind != "surface":
        raise ShapeCorrespondenceError(
            f"The format {format} holds only surfaces, and this study has none. Use vtp."
        )
    points = named_shape(chosen, shape)
    mean, mesh = (
        (results.in_detail(chosen.model.mean_), results.in_detail(points))
        if detail
        else (mean, mean.with_points(points))
    )
    outward = outward_part(mean, mesh.points - mean.points)
    write_shape(path, mesh, {"outward_from_mean": outward})


def named_shape(chosen: ChosenShapes, name: str) -> Array:
    """The points, (p, d), of "mean", "mode_1=2", "mode_1=2,mode_3=-1" or "group=patient"."""
    if name.strip().lower() == "mean":
        return chosen.model.mean_
    if _MODE.match(name):
        return chosen.model.instance(_scores(name, len(chosen.model.modes_)))
    column_name, equals, level = name.partition("=")
    if not equals:
        raise ShapeCorrespondenceError(
            f"There is no shape '{name}'. Give mean, scores in standard deviations such as "
            "mode_1=2, or a column and one of its values such as group=patient."
        )
    column = sample_column(chosen.sample, column_name, categorical=True)
    level = find_name(level, column.levels, f"value of {column.name}")
    return group_mean(members(chosen.sample, column, level), chosen.model)


def _scores(text: str, modes: int) -> Array:
    scores = np.full(modes, np.nan)
    _, *parts = _MODE.split(text)
    for mode, written in zip(map(int, parts[::2]), parts[1::2], strict=True):
        value = number(written.strip(" ,;"))
        check_mode(mode, modes)
        if value is None or not abs(value) <= _FURTHEST or np.isfinite(scores[mode - 1]):
            raise ShapeCorrespondenceError(
                f"'{text}' does not give mode {mode} one score from -{_FURTHEST} to {_FURTHEST} "
                "standard deviations. Write scores as in mode_1=2,mode_2=-1."
            )
        scores[mode - 1] = value
    return np.nan_to_num(scores)
