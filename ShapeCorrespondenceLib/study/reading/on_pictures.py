"""Landmarks that were digitised on the picture of which a subject's mask was made."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from ...errors import ShapeCorrespondenceError
from ...geometry.arrays import Array
from ...io.formats.points import PointList
from ...io.frames import to_lps
from ...io.names import PICTURES, extension
from ...io.shapes import read_shape_file

_CLEARLY_NEARER = 2  # Times, and by more than a pixel.


def in_pixels_of(listed: PointList, shape: Path, segment: str | None) -> PointList:
    """Points whose y runs up, as the columns and rows of `shape` if that is a picture.

    They are counted from the bottom row, unless they clearly fit as they stand or just negated:
    some users have converted theirs, and StereoMorph counts up from the top row.
    """
    placed = np.isfinite(listed.points).all(axis=1)
    if not (listed.y_up and extension(shape) in PICTURES and placed.any()):
        return listed
    try:
        file = read_shape_file(shape, segment)
    except ShapeCorrespondenceError:
        return listed  # Its subject fails for that.
    if file.grid is None or file.grid.sizes[2] > 1:
        return listed
    outline = KDTree(to_lps(file.repaired.shape.points))

    def gap(points: Array) -> float:
        return float(outline.query(points[placed].clip(-1e30, 1e30))[0].mean())

    negated = listed.points * [1, -1, 1]
    usual = negated + np.array([0, file.grid.sizes[1] - 1, 0])
    other = min(listed.points, negated, key=gap)
    points = other if _CLEARLY_NEARER * gap(other) + 1 < gap(usual) else usual
    return replace(listed, points=points, scale=None, y_up=False)
