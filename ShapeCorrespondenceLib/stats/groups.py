"""The groups of a category: the distances between their means, and how much each varies."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import combinations, product
from typing import Any

import numpy as np
from pandas import DataFrame
from scipy.special import ndtri

from ..core.covariates import person_column
from ..geometry.arrays import Array
from ..wording import some_of
from .aligned import Aligned
from .bootstrap import shape_test
from .description import LEVEL, rounded
from .design.formula import Term
from .design.repeats import with_correlation
from .landmark_sample import FEWEST_LANDMARKS, posed_landmarks
from .prepared import Prepared
from .regression import (
    Design,
    Regression,
    membership,
    regressions,
    residuals,
    standardised,
    unexplained,
)
from .reliability import ERROR_SQUARES

_MOST_GROUPS = 30  # They make 435 pairs.


def compare_groups(
    prepared: Prepared, designs: Mapping[Term, Design], model: Array
) -> tuple[dict[str, DataFrame], list[str]]:
    """The tables "pairwise" and "disparity" of those terms that are categories, and sentences.

    `model`, (n, k), holds the columns of the whole formula, about which disparity is measured.
    """
    plan, pairs, spreads, sentences = prepared.plan, [], [], []
    people = {person_column(plan.columns), plan.block and plan.block.name}
    for term, design in designs.items():
        if not set(term) <= set(plan.levels) - people:
            continue
        groups = _Groups(prepared, term, design, model)
        spreads += list(groups.disparity())
        if len(groups.names) > _MOST_GROUPS:
            sentences.append(f"{groups.term} has over {_MOST_GROUPS} groups, so no pair is tested.")
        else:
            own = groups.pairwise()
            pairs += own
            if len(own) > 1:
                sentences.append(_pairs_sentence(own))
        sentences.append(_disparity_sentence(prepared, spreads[-len(groups.names) :]))
    if spreads and (lost := variance_lost(prepared)):
        spreads = [row | {"variance_lost": lost} for row in spreads]
        sentences.append(
            f"Found landmarks vary less than those that people place, here by roughly {lost:.0%} "
            "of the variance, so disparity may be understated."
        )
    tables = {"pairwise": pairs, "disparity": spreads}
    return {name: DataFrame(rows) for name, rows in tables.items() if rows}, sentences


def variance_lost(prepared: Prepared) -> float:
    """The share of the landmarks' true variance that finding them is expected to have lost.

    A found landmark is a best guess, so the true variance is the guesses' plus their error's.
    """
    sample = prepared.response.sample
    marks = sample.marks if sample.cells else sample
    if prepared.response.values is not None or marks is None or "radius90" not in marks.fields:
        return 0.0
    if marks.shape[1] < FEWEST_LANDMARKS or not (marks.fields["radius90"].values > 0).any():
        return 0.0
    marks = posed_landmarks(sample) if sample.cells else sample
    shapes = Aligned(marks, prepared.rows, scaling=prepared.geometry.scaling)
    radii = np.nan_to_num(marks.fields["radius90"].values[prepared.rows])
    radii = radii * (shapes.sizes.mean() / shapes.sizes[:, None] if shapes.scaling else 1)
    error = ERROR_SQUARES["contour" if marks.shape[2] == 2 else "surface"] * (radii**2).sum()
    return float(error / (error + (shapes.offsets**2).sum())) if error else 0.0


class _Groups:
    """The cells of a term that is a category, or an interaction of categories."""

    def __init__(self, prepared: Prepared, term: Term, design: Design, model: Array) -> None:
        plan, shapes = prepared.plan, prepared.shapes
        self._prepared, self.term = prepared, ":".join(term)
        cells = list(product(*(plan.levels[name] for name in term)))
        self.names = [":".join(cell) for cell in cells]
        own = zip(*(plan.values(name).tolist() for name in term), strict=True)
        self._members = membership(np.array([cells.index(cell) for cell in own])).toarray().T
        # The lower terms of an interaction are differences between its cells.
        others = unexplained(self._members, standardised(design.nuisance))
        apart = np.linalg.norm(others, axis=0) > 1e-6
        self._design = replace(design, nuisance=design.nuisance[:, apart])
        if len(term) > 1 and design.compared == "within":  # Some cells differ between people.
            self._design = with_correlation(replace(self._design, compared="mixed"), shapes.heights)

        shares = shapes.valid @ shapes.weights / shapes.weights.sum()
        self._squares = (residuals(model, *shapes.compact) ** 2).sum(axis=1) / shares
        # A small group lies close to its own mean, which is no sign that it varies less.
        leaves = unexplained(model, np.eye(len(model)))
        free = leaves.diagonal()
        # It also shares that mean's error, so its members' distances are correlated.
        self._shared = leaves**2 / np.maximum(np.outer(free, free), 1e-12)
        self._free = free[:, None] > 1e-6
        self._distances = _normal_scores(self._squares / np.maximum(free, 1e-9), free > 1e-6)
        self._to_rms = shapes.to_rms

    def pairwise(self) -> list[dict[str, Any]]:
        columns, present = self._prepared.shapes.compact
        rows = []
        for pair in combinations(range(len(self.names)), 2):
            others, second = np.delete(self._members, pair, 1), self._members[:, pair[1:]]
            nuisance = np.hstack([others, self._design.nuisance])
            design = replace(self._design, tested=second, nuisance=nuisance)
            fits = regressions(design, present)
            squares = sum((fit.effects(columns[:, fit.points]) ** 2).sum() for fit in fits)
            distance = float(np.sqrt(squares)) if fits else np.nan
            found = shape_test(fits, columns, self._prepared.flips(design)) if fits else None
            rows.append(
                {"term": self.term, "first": self.names[pair[0]], "second": self.names[pair[1]]}
                | {"distance": distance, "rms": distance * self._to_rms}
                | {"z": found.z if found else np.nan, "p": found.p if found else np.nan}
                | {"p_holm": np.nan, "disparity_p": self._spread_p(second, others)}
            )
        for name in ("p", "disparity_p"):
            for row, p in zip(rows, holm(np.array([row[name] for row in rows])), strict=True):
                row[f"{name}_holm"] = p
        return rows

    def disparity(self) -> Iterator[dict[str, Any]]:
        # A group of one is its own mean, and shows no spread.
        shown = self._members.T @ self._free[:, 0] > 0
        p = self._spread_p(self._members[:, shown][:, 1:], self._members[:, :0])
        for name, members, known in zip(self.names, self._members.T > 0, shown, strict=True):
            variance = self._squares[members].mean() if known else np.nan
            yield {
                "term": self.term,
                "group": name,
                "n": int(members.sum()),
                "people": len(set(self._design.persons[members])),
                "variance": variance,
                "rms": np.sqrt(variance) * self._to_rms,
                "p": p,
            }

    def _spread_p(self, tested: Array, nuisance: Array) -> float:
        """Whether scans lie further from their fitted shape in some groups."""
        design = replace(self._design, tested=tested, nuisance=nuisance)
        if not (tested.size and (fits := regressions(design, self._free))):
            return np.nan
        contrasts = Regression(Design(tested, nuisance, np.arange(len(tested)))).tested
        inflation = max(np.vdot(contrasts @ self._shared, contrasts) / len(contrasts), 1)
        return shape_test(fits, self._distances, self._prepared.flips(design), 1 / inflation).p


def _normal_scores(values: Array, known: Array) -> Array:
    """Ranks on a normal scale, (n, 1). Distances themselves are too skewed for small groups."""
    ordered = np.sort(values[known].astype(np.float32))
    ranks = sum(np.searchsorted(ordered, values.astype(np.float32), x) for x in ("left", "right"))
    return np.where(known, ndtri((ranks + 1) / (2 * len(ordered) + 2)), 0)[:, None]


def holm(p: Array) -> Array:
    """Holm's adjustment of the p-values that are not NaN."""
    order = np.argsort(p)[: np.isfinite(p).sum()]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def _pairs_sentence(pairs: list[dict[str, Any]]) -> str:
    differing = [f"{x['first']} from {x['second']}" for x in pairs if x["p_holm"] <= LEVEL]
    which = f": {'; '.join(differing)}" if 0 < len(differing) <= 6 else ""
    return (
        f"Of the {len(pairs)} pairs of {pairs[0]['term']}, {len(differing)} differ after Holm's "
        f"adjustment{which}. See pairwise.csv."
    )


def _disparity_sentence(prepared: Prepared, rows: list[dict[str, Any]]) -> str:
    unit = "file units" if prepared.unit is None else prepared.unit
    each = some_of(f"{row['group']} {rounded(row['rms'])}" for row in rows if row["rms"] >= 0)
    test = f"; p = {rows[0]['p']:.3g} for a difference" if np.isfinite(rows[0]["p"]) else ""
    measure = f"the RMS residual in {unit}" if unit else "the RMS residual"
    return f"Disparity by {rows[0]['term']}, as {measure}: {each}{test}."
