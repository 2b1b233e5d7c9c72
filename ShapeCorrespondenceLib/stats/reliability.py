"""How much of a landmark's variation between subjects survives finding it."""

from __future__ import annotations

import numpy as np

from ..geometry.arrays import Array
from .procrustes import align

ERROR_SQUARES = {"contour": 1 / 4.54, "surface": 1 / 3.11}
"""The mean squared error, in squared `radius90`, under the tails that calibration assumes."""
_FEWEST = 5


def reliability(points: Array, radius90: Array, kind: str) -> Array:
    """Each landmark's variance as found, over its true one; NaN where too few were found.

    `points`, (n, landmarks, 3), are of one side. `radius90`, (n, landmarks), is NaN where a person
    placed the point. A found point is a best guess, so its error adds to its own variance.
    """
    known = np.isfinite(points).all(axis=(0, 2))
    shares = np.full(len(known), np.nan)
    if known.sum() < 3 or len(points) < _FEWEST:
        return shares
    shapes, found = align(points[:, known], scaling=True), np.isfinite(radius90[:, known])
    variances = (((shapes.points - shapes.mean) ** 2).sum(axis=2) * found).sum(axis=0)
    scales = np.sqrt(shapes.points.var(axis=1).sum(axis=1)) / shapes.sizes
    errors = ERROR_SQUARES[kind] * np.nansum((radius90[:, known] * scales[:, None]) ** 2, axis=0)
    enough = found.sum(axis=0) >= _FEWEST
    shares[np.flatnonzero(known)[enough]] = variances[enough] / (variances + errors)[enough]
    return shares
