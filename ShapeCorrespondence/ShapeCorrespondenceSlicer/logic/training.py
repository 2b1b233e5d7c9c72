"""The logic of Landmark Training."""

from __future__ import annotations

import json
from collections.abc import Generator
from pathlib import Path

import numpy as np
from vtkmodules.vtkCommonCore import reference
from vtkmodules.vtkCommonDataModel import vtkCellLocator

from ShapeCorrespondenceLib import (
    LandmarkDetector,
    Landmarks,
    Results,
    ShapeCorrespondenceError,
    host,
)

from ..translation import _
from . import colours, workspace
from .base import StudyLogic, foundIn, hasFit
from .drawing import drawShape
from .export import exportStudy
from .folders import copyForUser, jobFolder, resultFiles
from .inputs import readInputs
from .jobs import Command, Job, Progress, Runner
from .nodes import Node, setVisible
from .placed import PlacedLandmarks, Status
from .stage import clearStage, facingAxes
from .study import DETECTOR, SceneStudy

_PAINTED_LINE = 8


class LandmarkTrainingLogic(StudyLogic):
    def __init__(self, runner: Runner | None = None) -> None:
        super().__init__(runner)
        self._detector: tuple[Path, LandmarkDetector] | None = None

    @property
    def detector(self) -> LandmarkDetector | None:
        """The study's detector. Its `summaries_` say what was learned."""
        path = self.study.detectorPath
        if path and not (self._detector and self._detector[0] == path):
            self._detector = path, LandmarkDetector.load(path)
        return self._detector[1] if path and self._detector else None

    def suggest(self, count: int = 5) -> None:
        """Put the subjects that cover the cohort best in `study.state.suggested`."""
        self.runner.run(self._suggest(self.study, count))

    def statuses(self, id: str) -> dict[str, Status]:
        """Each landmark's status on a subject."""
        found = self._found(id).ordered(self.study.names).found
        statuses = self.placed.statuses(id)
        return {
            name: Status.FOUND if isFound and status is Status.UNPLACED else status
            for (name, status), isFound in zip(statuses.items(), found, strict=True)
        }

    def doubt(self, id: str) -> str:
        """Why the landmarks found on a subject may be wrong; "" if nothing suggests that."""
        results = self._lastFinding(id)
        if results is None or results.subjects["status"].get(id, "ok") == "ok":
            return ""
        return results.subjects.at[id, "message"]

    def preparePlacing(self, id: str, name: str) -> Node:
        """The subject's point list, set so that the next click places this landmark."""
        node = self.placed.expect(id, name)
        self.showLandmarks()
        return node

    def highlight(self, name: str) -> None:
        """Make one landmark on show stand out."""
        for node in self.sight.editable if self.sight else ():
            node.GetDisplayNode().SetActiveControlPoint(node.GetControlPointIndexByLabel(name))

    def snap(self, id: str, name: str) -> None:
        """Move a point that was just clicked beside the contour on show onto it."""
        sight = self.sight
        if sight and sight.plane and sight.subject == id:
            locator, nearest = vtkCellLocator(), [0.0] * 3
            locator.SetDataSet(sight.model.GetPolyData())
            locator.BuildLocator()
            clicked = self.placed.get(id).points[self.study.names.index(name)]
            locator.FindClosestPoint(clicked, nearest, reference(0), reference(0), reference(0.0))
            self.placed.place(id, name, nearest)

    def acceptFound(self, id: str) -> None:
        """Make a subject's found landmarks the user's own, so that it is one more example."""
        found = self._found(id).ordered(self.study.names)
        for (name, status), point in zip(self.statuses(id).items(), found.points, strict=True):
            if status is Status.FOUND:
                self.placed.place(id, name, point)
        self.showLandmarks()

    def train(self) -> None:
        """Learn from the subjects that have landmarks. `notes` then names those in doubt."""
        self.runner.run(self._trainAfresh(self.study))

    def findLandmarks(self) -> None:
        """Place the detector's landmarks on everyone. `study.found` then reads them.

        This, `paint` and `saveDetector` first train again if the examples have changed.
        """
        self.runner.run(self._find(self.study))

    def paint(self, id: str, name: str) -> None:
        """Show a subject coloured by a landmark's score."""
        self.runner.run(self._paint(self.study, id, name))

    def saveDetector(self, path: str | Path) -> None:
        """Write the detector. It embeds the examples' shapes, but no IDs and no images."""
        self.runner.run(self._saveDetector(self.study, Path(path)))

    def loadDetector(self, path: str | Path) -> None:
        """Use a saved detector, which then also guides this study's correspondence."""
        self.runner.run(self._load(self.study, Path(path)))

    def saveFound(self, folder: str | Path) -> None:
        """Write the found landmarks, with the corrections made since, to a new or empty folder."""
        if (found := self.study.found) is None:
            raise ShapeCorrespondenceError(_("No landmarks have been found. Find them first."))
        self.runner.run(self._saveFound(self.study, found, Path(folder)))

    def _work(self, study: SceneStudy) -> Job:
        yield from self._train(study)
        yield from self._find(study)

    def _found(self, id: str) -> Landmarks:
        return foundIn(self._lastFinding(id), id)

    def _lastFinding(self, id: str) -> Results | None:
        found = self.study.found
        return found if found and id in found.subjects.index else self.study.results

    def _detectorPath(self) -> Path:
        if (path := self.study.detectorPath) is None:
            raise ShapeCorrespondenceError(_("There is no detector yet. Train or load one first."))
        return path

    def _suggest(self, study: SceneStudy, count: int) -> Job:
        with workspace.scratch() as folder:
            table = yield from exportStudy(study, folder / "study")
            chosen = folder / "suggested.json"
            yield Command("suggest", table, "-n", str(count), "-o", chosen)
            with study.editing() as state:
                state.suggested = json.loads(chosen.read_bytes())
        study.shown = study.state.suggested[0]

    def _currentDetector(self, study: SceneStudy) -> Generator[Progress | Command, None, Path]:
        """The detector's path, once it has learned from the examples as they are now."""
        self._detectorPath()
        now = _examples((yield from readInputs(study)))
        before = study.state.madeFrom.get("detector", {})
        if now and not study.state.detectorLoaded and host.first_change(before, now):
            yield from self._train(study)
        return self._detectorPath()

    def _saveDetector(self, study: SceneStudy, path: Path) -> Job:
        LandmarkDetector.load((yield from self._currentDetector(study))).save(path)

    def _saveFound(self, study: SceneStudy, found: Results, folder: Path) -> Job:
        now, before = (yield from readInputs(study)), study.state.madeFrom.get("found", {})
        for id in before.keys() & now.keys():
            shapes = before[id].get("shape"), now[id].get("shape")
            if all(shapes) and shapes[0] != shapes[1]:
                raise ShapeCorrespondenceError(
                    _("The shape of {id} has changed since. Find the landmarks again.").format(
                        id=id
                    )
                )
        placed, everyone = PlacedLandmarks(study), {}
        ids = sorted(id for id in found.subjects.index if hasFit(found, id))
        for done, id in enumerate(ids):
            yield Progress(_("Reading landmarks"), done, len(ids))
            marks = found.landmarks(id)
            if id in now:
                marks = marks.ordered(list(dict.fromkeys([*marks.names, *study.names])))
                points = np.where(marks.found[:, None], marks.points, np.nan)
                marks = placed.get(id).ordered(marks.names).completed(points, marks.radius90)
            everyone[id] = marks
        yield from copyForUser(found.folder, folder)
        host.RunFolder(folder).replace_landmarks(everyone, found.unit)

    def _trainAfresh(self, study: SceneStudy) -> Job:
        yield from self._train(study)
        study.foundArchive.clear()

    def _load(self, study: SceneStudy, path: Path) -> Job:
        yield from self._keepDetector(study, path, None)
        study.foundArchive.clear()

    def _train(self, study: SceneStudy) -> Job:
        inputs = yield from readInputs(study)
        placed = PlacedLandmarks(study)
        counts = placed.counts()
        if not any(counts.values()):
            raise ShapeCorrespondenceError(
                _("No subject has landmarks yet. Place them on at least one, and five if you can.")
            )
        with workspace.scratch() as folder:
            examples = {id: placed.get(id) for id, count in counts.items() if count}
            table = yield from exportStudy(study, folder / "study", examples)
            settings = host.write_settings(study.settings, folder)
            command = Command("train", table, "-o", folder / DETECTOR, "--settings", settings)
            yield command
            self.notes = [
                line for line in command.messages if any(f"{id}: " in line for id in examples)
            ]
            yield from self._keepDetector(study, folder / DETECTOR, _examples(inputs))

    def _keepDetector(self, study: SceneStudy, path: Path, examples: host.Inputs | None) -> Job:
        """`examples` are None for a detector from a file."""
        names = LandmarkDetector.load(path).names_
        yield from study.detectorArchive.store({DETECTOR: path})
        known = set(map(host.name_key, study.names))
        if new := [name for name in names if host.name_key(name) not in known]:
            study.addNames(new)
        with study.editing() as state:
            state.detectorLoaded, state.madeFrom["detector"] = examples is None, examples or {}

    def _find(self, study: SceneStudy) -> Job:
        detector = yield from self._currentDetector(study)
        inputs = yield from readInputs(study)
        output = jobFolder(study.key, "place")
        with workspace.scratch() as folder:
            table = yield from exportStudy(study, folder)
            yield Command("place", detector, table, "-o", output)
        yield from study.foundArchive.store(resultFiles(output))
        with study.editing() as state:
            state.madeFrom["found"] = inputs
        worstFirst, counts = Results(output).subjects.index, PlacedLandmarks(study).counts()
        study.shown = min(worstFirst, key=lambda id: counts[id] == len(study.names))

    def _paint(self, study: SceneStudy, id: str, name: str) -> Job:
        detector = yield from self._currentDetector(study)
        with workspace.scratch() as folder:
            table = yield from exportStudy(study, folder / "study", {id: Landmarks.missing()})
            painted = folder / "scores.vtp"
            yield Command("paint", detector, table, f"--subject={id}", "-o", painted)
            shape, scores = host.read_vtp(painted)
        if name not in scores:
            raise ShapeCorrespondenceError(
                _("The detector does not know '{name}'. Train it again.").format(name=name)
            )
        study.shown = id
        model = drawShape(clearStage(study), id, shape, scores)
        colours.colourBy(model, name, colours.HEAT, (0, 1))
        colours.showLegend(model, name)
        model.GetDisplayNode().SetSliceIntersectionThickness(_PAINTED_LINE)
        sight = self._showWith(id, shape, model)
        sight.axes = facingAxes(shape, int(scores[name].argmax()))
        for points in sight.editable:
            setVisible(points, False)  # A point would cover the peak of its own score.


def _examples(inputs: host.Inputs) -> host.Inputs:
    """What training depends on; nothing if no subject has landmarks."""
    examples = {id: parts for id, parts in inputs.items() if "landmarks" in parts}
    settings = {name: x for name, x in inputs[""].items() if name != "detector"}
    return examples and examples | {"": settings}
