"""Reading a column of text as numbers or as categories."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ....errors import ShapeCorrespondenceError
from ....io.delimited import BLANKS, number
from ....io.names import name_key
from ...reading.columns import match_rows, read_rows

Covariates = dict[str, dict[str, str]]
"""Text by column, then by ID."""
EXCLUDED = "include"
"""The column in which a test's own table has "no" for those that it leaves out."""
_VAST = 1e50  # The square of a three-way interaction must not overflow.


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    """Either "number" or "category"."""
    values: dict[str, Any]
    """Floats or levels by ID. Subjects with a blank are absent."""

    @property
    def levels(self) -> list[str]:
        return sorted_levels(self.values.values()) if self.kind == "category" else []


def read_column(name: str, cells: Mapping[str, str], *, categorical: bool = False) -> Column:
    """Numbers if every cell is one or is blank, unless `categorical`; otherwise categories."""
    numbers = {subject: number(text.strip()) for subject, text in cells.items()}
    finite = {key: x for key, x in numbers.items() if x is not None and math.isfinite(x)}
    words = [key for key in cells if key not in finite and cells[key].strip().lower() not in BLANKS]
    if finite and not words and not categorical:
        if extreme := [key for key, x in finite.items() if x and not 1 / _VAST < abs(x) < _VAST]:
            raise ShapeCorrespondenceError(
                f"{extreme[0]} has '{cells[extreme[0]]}' under '{name}', which is too large or too "
                "small to compute with. Mend that cell, or leave it blank if it is missing."
            )
        return Column(name, "number", finite)
    if len(finite) > len(words) and not categorical:
        raise ShapeCorrespondenceError(
            f"The column '{name}' holds numbers, but {words[0]} has '{cells[words[0]]}'. "
            f"Mend that cell, or {declare_categorical(name)}."
        )
    # Among words, "none" is a treatment; and beside "+", "-" is a status.
    blanks = BLANKS - ({"none"} if words else set()) - ({"-"} if "+" in cells.values() else set())
    levels = {
        subject: f"{finite[subject]:.15g}" if subject in finite else " ".join(text.split())
        for subject, text in cells.items()
        if text.strip().lower() not in blanks
    }
    column = Column(name, "category", levels)
    if not categorical:
        _check_spelling(column)
    return column


def declare_categorical(name: str) -> str:
    """How a user says that a column holds categories, to end a sentence with."""
    return f"give --categorical {name} (in Slicer, tick it under Advanced)"


def sorted_levels(levels: Iterable[str]) -> list[str]:
    """Each once, in alphabetical order, but with 2 before 10."""

    def order(level: str) -> tuple[float, list[str | int], str]:
        value = number(level)
        parts = re.split(r"(\d{1,18})", level.casefold())
        pieces = [int(part) if place % 2 else part for place, part in enumerate(parts)]
        return math.inf if value is None or math.isnan(value) else value, pieces, level

    return sorted(set(levels), key=order)


def find_name(name: str, known: Collection[str], what: str = "column") -> str:
    """The one of `known` that the user means, whatever its letter case and spaces."""
    matches = [name] if name in known else [k for k in known if name_key(k) == name_key(name)]
    if len(matches) != 1:
        raise ShapeCorrespondenceError(
            f"There is no {what} called '{name}'. Use one of: {', '.join(known)}."
        )
    return matches[0]


def read_covariates(path: Path, ids: list[str]) -> Covariates:
    """A user's table, joined to `ids` as a study's own table is."""
    rows, _ = match_rows(ids, read_rows(path))
    if not rows:
        raise ShapeCorrespondenceError(
            f"No ID in {path.name} is a subject's. Write them as in subjects.csv, such as "
            f"{min(ids)}."
        )
    columns: Covariates = {}
    for subject, row in rows.items():
        sides = {"side": row.options["side"]} if "side" in row.options else {}
        excluded = {EXCLUDED: "no"} if row.options.get("include") is False else {}
        for name, text in (row.covariates | sides | excluded).items():
            columns.setdefault(name, {})[subject] = text
    return columns


def _check_spelling(column: Column) -> None:
    # Merging them would be wrong for genotypes such as Aa and aa.
    seen: dict[str, str] = {}
    for level in column.levels:
        if (other := seen.setdefault(name_key(level), level)) != level:
            raise ShapeCorrespondenceError(
                f"The column '{column.name}' has both '{other}' and '{level}'. Spell them alike, "
                f"or, if they are different groups, {declare_categorical(column.name)}."
            )
