"""Who enters a test, with which values, and how they may be exchanged."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ....errors import ShapeCorrespondenceError
from ....io.delimited import BLANKS
from ....io.names import name_key
from ....settings import SPACES
from .covariates import Column, Covariates, find_name, read_column, sorted_levels
from .formula import Term, find_term, parse_formula, with_lower_terms, without_casts

SIZE = "centroid_size"
PERMUTATION_RANGE = (19, 1_000_000)
"""Fewer could never reach p = 0.05."""

_REASONS = {
    "check": "flagged for checking",
    "failed": "failed in the run",
    "excluded": "left out by include = no",
}


@dataclass(frozen=True)
class Request:
    """The arguments of a test, as `run_test` describes them."""

    formula: str
    term: str
    block: str | None = None
    space: str = SPACES[0]
    permutations: int = 10_000
    categorical: Sequence[str] = ()
    reference: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        low, high = PERMUTATION_RANGE
        if not (isinstance(self.permutations, int) and low <= self.permutations <= high):
            raise ShapeCorrespondenceError(
                f"Cannot use {self.permutations} permutations. Give from {low} to {high:,}."
            )
        if self.space not in SPACES:
            raise ShapeCorrespondenceError(
                f"There is no space called '{self.space}'. Use {' or '.join(SPACES)}."
            )


class Plan:
    """A request, read against a cohort's covariates.

    Attributes:
        terms: All of the model's, and `added`, those that the formula left implicit.
        tested: The term that is tested.
        columns: The formula's columns by name. Centroid size has no values until it is measured.
        categorical: The columns that the user declared to be categories.
        block: The column of blocks, if any, and `within`, whether the term varies inside them.
        ids: The subjects that enter, and `left_out`, why each other one does not.
        levels: Each category's levels among `ids`, the reference first.
    """

    def __init__(
        self, request: Request, table: Covariates, ids: Sequence[str], flagged: Mapping[str, str]
    ) -> None:
        self.request, self._table = request, table
        known = [*table, *([] if SIZE in table else [SIZE])]
        formula, cast = without_casts(request.formula, known)
        tested, _ = without_casts(request.term, known)
        written = parse_formula(formula, known)
        self.terms = with_lower_terms(written)
        self.added = [term for term in self.terms if set(term) not in map(set, written)]
        self.tested: Term = find_term(tested, self.terms, known)
        reference = {find_name(name, known): str(x) for name, x in request.reference.items()}
        declared = [*request.categorical, *cast, *reference]
        self.categorical = {find_name(name, known) for name in declared}

        self.ids, self.left_out = list(ids), {key: _REASONS[why] for key, why in flagged.items()}
        self.block = self._read_block(find_name(request.block, known)) if request.block else None
        if self.block and self.block.name in self.tested:
            raise ShapeCorrespondenceError(
                f"{self.block.name} is both the block and the term. Make the block the person."
            )
        names = dict.fromkeys(name for term in self.terms for name in term)
        self.columns = {name: self._read(name, name in self.categorical) for name in names}
        for column in filter(None, [*self.columns.values(), self.block]):
            if column.name in table:
                blank = [subject for subject in self.ids if subject not in column.values]
                self._leave_out(blank, f"no value for {column.name}")
        self.within = self._varies_in_blocks()
        self.levels = {
            name: self._levels(column, reference.get(name))
            for name, column in self.columns.items()
            if column.kind == "category"
        }

    def groups(self) -> dict[str, dict[str, int]]:
        """How many subjects each level of the term keeps (`n`) and has `lost`."""
        names = [name for name in self.tested if name in self.levels]
        spelt = [self._read(name, True, [*self.ids, *self.left_out]).values for name in names]
        kept, lost = (
            Counter(", ".join(x.get(key, "blank") for x in spelt) or "all" for key in subjects)
            for subjects in (self.ids, self.left_out)
        )
        return {name: {"n": kept[name], "lost": lost[name]} for name in sorted_levels(kept | lost)}

    def _read(self, name: str, categorical: bool, ids: Sequence[str] = ()) -> Column:
        if name not in self._table:
            return Column(name, "number", {})
        cells = {subject: self._table[name].get(subject, "") for subject in ids or self.ids}
        return read_column(name, cells, categorical=categorical)

    def _read_block(self, name: str) -> Column:
        # These are IDs: 1.1 and 1.10 are two people, but P1 and p1 are one.
        cells = {key: name_key(self._table.get(name, {}).get(key, "")) for key in self.ids}
        if not (people := {key: text for key, text in cells.items() if text not in BLANKS}):
            raise ShapeCorrespondenceError(f"{name} names no blocks. Give a column of people.")
        return Column(name, "category", people)

    def _leave_out(self, subjects: Sequence[str], reason: str) -> None:
        self.left_out |= dict.fromkeys(subjects, reason)
        self.ids = [subject for subject in self.ids if subject not in self.left_out]
        if not self.ids:
            raise ShapeCorrespondenceError(
                f"No subject is left to test: {reason}. Fill in the table, with the IDs of "
                "subjects.csv."
            )

    def _varies_in_blocks(self) -> bool:
        if self.block is None:
            return False
        blocks: dict[str, list[str]] = {}
        for subject in self.ids:
            blocks.setdefault(self.block.values[subject], []).append(subject)
        repeated = {name: members for name, members in blocks.items() if len(members) > 1}
        varying = [name for name, members in repeated.items() if self._varies(members)]
        if not varying:
            return False
        if constant := [name for name in repeated if name not in varying]:
            raise ShapeCorrespondenceError(
                f"{':'.join(self.tested)} varies within {self.block.name} {varying[0]} but not "
                f"within {constant[0]}, so neither scans nor whole blocks can be exchanged. "
                "Check the table, or leave out the blocks of one kind."
            )
        alone = [members[0] for members in blocks.values() if len(members) == 1]
        self._leave_out(alone, f"the only usable scan of its {self.block.name}")
        return True

    def _varies(self, subjects: Sequence[str]) -> bool:
        # A size that is not yet measured differs from scan to scan.
        return any(
            len({self.columns[name].values.get(subject, subject) for subject in subjects}) > 1
            for name in self.tested
        )

    def _levels(self, column: Column, reference: str | None) -> list[str]:
        levels = sorted_levels(column.values[subject] for subject in self.ids)
        if reference is not None:
            first = find_name(reference, levels, f"level of {column.name}")
            levels.sort(key=lambda level: level != first)
        return levels
