"""The flat face that closes a specimen which was cut off, as by a scan's field of view.

The smooth fit can squash a short missing end onto such a face, and still match well.
"""

from __future__ import annotations

import numpy as np

from ..geometry.arrays import Array, unit
from ..geometry.sampling import equal_shares
from ..geometry.surface import Surface
from .sites import Sites

# Planes are tried at this many places, and one must hold this many of them: a long bone's shaft,
# cut across, is about 1% of its surface.
_TRIED, _LEAST = 800, 4
# A cap's normals are within about 6 degrees, and its points this near its plane, as a share of the
# root of the whole area. That allows for the ripples of a smoothed segmentation.
_PARALLEL, _THICKNESS = 0.995, 0.003
# Fewer triangles than this are a facet of a coarse mesh.
_FEWEST_TRIANGLES = 6
# Within this many of its radii behind a cut, the section does not double. Behind the flat top of
# a dome, or of a stair of voxels, it does.
_DEPTH = 0.3
# The template is flat too where this share of its normals are within 10 degrees of their median.
# The rest may be of the walls, which the fit draws over the edge.
_FLAT_SHARE, _ALIKE = 0.4, 0.985


def capped_sites(template: Surface, sites: Sites) -> Array:
    """Which sites lie on a cap of their target, if the template has no flat face there."""
    capped = cap_of(sites.locator.surface)[sites.triangles] & ~sites.loose
    if not capped.any():
        return capped
    normals = template.normals[capped]
    alike = normals @ unit(np.median(normals, axis=0)) > _ALIKE
    return capped & (alike.mean() < _FLAT_SHARE)


def cap_of(surface: Surface) -> Array:
    """Which triangles form the largest flat face that ends the surface abruptly, if any does."""
    nothing = np.zeros(len(surface.triangles), bool)
    thickness = _THICKNESS * np.sqrt(surface.areas.sum())
    plane = _bounding_plane(surface, thickness)
    if plane is None:
        return nothing
    origin, normal = plane
    depths = ((origin - surface.points) @ normal)[surface.triangles].max(axis=1)
    shadows = surface.area_vectors @ normal
    cap = (depths < thickness) & (shadows > _PARALLEL * surface.areas)
    area = surface.areas[cap].sum()
    behind = (depths < _DEPTH * np.sqrt(area / np.pi)) & (shadows > 0) & ~cap
    return cap if cap.sum() >= _FEWEST_TRIANGLES and shadows[behind].sum() < area else nothing


def _bounding_plane(surface: Surface, thickness: float) -> tuple[Array, Array] | None:
    """A point and the normal of the plane that holds the most surface, and has none beyond it."""
    rows = equal_shares(surface.areas, _TRIED)
    points, normals = surface.points[surface.triangles[rows, 0]], unit(surface.area_vectors[rows])
    heights = normals @ points.T
    heights -= heights.diagonal().copy()[:, None]
    outer = np.flatnonzero(heights.max(axis=1) < thickness)
    held = ((heights[outer] > -thickness) & (normals[outer] @ normals.T > _PARALLEL)).sum(axis=1)
    if held.max(initial=0) < _LEAST:
        return None
    best = outer[held.argmax()]
    return points[best], normals[best]
