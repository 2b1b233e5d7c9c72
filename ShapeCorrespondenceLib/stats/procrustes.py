"""Generalised Procrustes analysis. It never reflects."""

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
    scaling: bool


def align(
    points: Array,
    weights: Array | None = None,
    *,
    scaling: bool = False,
    valid: Array | None = None,
    overwrite: bool = False,
) -> Alignment:
    """Superimpose corresponding points, (n, p, d), weighted by `weights`, (p,).

    With `scaling`, every shape is brought to the cohort's mean centroid size. Points that are
    false in `valid`, (n, p), have no say: they are replaced by the mean's, fitted to the others.
    `overwrite` aligns `points` in place, to save memory.
    """
    shares = as_shares(weights, points.shape[1])
    shapes = points if overwrite else np.array(points, float)
    sizes = _centre(shapes, shares)
    valid = np.ones(shapes.shape[:2], bool) if valid is None else valid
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
    return Alignment(shapes, mean @ back, sizes, scaling)


def pairwise_distances(points: Array, *, scaling: bool) -> Array:
    """The RMS distances, (n, n), between shapes, (n, p, d), once all are aligned to their mean."""
    aligned = align(points, scaling=scaling).points.reshape(len(points), -1)
    return squareform(pdist(aligned)) / np.sqrt(points.shape[1])


def superimpose(points: Array, mean: Array, weights: Array, size: float | None = None) -> Array:
    """Move shapes, (n, p, d), onto a finished, centred `mean`; scale them to `size` if given."""
    shares = as_shares(weights, len(mean))
    shapes = np.array(points, float)
    sizes = _centre(shapes, shares)
    factors = size / sizes if size else np.ones_like(sizes)
    return shapes @ (_rotations(shapes, mean, shares) * factors[:, None, None])


def to_tangent(points: Array, mean: Array, weights: Array) -> Array:
    """Aligned shapes of one size, (..., p, d), in the plane that touches shape space at `mean`."""
    pulls = weights[:, None] * mean
    along = np.tensordot(points, pulls, 2) / np.vdot(pulls, mean)
    return points + (1 - along)[..., None, None] * mean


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
