"""What the figures and the report ask of a cohort: who is in it, and in which groups."""

from __future__ import annotations

from collections.abc import Sequence

from ..core.covariates import as_text, person_column
from ..core.sample import ShapeSample
from ..errors import ShapeCorrespondenceError
from ..stats.chosen_shapes import check_mode
from ..stats.description import Facts
from ..stats.design.covariates import Column, read_column
from ..stats.shape_model import ShapeModel
from ..wording import counted

MOST_GROUPS = 12
"""A category with more levels is drawn only on request."""


def unit_of(sample: ShapeSample) -> str:
    return sample.unit or "file units"


def who_is_in(sample: ShapeSample) -> str:
    return who(len(sample), len(set(sample.persons)))


def who_of(facts: Facts) -> str:
    """`who`, from an analysis's summary. One of format version 1 does not count people."""
    return who(facts["n"], facts.get("people") or facts["n"])


def check_modes(model: ShapeModel, modes: Sequence[int] = ()) -> None:
    if not len(model.modes_):
        raise ShapeCorrespondenceError(
            "The subjects do not vary, so the model has no modes to draw. Add subjects."
        )
    for mode in modes:
        check_mode(mode, len(model.modes_))


def default_category(sample: ShapeSample) -> str | None:
    """The first column that divides the subjects into a few groups."""
    return first_category(readable_columns(as_text(sample.table)))


def who(scans: int, people: int) -> str:
    """Such as "20 subjects", or "35 scans of 19 people"."""
    if scans == people:
        return counted(scans, "subject")
    return f"{scans:,} scans of {counted(people, 'person', 'people')}"


def readable_columns(table: dict[str, dict[str, str]]) -> list[Column]:
    """Every column that is not blank. One that is not plainly numbers is a category."""
    columns = []
    for name, cells in table.items():
        try:
            columns.append(read_column(name, cells))
        except ShapeCorrespondenceError:
            columns.append(read_column(name, cells, categorical=True))
    return [column for column in columns if column.values]


def first_category(columns: Sequence[Column]) -> str | None:
    """The name of the first with a few groups. Side comes last, as it is seldom the question."""
    names = [
        column.name
        for column in columns
        if 2 <= len(column.levels) <= min(MOST_GROUPS, len(column.values) - 1)
        and not person_column([column.name])
    ]
    return min(names, key=lambda name: name == "side", default=None)
