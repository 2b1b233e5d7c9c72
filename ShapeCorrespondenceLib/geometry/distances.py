"""Closest places, alike for contours and surfaces."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .arrays import Array, dots, norms
from .closest import Locator
from .contour import Contour
from .shape import Shape

_PAIRS = 500_000  # Of a query and an outline's edge, at a time.


@dataclass(frozen=True, eq=False)
class Places:
    """A place on a shape for each query."""

    points: Array
    """(n, 3)."""
    corners: Array
    """(n, 2 or 3): the points of the edge or triangle that each lies on, with their `weights`."""
    weights: Array
    distances: Array

    def interpolate(self, values: Array) -> Array:
        """Values given at the shape's points, (points, ...), at these places, (n, ...)."""
        return np.einsum("nc,nc...->n...", self.weights, values[self.corners])

    def nearest(self, values: Array) -> Array:
        """The values at the nearest corners, for those that cannot be interpolated."""
        return values[self.corners[np.arange(len(self.corners)), self.weights.argmax(axis=1)]]


def closest_places(shape: Shape, queries: Array, normals: Array | None = None) -> Places:
    """The closest place to each query, (n, 3). See `Locator.closest` for `normals`."""
    if not isinstance(shape, Contour):
        found = Locator(shape).closest(queries, normals)
        return Places(found.points, found.corners, found.weights, found.distances)
    starts, ends = shape.points[shape.edges.T]
    chords, edges, shares = ends - starts, [], []
    for some in blocks(queries, len(chords)):
        offsets = some[:, None] - starts
        along = np.clip(dots(offsets, chords) / np.maximum(dots(chords, chords), 1e-300), 0, 1)
        edges.append(norms(offsets - along[..., None] * chords).argmin(axis=1))
        shares.append(along[np.arange(len(some)), edges[-1]])
    edge, share = np.concatenate(edges), np.concatenate(shares)
    points = starts[edge] + share[:, None] * chords[edge]
    weights = np.column_stack([1 - share, share])
    return Places(points, shape.edges[edge], weights, norms(points - queries))


def blocks(rows: Array, edges: int) -> list[Array]:
    """The rows in parts that are small enough to be paired with each of an outline's edges."""
    return np.array_split(rows, min(len(rows) * edges // _PAIRS + 1, max(len(rows), 1)))
