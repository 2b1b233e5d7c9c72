"""Who enters a test, with which values, and whose each scan is."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field

import numpy as np
from scipy.sparse.csgraph import connected_components

from ...core.covariates import person_codes, person_column
from ...core.text import BLANKS, name_key
from ...errors import ShapeCorrespondenceError
from ...geometry.arrays import Array
from ...settings import ALIGNMENTS, SPACES
from ...wording import by_reason, some_of
from ..regression import Compared, membership
from .covariates import (
    Column,
    Covariates,
    check_codes,
    find_name,
    logarithm,
    read_column,
    sorted_levels,
)
from .formula import Term, find_term, parse_formula, with_lower_terms, without_calls

SIZE = "centroid_size"
PERMUTATION_RANGE = (19, 1_000_000)
"""Fewer could never reach p = 0.05."""

_REASONS = {
    "check": "flagged for checking",
    "failed": "failed in the run",
    "excluded": "left out by include = no",
    "lacking": "no value to analyse",
}


@dataclass(frozen=True)
class Request:
    """The arguments of a test, as `group_test` describes them."""

    formula: str | None = None
    term: str | None = None
    block: str | None = None
    space: str = SPACES[0]
    permutations: int = 10_000
    categorical: Sequence[str] = ()
    reference: Mapping[str, str] = field(default_factory=dict)
    alignment: str = ALIGNMENTS[0]
    ignore_acquisition: bool = False
    random_state: int = 0
    on: str = "points"
    structure: str | None = None

    def __post_init__(self) -> None:
        low, high = PERMUTATION_RANGE
        if not (isinstance(self.permutations, int) and low <= self.permutations <= high):
            raise ShapeCorrespondenceError(
                f"Cannot use {self.permutations} permutations. Give from {low} to {high:,}."
            )
        for what, choices in (("space", SPACES), ("alignment", ALIGNMENTS)):
            if (given := getattr(self, what)) not in choices:
                raise ShapeCorrespondenceError(
                    f"There is no {what} called '{given}'. Use {' or '.join(choices)}."
                )
        if not (isinstance(self.random_state, int) and self.random_state >= 0):
            raise ShapeCorrespondenceError("Give a whole number from 0 as the random_state.")


class Plan:
    """A request, read against a cohort's covariates.

    Attributes:
        terms: All of the model's, and `added`, those that the formula left implicit.
        tested: The term that is tested, or () if the request names none.
        columns: The formula's columns by name. Centroid size has no values until it is measured.
        sources: For each of those, the table's column: `age` for `log(age)`.
        categorical: The columns that the user declared to be categories.
        block: The column that says whose each scan is, if any: the request's, or `person`.
        persons: A code for each of `ids`, and `compared`, which differences the term rests on.
        ids: The subjects that enter, and `left_out`, why each other one does not.
        levels: Each category's levels among `ids`, the reference first.
    """

    def __init__(
        self,
        request: Request,
        table: Covariates,
        ids: Sequence[str],
        flagged: Mapping[str, str] = {},
    ) -> None:
        self.request, self._table = request, table
        known = [*table, *([] if SIZE in table else [SIZE])]
        formula, cast, logs = without_calls(request.formula or "", known)
        tested, _, more = without_calls(request.term or "", known)
        self._known = known = [*known, *(logs | more)]
        written = [] if request.formula is None else parse_formula(formula, known)
        self.terms = with_lower_terms(written)
        self.added = [term for term in self.terms if set(term) not in map(set, written)]
        self.tested: Term = () if request.term is None else find_term(tested, self.terms, known)
        reference = {find_name(name, known): str(x) for name, x in request.reference.items()}
        declared = [*request.categorical, *cast, *reference]
        self.categorical = {find_name(name, known) for name in declared}

        self.ids, self.left_out = list(ids), {key: _REASONS[why] for key, why in flagged.items()}
        self._leave_out([], "none has the data to analyse")
        self._person = person_column(table)
        self.knows_persons = bool(request.block or self._person)
        names = dict.fromkeys(name for term in self.terms for name in term)
        self.sources = {name: logs.get(name, name) for name in names}
        self.block = self._read_block(known)
        if self.block and request.block:
            self._leave_out_blanks(self.block)
        self.columns = {name: self._read(name, name in self.categorical) for name in names}
        for column in self.columns.values():
            if self.sources[column.name] in table:
                self._leave_out_blanks(column)
            if column.name not in (self._person, self.block and self.block.name):
                check_codes(column)
        self.compared = self._comparison()
        if self.block and self.compared == "within":
            scans = np.bincount(persons := self._persons())[persons]
            alone = [key for key, count in zip(self.ids, scans, strict=True) if count == 1]
            self._leave_out(alone, f"the only usable scan of its {self.block.name}")
        self.persons = self._persons()
        self.levels = {
            name: self._levels(column, reference.get(name))
            for name, column in self.columns.items()
            if column.kind == "category"
        }

    def testing(self, term: Term, compared: Compared | None = None) -> Plan:
        """The plan of the same scans for one of its terms."""
        other = copy(self)
        other.tested = term
        if self.block and self.block.name in term:
            other.block = None
        other.compared, other.persons = compared or other._comparison(), other._persons()
        return other

    def without(self, ids: Sequence[str], reason: str) -> Plan:
        other = Plan(self.request, self._table, [key for key in self.ids if key not in ids])
        other.left_out |= self.left_out | dict.fromkeys(ids, reason)
        return other

    @property
    def table_columns(self) -> list[str]:
        """The names of all the table's columns, used or not."""
        return list(self._table)

    def labels(self, name: str) -> dict[str, str]:
        """Any column of the table as categories, by ID. It is empty if there is no such column."""
        known = [column for column in self._table if name_key(column) == name]
        return self._read(known[0], True).values if known else {}

    def terms_of(self, formula: str) -> list[Term]:
        """Those of `terms` that a part of the formula names or implies."""
        plain = without_calls(formula, [*self._table, SIZE])[0]
        named = list(map(set, with_lower_terms(parse_formula(plain, self._known))))
        return [term for term in self.terms if set(term) in named]

    @property
    def sizes(self) -> list[str]:
        """The columns that are centroid size or its logarithm."""
        return [name for name, source in self.sources.items() if source == SIZE]

    def values(self, name: str) -> Array:
        """A column's values for `ids`."""
        return np.array([self.columns[name].values[subject] for subject in self.ids])

    def set_sizes(self, sizes: Array) -> None:
        """Give the centroid sizes of `ids`, unless the table has its own."""
        for name in [] if SIZE in self._table else self.sizes:
            values = sizes if name == SIZE else np.log(sizes)
            self.columns[name].values.update(zip(self.ids, values.tolist(), strict=True))

    def time(self) -> str | None:
        """The number in the term that changes between each person's scans, if there is one."""
        numbers = [name for name in self.tested if name not in self.levels and name != SIZE]
        numbers = [name for name in numbers if self.sources[name] == name]
        changing = [name for name in numbers if self._varying([name]).any()]
        return changing[0] if self.compared != "between" and len(changing) == 1 else None

    def person_names(self) -> list[str]:
        """Whose each of `ids` is, as the table spells it."""
        named = self.block.values if self.block else {}
        cells = self._table[self.block.name] if self.block else {}
        return [cells[key].strip() if key in named else key for key in self.ids]

    def people(self) -> list[tuple[str, int]]:
        """The name and the number of scans of each code in `persons`."""
        names = self.person_names()
        _, firsts, scans = np.unique(self.persons, return_index=True, return_counts=True)
        return [(names[row], int(count)) for row, count in zip(firsts, scans, strict=True)]

    def groups(self) -> dict[str, dict[str, int]]:
        """For each level of the term: its scans (`n`), its `people`, and the scans `lost`."""
        names = [name for name in self.tested if name in self.levels]
        spelt = [self._read(name, True, [*self.ids, *self.left_out]).values for name in names]
        kept, lost = (
            [", ".join(x.get(key, "blank") for x in spelt) or "all" for key in subjects]
            for subjects in (self.ids, self.left_out)
        )
        people = Counter(name for name, _ in set(zip(kept, self.persons, strict=True)))
        return {
            name: {"n": kept.count(name), "people": people[name], "lost": lost.count(name)}
            for name in sorted_levels(kept + lost)
        }

    def _read(self, name: str, categorical: bool, ids: Sequence[str] = ()) -> Column:
        if (source := self.sources.get(name, name)) != name:
            return logarithm(name, self._read(source, False))
        if name not in self._table:
            return Column(name, "number", {})
        cells = {subject: self._table[name].get(subject, "") for subject in ids or self.ids}
        if name == self._person or (self.block and name == self.block.name):
            return _as_names(name, cells)
        return read_column(name, cells, categorical=categorical)

    def _read_block(self, known: Sequence[str]) -> Column | None:
        asked = self.request.block
        name = find_name(asked, known) if asked else self._person
        if name is None or (name in self.tested and not asked):
            return None
        if name in self.tested:
            raise ShapeCorrespondenceError(
                f"{name} is both the block and the term. Make the block the person."
            )
        block = _as_names(name, {key: self._table.get(name, {}).get(key, "") for key in self.ids})
        if asked and not block.values:
            raise ShapeCorrespondenceError(f"{name} names no blocks. Give a column of people.")
        self.knows_persons = bool(block.values)
        return block if asked or len(set(block.values.values())) < len(block.values) else None

    def _leave_out_blanks(self, column: Column) -> None:
        blank = [subject for subject in self.ids if subject not in column.values]
        self._leave_out(blank, f"no value for {self.sources.get(column.name, column.name)}")

    def _leave_out(self, subjects: Sequence[str], reason: str) -> None:
        self.left_out |= dict.fromkeys(subjects, reason)
        self.ids = [subject for subject in self.ids if subject not in self.left_out]
        if not self.ids:
            raise too_few(
                "No subject is left to test.",
                "Check that the table has the IDs of subjects.csv.",
                self.left_out,
            )

    def _persons(self) -> Array:
        """Codes that join the scans of one block, and those of one person."""
        if self.block is None:
            return np.arange(len(self.ids))
        columns = [self._table[name] for name in (self.block.name, self._person) if name]
        sets = (membership(person_codes(x.get(key, "") for key in self.ids)) for x in columns)
        return connected_components(sum(one.T @ one for one in sets))[1]

    def _varying(self, names: Sequence[str]) -> Array:
        """For each person, whether any of these columns differs between their scans."""
        persons = self._persons()
        # A size that is not yet measured differs from scan to scan.
        rows = [[self.columns[name].values.get(key, key) for name in names] for key in self.ids]
        distinct = {(person, *row) for person, row in zip(persons, rows, strict=True)}
        return np.bincount([row[0] for row in distinct]) > 1

    def _comparison(self) -> Compared:
        """Compare within people where most of them allow it, or where the request says so."""
        if self.block is None or not (varying := self._varying(self.tested)).any():
            return "between"
        repeated = np.bincount(self._persons()) > 1
        # One person's scans hardly differ in size, so its effect lies between people.
        mostly = varying.mean() > 0.5 and not set(self.sizes) & set(self.tested)
        asked = self.request.block and (varying == repeated).all()
        return "within" if mostly or asked or (self.block.name,) in self.terms else "mixed"

    def _levels(self, column: Column, reference: str | None) -> list[str]:
        levels = sorted_levels(column.values[subject] for subject in self.ids)
        if reference is not None:
            first = find_name(reference, levels, f"level of {column.name}")
            levels.sort(key=lambda level: level != first)
        return levels


def too_few(cause: str, remedy: str, left_out: Mapping[str, str]) -> ShapeCorrespondenceError:
    """The refusal, with those who were left out: they are often its real cause."""
    lost = [f"Left out, {why}: {some_of(who)}." for why, who in by_reason(left_out).items()]
    if lost:
        remedy = f"See whether these can be mended. If not, {remedy[0].lower()}{remedy[1:]}"
    return ShapeCorrespondenceError(" ".join([cause, *lost, remedy]))


def _as_names(name: str, cells: Mapping[str, str]) -> Column:
    # These are IDs: 1.1 and 1.10 are two people, but P1 and p1 are one.
    keys = {subject: name_key(text) for subject, text in cells.items()}
    return Column(name, "category", {subject: x for subject, x in keys.items() if x not in BLANKS})
