"""What every parser of landmarks and outlines gives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import nan

import numpy as np

from ...damage import Unreadable
from ...geometry.arrays import Array, as_points

NOWHERE = (nan, nan, nan)


@dataclass(frozen=True, eq=False)
class PointList:
    """One specimen's points, in the file's frame and unit."""

    labels: list[str]
    """"" where the file gives none."""
    points: Array
    """(n, 3), NaN where a point is missing."""
    descriptions: list[str] = field(default_factory=list)
    frame: str = "LPS"
    scale: float | None = None
    """The size of the file's unit in mm, if it states one."""
    closed: bool | None = None
    """Whether the points form a closed curve, if the file says."""
    ids: tuple[str, ...] = ()
    """What the file calls the specimen."""
    outlines: tuple[Array, ...] = ()
    """Curves that come beside the landmarks."""


def point_array(rows: Sequence[Sequence[float]] | Array) -> Array:
    """Rows of two or three coordinates as (n, 3). A point that lacks one lacks them all."""
    if not isinstance(rows, np.ndarray):
        if not {len(row) for row in rows} <= {2, 3}:
            raise Unreadable("a point has neither two nor three coordinates")
        rows = np.array([(*row, 0)[:3] for row in rows], float).reshape(-1, 3)
    points = as_points(rows)
    points[~np.isfinite(points).all(axis=1)] = nan
    return points
