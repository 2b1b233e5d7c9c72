"""Points, lines, planes and spheres fitted to points, and the distances and angles between them.

Whatever is made from a missing point, or from points that do not determine it, is NaN.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..geometry.arrays import Array, dots, norms, unit

_FLAT = 1e-6  # Points that spread this little in one direction, against the most, do not span it.
_NOWHERE = np.full(3, np.nan)


@dataclass(frozen=True, eq=False)
class Figure:
    """A sphere is a point with a diameter. So is a circle, which also has a normal."""

    kind: Literal["point", "line", "plane"]
    centre: Array
    direction: Array | None = None
    """Along a line, from its first point to its last; or a normal, by the right-hand rule."""
    diameter: float | None = None


def fit_point(points: Array, weights: Array) -> Figure:
    return Figure("point", weights @ points / weights.sum())


def fit_line(points: Array, weights: Array) -> Figure:
    centre, axes = _principal(points, weights, 1)
    return Figure("line", centre, axes[0] * np.copysign(1, axes[0] @ (points[-1] - points[0])))


def fit_plane(points: Array, weights: Array) -> Figure:
    centre, axes = _principal(points, weights, 2)
    turning = np.cross(points - centre, np.roll(points, -1, axis=0) - centre).sum(axis=0)
    return Figure("plane", centre, axes[2] * np.copysign(1, axes[2] @ turning))


def fit_sphere(points: Array, weights: Array) -> Figure:
    """The sphere with the least squared distance from the points; a circle if they are flat."""
    centre, axes = _principal(points, weights, 2)
    if np.isnan(axes).any():
        return Figure("point", _NOWHERE, diameter=np.nan)
    own, roots = points - centre, np.sqrt(weights)[:, None]
    # The algebraic fit, which is linear, starts Gauss-Newton steps on the true distances.
    middle = np.linalg.lstsq(roots * own, roots[:, 0] * dots(own, own) / 2, _FLAT)[0]
    for _ in range(20):
        radii, rays = norms(own - middle), unit(own - middle)
        radius = np.average(radii, weights=weights)
        slopes = rays - np.average(rays, axis=0, weights=weights)
        middle += np.linalg.lstsq(roots * slopes, roots[:, 0] * (radii - radius), _FLAT)[0]
    return Figure("point", centre + middle, diameter=2 * float(radius))


def fit_circle(points: Array, weights: Array) -> Figure:
    plane = fit_plane(points, weights)
    flat = points - (points - plane.centre) @ _projector(plane)
    return replace(fit_sphere(flat, weights), direction=plane.direction)


def offset(first: Figure, second: Figure) -> Array:
    """The shortest way from one figure to the other. At least one of them is a point."""
    other = second if first.kind == "point" else first
    return (second.centre - first.centre) @ _projector(other)


def angle(first: Figure, second: Figure) -> float:
    """In degrees: up to 180 between two lines, which have directions, and otherwise up to 90."""
    assert first.direction is not None and second.direction is not None
    sine = norms(np.cross(first.direction, second.direction))
    between = float(np.degrees(np.arctan2(sine, first.direction @ second.direction)))
    if first.kind == second.kind == "line":
        return between
    return abs(90 - between) if "line" in (first.kind, second.kind) else 90 - abs(90 - between)


def turn(first: Figure, second: Figure, axis: Array) -> float:
    """The right-handed turn about `axis` from one direction to the other, in degrees, to ±180."""
    assert first.direction is not None and second.direction is not None
    start, end = np.cross(axis, first.direction), np.cross(axis, second.direction)
    if not min(norms(start), norms(end)) > _FLAT:
        return np.nan
    return float(np.degrees(np.arctan2(np.cross(start, end) @ axis, start @ end)))


def _projector(figure: Figure) -> Array:
    """What keeps the part of a vector that leads away from a figure, (3, 3)."""
    if figure.kind == "point" or figure.direction is None:
        return np.eye(3)
    along = np.outer(figure.direction, figure.direction)
    return along if figure.kind == "plane" else np.eye(3) - along


def _principal(points: Array, weights: Array, dimensions: int) -> tuple[Array, Array]:
    """The centre and the principal axes, widest first, of points that span these dimensions."""
    centre = fit_point(points, weights).centre
    if np.isfinite(centre).all():
        spreads, axes = np.linalg.eigh((points - centre).T * weights @ (points - centre))
        if spreads[-dimensions] > _FLAT**2 * spreads[-1]:
            return centre, axes.T[::-1]
    return _NOWHERE, np.full((3, 3), np.nan)
