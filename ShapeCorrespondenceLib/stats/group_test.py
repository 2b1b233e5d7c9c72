"""Testing a sample for a difference between groups, or a dependence on a covariate."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from ..geometry.arrays import Array
from ..geometry.shape import Shape
from .allometry import allometry_table
from .analysis import Analysis
from .comparison import compare
from .description import describe
from .design.matrix import contrast_labels, term_matrices
from .findings import Rates, estimates, find_patches, point_maps, rates_of_change
from .groups import compare_groups
from .movement import movement_table
from .prepared import Prepared
from .summary import summarise

if TYPE_CHECKING:
    from pandas import DataFrame


class GroupTest(Analysis):
    """A finished test of one term. Its maps are the columns of points.csv."""

    def __init__(
        self,
        summary: dict[str, Any],
        mean: Shape | None = None,
        *,
        tables: Mapping[str, DataFrame] = {},
        maps: Mapping[str, Array] = {},
        rates: Rates | None = None,
    ) -> None:
        super().__init__(summary, mean, tables=tables, maps=maps)
        self._rates = rates

    @property
    def p(self) -> float:
        """The p-value of the whole shape."""
        return self.summary["p"]

    def rates(self) -> dict[str, Array]:
        """Each person's rate of change at each point. It is empty unless the term has a time."""
        return dict(zip(self._rates.people, self._rates.values, strict=True)) if self._rates else {}

    def describe(self) -> list[str]:
        return [*describe(self.summary), *self.remarks]


def run_plan(prepared: Prepared) -> GroupTest:
    """Test the term of a plan, for the whole shape and at each point."""
    plan, shapes, response = prepared.plan, prepared.shapes, prepared.response
    design, acquisition, notes = prepared.design()
    robust = plan.request.alignment == "robust" and response.values is None
    found = compare(shapes, design, prepared.flips(design), robust=robust)

    matrices = term_matrices(plan.terms, (), plan.columns, plan.levels, plan.ids)
    model = np.hstack(list(matrices.values()))
    tables, compared = compare_groups(prepared, {plan.tested: design}, model)
    if set(plan.sizes) & set(plan.tested):
        tables |= allometry_table(prepared, matrices)
    labels, rates = contrast_labels(plan.tested, plan.levels), None
    summary = summarise(prepared, found, notes) | {
        "acquisition": acquisition,
        "patches": find_patches(found, labels, shapes, response.sample) if response.mapped else [],
        "estimates": [] if response.mapped else estimates(found, labels),
        "findings": compared,
        "rates": None,
        "arguments": asdict(plan.request),
    }
    if time := plan.time():
        times, names = plan.values(time), plan.person_names()
        rates = rates_of_change(found.heights, shapes.valid, time, times, plan.persons, names)
        known = np.isfinite(rates.values) * shapes.weights
        means = np.nansum(rates.values * known, axis=1) / known.sum(axis=1)
        people = zip(rates.people, rates.scans.tolist(), means.tolist(), strict=True)
        summary["rates"] = {
            "column": time,
            "per": rates.per,
            "people": [{"person": name, "scans": n, "mean_rate": x} for name, n, x in people],
        }
    if found.moves is not None:
        moves, names = found.moves @ shapes.turn, response.sample.point_names
        tables["landmarks"] = movement_table(found.points, moves, names, labels)
    maps = point_maps(found, labels, shapes.valid) if response.mapped else {}
    return GroupTest(summary, prepared.mean, tables=tables, maps=maps, rates=rates)
