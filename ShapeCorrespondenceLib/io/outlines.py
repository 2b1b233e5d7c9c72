"""The outline in a file of points."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.issues import Issue
from ..damage import Unsupported
from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array, norms
from ..geometry.contour import Contour
from ..geometry.curve import spline_through
from ..geometry.repair import Repaired, repair_outline
from .formats.points import PointList
from .frames import to_ras

_MEETING_STEPS = 2  # Curves that are digitised between landmarks may stop a step short of each.


def outline_of(
    listed: PointList, segment: str | None, closed: bool | None, markup: bool
) -> Repaired:
    """A specimen's curves, or else its points. `segment` picks curves by number, such as "1,2"."""
    if markup and listed.closed is None:
        raise Unsupported("it holds points, where a curve is needed")
    points = _one_curve(listed, segment) if listed.outlines else listed.points
    points = to_ras(points, listed.frame) * (listed.scale or 1)
    repaired = repair_outline(points, listed.closed if closed is None else closed)
    if markup and isinstance(repaired.shape, Contour):
        repaired = replace(repaired, shape=spline_through(repaired.shape))
    return repaired


def _one_curve(listed: PointList, segment: str | None) -> Array:
    curves = {str(place): curve for place, curve in enumerate(listed.outlines, 1)}
    if len(curves) == 1:
        return listed.outlines[0]
    chosen = segment.replace(",", " ").split() if segment else list(curves)
    known = chosen and curves.keys() >= set(chosen) and (len(chosen) == 1 or not listed.closed)
    if not known or (joined := _joined([curves[place] for place in chosen])) is None:
        raise ShapeCorrespondenceError(Issue.of("curves_apart", count=len(curves)))
    return joined


def _joined(curves: Sequence[Array]) -> Array | None:
    """Curves end to end, in the direction of the first. None unless they all meet."""
    path, *rest = (curve[np.isfinite(curve).all(axis=1)] for curve in curves)
    if rest and min(map(len, (path, *rest))) < 2:
        return None
    steps = [np.median(norms(np.diff(curve, axis=0))) for curve in (path, *rest) if rest]
    reach = _MEETING_STEPS * max(steps, default=0)
    for _ in range(2):  # On from its end, and then back from its start.
        while rest:
            gaps = norms(np.array([curve[[0, -1]] for curve in rest]) - path[-1])
            nearest, end = divmod(int(gaps.argmin()), 2)
            if gaps.min() > reach:
                break
            path = np.vstack([path, rest.pop(nearest)[:: -1 if end else 1]])
        path = path[::-1]
    return None if rest else path
