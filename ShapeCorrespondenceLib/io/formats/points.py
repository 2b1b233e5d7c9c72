"""What every parser of landmarks and outlines gives."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from math import nan

import numpy as np

from ...damage import Unreadable
from ...geometry.arrays import Array, as_points
from ..delimited import real_number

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
    y_up: bool = False
    """Whether the points may be a picture's pixels, with y running up and not down."""
    facts: dict[str, str] = field(default_factory=dict)
    """What else a file of many says of the specimen, such as its species, by column."""


def point_array(rows: Sequence[Sequence[float]] | Array) -> Array:
    """Rows of two or three coordinates as (n, 3). A point that lacks one lacks them all."""
    if not isinstance(rows, np.ndarray):
        if not {len(row) for row in rows} <= {2, 3}:
            raise Unreadable("a point has neither two nor three coordinates")
        rows = np.array([(*row, 0)[:3] for row in rows], float).reshape(-1, 3)
    points = as_points(rows)
    points[~np.isfinite(points).all(axis=1)] = nan
    return points


def cells_of(line: str) -> list[str]:
    """A line's numbers and words. A lone comma between digits is a decimal mark."""
    cells = re.split(r"[\s;]+|,(?![0-9])", line.strip())
    alone = len(cells) == 1 and (line.count(",") > 1 or "." in line)
    if alone or re.search(r"\.\d*,[\d-]", line):
        cells = re.split(r"[\s;,]+", line)
    return list(filter(None, cells))


def plain_rows(lines: Sequence[str]) -> Array | None:
    """Points from lines of nothing but two or three plain numbers, quickly; or else None."""
    with suppress(ValueError):
        values = np.array(list(filter(None, map(str.split, lines))), float)
        if values.ndim == 2 and values.shape[1] in (2, 3) and "_" not in "".join(lines):
            return point_array(values)
    return None


def point_rows(lines: Sequence[str], count: int, axes: int | None = None) -> Array:
    """`count` points from lines with one each, of `axes` coordinates if the file states that."""
    if not axes and (plain := plain_rows(lines)) is not None and len(plain) == count:
        return plain
    rows = [row for row in map(cells_of, lines) if row and not row[0].startswith("#")]
    if len(rows) != count:
        raise Unreadable(f"it states {count} points and holds {len(rows)}")
    if len({len(row) for row in rows} | ({axes} if axes else set())) > 1:
        raise Unreadable("its points differ in their number of coordinates")
    return point_array([list(map(real_number, row)) for row in rows])
