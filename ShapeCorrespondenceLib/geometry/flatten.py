"""Coordinates in the plane of a contour."""

import numpy as np

from .arrays import Array, unit
from .contour import Contour

FRONT = np.array([3.0, 5.0, 13.0])
"""Planes are seen from this side. It is far from edge-on to any usual slice direction."""


def flatten(contour: Contour) -> Array:
    """The points in the contour's own plane, (n, 2). At z = 0 these are just x and y."""
    return contour.points @ plane_axes(contour).T


def plane_axes(contour: Contour) -> Array:
    """The in-plane x and y directions in RAS, (2, 3). Nearby planes get nearby axes."""
    scatter = np.cov(contour.points.T, aweights=contour.weights, bias=True)
    # A straight line lies in many planes: take the one nearest to z = 0.
    scatter += np.diag([1, 1, 0]) * 1e-12 * np.trace(scatter)
    normal = np.linalg.eigh(scatter)[1][:, 0]
    normal = normal if normal @ FRONT > 0 else -normal
    halfway = unit(normal + np.array([0, 0, 1]))
    return np.eye(3)[:2] - 2 * np.outer(halfway[:2], halfway)
