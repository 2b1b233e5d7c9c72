"""The part of a surface that can be seen from outside."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_array

from .arrays import Array, unit
from .closest import scattered
from .regions import clipped
from .remesh import coarsen, even_edge, subdivide
from .surface import Surface
from .topology import compact, pieces_of

_POINTS = 60_000  # The surface is judged at about this many.
_VIEWS = 40
_SAMPLES = 300_000  # These are drawn into each view's depth buffer.
_PER_PIXEL = 6  # Samples of a wall that faces the view. With fewer, it would have pinholes.
_BLUR = 8  # Averaging steps, so that the edge is smooth and pits do not become holes.
_SPECK = 0.01  # Pieces with less than this share of the outer area are dropped.


def outer_surface(surface: Surface, exposed: float) -> Surface:
    """The surface without its inner walls and deep recesses, whose `exposure` is lower."""
    mesh = subdivide(coarsen(surface, _POINTS), 4 * even_edge(surface, _POINTS))
    level, (starts, ends) = exposure(mesh), mesh.edges.T
    links = csr_array((np.ones(len(starts)), (starts, ends)), (len(level),) * 2)
    links = links + links.T
    for _ in range(_BLUR):
        level = (level + links @ level) / (1 + links.sum(axis=1))
    if level.min() > exposed:
        return surface
    outer = clipped(mesh, level - exposed)
    pieces = pieces_of(outer)
    large = np.bincount(pieces, outer.areas)[pieces] > _SPECK * outer.areas.sum()
    return compact(outer.points, outer.triangles[large])


def exposure(surface: Surface) -> Array:
    """The share of the sky above each point that no other part hides, weighted by the cosine."""
    pixel = np.sqrt(_PER_PIXEL * surface.areas.sum() / _SAMPLES)
    # Each point is lifted a little, so that its own slope does not hide it.
    lifted = surface.points + 1.5 * pixel * surface.normals
    points = np.vstack([lifted, scattered(surface, _SAMPLES)])
    points = ((points - lifted.mean(axis=0)) / pixel).astype(np.float32).T
    count, seen, facing = len(lifted), np.zeros(len(lifted)), np.full(len(lifted), 1e-9)
    for view in _directions(_VIEWS):
        across = unit(np.cross(view, [0.6, 0.0, 0.8]))
        x, y, height = np.array([across, np.cross(view, across), view], np.float32) @ points
        x, y = ((axis - axis.min()).astype(np.intp) for axis in (x, y))
        cells = x * (y.max() + 1) + y
        tops = np.full(cells.max() + 1, -np.inf, np.float32)
        np.maximum.at(tops, cells[count:], height[count:])
        cosines = np.maximum(surface.normals @ view, 0)
        seen += cosines * (height[:count] > tops[cells[:count]] - 1)
        facing += cosines
    return seen / facing


def _directions(count: int) -> Array:
    """Unit vectors, spread evenly on a Fibonacci spiral."""
    heights = 1 - (2 * np.arange(count) + 1) / count
    angles, widths = np.pi * (3 - 5**0.5) * np.arange(count), np.sqrt(1 - heights**2)
    return np.column_stack([widths * np.cos(angles), widths * np.sin(angles), heights])
