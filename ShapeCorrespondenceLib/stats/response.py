"""The one place where the data of an analysis are chosen."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.field import Field
from ..core.sample import ShapeSample
from ..core.text import name_key
from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array
from ..settings import POSE
from .design.covariates import find_name
from .landmark_sample import landmark_sample
from .pose import pose_sample

POINTS, LANDMARKS = "points", "landmarks"


@dataclass(frozen=True, eq=False)
class Response:
    """What is analysed: the coordinates of a `sample`, or `values` in their place."""

    sample: ShapeSample
    name: str = POINTS
    values: Array | None = None
    """(n, p) at the sample's points, or (n, 1) unless `mapped`. NaN where there is none."""
    unit: str | None = None
    """Of `values`. None is the sample's unit of length, and "" is no unit."""
    mapped: bool = True

    @property
    def lacking(self) -> list[str]:
        """The scans that have no value at all."""
        if self.values is None:
            return []
        return [self.sample.ids[row] for row in np.flatnonzero(np.isnan(self.values).all(axis=1))]


def choose_response(
    sample: ShapeSample, on: str = POINTS, structure: str | None = None
) -> Response:
    """The data that the options `on` and `structure` name."""
    if POSE in (name_key(on), name_key(structure or "")):
        if structure and name_key(on) not in (POINTS, name_key(structure)):
            raise ShapeCorrespondenceError(
                "The pose is tested for all structures at once. For one of them, test one of its "
                "columns of model/pose.csv."
            )
        return Response(pose_sample(sample), POSE)
    if structure is not None:
        if not sample.parts:
            raise ShapeCorrespondenceError(
                f"There is no structure or region called '{structure}', as the study has one "
                "shape for each scan, and no closed curve. Leave that option out."
            )
        sample = sample.part(structure)
    fields = numeric_fields(sample)
    name = find_name(on, [POINTS, LANDMARKS, *fields, *sample.measurements], "set of data")
    if name == POINTS:
        return Response(sample)
    if name == LANDMARKS:
        # Landmarks alone are their study's points, and one test under either name.
        return Response(landmark_sample(sample), LANDMARKS if sample.cells else POINTS)
    if name in sample.measurements:
        if structure:
            name = find_name(f"{structure}_{name}", sample.measurements, "measurement")
        values, unit = sample.measurements[name]
        column = np.array([[values[id]] for id in sample.ids])
        return Response(sample, name, column, unit, mapped=False)
    field = fields[name]
    return Response(sample, name, field.values, None if field.kind == "length" else "")


def numeric_fields(sample: ShapeSample) -> dict[str, Field]:
    """The fields that have one number at each point, and so can be tested and averaged."""
    fields = sample.fields.items()
    return {name: x for name, x in fields if x.kind in ("length", "scalar") and x.values.ndim == 2}
