"""What every analysis does first: align the scans of a plan, and check its design against them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..core.covariates import as_text
from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array
from ..geometry.shape import Shape
from ..settings import POSE
from .aligned import Aligned
from .bootstrap import Flips
from .design.acquisition import allow_for_acquisition
from .design.matrix import build_design
from .design.plan import Plan, Request
from .design.repeats import check_independent, with_correlation
from .landmark_sample import spans_a_joint
from .regression import Design
from .response import LANDMARKS, POINTS, Response

OnBatch = Callable[[int, int], None] | None


class Prepared:
    """The scans of a `plan`, with their `response`.

    Attributes:
        geometry: The scans, aligned, and `shapes`, the same with the response as its offsets.
        sizes: Their centroid sizes, (n,).
        unit: The response's: "mm" or another, None for the files' own, or "" for none.
    """

    def __init__(self, response: Response, plan: Plan, on_batch: OnBatch = None) -> None:
        if response.values is not None and plan.request.space == "shape":
            raise ShapeCorrespondenceError(
                f"{response.name} is analysed as it was measured, so the space 'shape' does not "
                "apply. To allow for size, adjust for log(centroid_size)."
            )
        self.response, self.plan, self._on_batch = response, plan, on_batch
        sample = response.sample
        place = {name: row for row, name in enumerate(sample.ids)}
        self.rows = np.array([place[name] for name in plan.ids])
        self.geometry = self.shapes = Aligned(
            sample, self.rows, scaling=plan.request.space == "shape"
        )
        if response.values is not None:
            self.shapes = self.geometry.holding(response.values[self.rows], mapped=response.mapped)
        self.unit = sample.unit if response.unit is None else response.unit
        self._made = [sample.acquisitions.get(name) for name in plan.ids]
        sizes = sample.centroid_sizes
        self.sizes = self.geometry.sizes if sizes is None else sizes[self.rows]
        plan.set_sizes(self.sizes)

    @classmethod
    def of(cls, response: Response, request: Request) -> Prepared:
        """Everyone in the response's sample who has the values that the request needs."""
        sample = response.sample
        return cls(response, Plan(request, as_text(sample.table), sample.ids))

    def without(self, ids: Sequence[str], reason: str) -> Prepared:
        """The same for fewer scans."""
        if not (ids := [key for key in ids if key in self.plan.ids]):
            return self
        return Prepared(self.response, self.plan.without(ids, reason), self._on_batch)

    def advance(self, done: int, total: int) -> None:
        if self._on_batch:
            self._on_batch(done, total)

    @property
    def mean(self) -> Shape | None:
        """What maps lie on, turned as the sample's first scan is."""
        return self.shape_of(0) if self.response.mapped else None

    def points_of(self, offsets: Array | float) -> Array:
        """The mean plus offsets, (..., p, d), turned as the sample's first scan is."""
        return (self.geometry.mean + offsets) @ self.geometry.turn

    def shape_of(self, offsets: Array | float) -> Shape:
        return self.response.sample.shape_of(self.points_of(offsets))

    def design(self) -> tuple[Design, dict[str, str], list[str]]:
        """The checked design of the plan's term, what was done about acquisition, and any notes."""
        design = build_design(self.plan)
        notes = self.check_independent(design)
        return *self.allowing(self.plan, design), notes

    def check_independent(self, design: Design) -> list[str]:
        return check_independent(self.plan, design, self.geometry, self._made)

    def allowing(self, plan: Plan, design: Design) -> tuple[Design, dict[str, str]]:
        """A design that allows for repeated scans and for acquisition, and what was done."""
        design = with_correlation(design, self.shapes.heights)
        return allow_for_acquisition(plan, design, self.geometry, self._made)

    def flips(self, design: Design) -> Flips:
        request, people = self.plan.request, design.persons.max() + 1
        return Flips(people, request.permutations, request.random_state, self._on_batch)

    def facts(self, analysis: str, title: str) -> dict[str, Any]:
        """What every summary.json says."""
        plan, sample = self.plan, self.response.sample
        return {
            "analysis": analysis,
            "title": title,
            "on": self.response.name,
            "structure": plan.request.structure,
            "data": self._data(),
            "of_values": self.response.values is not None,
            "mapped": self.response.mapped,
            "kind": sample.cells.kind if sample.cells else "landmarks",
            "space": plan.request.space,
            "unit": self.unit,
            "length_unit": sample.unit,
            "n": len(plan.ids),
            "people": len(set(plan.persons)),
            "groups": plan.groups(),
            "left_out": dict(sorted(plan.left_out.items())),
        }

    def _data(self) -> str:
        name, structure = self.response.name, self.plan.request.structure
        if name == POSE:
            return "relative pose"
        if self.response.values is None:
            space = "shape" if self.geometry.scaling else "size and shape"
            name = space if name == POINTS else f"{space} of the {name}"
        sample = self.response.sample
        if self.response.name == LANDMARKS and sample.align != "each" and spans_a_joint(sample):
            return f"{name}, with the structures' relative pose"
        return f"{name} of {structure}" if structure else name
