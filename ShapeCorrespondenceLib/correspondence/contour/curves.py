"""Curves in the fit of a contour. Sliding along one is free, so only its ends can guide."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...core.text import name_key
from ...geometry.arrays import Array
from ...geometry.curve import Curve, point_names
from ...geometry.landmarks import Landmarks
from ...registration.contour.outline import Outline


def drawn_ends(curves: Sequence[Curve]) -> Landmarks:
    """Two points for each curve, which are missing unless it was drawn and has ends."""
    ends = Landmarks.missing()
    for curve in curves:
        own = Landmarks(point_names(f"{curve.name} end", 2), curve.points[[0, -1]])
        ends = ends.joined(own.without(np.full(2, curve.found or curve.closed)))
    return ends


def region_arcs(
    outline: Outline, arcs: Array, curves: Sequence[Curve], region: str | None
) -> Array | None:
    """A parameterisation with all its points on the curve `region`, or None if that is no curve."""
    named = [x for x in curves if region and name_key(x.name) == name_key(region)]
    if not named:
        return None
    ends = outline.locate(named[0].evenly(5).points)
    laps = np.r_[arcs - 1, arcs, arcs + 1, arcs + 2] if outline.closed else arcs
    ends = np.unwrap(ends, period=1) if outline.closed else ends
    steps = np.arange(len(laps))
    first, last = np.interp(np.sort(ends[[0, -1]]), laps, steps)
    return np.interp(np.linspace(first, last, len(arcs)), steps, laps)
