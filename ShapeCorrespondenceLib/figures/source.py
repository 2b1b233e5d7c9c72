"""Finding what a figure is drawn from, in a run or a sample."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path

from ..core.sample import ShapeSample
from ..core.text import name_key
from ..errors import ShapeCorrespondenceError
from ..settings import POSE, SPACES
from ..stats.allometry import remove_covariates
from ..stats.analysis import Analysis
from ..stats.design.covariates import find_name
from ..stats.response import choose_response
from ..stats.shape_model import ShapeModel
from ..study.analysis.export import take_up_edits
from ..study.analysis.group_test import stored_tests
from ..study.analysis.stored import StoredAnalysis, stored_analyses
from ..study.results import Results, as_results
from .cohort import Cohort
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

    def points(self, on: str = "points", structure: str | None = None) -> tuple[ShapeSample, str]:
        """The sample that the options name, and what a title says of it, such as " of femur"."""
        response = choose_response(self.sample, on, structure)
        if response.values is not None:
            raise ShapeCorrespondenceError(
                f"This figure is of shapes, and {on} is not one. Give points or landmarks."
            )
        if response.name == POSE:
            return response.sample, POSE
        of = " of the landmarks" * (response.name == "landmarks")
        return response.sample, of + f" of {structure}" * bool(structure)

    def cohort(
        self,
        space: str | None = None,
        on: str = "points",
        structure: str | None = None,
        adjust: str | None = None,
        keep: str | None = None,
    ) -> Cohort:
        """The run's own model, or a new one. `adjust` is removed from it, and `keep` is not."""
        usual = self.run.settings.space if self.results else SPACES[0]
        space, (sample, of) = find_name(space or usual, SPACES, "space"), self.points(on, structure)
        what = "relative pose" if of == POSE else space.replace("-", " ") + of
        scaling = space == "shape" and of != POSE
        if adjust:
            sample = remove_covariates(sample, adjust, keep=keep, space=space)
            what += f", with {adjust} removed"
        if self.results and sample is self.sample and space == usual:
            return Cohort(sample, self.run.model, what)
        return Cohort(sample, ShapeModel(scaling).fit(sample), what)

    def analysis(self, kind: str, given: str | Analysis | None) -> Analysis:
        """A stored analysis, by its name or its term; or the only one of its kind."""
        if isinstance(given, Analysis):
            if (own := given.summary["analysis"]) != kind:
                raise ShapeCorrespondenceError(f"This figure is of a {kind}, and not of a {own}.")
            return given
        stored: list[StoredAnalysis] = stored_analyses(self.run, kind)
        if kind == "test":
            stored = [test for test in stored_tests(self.run) if given or test.summary["mapped"]]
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
            cause = f"Several {kind}s could be meant" if chosen else f"There is no {kind} '{given}'"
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
