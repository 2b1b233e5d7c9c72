"""The template's points, bound to a target surface."""

from __future__ import annotations

import numpy as np

from ...geometry.arrays import Array
from ...geometry.closest import Locator


class Sites:
    """Points that move only over one target, each remembering the triangle that it is on."""

    def __init__(
        self, locator: Locator, goals: Array, triangles: Array, missing: Array, on_boundary: Array
    ) -> None:
        """Start at the points nearest to `goals`, (n, 3), that are reached from `triangles`.

        `missing` sites have nothing of the target near them, and go wherever they are sent. Those
        `on_boundary` only slide along the target's open edge, so that the mesh cannot shrink.
        """
        self.locator, self.missing, self.on_boundary, self.triangles = (
            locator,
            missing,
            on_boundary,
            triangles,
        )
        self.points, self.triangles = self.reach(np.arange(len(goals)), goals)

    def project(self, goals: Array, normals: Array | None = None) -> None:
        """Start again, at the closest points on the whole target."""
        self.points, self.triangles = self.find(np.arange(len(goals)), goals, normals)

    def reach(self, rows: Array, goals: Array) -> tuple[Array, Array]:
        """The points and triangles that these sites get to by walking toward `goals`."""
        found = self.locator.walk(self._to_boundary(rows, goals), self.triangles[rows])
        return np.where(self.missing[rows, None], goals, found.points), found.triangles

    def find(self, rows: Array, goals: Array, normals: Array | None) -> tuple[Array, Array]:
        """Like `reach`, but anywhere on the target that faces the way of `normals`."""
        facing = None if normals is None else normals * ~self.on_boundary[rows, None]
        found = self.locator.closest(self._to_boundary(rows, goals), facing)
        return np.where(self.missing[rows, None], goals, found.points), found.triangles

    def move(self, rows: Array, points: Array, triangles: Array) -> None:
        self.points[rows], self.triangles[rows] = points, triangles

    def normals(self, rows: Array) -> Array:
        """The target's unit normals at these sites."""
        return self.locator.within(self.points[rows], self.triangles[rows]).normals

    def _to_boundary(self, rows: Array, goals: Array) -> Array:
        on_boundary = self.on_boundary[rows]
        if on_boundary.any():
            goals = goals.copy()
            goals[on_boundary] = self.locator.closest_on_boundary(goals[on_boundary])
        return goals
