"""Lending a scan's fine detail to a shape of the model, whose mesh is coarser."""

from __future__ import annotations

import numpy as np

from .arrays import Array
from .closest import Locator
from .similarity import Similarity
from .surface import Surface
from .topology import compact

_BEYOND = 3.0  # In the mesh's mean spacing: a part of the scan this far from it is not modelled.


def detailed(scan: Surface, mesh: Surface, points: Array) -> Surface:
    """The scan, deformed as its corresponding `mesh` would be to have these `points`, (p, 3)."""
    places = Locator(mesh).closest(scan.points, scan.normals)
    pose = Similarity.fit(mesh.points, points, mesh.weights)
    moved = pose(scan.points) + places.interpolate(points - pose(mesh.points))
    # Beyond the mesh's open edge lies what a plane or a region left out.
    kept = places.distances < np.sqrt(mesh.weights.mean()) * np.where(
        places.on_boundary, 0.5, _BEYOND
    )
    return compact(moved, scan.triangles[kept[scan.triangles].all(axis=1)])
