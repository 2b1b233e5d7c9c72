"""The region of interest that cutting planes bound."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from ...core.issues import Issue
from ...errors import ShapeCorrespondenceError
from ...geometry.arrays import Array
from ...geometry.landmarks import Landmarks
from ...geometry.plane import Plane
from ...geometry.surface import Surface


def facing_inward(
    planes: Sequence[Plane], surface: Surface, landmarks: Landmarks
) -> tuple[Plane, ...]:
    """The planes, each facing its chosen side, or that with more landmarks, or more surface."""
    turned = []
    for plane in planes:
        heights = plane.heights(landmarks.points[landmarks.present])
        # A plane is often drawn through landmarks, which then lie on neither side.
        votes = np.sign(heights[np.abs(heights) > 0.02 * surface.radius]).sum()
        votes = votes or surface.weights @ np.sign(plane.heights(surface.points))
        turned.append(plane if plane.directed or votes >= 0 else Plane(plane.origin, -plane.normal))
    return tuple(turned)


def inside(planes: Sequence[Plane], points: Array) -> Array:
    """Whether each point, (n, 3), is on the side that every plane faces."""
    return np.all([np.ones(len(points), bool), *(p.heights(points) >= 0 for p in planes)], axis=0)


def shared_region(mesh: Surface, masks: Iterable[tuple[str, Array]]) -> Array:
    """Which triangles lie inside every subject's planes, given each one's ID and point mask."""
    kept = np.ones(len(mesh.triangles), bool)
    for name, mask in masks:
        kept &= mask[mesh.triangles].all(axis=1)
        if not kept.any():
            raise ShapeCorrespondenceError(Issue.of("planes_leave_nothing", subject=name))
    return kept
