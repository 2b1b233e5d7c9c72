"""Procrustes ANOVA: every term of a formula, each adjusted for all that do not contain it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from pandas import DataFrame

from ..geometry.arrays import Array, dots
from .allometry import allometry_table
from .analysis import Analysis
from .bootstrap import among_draws, shape_test
from .description import acquisition_sentences, design_sentences, squares_sentence
from .design.formula import Term
from .design.matrix import design_of, plan_matrices
from .design.plan import Request
from .groups import compare_groups
from .prepared import Prepared
from .regression import Design, Regression, regressions, residuals, standardised
from .summary import design_facts, design_notes

COLUMNS = ("term", "df", "ss", "r2", "f", "z", "p", "df_error")
"""Those of every ANOVA table."""
_AT_ONCE = 2_000_000  # Numbers in a batch of permutations.


def run_anova(prepared: Prepared) -> Analysis:
    """The table of a plan's terms, with the pairwise tests and disparity of its categories."""
    plan, (columns, present) = prepared.plan, prepared.shapes.compact
    matrices = plan_matrices(plan)
    model = np.hstack(list(matrices.values()))
    notes = prepared.check_independent(Design(model[:, :0], model, plan.persons))
    total = (residuals(model[:, :0], columns, present) ** 2).sum()

    plain = plan.block is None and present.all()
    rows, permuted, designs, acquisition, sentences = [], [], {}, {}, []
    for term in plan.terms:
        design, done = _term_design(prepared, term, matrices)
        fits = regressions(design, present)
        found = shape_test(fits, columns, prepared.flips(design))
        # A person's mean stands for all of their scans.
        scans = len(plan.ids) / len(set(design.persons)) if design.compared == "between" else 1
        name, width, squares = ":".join(term), design.tested.shape[1], found.squares * scans
        f = found.squares / width / found.error if found.error else 0.0
        freedom = max((fit.freedom for fit in fits), default=0)
        rows.append((name, width, squares, squares / (total or 1), f, found.z, found.p, freedom))
        permuted.append(_permutation_p(fits, columns, plan.request) if plain else np.nan)
        designs[term], acquisition[name] = design, done
        sentences += acquisition_sentences(done, name)
    terms = [dict(zip(COLUMNS, row, strict=True)) for row in rows]
    count, squares = len(plan.ids), (residuals(model, columns, present) ** 2).sum()
    ends = [
        ("residual", count - 1 - model.shape[1], squares, squares / (total or 1)),
        ("total", count - 1, total, 1.0),
    ]
    table = anova_table([*rows, *ends]).assign(p_equal_spread=[*permuted, np.nan, np.nan])

    facts = design_facts(plan)
    method = "Procrustes ANOVA" if prepared.response.values is None else "ANOVA"
    title = f"{method} of {facts['formula']}"
    facts |= prepared.facts("anova", title)
    groups, compared = compare_groups(prepared, designs, model)
    findings = [
        f"{title}, on {facts['data']}. Each term is adjusted for all that do not contain it.",
        *map(term_sentence, terms),
        *compared,
        squares_sentence(facts),
        *sentences,
        *design_sentences(facts),
    ]
    facts |= {"terms": terms, "acquisition": acquisition, "findings": findings}
    facts |= {"notes": notes + design_notes(plan, facts), "arguments": asdict(plan.request)}
    return Analysis(facts, tables={"anova": table, **groups, **allometry_table(prepared, matrices)})


def anova_table(rows: list[tuple[Any, ...]]) -> DataFrame:
    """Rows in the order of `COLUMNS`, of which the last may be left off."""
    table = DataFrame([dict(zip(COLUMNS, row, strict=False)) for row in rows], columns=COLUMNS)
    return table.astype({"df_error": "Int64"})


def term_sentence(row: Mapping[str, Any]) -> str:
    return (
        f"{row['term']}: R\N{SUPERSCRIPT TWO} = {row['r2']:.3f}, F({row['df']}, {row['df_error']}) "
        f"= {row['f']:.3g}, Z = {row['z']:.2f}, p = {row['p']:.3g}."
    )


def _permutation_p(fits: list[Regression], columns: Array, request: Request) -> float:
    """geomorph's p-value, from permuting residuals. It holds only if all subjects vary alike."""
    (fit,), random = fits, np.random.default_rng(request.random_state)
    rows = fit.residuals(columns)
    rows, basis = (x.astype(np.float32) for x in (rows / (np.linalg.norm(rows) or 1), fit.basis))

    def ratios(orders: Array) -> Array:
        fitted = basis[:, orders].reshape(-1, len(rows)) @ rows
        squares = dots(fitted, fitted).reshape(len(basis), -1)
        return squares[: fit.contrasts].sum(axis=0) / np.maximum(1 - squares.sum(axis=0), 1e-6)

    orders = np.broadcast_to(np.arange(len(rows)), (request.permutations, len(rows)))
    batches = np.array_split(orders, len(orders) * basis.size // _AT_ONCE + 1)
    drawn = np.concatenate([ratios(random.permuted(batch, axis=1)) for batch in batches])
    return among_draws(ratios(orders[:1])[0], drawn)[0]


def _term_design(
    prepared: Prepared, term: Term, matrices: Mapping[Term, Array]
) -> tuple[Design, dict[str, str]]:
    """A term's design, and what was done about acquisition.

    The terms that contain it take what they alone explain out of the error, and none of its share.
    """
    plan = prepared.plan.testing(term)
    higher = [matrix for other, matrix in matrices.items() if set(other) > set(term)]
    lower = {other: matrix for other, matrix in matrices.items() if not set(other) > set(term)}
    design, done = prepared.allowing(plan, design_of(plan, lower))
    if not higher:
        return design, done
    fit = Regression(design)
    ones = np.full(len(plan.ids), len(plan.ids) ** -0.5)
    known = np.column_stack([ones, standardised(design.columns)])
    more = standardised(np.hstack(higher))
    more -= known @ np.linalg.lstsq(fit.rows(known), fit.rows(more), 1e-7)[0]
    return replace(design, nuisance=np.hstack([design.nuisance, more])), done
