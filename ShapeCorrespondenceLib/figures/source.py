"""Finding what a figure is drawn from, in a run or a sample."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..core.sample import ShapeSample
from ..core.text import name_key
from ..errors import ShapeCorrespondenceError
from ..geometry.detail import Detail
from ..geometry.shape import Shape
from ..geometry.surface import Surface
from ..stats.analysis import Analysis
from ..stats.chosen_shapes import ChosenShapes, choose_shapes
from ..study.analysis.export import take_up_edits
from ..study.analysis.stored_test import stored_analyses
from ..study.results import Results, as_results
from .effects import listed

_COMMANDS = {"test": "test with --term", "classification": "classify", "symmetry": "symmetry"}


class Source:
    """A run that is current, with its study's covariates as they are now; or a sample.

    Attributes:
        results: The run, or None.
        edited: The columns that have changed in the study since the run or its last test.
    """

    def __init__(self, given: Results | ShapeSample | str | Path) -> None:
        self._given = given
        self.results = None if isinstance(given, ShapeSample) else as_results(given)
        self.edited = take_up_edits(self.results) if self.results else set()

    @property
    def y_up(self) -> bool:
        return bool(self.results and self.results.info.get("y_up"))

    @cached_property
    def sample(self) -> ShapeSample:
        return self._given if isinstance(self._given, ShapeSample) else self.run.sample

    def shapes(self, **options: Any) -> ChosenShapes:
        """See `choose_shapes`."""
        return choose_shapes(self.sample, self.run.model if self.results else None, **options)

    def detail_for(self, shape: Shape) -> Detail | None:
        """A scan's detail, for a shape with the cells of the model or of one of its parts."""
        if not (isinstance(shape, Surface) and self.results and (whole := self.results.detail)):
            return None
        if np.array_equal(whole.mesh.triangles, shape.triangles):
            return whole
        parts = (whole.part(np.sort(rows)) for rows in self.sample.parts.values())
        return next((x for x in parts if np.array_equal(x.mesh.triangles, shape.triangles)), None)

    def analysis(self, kind: str, given: str | Analysis | None) -> Analysis:
        """A stored analysis, by its name or its term; or the only one of its kind."""
        if isinstance(given, Analysis):
            if (own := given.summary["analysis"]) != kind:
                raise ShapeCorrespondenceError(f"This figure is of a {kind}, and not of a {own}.")
            return given
        stored = stored_analyses(self.run, kind)
        if kind == "test" and not given:
            stored = [test for test in stored if test.summary["mapped"]]
        if not stored:
            raise ShapeCorrespondenceError(
                f"{self.run.folder} holds no {kind} to draw. Run {_COMMANDS[kind]} first."
            )
        chosen = stored
        if given is not None:
            chosen = [x for x in stored if name_key(x.name) == name_key(given)] or [
                x for x in stored if name_key(x.summary.get("term", "")) == name_key(given)
            ]
        if len(chosen) != 1:
            cause = (
                f"More than one {kind} could be meant"
                if chosen
                else f"There is no {kind} '{given}'"
            )
            names = ", ".join(one.name for one in chosen or stored)
            raise ShapeCorrespondenceError(f"{cause}. Give --name with one of: {names}.")
        if self.edited:
            raise ShapeCorrespondenceError(
                f"The study's {listed(sorted(self.edited))} has been edited since the {kind} was "
                "computed. Repeat it first."
            )
        return chosen[0]

    @property
    def run(self) -> Results:
        """The results, which hold a model of their own subjects."""
        if not self.results:
            raise ShapeCorrespondenceError("A sample stores no analyses. Give the one to draw.")
        if self.results.command != "run":
            raise ShapeCorrespondenceError(
                f"{self.results.folder} was written by '{self.results.command}'. This figure needs "
                "the folder of a run."
            )
        return self.results
