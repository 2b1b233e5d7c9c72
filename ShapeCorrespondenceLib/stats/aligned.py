"""A sample as a test takes it."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ..core.sample import ShapeSample
from ..geometry.arrays import Array, dots, unit
from .displacement import outward_normals
from .procrustes import align
from .scales import Scales

# Differences under this share of the size are rounding, which must not pass for a finding.
_ROUNDING = 1e-7


class Aligned:
    """Some `rows` of a sample, superimposed by least squares on the points that each has.

    Attributes:
        mean: (p, d), and `cells`, the same as a shape if the sample has cells.
        offsets: From the mean, (n, p, d), and `heights`, their part along its `normals`, (n, p).
        sizes: (n,), centroid sizes before any `scaling`.
    """

    def __init__(self, sample: ShapeSample, rows: Array | None = None, *, scaling: bool) -> None:
        rows = np.arange(len(sample)) if rows is None else rows
        self.valid, self.weights, self.scaling = sample.valid[rows], sample.weights, scaling
        points = sample.points[rows]
        alignment = align(points, self.weights, scaling=scaling, valid=self.valid, overwrite=True)
        self.mean, self.sizes, self.offsets = alignment.mean, alignment.sizes, alignment.points
        self.offsets -= self.mean
        still = np.ptp(self.offsets, axis=0).max(axis=1) < _ROUNDING * self.sizes.mean()
        self.offsets[:, still] = 0
        self.cells = sample.cells and sample.cells.with_points(self.mean)
        # Landmarks have no normals, so outward is away from their centre.
        self.normals = outward_normals(self.cells) if self.cells else unit(self.mean)
        self.heights = dots(self.offsets, self.normals)

    @cached_property
    def scales(self) -> Scales:
        return Scales(self.cells, len(self.mean))
