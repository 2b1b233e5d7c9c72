"""A sample as a test takes it."""

from __future__ import annotations

from copy import copy
from functools import cached_property

import numpy as np

from ..core.sample import ShapeSample
from ..geometry.arrays import Array, dots, unit
from ..geometry.similarity import Similarity
from .displacement import outward_normals
from .procrustes import align
from .regression import patterns
from .scales import Scales

# Differences under this share of the size are rounding, which must not pass for a finding.
_ROUNDING = 1e-7
_AT_ONCE = 512  # Points, so that a large cohort is not copied whole.


class Aligned:
    """Some `rows` of a sample, superimposed by least squares on the points that each has.

    Attributes:
        mean: (p, d), and `cells`, the same as a shape if the sample has cells.
        offsets: From the mean, (n, p, d), and `heights`, their part along its `normals`, (n, p).
            With `scaling`, the offsets are projected onto the tangent space at the mean.
        sizes: (n,), centroid sizes before any `scaling`.
        turn: (d, d), which turns rows of points as the sample's first scan is, if it is left out.
        length: The unit in which sums of squares are given. With `scaling` it is the centroid
            size as geomorph defines it, which makes them squared Procrustes distances.
    """

    def __init__(self, sample: ShapeSample, rows: Array | None = None, *, scaling: bool) -> None:
        rows = np.arange(len(sample)) if rows is None else rows
        self.valid, self.weights, self.scaling = sample.valid[rows], sample.weights, scaling
        points, self.bodies = sample.points[rows], sample.bodies
        alignment = align(
            points,
            self.weights,
            scaling=scaling,
            valid=self.valid,
            overwrite=True,
            bodies=self.bodies,
        )
        self.mean, self.sizes, self.offsets = alignment.mean, alignment.sizes, alignment.points
        self.offsets -= self.mean
        still = np.ptp(self.offsets, axis=0).max(axis=1) < _ROUNDING * self.sizes.mean()
        self.offsets[:, still] = 0
        self.cells = sample.cells and sample.cells.with_points(self.mean)
        # Landmarks have no normals, so outward is away from their centre.
        self.normals = outward_normals(self.cells) if self.cells else unit(self.mean)
        self.heights = dots(self.offsets, self.normals)
        self.turn = Similarity.fit(self.mean, sample.points[0], self.weights).rotation.T
        self.length = self.sizes.mean() * np.sqrt(len(self.mean)) if scaling else 1.0
        if scaling and self.bodies is None:
            weighted = self.mean * self.weights[:, None]
            for offset in self.offsets:
                offset -= self.mean * np.vdot(offset, weighted) / np.vdot(self.mean, weighted)

    def holding(self, values: Array, *, mapped: bool = True) -> Aligned:
        """The same scans with `values` as their offsets: (n, p), or (n, 1) unless `mapped`."""
        other = copy(self)
        other.valid, other.length = np.isfinite(values) & (self.valid if mapped else True), 1.0
        known = np.where(other.valid, values, 0).astype(float)
        centres = known.sum(axis=0) / np.maximum(other.valid.sum(axis=0), 1)
        other.heights = (known - centres) * other.valid
        other.heights[:, np.abs(other.heights).max(axis=0) < _ROUNDING * np.abs(centres)] = 0
        other.offsets = other.heights[..., None]
        if not mapped:
            other.mean, other.weights, other.cells = self.mean[:1], np.ones(1), None
        return other

    @property
    def of_vectors(self) -> bool:
        """Whether offsets count in every direction, as landmarks' do, and not as `heights`."""
        return self.cells is None and self.offsets.shape[2] > 1

    @property
    def to_rms(self) -> float:
        """The factor from the root of a sum of squares in `compact` to an RMS distance."""
        return self.length / np.sqrt(len(self.mean))

    @cached_property
    def compact(self) -> tuple[Array, Array]:
        """Columns that give every sum of squares of the weighted offsets, and who has each.

        Both are (n, k). Points that the same scans have need no more columns than there are scans.
        """
        columns, present = [], []
        for points in patterns(self.valid):
            if len(points) * self.offsets.shape[2] <= len(self.offsets):
                columns.append(self._weighted(points))
            else:
                parts = map(self._weighted, np.array_split(points, len(points) // _AT_ONCE + 1))
                variances, axes = np.linalg.eigh(sum(rows @ rows.T for rows in parts))
                columns.append(axes * np.sqrt(np.maximum(variances, 0)))
            present.append(self.valid[:, points[:1]].repeat(columns[-1].shape[1], axis=1))
        return np.hstack(columns) / self.length, np.hstack(present)

    @cached_property
    def scales(self) -> Scales:
        return Scales(self.cells, len(self.mean))

    def _weighted(self, points: Array) -> Array:
        rows = self.offsets[:, points] * np.sqrt(self.weights[points, None])
        return rows.reshape(len(rows), -1)
