"""Keeping a difference in how scans were made from passing for a difference in anatomy."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...core.acquisition import Acquisition
from ...errors import ShapeCorrespondenceError
from ...geometry.arrays import Array, norms
from ..aligned import Aligned
from ..description import ACQUISITION
from ..regression import Design, Regression
from ..scales import edge_graph
from .plan import Plan

# Voxels move a curved surface by about this many times their edge squared times its curvature,
# as measured on hippocampi at 1 and 3 mm.
_SMOOTHING = 1 / 4
_HARMLESS = 0.25  # Of the effect's typical standard error. Such a bias adds under 1% of findings.
# The differences between groups that count, in the log of a resolution, in the share of
# scans with a unit, and in the share of the shape that is missing.
_RESOLUTION, _UNIT, _MISSING = 0.2, 0.01, 0.05
_SEPARABLE = 0.2  # The least share of the term's variance that a factor must leave.


def allow_for_acquisition(
    plan: Plan, design: Design, shapes: Aligned, made: Sequence[Acquisition | None]
) -> tuple[Design, dict[str, str]]:
    """The design with each factor that could bias it, and what was done about each."""
    first = fit = Regression(design)
    done = {}
    for name, values, harmless in _factors(shapes, [one or Acquisition() for one in made], first):
        if _difference(fit, values) <= harmless:
            continue
        if plan.request.ignore_acquisition:
            done[name] = "ignored"
            continue
        design = replace(design, nuisance=np.column_stack([design.nuisance, values]))
        fit = Regression(design)
        kept = np.linalg.svd(fit.tested @ first.tested.T)[1].min() ** 2 if fit.estimable else 0
        if kept < _SEPARABLE:
            raise ShapeCorrespondenceError(
                f"The effect of {':'.join(plan.tested)} cannot be told from that of "
                f"{ACQUISITION[name]}, which alone can give a finding. {_REMEDIES[name]} To test "
                "all the same, give --ignore-acquisition (in Slicer, tick it under Advanced)."
            )
        done[name] = "adjusted"
    return design, done


_REMEDIES = {
    "voxel_size": "See acquisition.csv, and resample all scans to the coarsest voxels.",
    "image_size": "Give the pictures a scale, or bring them to one resolution and size.",
    "edge_length": "See acquisition.csv, and make all shapes in one way, at one resolution.",
    "unit": "Give each subject's unit in the column 'units'.",
    "missing": "Cut all shapes to the part that they share, with cutting planes.",
}


def _factors(
    shapes: Aligned, made: Sequence[Acquisition], fit: Regression
) -> Iterator[tuple[str, Array, float]]:
    """Each factor's name, its value for each scan, and the difference in it that does no harm."""
    voxels, images, has_unit = np.array([(x.voxel_size, x.image_size, x.has_unit) for x in made]).T
    if not shapes.scaling:
        yield "unit", has_unit, _UNIT
    # In pictures with no scale, only their own size hints at their resolution.
    if images.all() and not has_unit.any():
        if _difference(fit, np.log(images)) <= _RESOLUTION:
            voxels = 0 * voxels
        elif shapes.scaling:
            voxels = voxels * images.mean() / images
        else:
            yield "image_size", np.log(images), _RESOLUTION
    spacings = {"voxel_size" if has_unit.any() else "image_size": voxels}
    if (edges := np.array([x.edge_length for x in made])).all():
        # A larger shape has longer edges or more of them. Only both at once show another method.
        relative = edges / shapes.sizes * shapes.sizes.mean()
        if min(_difference(fit, np.log(own)) for own in (edges, relative)) > _RESOLUTION:
            spacings["edge_length"] = relative if shapes.scaling else edges
    for name, spacing in spacings.items():
        if shapes.cells and spacing.any():
            scatter = np.median(np.linalg.norm(fit.residuals(shapes.heights), axis=0))
            error = 2 * scatter / np.sqrt(fit.freedom * len(fit.persons))
            yield name, _SMOOTHING * _curvature(shapes) * spacing**2, max(_HARMLESS * error, 1e-12)
    yield "missing", ~shapes.valid @ shapes.weights / shapes.weights.sum(), _MISSING


def _difference(fit: Regression, values: Array) -> float:
    """How far values, (n,), go with the term: for two equal groups, their difference."""
    return 2 * float(np.linalg.norm(fit.tested @ fit.residuals(values)) / np.sqrt(len(fit.persons)))


def _curvature(shapes: Aligned) -> float:
    """The RMS turn of the mean's normal for each unit of length."""
    assert shapes.cells is not None
    edges = edge_graph(shapes.cells).tocoo()
    turns = norms(shapes.normals[edges.row] - shapes.normals[edges.col])
    return float(np.linalg.norm(turns) / np.linalg.norm(edges.data))
