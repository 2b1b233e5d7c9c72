"""The logic of Shape Model Explorer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ShapeCorrespondenceLib import Plane, Results, ShapeCorrespondenceError, host

from ..translation import _
from . import charts, colours, workspace
from .base import StudyLogic
from .correspondence import correspond
from .drawing import drawShape, moveMesh, setScalars
from .export import exportCovariates, exportPatient
from .folders import copyForUser, copyResults, resultFiles
from .jobs import Command, Job, Runner
from .nodes import Node
from .stage import Sight, clearStage, facingAxes, plotsOf
from .study import SceneStudy

MAPS = ("fwe", "fdr", "effect", "p_fwe")
"""The effect where the family-wise p or the FDR allows, the effect everywhere, the p-value."""
RATE = "rate: "
"""Before a person's name: the map of their own rate of change."""
_STANDARD_SCORES = 4.0


class ShapeModelExplorerLogic(StudyLogic):
    def __init__(self, runner: Runner | None = None) -> None:
        super().__init__(runner)
        self.lastTest: str | None = None
        """The name of the test that was last run."""

    @property
    def tests(self) -> dict[str, host.StoredTest]:
        results = self.study.results
        return {test.name: test for test in host.stored_tests(results)} if results else {}

    def covariates(self) -> dict[str, dict[str, str]]:
        """Text by column, then by ID: the study's, or the run's if it has no subjects."""
        study = self.study
        if study.ids or not study.results:
            return {
                name: {one.id: one.columns.get(name, "") for one in study.subjects}
                for name in study.state.covariates
            }
        return study.results.covariates.to_dict()

    def covariatesChanged(self) -> bool:
        """Whether a value that the stored tests may have used has been edited since."""
        now = self.covariates()
        return any(
            now.get(name, {}).get(id, "") != text
            for name, column in self.results.covariates.to_dict().items()
            for id, text in column.items()
        )

    def showMean(self) -> Sight:
        """Show the model's mean, which `setWeights` and `showTest` then change."""
        mean = self.results.mean
        model = drawShape(clearStage(self.study), _("Mean shape"), mean)
        self._sight = Sight(model, axes=facingAxes(mean), withPlot=True)
        return self._sight

    def setWeights(self, weights: ArrayLike) -> None:
        """Move the mean by so many standard deviations along its first modes."""
        results = self.results
        shape = results.mean.with_points(results.model.instance(weights))
        moveMesh(self._meanNode().GetPolyData(), shape)

    def plotScores(self, first: int = 1, second: int = 2, covariate: str | None = None) -> Node:
        """A chart of two modes' scores, counted from 1, with the last patient scored."""
        if covariate and covariate not in self.covariates():
            raise ShapeCorrespondenceError(
                _("There is no covariate '{name}'. Add it first.").format(name=covariate)
            )
        values = self.covariates()[covariate] if covariate else None
        modes = first, second
        return charts.scores(plotsOf(self.study), self.results, modes, values, self.study.patient)

    def plotVariance(self) -> Node:
        return charts.variance(plotsOf(self.study), self.results)

    def plotQuality(self) -> Node:
        return charts.quality(plotsOf(self.study), self.results)

    def test(
        self,
        formula: str,
        term: str,
        *,
        block: str | None = None,
        space: str = host.SPACES[0],
        categorical: Sequence[str] = (),
        reference: Mapping[str, str] = {},
        alignment: str = host.ALIGNMENTS[0],
        ignoreAcquisition: bool = False,
    ) -> None:
        """Test a term of a linear model, as `shapecorr test` does. `lastTest` then names it."""
        options = [f"--formula={formula}", f"--term={term}", f"--space={space}"]
        options += [f"--alignment={alignment}", *["--ignore-acquisition"] * ignoreAcquisition]
        options += [f"--block={block}"] if block else []
        options += [f"--categorical={column}" for column in categorical]
        options += [f"--reference={column}={level}" for column, level in reference.items()]
        self.runner.run(self._test(self.study, self._freshResults(), options))

    def showTest(self, name: str | None, which: str | None = None) -> None:
        """Paint one of a test's `MAPS`, or a `RATE`, on the mean. None as the name takes it off.

        By default it is the first map, or the effect everywhere if only the whole shape differs.
        """
        model = self._meanNode()
        if name is None:
            colours.uncolour(model)
            return
        test = self.tests[name]
        maps, which = test.maps(), which or self.firstMap(name)
        if which.startswith(RATE):
            values = np.nan_to_num(test.rates()[which.removeprefix(RATE)])
            # One scale for everyone, so that people can be compared.
            reach = float(np.nanmax(np.abs([*test.rates().values()])))
            colourMap, limits = colours.DIVERGING, (-reach, reach)
            title = f"{test.summary['unit'] or _('file units')} {test.summary['rates']['per']}"
        elif which == "p_fwe":
            values = -np.log10(np.nan_to_num(maps["p_fwe"], nan=1.0))
            colourMap, limits = colours.HEAT, (0.0, max(values.max(), -np.log10(host.LEVEL)))
            title = _("-log10 of the family-wise p")
        else:
            values = np.nan_to_num(maps["effect"])
            reach = float(np.abs(values).max())
            if which != "effect":
                values = np.where(maps[f"p_{which}"] <= host.LEVEL, values, 0)
            colourMap, limits = colours.DIVERGING, (-reach, reach)
            title = test.summary["effect_label"]
        setScalars(model, "test", values)
        colours.colourBy(model, "test", colourMap, limits)
        colours.showLegend(model, title)
        strongest = int(np.abs(values).argmax()) if values.any() else None
        self._sight = Sight(model, axes=facingAxes(self.results.mean, strongest), withPlot=True)

    def firstMap(self, name: str) -> str:
        """The one of `MAPS` with which to open a test."""
        return "effect" if host.is_diffuse(self.tests[name].summary) else MAPS[0]

    def scorePatient(
        self,
        shape: Node | str | Path,
        *,
        image: Node | None = None,
        plane: Plane | None = None,
        adjust: str | None = None,
        covariates: Mapping[str, object] = {},
        **columns: str,
    ) -> None:
        """Fit a node or a file to the model; `study.patient` then has its scores.

        `plane` cuts a segment into a contour. `columns` are side, units and segment. With
        `adjust`, such as "age + sex", the patient is scored against people with their `covariates`.
        """
        source = Path(shape).resolve() if isinstance(shape, str | Path) else shape
        cells = {name: str(value) for name, value in covariates.items()} | columns
        options = [f"--adjust={adjust}"] if adjust else []
        results = self._freshResults()
        self.runner.run(self._score(self.study, results, source, image, plane, cells, options))

    def showPatient(self) -> Sight:
        """Show the last patient, coloured by how unusual each place is."""
        patient = self._patient()
        id = patient.subjects.index[0]
        shape, scalars = patient.shape(id), patient.scalars(id)
        model = drawShape(clearStage(self.study), _("{id} fit").format(id=id), shape, scalars)
        oddest = None
        if "standard_score" in scalars:
            oddest = int(np.abs(np.nan_to_num(scalars["standard_score"])).argmax())
            limits = -_STANDARD_SCORES, _STANDARD_SCORES
            colours.colourBy(model, "standard_score", colours.DIVERGING, limits)
            colours.showLegend(model, _("standard score (outward)"))
        self._sight = Sight(model, facingAxes(shape, oddest), id, withPlot=True)
        return self._sight

    def savePatient(self, folder: str | Path) -> None:
        """Copy the last patient's scores, map and report to a new or empty folder."""
        self.runner.run(copyForUser(self._patient().folder, Path(folder)))

    def _work(self, study: SceneStudy) -> Job:
        yield from correspond(study)

    def _patient(self) -> Results:
        if (patient := self.study.patient) is None:
            raise ShapeCorrespondenceError(_("No patient has been scored. Score one first."))
        return patient

    def _meanNode(self) -> Node:
        sight = self.sight
        return (sight if sight and sight.subject is None else self.showMean()).model

    def _test(self, study: SceneStudy, results: Results, options: list[str]) -> Job:
        linked = study.resultsArchive.linked
        with workspace.scratch() as folder:
            output = linked or folder / "results"
            if not linked:
                yield from copyResults(results.folder, output)
            with host.RunFolder(output).keeping_study():
                if study.ids:
                    # The command takes up covariates edited since, and repeats old tests.
                    host.RunFolder(output).point_to(exportCovariates(study, folder))
                yield Command("test", output, *options)
            newest = host.RunFolder(output).newest_test()
            if linked:
                study.resultsArchive.link(linked)
            else:
                yield from study.resultsArchive.store(resultFiles(output))
        self.lastTest = newest

    @staticmethod
    def _score(
        study: SceneStudy,
        results: Results,
        shape: Node | Path,
        image: Node | None,
        plane: Plane | None,
        columns: Mapping[str, str],
        options: list[str],
    ) -> Job:
        with workspace.scratch() as folder:
            cells = {"segment": study.settings.segment or "", **columns}
            table = exportPatient(folder / "study", shape, image, plane, cells)
            yield Command("apply", results.folder, table, "-o", folder / "scores", *options)
            yield from study.patientArchive.store(resultFiles(folder / "scores"))
