"""The design matrix, and what its tested columns mean.

Numbers are centred, and categories that are not tested are coded to sum to zero. So where the term
is part of an interaction, its effect is the average one, not that at age zero or in one sex.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
from pandas import Categorical, DataFrame

from ...geometry.arrays import Array
from ..regression import Design, Regression, span, standardised
from .covariates import Column
from .formula import Term
from .plan import Plan, too_few

Levels = Mapping[str, Sequence[str]]
"""Each category's levels, the reference first."""


def build_design(plan: Plan) -> Design:
    """A plan's design. One that cannot be estimated is refused, with the reason."""
    # Each person has an intercept already.
    own = (plan.block.name,) if plan.block and plan.compared == "within" else None
    return design_of(plan, plan_matrices(plan, without=own))


def plan_matrices(plan: Plan, without: Term | None = None) -> dict[Term, Array]:
    """The columns of a plan's terms, if they can all be estimated."""
    terms = [term for term in plan.terms if term != without]
    check_terms(terms, plan.columns, plan.levels, plan.ids, plan.left_out)
    matrices = term_matrices(terms, plan.tested, plan.columns, plan.levels, plan.ids)
    check_apart(matrices, plan.left_out)
    return matrices


def design_of(plan: Plan, matrices: Mapping[Term, Array]) -> Design:
    """The design that tests the plan's term, adjusted for the other `matrices`."""
    tested = plan.tested
    others = [matrix for term, matrix in matrices.items() if term != tested]
    nuisance = np.hstack([np.empty((len(plan.ids), 0)), *others])
    design = Design(matrices[tested], nuisance, plan.persons, plan.compared)
    if not Regression(design).estimable:
        raise too_few(
            f"With each person counted once, {':'.join(tested)} cannot be told from the other "
            "terms, or too few people are left.",
            "Use fewer terms, or add subjects.",
            plan.left_out,
        )
    return design


def check_terms(
    terms: Sequence[Term],
    columns: Mapping[str, Column],
    levels: Levels,
    ids: Sequence[str],
    left_out: Mapping[str, str],
) -> None:
    """Refuse a column that is constant, or more coefficients than subjects."""
    for name in dict.fromkeys(name for term in terms for name in term):
        if len(seen := {columns[name].values[subject] for subject in ids}) < 2:
            raise too_few(
                f"Every subject that can be used has {name} = {seen.pop()}.",
                f"Leave {name} out of the formula, or add subjects.",
                left_out,
            )
    width = 1 + sum(_width(term, levels) for term in terms)
    if width >= len(ids):
        raise too_few(
            f"The formula needs {width} numbers estimated, from only {len(ids)} subjects.",
            "Use fewer terms, or categories with fewer levels.",
            left_out,
        )


def term_matrices(
    terms: Sequence[Term],
    tested: Term,
    columns: Mapping[str, Column],
    levels: Levels,
    ids: Sequence[str],
    centres: Mapping[str, float] = {},
) -> dict[Term, Array]:
    """Each term's columns, (ids, width). Numbers are taken from their `centres`, or their means.

    formulaic evaluates its formulas as Python, so it is given no name or level of the user's.
    """
    from formulaic import model_matrix

    table, factors = {}, {}
    for place, name in enumerate(dict.fromkeys(name for term in terms for name in term)):
        values, key = [columns[name].values[subject] for subject in ids], f"v{place}"
        if name in levels:
            table[key] = Categorical(values, levels[name]).rename_categories(
                range(len(levels[name]))
            )
            factors[name] = f"C({key}, contr.{'treatment' if name in tested else 'sum'})"
        else:
            table[key], factors[name] = np.subtract(values, centres.get(name, np.mean(values))), key
    # formulaic varies an interaction's first factor fastest, and the labels its last.
    written = [":".join(factors[name] for name in reversed(term)) for term in terms]
    matrix = model_matrix(" + ".join(written), DataFrame(table), output="numpy", context={})
    slices = matrix.model_spec.term_slices.values()
    return {
        term: np.asarray(matrix, float)[:, x]
        for term, x in zip(terms, list(slices)[1:], strict=True)
    }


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


def _width(term: Term, levels: Levels) -> int:
    return math.prod(len(levels[name]) - 1 for name in term if name in levels)


def check_apart(matrices: Mapping[Term, Array], left_out: Mapping[str, str]) -> None:
    """Refuse terms of which one determines another."""

    def independent(terms: Sequence[Term]) -> bool:
        columns = standardised(np.hstack([matrices[term] for term in terms]))
        return len(span(columns)) == columns.shape[1]

    terms = list(matrices)
    if independent(terms):
        return
    place = next(place for place in range(len(terms)) if not independent(terms[: place + 1]))
    term, earlier = terms[place], terms[:place]
    if len(term) > 1:
        raise too_few(
            f"The interaction {':'.join(term)} cannot be estimated: some combination of "
            f"{' and '.join(term)} has too few subjects.",
            "Leave it out, or merge levels.",
            left_out,
        )
    twins = [other for other in earlier if not independent([other, term])] or earlier
    raise too_few(
        f"The effect of {term[0]} cannot be told from that of {', '.join(map(':'.join, twins))}: "
        "among these subjects, one determines the other.",
        "Leave one of them out of the formula.",
        left_out,
    )
