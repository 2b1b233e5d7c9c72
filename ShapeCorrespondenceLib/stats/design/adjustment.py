"""Covariates by which a new subject is compared with people like them."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ...core.covariates import as_text
from ...core.sample import ShapeSample
from ...core.text import name_key
from ...errors import ShapeCorrespondenceError
from ...geometry.arrays import Array
from ..norms import FEWEST
from .covariates import Column, check_codes, find_name, logarithm, read_column, sorted_levels
from .formula import parse_formula, with_lower_terms, without_calls
from .matrix import check_apart, check_terms, term_matrices
from .plan import SIZE, too_few


class Adjustment:
    """A formula, read against a cohort whose centroid sizes are `sizes`.

    Attributes:
        formula: As it was understood.
        rows: Which of the cohort's scans have every value, and `matrix`, their columns.
    """

    def __init__(self, formula: str, cohort: ShapeSample, sizes: Array) -> None:
        table = {SIZE: dict(zip(cohort.ids, map(str, sizes), strict=True))} | as_text(cohort.table)
        self._usual_size = float(np.mean(sizes))
        formula, cast, self._logs = without_calls(formula, table)
        self._terms = with_lower_terms(parse_formula(formula, [*table, *self._logs]))
        self.formula = " + ".join(map(":".join, self._terms))
        declared = {find_name(name, table) for name in cast}
        self._columns = {
            name: self._column(name, table[self._logs.get(name, name)], name in declared)
            for term in self._terms
            for name in term
        }
        for column in self._columns.values():
            check_codes(column)
        self._left_out = {
            key: f"no value for {self._logs.get(name, name)}"
            for name, column in self._columns.items()
            for key in cohort.ids
            if key not in column.values
        }
        self.rows = np.flatnonzero([key not in self._left_out for key in cohort.ids])
        ids = [cohort.ids[row] for row in self.rows]
        self._require(len(set(cohort.persons[self.rows])), FEWEST)
        values = {name: [x.values[key] for key in ids] for name, x in self._columns.items()}
        self._levels = {
            name: sorted_levels(x) for name, x in values.items() if self._columns[name].levels
        }
        self._ranges = {
            name: (min(x), max(x)) for name, x in values.items() if name not in self._levels
        }
        self._centres = {name: float(np.mean(values[name])) for name in self._ranges}
        check_terms(self._terms, self._columns, self._levels, ids, self._left_out)
        matrices = term_matrices(self._terms, (), self._columns, self._levels, ids)
        check_apart(matrices, self._left_out)
        self.matrix = np.hstack(list(matrices.values()))
        self._require(len(set(cohort.persons[self.rows])), FEWEST + 2 * self.matrix.shape[1])

    def row(self, subject: str, cells: Mapping[str, str], size: float | None = None) -> Array:
        """A new subject's row of the matrix. With no `size`, its other values are just checked."""
        own = self._read(subject, cells, size)
        matrices = term_matrices(self._terms, (), own, self._levels, [subject], self._centres)
        return np.hstack(list(matrices.values()))[0]

    def beyond(self, subject: str, cells: Mapping[str, str], size: float) -> list[str]:
        """The numbers in which a new subject lies outside the cohort's range."""
        own = self._read(subject, cells, size)
        ranges = self._ranges.items()
        return [
            name for name, (low, high) in ranges if not low <= own[name].values[subject] <= high
        ]

    def _column(self, name: str, cells: Mapping[str, str], categorical: bool) -> Column:
        column = read_column(self._logs.get(name, name), cells, categorical=categorical)
        return logarithm(name, column) if name in self._logs else column

    def _read(
        self, subject: str, cells: Mapping[str, str], size: float | None
    ) -> dict[str, Column]:
        given = {SIZE: str(size or self._usual_size)}
        given |= {name_key(name): text for name, text in cells.items()}
        own = {}
        for name, column in self._columns.items():
            source = self._logs.get(name, name)
            text, levels = given.get(name_key(source), ""), self._levels.get(name)
            one = own[name] = self._column(name, {subject: text}, bool(levels))
            value = one.values.get(subject)
            alike = [level for level in levels or () if name_key(level) == name_key(str(value))]
            if len(alike) == 1:
                value = one.values[subject] = alike[0]
            if value is None or one.kind != column.kind or (levels and value not in levels):
                has = f"'{text}'" if text else "none"
                wanted = f"one of {', '.join(levels)}" if levels else "a number"
                raise ShapeCorrespondenceError(
                    f"To adjust for {name}, {subject} needs a value for it, and has {has}. Give "
                    f"{wanted} under '{source}' in the new subjects' table."
                )
            check_codes(Column(name, column.kind, column.values | one.values))
        return own

    def _require(self, people: int, fewest: int) -> None:
        if people < fewest:
            raise too_few(
                f"Adjusting for {self.formula} takes {fewest} people with those values, and the "
                f"run has {people}.",
                "Adjust for less, or add subjects to the run.",
                self._left_out,
            )
