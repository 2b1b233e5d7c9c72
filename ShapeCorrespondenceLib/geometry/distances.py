"""Closest places and rays, alike for contours and surfaces."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .arrays import Array, dots, norms
from .closest import Locator
from .contour import Contour
from .flatten import plane_axes
from .shape import Shape

_PAIRS = 500_000  # Of a query and an outline's edge, at a time.
_OWN_WALL = 1e-4  # In RMS radii: what a ray meets this near is where it started.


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
    for some in _blocks(queries, len(chords)):
        offsets = some[:, None] - starts
        along = np.clip(dots(offsets, chords) / np.maximum(dots(chords, chords), 1e-300), 0, 1)
        edges.append(norms(offsets - along[..., None] * chords).argmin(axis=1))
        shares.append(along[np.arange(len(some)), edges[-1]])
    edge, share = np.concatenate(edges), np.concatenate(shares)
    points = starts[edge] + share[:, None] * chords[edge]
    weights = np.column_stack([1 - share, share])
    return Places(points, shape.edges[edge], weights, norms(points - queries))


def _blocks(rows: Array, edges: int) -> list[Array]:
    return np.array_split(rows, min(len(rows) * edges // _PAIRS + 1, max(len(rows), 1)))


def ray_lengths(shape: Shape, starts: Array, directions: Array) -> Array:
    """How far each ray, from a place on the shape, goes until it meets it again; or NaN."""
    least = _OWN_WALL * shape.radius
    if isinstance(shape, Contour):
        return _rays_in_plane(shape, starts, directions, least)
    from vtkmodules.vtkCommonCore import reference
    from vtkmodules.vtkCommonDataModel import vtkStaticCellLocator

    from .polydata import to_polydata

    locator, lengths = vtkStaticCellLocator(), np.full(len(starts), np.nan)
    locator.SetDataSet(to_polydata(shape))
    locator.BuildLocator()
    reach = float(norms(np.ptp(shape.points, axis=0)))
    share, found = reference(0.0), ([0.0] * 3, [0.0] * 3, reference(0))
    ends = ((starts + length * directions).tolist() for length in (least, least + reach))
    for row, ray in enumerate(zip(*ends, strict=True)):
        if locator.IntersectWithLine(*ray, 1e-9, share, *found):
            lengths[row] = least + reach * float(share)
    return lengths


def _rays_in_plane(shape: Contour, starts: Array, directions: Array, least: float) -> Array:
    to_complex = plane_axes(shape).T @ [1, 1j]
    first, second = (shape.points @ to_complex)[shape.edges.T]
    lengths = []
    for rays in _blocks(np.stack([starts, directions], axis=1) @ to_complex, len(first)):
        # In each ray's own frame it runs along the real axis.
        near, far = ((ends - rays[:, :1]) * rays[:, 1:].conj() for ends in (first, second))
        crosses = (near.imag > 0) != (far.imag > 0)
        shares = near.imag / np.where(crosses, (near - far).imag, 1)
        along = (near + shares * (far - near)).real
        lengths.append(np.where(crosses & (along > least), along, np.inf).min(axis=1))
    return np.nan_to_num(np.concatenate(lengths), posinf=np.nan)
