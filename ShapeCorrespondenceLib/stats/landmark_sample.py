"""The landmarks of any sample, ready to be modelled and tested."""

from __future__ import annotations

from copy import copy

import numpy as np

from ..core.sample import FEWEST_LANDMARKS, ShapeSample
from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array
from .bending import Sliders, estimate_missing, mean_of_complete


def placed_landmarks(sample: ShapeSample) -> ShapeSample:
    """A sample's landmarks where they were placed or found, with estimates for any it lacks."""
    marks = sample.marks or (sample if sample.cells is None else None)
    if marks is None or marks.shape[1] < FEWEST_LANDMARKS:
        raise ShapeCorrespondenceError(
            f"The study has fewer than {FEWEST_LANDMARKS} landmarks, which make no shape. Place "
            "more and run again, or use the corresponding points."
        )
    placed = copy(marks)
    placed.table, placed.acquisitions = sample.table, sample.acquisitions
    placed.scheme, placed.unit, placed.mirrored = sample.scheme, sample.unit, sample.mirrored
    if np.isnan(marks.points).any():
        placed.points = marks.points.copy()
        for rows in _bodies(marks):
            own = marks.points[:, rows]
            placed.points[:, rows] = estimate_missing(own, mean_of_complete(own))
    return placed


def landmark_sample(sample: ShapeSample) -> ShapeSample:
    """The same with their semilandmarks slid. A sample of landmarks alone is so already."""
    if sample.cells is None:
        return sample
    placed = placed_landmarks(sample)
    slid = copy(placed)
    slid.points, slid.marks = placed.points.copy(), placed
    for rows in _bodies(placed):
        sliders = Sliders(*sample.scheme.indices(np.array([*placed.landmarks])[rows].tolist())[:2])
        slid.points[:, rows] = sliders.slide(placed.points[:, rows])[0]
    return slid


def _bodies(marks: ShapeSample) -> list[Array]:
    """The landmarks that bend as one. A joint's movement is no bending."""
    return [marks.parts[name] for name in marks.structures] or [np.arange(marks.shape[1])]
