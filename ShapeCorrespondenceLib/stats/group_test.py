"""Testing a sample for a difference between groups, or a dependence on a covariate."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
from pandas import DataFrame

from ..geometry.arrays import Array
from ..geometry.shape import Shape
from .allometry import allometry_table
from .analysis import Analysis
from .comparison import compare
from .description import describe
from .design.matrix import contrast_labels, term_matrices
from .findings import estimates, find_patches, movement_table, point_maps, rates_of_change
from .groups import compare_groups
from .prepared import Prepared
from .summary import summarise


class GroupTest(Analysis):
    """A finished test of one term. Its maps are the columns of points.csv."""

    def __init__(
        self,
        summary: dict[str, Any],
        mean: Shape | None = None,
        *,
        tables: Mapping[str, DataFrame] = {},
        maps: Mapping[str, Array] = {},
        rates: Mapping[str, Array] = {},
    ) -> None:
        super().__init__(summary, mean, tables=tables, maps=maps)
        self._rates = rates

    @property
    def p(self) -> float:
        """The p-value of the whole shape."""
        return self.summary["p"]

    def rates(self) -> dict[str, Array]:
        """Each person's rate of change at each point. It is empty unless the term has a time."""
        return dict(self._rates)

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
    labels = contrast_labels(plan.tested, plan.levels)
    tables |= movement_table(found, labels, shapes, response.sample)
    rates, of_rates = rates_of_change(found, shapes, plan)
    summary = summarise(prepared, found, notes) | {
        "acquisition": acquisition,
        "patches": find_patches(found, labels, shapes, response.sample) if response.mapped else [],
        "estimates": [] if response.mapped else estimates(found, labels),
        "findings": compared,
        "rates": of_rates,
        "arguments": asdict(plan.request),
    }
    maps = point_maps(found, labels, shapes.valid) if response.mapped else {}
    return GroupTest(summary, prepared.mean, tables=tables, maps=maps, rates=rates)
