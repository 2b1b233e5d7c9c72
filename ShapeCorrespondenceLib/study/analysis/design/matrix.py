"""The design matrix, and what its tested columns mean.

Numbers are centred, and categories that are not tested are coded to sum to zero. So where the term
is part of an interaction, its effect is the average one, not that at age zero or in one sex.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from ....errors import ShapeCorrespondenceError
from ....geometry.arrays import Array
from ....stats.regression import Design, Regression, span, standardised
from .covariates import Column
from .formula import Term

Levels = Mapping[str, Sequence[str]]
"""Each category's levels, the reference first."""


def build_design(
    terms: Sequence[Term],
    tested: Term,
    columns: Mapping[str, Column],
    levels: Levels,
    ids: Sequence[str],
    block: Column | None,
    *,
    within: bool,
) -> Design:
    """The design for `ids`. One that cannot be estimated is refused, with the reason."""
    # Each block has its own intercept already.
    terms = [term for term in terms if not (within and block and term == (block.name,))]
    for name in dict.fromkeys(name for term in terms for name in term):
        if len(seen := {columns[name].values[subject] for subject in ids}) < 2:
            raise ShapeCorrespondenceError(
                f"Every subject that can be used has {name} = {seen.pop()}. "
                f"Leave {name} out of the formula, or add subjects."
            )
    width = 1 + sum(_width(term, levels) for term in terms)
    if width >= len(ids):
        raise ShapeCorrespondenceError(
            f"The formula needs {width} numbers estimated, from only {len(ids)} subjects. Use "
            "fewer terms, or categories with fewer levels."
        )
    matrices = {term: _matrix(term, tested, columns, levels, ids) for term in terms}
    _check_apart(matrices)
    others = [matrix for term, matrix in matrices.items() if term != tested]
    blocks = None if block is None else np.array([block.values[subject] for subject in ids])
    nuisance = np.hstack([np.empty((len(ids), 0)), *others])
    design = Design.of(matrices[tested], nuisance, blocks, within=within)
    if not Regression(design, np.ones(len(ids), bool), np.empty(0)).estimable:
        raise ShapeCorrespondenceError(
            f"With these blocks, {':'.join(tested)} cannot be told from the other terms, or too "
            "few blocks are left. Use fewer terms, or add subjects."
        )
    return design


def contrast_labels(tested: Term, levels: Levels) -> list[str]:
    """What each tested column measures, such as "patient - control per unit of age"."""
    categories = [
        [f"{level} - {levels[name][0]}" for level in levels[name][1:]]
        for name in tested
        if name in levels
    ]
    slopes = [f"per unit of {name}" for name in tested if name not in levels]
    return [
        " ".join([" by ".join(f"({x})" if len(parts) > 1 else x for x in parts), *slopes]).strip()
        for parts in product(*categories)
    ]


def arrangements(design: Design) -> int:
    """In how many distinct ways the tested columns can be dealt to the subjects."""
    first = np.unique(design.units, return_index=True)[1]
    rows = Counter(zip(design.strata, map(bytes, design.tested[first]), strict=True))
    orders = math.prod(map(math.factorial, Counter(design.strata).values()))
    return orders // math.prod(map(math.factorial, rows.values()))


def _width(term: Term, levels: Levels) -> int:
    return math.prod(len(levels[name]) - 1 for name in term if name in levels)


def _matrix(
    term: Term, tested: Term, columns: Mapping[str, Column], levels: Levels, ids: Sequence[str]
) -> Array:
    matrix = np.ones((len(ids), 1))
    for name in term:
        values = np.array([columns[name].values[subject] for subject in ids])[:, None]
        if name in levels:
            members = (values == np.array(levels[name])).astype(float)
            coded = members[:, 1:] - (0 if name in tested else members[:, :1])
        else:
            coded = values - values.mean()
        matrix = (matrix[:, :, None] * coded[:, None]).reshape(len(ids), -1)
    return matrix


def _check_apart(matrices: Mapping[Term, Array]) -> None:
    def independent(terms: Sequence[Term]) -> bool:
        columns = standardised(np.hstack([matrices[term] for term in terms]))
        return len(span(columns)) == columns.shape[1]

    terms = list(matrices)
    if independent(terms):
        return
    place = next(place for place in range(len(terms)) if not independent(terms[: place + 1]))
    term, earlier = terms[place], terms[:place]
    if len(term) > 1:
        raise ShapeCorrespondenceError(
            f"The interaction {':'.join(term)} cannot be estimated: some combination of "
            f"{' and '.join(term)} has too few subjects. Leave it out, or merge levels."
        )
    twins = [other for other in earlier if not independent([other, term])] or earlier
    raise ShapeCorrespondenceError(
        f"The effect of {term[0]} cannot be told from that of {', '.join(map(':'.join, twins))}: "
        "among these subjects, one determines the other. Leave one of them out of the formula."
    )
