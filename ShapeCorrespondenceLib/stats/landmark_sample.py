"""The landmarks of any sample, ready to be modelled and tested."""

from __future__ import annotations

from copy import copy

import numpy as np

from ..core.sample import ShapeSample
from ..errors import ShapeCorrespondenceError
from .bending import Sliders, estimate_missing, mean_of_complete

FEWEST_LANDMARKS = 3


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
    placed.scheme, placed.unit = sample.scheme, sample.unit
    if np.isnan(marks.points).any():
        placed.points = estimate_missing(marks.points, mean_of_complete(marks.points))
    return placed


def landmark_sample(sample: ShapeSample) -> ShapeSample:
    """The same with their semilandmarks slid. A sample of landmarks alone is so already."""
    if sample.cells is None:
        return sample
    placed = placed_landmarks(sample)
    slid = copy(placed)
    sliders = Sliders(*sample.scheme.indices(list(placed.landmarks))[:2])
    slid.points, slid.marks = sliders.slide(placed.points)[0], placed
    return slid
