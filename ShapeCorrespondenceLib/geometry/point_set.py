"""Landmarks as a shape of their own."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np

from .arrays import Array, unit
from .surface import Surface


@dataclass(frozen=True, eq=False)
class PointSet(Surface):
    """A mesh with vertices and no triangles. Points in two dimensions lie at z = 0."""

    kind: ClassVar[str] = "landmarks"
    triangles: Array = field(default_factory=lambda: np.empty((0, 3), np.intp))
    links: Array = field(default_factory=lambda: np.empty((0, 2), np.intp))
    """(m, 2): the points that a drawing joins."""

    @property
    def flat(self) -> bool:
        """Whether the points have one z, and so two dimensions."""
        heights = self.points[np.isfinite(self.points[:, 2]), 2]
        return bool((heights == heights[:1]).all())

    @cached_property
    def normals(self) -> Array:
        """Away from the centre, (n, 3)."""
        return unit(self.points - self.points.mean(axis=0))

    @cached_property
    def weights(self) -> Array:
        return np.ones(len(self.points))

    def with_points(self, points: Array) -> PointSet:
        return PointSet(points, links=self.links)

    def turned_inside_out(self) -> PointSet:
        return self
