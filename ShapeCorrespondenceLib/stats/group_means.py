"""The mean shape of each level of a category."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.sample import ShapeSample, as_text
from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array
from .design.covariates import Column, check_codes, find_name, read_column
from .shape_model import ShapeModel


@dataclass(frozen=True, eq=False)
class GroupMean:
    points: Array
    """(p, d), aligned to the model's mean."""
    people: int


def sample_column(sample: ShapeSample, name: str, *, categorical: bool = False) -> Column:
    """A column of the sample's table, whatever the letter case of its `name`."""
    columns = as_text(sample.table)
    if not columns:
        raise ShapeCorrespondenceError(
            f"There is no column called '{name}', as the study has no table of covariates. Add "
            "one, and run again."
        )
    name = find_name(name, columns)
    column = read_column(name, columns[name])
    if categorical and column.kind != "category":
        column = read_column(name, columns[name], categorical=True)
    if not column.values:
        raise ShapeCorrespondenceError(f"The column '{name}' is blank. Fill it in, or use another.")
    check_codes(column)
    return column


def group_mean(sample: ShapeSample, model: ShapeModel, column: Column, level: str) -> GroupMean:
    """The mean of those with one `level`. Each person counts once, however many scans they have."""
    group = sample[np.array([column.values.get(name) == level for name in sample.ids])]
    scans = np.bincount(persons := group.persons)
    return GroupMean(np.average(model.align(group), axis=0, weights=1 / scans[persons]), len(scans))
