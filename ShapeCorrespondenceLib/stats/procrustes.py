"""Generalised Procrustes analysis. It never reflects.

Shapes may consist of `bodies`, (p,) numbers from 0, each of which is superimposed on its own. A
point of body -1 has no influence, and moves with body 0.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import pdist, squareform

from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array, as_shares, rms_radius
from ..geometry.similarity import Similarity, nearest_rotations

# The mean's last step, as a share of its size. Real cohorts get there in three to five rounds.
_TOLERANCE = 1e-8
_MAX_ROUNDS = 50


@dataclass(frozen=True, eq=False)
class Alignment:
    """Shapes superimposed on their mean, in the units that they came in."""

    points: Array
    """(n, p, d), centred on the origin."""
    mean: Array
    """(p, d), turned as the first subject is."""
    sizes: Array
    """(n,): centroid sizes before any scaling, as RMS distances from the centre."""


def align(
    points: Array,
    weights: Array | None = None,
    *,
    scaling: bool = False,
    valid: Array | None = None,
    overwrite: bool = False,
    bodies: Array | None = None,
) -> Alignment:
    """Superimpose corresponding points, (n, p, d), weighted by `weights`, (p,).

    With `scaling`, every shape is brought to the cohort's mean centroid size. Points that are
    false in `valid`, (n, p), are replaced by the mean's, fitted to the others.
    `overwrite` aligns `points` in place, to save memory.
    """
    shares = as_shares(weights, points.shape[1])
    shapes = points if overwrite else np.array(points, float)
    valid = np.ones(shapes.shape[:2], bool) if valid is None else valid
    if bodies is not None:
        return _align_bodies(shapes, shares, scaling, valid, bodies)
    sizes = _centre(shapes, shares)
    broken = np.flatnonzero(~valid.all(axis=1))
    mean = shapes[valid.sum(axis=1).argmax()].copy()
    for _ in range(_MAX_ROUNDS):
        for row in broken:
            shapes[row] = _filled(shapes[row], valid[row], mean, shares)
            sizes[row] = _centre(shapes[row, None], shares)[0]
        factors = sizes.mean() / sizes if scaling else np.ones_like(sizes)
        maps = _rotations(shapes, mean, shares) * factors[:, None, None]
        previous, mean = mean, sum(map(np.matmul, shapes, maps)) / len(shapes)
        if rms_radius(mean - previous, shares) < _TOLERANCE * sizes.mean():
            break
    back = _rotations(mean[None], shapes[0], shares)[0]
    for shape, linear in zip(shapes, maps @ back, strict=True):
        shape[:] = shape @ linear
    return Alignment(shapes, mean @ back, sizes)


def pairwise_distances(points: Array, *, scaling: bool) -> Array:
    """The RMS distances, (n, n), between shapes, (n, p, d), once all are aligned to their mean."""
    aligned = align(points, scaling=scaling).points.reshape(len(points), -1)
    return squareform(pdist(aligned)) / np.sqrt(points.shape[1])


def superimpose(
    points: Array,
    mean: Array,
    weights: Array,
    size: float | None = None,
    bodies: Array | None = None,
) -> Array:
    """Move shapes, (n, p, d), onto a finished, centred `mean`; scale them to `size` if given."""
    shares = as_shares(weights, len(mean))
    shapes = np.array(points, float)
    if bodies is not None:
        shapes *= size / body_sizes(shapes, shares, bodies)[:, None, None] if size else 1
        for body in range(bodies.max() + 1):
            _move(shapes, mean[bodies == body], shares, bodies, body)
        return shapes
    sizes = _centre(shapes, shares)
    factors = size / sizes if size else np.ones_like(sizes)
    return shapes @ (_rotations(shapes, mean, shares) * factors[:, None, None])


def to_tangent(points: Array, mean: Array, weights: Array) -> Array:
    """Aligned shapes of one size, (..., p, d), in the plane that touches shape space at `mean`."""
    weighted = weights[:, None] * mean
    along = np.tensordot(points, weighted, 2) / np.vdot(weighted, mean)
    return points + (1 - along)[..., None, None] * mean


def body_sizes(points: Array, weights: Array, bodies: Array | None) -> Array:
    """The RMS distance of each shape's points, (n, p, d), from their own body's centre: (n,)."""
    bodies = np.zeros(len(weights), int) if bodies is None else bodies
    squares = np.zeros(len(points))
    for rows in (bodies == body for body in range(bodies.max() + 1)):
        radii = np.array([rms_radius(shape[rows], weights[rows]) for shape in points])
        squares += weights[rows].sum() * radii**2
    return np.sqrt(squares / weights[bodies >= 0].sum())


def _align_bodies(
    shapes: Array, shares: Array, scaling: bool, valid: Array, bodies: Array
) -> Alignment:
    """Each body's mean is put where that body lies on average, once body 0 is superimposed."""
    sizes = body_sizes(shapes, shares, bodies)
    shapes *= (sizes.mean() / sizes)[:, None, None] if scaling else 1
    for body in range(bodies.max() + 1):
        rows = bodies == body
        own = align(shapes[:, rows], shares[rows], valid=valid[:, rows], overwrite=True)
        if body:
            usual = shapes[:, rows].mean(axis=0)
            pose = Similarity.fit(own.mean, usual, shares[rows], scaling=False)
            shapes[:, rows] = pose(own.points)
            continue
        for shape, target, known in zip(shapes, own.points, valid[:, rows], strict=True):
            pose = Similarity.fit(shape[rows], target, shares[rows] * known, scaling=False)
            shape[:] = pose(shape)
        shapes[:, rows] = own.points
    shapes -= shares @ shapes.mean(axis=0)
    return Alignment(shapes, shapes.mean(axis=0), sizes)


def _move(shapes: Array, target: Array, shares: Array, bodies: Array, body: int) -> None:
    rows, moved = bodies == body, np.maximum(bodies, 0) == body
    for shape in shapes:
        pose = Similarity.fit(shape[rows], target, shares[rows], scaling=False)
        shape[moved] = pose(shape[moved])


def _centre(shapes: Array, shares: Array) -> Array:
    """Centre shapes in place, and give their sizes."""
    shapes -= (shares @ shapes)[:, None]
    sizes = np.sqrt([(shares @ shape**2).sum() for shape in shapes])
    if not (np.isfinite(sizes) & (sizes > 0)).all():
        raise ShapeCorrespondenceError(
            "A shape has missing coordinates, or all its points in one place. Leave it out."
        )
    return sizes


def _rotations(shapes: Array, target: Array, shares: Array) -> Array:
    """The matrices, (n, d, d), that turn centred rows of points onto `target`."""
    return nearest_rotations(shapes.mT @ (shares[:, None] * target))


def _filled(shape: Array, valid: Array, mean: Array, shares: Array) -> Array:
    pose = Similarity.fit(mean, shape, shares * valid)
    return np.where(valid[:, None], shape, pose(mean))
