"""A triangle mesh."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..work.archive import Record
from .arrays import Array, as_points, norms, rms_radius, unit

_BLOCK = 65_536  # Triangles at a time, which keeps a large scan's temporaries small.


@dataclass(frozen=True, eq=False)
class Surface(Record):
    """A triangle mesh in RAS: open or closed, of any topology, wound so normals point outward."""

    kind: ClassVar[str] = "surface"
    points: Array
    """(n, 3)."""
    triangles: Array
    """(m, 3) indices into `points`."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "points", as_points(self.points))
        object.__setattr__(self, "triangles", np.asarray(self.triangles, np.intp))

    @cached_property
    def area_vectors(self) -> Array:
        """Each triangle's normal times its area, (m, 3)."""
        vectors = np.empty(self.triangles.shape)
        for start in range(0, len(vectors), _BLOCK):
            rows = slice(start, start + _BLOCK)
            first, second, third = self.points.take(self.triangles[rows].T, axis=0)
            vectors[rows] = np.cross(second - first, third - first) / 2
        return vectors

    @cached_property
    def areas(self) -> Array:
        """Of the triangles, (t,)."""
        return norms(self.area_vectors)

    @cached_property
    def normals(self) -> Array:
        """Unit normals at the points, (n, 3)."""
        return unit(np.column_stack([self.gather(axis) for axis in self.area_vectors.T]))

    @cached_property
    def weights(self) -> Array:
        """The area that each point stands for, (n,)."""
        return self.gather(self.areas) / 3

    @cached_property
    def radius(self) -> float:
        """The RMS distance of the surface from its centre."""
        return rms_radius(self.points, self.weights)

    @property
    def edges(self) -> Array:
        """Each edge once, lower index first, (e, 2)."""
        return self._edge_uses[0]

    @cached_property
    def boundary(self) -> Array:
        """Whether each point lies on an open edge, (n,)."""
        edges, uses = self._edge_uses
        return np.bincount(edges[uses == 1].ravel(), minlength=len(self.points)) > 0

    @cached_property
    def _edge_uses(self) -> tuple[Array, Array]:
        starts, ends = self.triangles.ravel(), self.triangles[:, [1, 2, 0]].ravel()
        codes = np.minimum(starts, ends) * len(self.points) + np.maximum(starts, ends)
        codes, uses = np.unique(codes, return_counts=True)
        return np.column_stack(np.divmod(codes, len(self.points))), uses

    def gather(self, values: Array) -> Array:
        """Sum one number per triangle onto its three corners."""
        return np.bincount(self.triangles.ravel(), values.repeat(3), len(self.points))

    def with_points(self, points: Array) -> Surface:
        return Surface(points, self.triangles)

    def turned_inside_out(self) -> Surface:
        return Surface(self.points, self.triangles[:, ::-1])
