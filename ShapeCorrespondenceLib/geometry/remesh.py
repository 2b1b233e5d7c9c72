"""Even remeshing, after Botsch and Kobbelt (2004), with many edges changed at once."""

from __future__ import annotations

from typing import cast

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from .arrays import Array, dots, norms, unit
from .closest import Locator, boundary_edges, opposite_corners
from .surface import Surface
from .topology import compact

# Edges outside these multiples of the wanted length are changed; the results then lie inside.
_SHORT, _LONG = 4 / 5, 4 / 3
_ROUNDS = 6
# With more points than this for each one wanted, clustering first saves most of the time.
_DENSE = 20
# The Euler number per point beyond which small handles would use up most of the points.
_HANDLES = 0.02
# The most triangles in a pocket that clustering makes.
_POCKET = 20
# The least cosine between a triangle's normals before and after a change.
_TURN = 0.3
# Points sharper than this stay put, or the edges of thin plates would wear away.
_CREASE = 0.2


def remesh(surface: Surface, count: int) -> Surface:
    """A mesh of about `count` evenly spaced points on `surface`, with its boundaries and handles.

    A surface with more handles or pieces than so many points can follow, such as a skull with its
    inner walls, is decimated instead: less evenly, and small handles close.
    """
    if len(surface.points) > count and abs(euler_number(surface)) > _HANDLES * count:
        return _decimate(coarsen(surface, 2 * _DENSE * count), count)
    length = even_edge(surface, count)
    if len(surface.points) > _DENSE * count:
        surface = coarsen(surface, _DENSE // 2 * count)
    locator, random = Locator(surface), np.random.default_rng(0)
    mesh = surface
    for turn in range(_ROUNDS):
        if turn > 1:
            length *= np.clip(len(mesh.points) / count, 0.7, 1.4) ** 0.5
        mesh = subdivide(mesh, _LONG * length)
        while True:
            before = len(mesh.points)
            mesh = _collapse(mesh, _SHORT * length, _LONG * length, random)
            if len(mesh.points) > 0.97 * before:
                break
        mesh = _relax(_flip(_flip(mesh, random), random), locator)
    for _ in range(_ROUNDS):
        mesh = _relax(_flip(_trim_count(mesh, count, random), random), locator)
    return mesh


def coarsen(surface: Surface, count: int) -> Surface:
    """A quick, uneven mesh of roughly `count` points, or `surface` if it has no more.

    Points merge only if they are joined within one cell of a grid, so thin walls stay apart.
    """
    if len(surface.points) <= count:
        return surface
    # A surface in general position meets 1.5 cells for each cell face of its area.
    side = np.sqrt(1.5 * surface.areas.sum() / count)
    cells = ((surface.points - surface.points.min(axis=0)) / side).astype(np.int64)
    codes = np.ravel_multi_index(tuple(cells.T), cells.max(axis=0) + 1)
    starts, ends = surface.triangles.ravel(), surface.triangles[:, [1, 2, 0]].ravel()
    joined = codes[starts] == codes[ends]
    links = np.ones(joined.sum(), bool), (starts[joined], ends[joined])
    labels = connected_components(csr_array(links, (len(codes),) * 2), directed=False)[1]
    # A cluster on a boundary sits on the boundary, which would otherwise creep inward.
    weights = np.where(surface.boundary, 1e6, 1.0)
    sums = np.column_stack([np.bincount(labels, axis * weights) for axis in surface.points.T])
    points = sums / np.bincount(labels, weights)[:, None]
    return _without_pockets(_without_fins(points, labels[surface.triangles]))


def euler_number(surface: Surface) -> int:
    """Two for each piece, less two for each handle and one for each hole."""
    return len(surface.points) - len(surface.edges) + len(surface.triangles)


def _decimate(surface: Surface, count: int) -> Surface:
    """Garland and Heckbert's quadric decimation, with the points put back on the surface."""
    from vtkmodules.vtkFiltersCore import vtkQuadricDecimation

    from .polydata import from_polydata, to_polydata

    centre = surface.points.mean(axis=0)
    mesh = surface.with_points((surface.points - centre) / surface.radius)
    # VTK counts triangles, and how many go with each point is only known near the end.
    for goal in (1.3 * count, 1.05 * count, count):
        decimation = vtkQuadricDecimation()
        decimation.SetInputData(to_polydata(mesh))
        decimation.SetTargetReduction(max(1 - goal / len(mesh.points), 0))
        decimation.Update()
        result = cast(Surface, from_polydata(decimation.GetOutput()))
        mesh = _without_fins(result.points, result.triangles)
    points = mesh.points * surface.radius + centre
    return mesh.with_points(Locator(surface).closest(points, mesh.normals).points)


def _without_fins(points: Array, triangles: Array) -> Surface:
    """Drop collapsed triangles, and pairs on the same three points, which lie back to back."""
    triangles = _whole(triangles)
    _, first, uses = np.unique(np.sort(triangles), axis=0, return_index=True, return_counts=True)
    return compact(points, triangles[first[uses % 2 == 1]])


def _without_pockets(mesh: Surface) -> Surface:
    """Drop the tiny closed pockets that are left hanging where two clusters touch twice."""
    opposite = opposite_corners(mesh)
    paired = np.flatnonzero(opposite[opposite] == np.arange(len(opposite)))
    links = np.ones(len(paired), bool), (paired // 3, opposite[paired] // 3)
    labels = connected_components(csr_array(links, (len(mesh.triangles),) * 2), directed=False)[1]
    openings = norms(np.column_stack([np.bincount(labels, x) for x in mesh.area_vectors.T]))
    closed = openings <= 1e-6 * np.bincount(labels, mesh.areas)
    pockets = closed & (np.bincount(labels) < min(_POCKET, len(labels)))
    return compact(mesh.points, mesh.triangles[~pockets[labels]])


def even_edge(surface: Surface, count: int) -> float:
    """The side of the equilateral triangles that tile the surface with `count` points."""
    return float(np.sqrt(2 * surface.areas.sum() / (np.sqrt(3) * count)))


def _lengths(points: Array, starts: Array, ends: Array) -> Array:
    return norms(points.take(starts, axis=0) - points.take(ends, axis=0))


def _edge_codes(starts: Array, ends: Array) -> Array:
    """One number for each edge, whichever way it runs: its lower end, then its higher."""
    return np.minimum(starts, ends) << 32 | np.maximum(starts, ends)


def _whole(triangles: Array) -> Array:
    return triangles[(triangles != triangles[:, [1, 2, 0]]).all(axis=1)]


def _trim_count(mesh: Surface, count: int, random: np.random.Generator) -> Surface:
    """Move toward `count` points by splitting the longest edges or collapsing the shortest."""
    excess = len(mesh.points) - count
    if abs(excess) <= count // 200:
        return mesh
    lengths = np.sort(_lengths(mesh.points, *mesh.edges.T))
    rank = min(abs(excess), len(lengths) // 10)
    if excess < 0:
        return subdivide(mesh, lengths[-rank - 1 :][:2].mean())
    return _collapse(mesh, lengths[rank : rank + 2].mean(), 2 * np.median(lengths), random)


def subdivide(mesh: Surface, longest: float) -> Surface:
    """Halve edges until none is over `longest`. The longest go first."""
    points, triangles = mesh.points, mesh.triangles
    while True:
        ends = triangles[:, [1, 2, 0]]
        lengths = _lengths(points, triangles, ends)
        if lengths.max() <= longest:
            return Surface(points, triangles)
        codes = _edge_codes(triangles, ends)
        cut = np.unique(codes[lengths > max(longest, 0.71 * lengths.max())])
        first_new = len(points)
        points = np.vstack([points, (points[cut >> 32] + points[cut & 0xFFFFFFFF]) / 2])
        for _ in range(3):
            triangles = _bisect(triangles, cut, first_new)


def _bisect(triangles: Array, cut: Array, first_new: int) -> Array:
    """Divide each triangle that has an edge in `cut` at the midpoint of one such edge."""
    ends = triangles[:, [1, 2, 0]]
    codes = _edge_codes(triangles, ends)
    slots = np.searchsorted(cut, codes).clip(max=len(cut) - 1)
    marked = cut[slots] == codes
    rows = np.flatnonzero(marked.any(axis=1))
    side = marked[rows].argmax(axis=1)
    start, end, apex = (triangles[rows, (side + step) % 3] for step in range(3))
    middle = first_new + slots[rows, side]
    triangles = np.vstack([triangles, np.column_stack([middle, end, apex])])
    triangles[rows] = np.column_stack([start, middle, apex])
    return triangles


def _collapse(
    mesh: Surface, shortest: float, longest: float, random: np.random.Generator
) -> Surface:
    """Merge the ends of short edges that are far enough apart not to affect each other."""
    size, edges = len(mesh.points), mesh.edges
    lengths = _lengths(mesh.points, *edges.T)
    short = np.flatnonzero(lengths < shortest)
    order = np.floor(3 * lengths[short] / shortest) + random.random(len(edges))[short]
    keep, drop = _apart(edges[short[np.argsort(order)]], mesh).T
    if not keep.size:
        return mesh
    owners = np.full(size, -1)
    owners[keep] = owners[drop] = np.arange(len(keep))
    owners = owners[mesh.triangles].max(axis=1)
    before, owners = Surface(mesh.points, mesh.triangles[owners >= 0]), owners[owners >= 0]
    merged = _merged_points(mesh, keep, drop)
    after = Surface(*_merge(before, keep, drop, merged))
    gone = (after.triangles == after.triangles[:, [1, 2, 0]]).any(axis=1)
    sides = np.bincount(owners[gone], minlength=len(keep))
    spans = _lengths(after.points, after.triangles, after.triangles[:, [1, 2, 0]]).max(axis=1)
    spoilt = ~gone & (_turned(before, after) | (spans > longest))
    sound = _keeps_topology(mesh, keep, drop, sides)
    sound[owners[spoilt]] = False
    points, triangles = _merge(mesh, keep[sound], drop[sound], merged[sound])
    return compact(points, _whole(triangles))


def _apart(candidates: Array, mesh: Surface) -> Array:
    """Edges, (n, 2), of which no two touch one triangle. Earlier ones are preferred."""
    starts, ends = np.vstack([mesh.edges, mesh.edges[:, ::-1]]).T
    chosen = [candidates[:0]]
    for _ in range(4):
        ranks = np.arange(len(candidates))
        own = np.full(len(mesh.points), len(candidates))
        np.minimum.at(own, candidates.ravel(), ranks.repeat(2))
        near = own.copy()
        np.minimum.at(near, starts, own[ends])
        chosen.append(candidates[np.minimum(*near[candidates.T]) == ranks])
        taken = np.zeros(len(mesh.points), bool)
        taken[chosen[-1]] = True
        taken[starts[taken[ends]]] = True
        candidates = candidates[~np.logical_or(*taken[candidates.T])]
    return np.vstack(chosen)


def _merged_points(mesh: Surface, keep: Array, drop: Array) -> Array:
    """Midpoints, except that boundaries and creases keep their place, and their sharper corners."""
    sharpness = _sharpness(mesh)
    # Coarse steps keep rounding from deciding between the ends of an even crease.
    rank = np.where(sharpness > _CREASE, np.round(8.1 * sharpness), 0)
    if mesh.boundary.any():
        starts, ends = boundary_edges(mesh)
        directions = unit(mesh.points[ends] - mesh.points[starts])
        bends = np.zeros_like(mesh.points)
        np.add.at(bends, starts, directions)
        np.subtract.at(bends, ends, directions)
        rank = np.where(mesh.boundary, 10 + np.round(4.1 * norms(bends)), rank)
    share = np.where(rank[keep] + rank[drop] > 0, rank[drop] > rank[keep], 0.5)
    return mesh.points[keep] + share[:, None] * (mesh.points[drop] - mesh.points[keep])


def _sharpness(mesh: Surface) -> Array:
    """At each point: 0 on a flat, 0.3 on a right-angled crease and 1 on a knife's edge."""
    facing = np.column_stack([mesh.gather(axis) for axis in unit(mesh.area_vectors).T])
    return 1 - norms(facing) / mesh.gather(np.ones(len(mesh.triangles))).clip(1)


def _merge(mesh: Surface, keep: Array, drop: Array, merged: Array) -> tuple[Array, Array]:
    points, names = mesh.points.copy(), np.arange(len(mesh.points))
    points[keep], names[drop] = merged, keep
    return points, names[mesh.triangles]


def _keeps_topology(mesh: Surface, keep: Array, drop: Array, sides: Array) -> Array:
    """The link condition, for edges that each border `sides` triangles."""
    starts, ends = np.vstack([mesh.edges, mesh.edges[:, ::-1]]).T
    graph = csr_array((np.ones(len(starts), np.int8), (starts, ends)))
    shared = np.diff(graph[keep].multiply(graph[drop]).indptr)
    degrees = np.diff(graph.indptr)
    bridge = mesh.boundary[keep] & mesh.boundary[drop] & (sides > 1)
    return (shared == sides) & ~bridge & (degrees[keep] + degrees[drop] - 2 - shared > sides)


def _turned(before: Surface, after: Surface) -> Array:
    return dots(before.area_vectors, after.area_vectors) < _TURN * before.areas * after.areas


def _flip(mesh: Surface, random: np.random.Generator) -> Surface:
    """Swap the diagonals that make the mesh more nearly Delaunay."""
    corners, opposite = mesh.triangles.ravel(), opposite_corners(mesh)
    every = np.arange(len(corners))
    starts, ends = mesh.triangles[:, [1, 2, 0]].ravel(), mesh.triangles[:, [2, 0, 1]].ravel()
    sides = unit(mesh.points.take(starts, axis=0) - mesh.points.take(corners, axis=0))
    cosines = -dots(sides, sides.reshape(-1, 3, 3)[:, [2, 0, 1]].reshape(-1, 3))
    # The margin leaves the equal diagonals of a regular grid alone.
    wanted = (cosines + cosines[opposite] < -0.01) & (every < opposite)
    here = np.flatnonzero(wanted & (opposite[opposite] == every) & (starts == ends[opposite]))
    there = opposite[here]
    apex, other = corners[here], corners[there]
    left = Surface(mesh.points, np.column_stack([apex, starts[here], other]))
    right = Surface(mesh.points, np.column_stack([apex, other, ends[here]]))
    facing = unit(mesh.area_vectors[here // 3] + mesh.area_vectors[there // 3])
    codes = _edge_codes(apex, other)
    sound = ~np.isin(codes, _edge_codes(*mesh.edges.T)) & (apex != other)
    for half in (left, right):
        sound &= dots(half.area_vectors, facing) > 0.7 * half.areas
    rows = np.flatnonzero(sound)
    rows = random.permutation(rows[np.unique(codes[rows], return_index=True)[1]])
    pairs = np.column_stack([here[rows], there[rows]]) // 3
    first = np.full(len(mesh.triangles), len(rows))
    np.minimum.at(first, pairs.ravel(), np.arange(len(rows)).repeat(2))
    rows = rows[first[pairs].min(axis=1) == np.arange(len(rows))]
    triangles = mesh.triangles.copy()
    triangles[here[rows] // 3] = left.triangles[rows]
    triangles[there[rows] // 3] = right.triangles[rows]
    return Surface(mesh.points, triangles)


def _relax(mesh: Surface, locator: Locator) -> Surface:
    """Move each point of a smooth part along the surface to the centre of its triangles."""
    centres = sum(mesh.points.take(corner, axis=0) for corner in mesh.triangles.T) / 3
    sums = np.column_stack([mesh.gather(mesh.areas * axis) for axis in np.transpose(centres)])
    movable = (~mesh.boundary & (mesh.weights > 0) & (_sharpness(mesh) < _CREASE))[:, None]
    goals = np.divide(sums, 3 * mesh.weights[:, None], out=mesh.points.copy(), where=movable)
    goals -= dots(goals - mesh.points, mesh.normals)[:, None] * mesh.normals
    points = locator.closest(goals, mesh.normals).points
    for _ in range(3):
        turned = mesh.triangles[_turned(mesh, mesh.with_points(points))]
        points[turned] = mesh.points[turned]
    return mesh.with_points(points)
