"""Reading a column of text as numbers or as categories."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

from ...core.text import BLANKS, name_key, number
from ...errors import ShapeCorrespondenceError

Covariates = dict[str, dict[str, str]]
"""Text by column, then by ID."""
_VAST = 1e50  # The square of a three-way interaction must not overflow.
# Numbers that people write for "missing".
_CODE = re.compile(r"-1|-?9+|-?9+[87]|-?(88+|77+)")
_FAR = 3  # A code lies this many times the other values' range beyond them.
# Whole numbers under these names stand for places or kinds, whose order means nothing.
_NOMINAL = re.compile(
    r"(.*[\W_])?(site|cent(er|re)|hospital|clinic|ward|lab|scanner|batch|rater|observer|operator|"
    r"group|diagnosis|genotype|strain|species|population|cohort|family|litter|subject|patient)"
    r"[\W_]*(id|no|nr|num|number|code)?\.?",
    re.IGNORECASE,
)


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
    """Numbers if every cell is one or is blank, unless `categorical`; otherwise categories.

    Dates such as 2024-03-31 are numbers of years. Whole numbers for sites or groups are categories.
    """
    numbers = {subject: _number(text.strip()) for subject, text in cells.items()}
    finite = {key: x for key, x in numbers.items() if x is not None and math.isfinite(x)}
    words = [key for key in cells if key not in finite and cells[key].strip().lower() not in BLANKS]
    distinct = set(finite.values())
    if not words and len(distinct) > 2 and all(x.is_integer() for x in distinct):
        categorical |= bool(_NOMINAL.fullmatch(name.strip()))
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
        subject: _level(text)
        for subject, text in cells.items()
        if text.strip().lower() not in blanks
    }
    column = Column(name, "category", levels)
    if not categorical:
        _check_spelling(column)
    return column


def logarithm(name: str, column: Column) -> Column:
    """A column's natural logarithm, under a new name."""
    check_codes(column)
    for subject, value in column.values.items():
        if column.kind != "number" or value <= 0:
            raise ShapeCorrespondenceError(
                f"{name} needs numbers above zero, but {subject} has {value} under "
                f"'{column.name}'. Use the column without log, or mend that cell."
            )
    return Column(name, "number", {key: math.log(x) for key, x in column.values.items()})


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


def check_codes(column: Column) -> None:
    """Refuse a value such as -999 that stands for "missing", where it would count as data."""
    numbers = {key: number(str(x)) for key, x in column.values.items()}
    codes = {key: x for key, x in numbers.items() if x and _CODE.fullmatch(f"{x:g}")}
    for subject, code in codes.items():
        others = [x for x in numbers.values() if x is not None and x != code]
        # A second code, further out, must not hide this one.
        others = [x for x in others if x not in codes.values() or abs(x) < min(abs(code), 99)]
        if column.kind == "category" or not others:
            suspect = code <= -9 or (abs(code) >= 999 and max(others, default=0) < 99)
        else:
            low, high = min(others), max(others)
            far = low < high and max(low - code, code - high) > _FAR * (high - low)
            suspect = far or (low >= 0 and code <= -9) or (low > 1 and code < 0)
        if suspect:
            raise ShapeCorrespondenceError(
                f"{subject} has {code:g} under '{column.name}', which looks like a code for a "
                "missing value. Leave such cells blank. If it is a true value, write it as "
                f"{code:g}.001."
            )


def _number(text: str) -> float | None:
    if re.fullmatch(r"\d{4}-\d\d-\d\d( 00:00:00)?", text):
        with suppress(ValueError):
            return 2000 + (date.fromisoformat(text[:10]) - date(2000, 1, 1)).days / 365.25
    return number(text)


def _level(text: str) -> str:
    value = number(text.strip())
    return f"{value:.15g}" if value is not None and math.isfinite(value) else " ".join(text.split())


def _check_spelling(column: Column) -> None:
    # Merging them would be wrong for genotypes such as Aa and aa.
    seen: dict[str, str] = {}
    for level in column.levels:
        if (other := seen.setdefault(name_key(level), level)) != level:
            raise ShapeCorrespondenceError(
                f"The column '{column.name}' has both '{other}' and '{level}'. Spell them alike, "
                f"or, if they are different groups, {declare_categorical(column.name)}."
            )
