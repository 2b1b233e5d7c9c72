"""The points of a ring's inner wall, opposite those of its outer wall.

Two nearly round walls that were fitted apart could be turned against each other by any angle.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ...core.fit import Fit
from ...core.scan import Scan
from ...geometry.contour import Contour
from ...geometry.curve import Curve
from ...work.workers import Workers
from ..errors import remeasured
from ..method import Fits

_BLUR = 0.03  # Of the wall's length.


def with_opposite_points(
    fits: Fits, outer: Fits | None, scans: Sequence[Scan], work: Workers
) -> Fits:
    """An inner wall's fits, if `outer` has the outer wall's. Other fits stay as they are."""
    if not outer:
        return fits
    items = {x.id: (fits[x.id], outer[x.id], x.shape) for x in scans if x.id in fits}
    return work.map("Placing points", _opposite, items)


def _opposite(inner: Fit, outer: Fit, wall: Contour) -> Fit:
    # Annotations on the inner wall already say which point is which.
    if inner.placement.landmarks.names or inner.placement.curves:
        return inner
    assert isinstance(outer.shape, Contour)
    line, steps = Curve("", wall.points, True), outer.shape.steps / outer.shape.length
    nearest = line.locate(outer.shape.points)
    moves = (np.roll(nearest, -1) - nearest + 0.5) % 1 - 0.5
    way = 1 if moves.sum() >= 0 else -1
    # Nearest places alone would leave a hollow bare, and even steps alone would drift.
    moves = gaussian_filter1d(np.maximum(way * moves, 0), _BLUR * len(steps), mode="wrap")
    steps = (steps + moves / moves.sum()) / 2
    arcs = way * (steps.cumsum() - steps)
    start = np.angle(np.exp(2j * np.pi * (nearest - arcs)).sum()) / (2 * np.pi)
    return remeasured(inner, line.at(arcs + start), wall)
