"""Testing a sample for a difference between groups, or a dependence on a covariate."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from ..core.sample import ShapeSample
from ..geometry.arrays import Array
from .aligned import Aligned
from .bootstrap import Flips
from .comparison import compare
from .description import describe
from .design.acquisition import allow_for_acquisition
from .design.matrix import build_design, contrast_labels
from .design.plan import Plan
from .design.repeats import check_independent, with_correlation
from .findings import Rates, find_patches, point_maps, rates_of_change
from .summary import summarise


class GroupTest:
    """A finished test.

    Attributes:
        summary: What was tested and found, as in summary.json.
        remarks: What else happened while it was made.
    """

    def __init__(
        self, summary: dict[str, Any], maps: dict[str, Array], rates: Rates | None = None
    ) -> None:
        self.summary, self._maps, self._rates = summary, maps, rates
        self.remarks: tuple[str, ...] = ()

    @property
    def p(self) -> float:
        """The p-value of the whole shape."""
        return self.summary["p"]

    def maps(self) -> dict[str, Array]:
        """The columns of points.csv, each (points,), and `effect_significant`."""
        return dict(self._maps)

    def rates(self) -> dict[str, Array]:
        """Each person's rate of change at each point. It is empty unless the term has a time."""
        return dict(zip(self._rates.people, self._rates.values, strict=True)) if self._rates else {}

    def describe(self) -> list[str]:
        """The result and how it was reached, in sentences."""
        return [*describe(self.summary), *self.remarks]


def run_plan(
    sample: ShapeSample, plan: Plan, on_batch: Callable[[int, int], None] | None = None
) -> GroupTest:
    """Carry out a plan that was made from the sample's table."""
    request, rows = plan.request, {name: row for row, name in enumerate(sample.ids)}
    chosen = np.array([rows[name] for name in plan.ids])
    shapes = Aligned(sample, chosen, scaling=request.space == "shape")
    plan.set_sizes(shapes.sizes)
    design = with_correlation(build_design(plan), shapes.heights)
    made = [sample.acquisitions.get(name) for name in plan.ids]
    notes = check_independent(plan, design, shapes, made)
    design, acquisition = allow_for_acquisition(plan, design, shapes, made)
    flips = Flips(design.persons.max() + 1, request.permutations, request.random_state, on_batch)
    found = compare(shapes, design, flips, robust=request.alignment == "robust")

    labels, rates = contrast_labels(plan.tested, plan.levels), None
    summary = summarise(plan, found, sample.unit, notes) | {
        "kind": sample.cells.kind if sample.cells else "landmarks",
        "acquisition": acquisition,
        "patches": find_patches(found, labels, shapes, sample),
        "rates": None,
        "arguments": asdict(request),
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
    return GroupTest(summary, point_maps(found, labels, shapes.valid), rates)
