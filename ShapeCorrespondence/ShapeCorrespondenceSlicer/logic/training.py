"""The logic of Landmark Training."""

from __future__ import annotations

import json
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ShapeCorrespondenceLib import (
    Curve,
    LandmarkDetector,
    Landmarks,
    Results,
    ShapeCorrespondenceError,
    host,
)

from ..translation import _
from . import colours, workspace
from .base import StudyLogic, foundIn, hasFit
from .closeups import CloseUps
from .drawing import drawShape
from .export import exportStudy
from .folders import copyForUser, jobFolder, resultFiles
from .history import History
from .inputs import readInputs
from .jobs import Command, Job, Progress, Runner
from .nodes import Node, setVisible
from .placed import PlacedLandmarks, Status
from .placing import Placing
from .proposals import Proposals
from .stage import Sight, clearStage, facingAxes
from .study import DETECTOR, SceneStudy

_PAINTED_LINE = 8


class LandmarkTrainingLogic(StudyLogic):
    def __init__(self, runner: Runner | None = None) -> None:
        super().__init__(runner)
        self._detector: tuple[Path, LandmarkDetector] | None = None
        self.proposals, self.placing = Proposals(), Placing(self)
        self._history: tuple[object, History] = None, History()
        self._closeUps: CloseUps | None = None
        self.kind: str | None = None
        """That of the subject last shown: "contour" or "surface"."""

    @property
    def detector(self) -> LandmarkDetector | None:
        """The study's detector. Its `summaries_` say what was learned."""
        path = self.study.detectorPath
        if path and not (self._detector and self._detector[0] == path):
            self._detector = path, LandmarkDetector.load(path)
        return self._detector[1] if path and self._detector else None

    @property
    def closeUps(self) -> CloseUps | None:
        """The review of one landmark, while it is on show."""
        return self._closeUps if self._closeUps and self._closeUps.sight is self.sight else None

    @property
    def history(self) -> History:
        """It starts afresh when the shapes or the landmarks' names change."""
        key = self.study.key, self.proposals.key, set(self.study.names)
        if key != self._history[0]:
            self._history = key, History()
        return self._history[1]

    def suggest(self, count: int = 5) -> None:
        """Put the subjects that cover the cohort best in `study.state.suggested`."""
        self.runner.run(self._suggest(self.study, count))

    def statuses(self, id: str) -> dict[str, Status]:
        """Each landmark's status on a subject."""
        found = self.found(id).ordered(self.study.names).found
        statuses = self.placed.statuses(id)
        return {
            name: Status.FOUND if isFound and status is Status.UNPLACED else status
            for (name, status), isFound in zip(statuses.items(), found, strict=True)
        }

    def found(self, id: str) -> Landmarks:
        """A subject's proposed landmarks, or else those that the last job found."""
        proposal = self.proposals.byId.get(id)
        if proposal and proposal.landmarks.present.any():
            return proposal.landmarks
        return foundIn(self._lastFinding(id), id)

    def foundCurves(self, id: str) -> Sequence[Curve]:
        proposal = self.proposals.byId.get(id)
        return proposal.curves if proposal and proposal.curves else super().foundCurves(id)

    def addMeasurement(self, name: str, kind: str) -> None:
        """Add the landmarks whose distance, for a "line", or whose "angle" is measured on all."""
        if not name.strip():
            raise ShapeCorrespondenceError(_("Give the measurement a name first."))
        self.study.addNames(names := host.markup_names(" ".join(name.split()), kind))
        self.placing.select(names[0])

    def landmarks(self, id: str) -> Landmarks:
        """A subject's placed landmarks, and found ones for the rest."""
        own = self.placed.readable(self.study.subject(id))
        found = self.found(id).ordered(own.names)
        return own.completed(np.where(found.found[:, None], found.points, np.nan), found.radius90)

    def disagreeing(self, id: str) -> list[str]:
        """A subject's placed landmarks that the other examples put elsewhere."""
        proposal, study = self.proposals.byId.get(id), self.study
        names = set(proposal.disagreeing) - set(study.subject(id).kept) if proposal else ()
        return [name for name in study.names if name in names]

    def toCheck(self, id: str) -> list[str]:
        """A subject's landmarks that are only proposed, or that disagree."""
        if self.study.subject(id).included is False:
            return []
        wrong, statuses = self.disagreeing(id), self.statuses(id).items()
        return [name for name, status in statuses if status is Status.FOUND or name in wrong]

    def examples(self) -> list[str]:
        """The subjects with placed landmarks: the fullest first, and among those the earliest."""
        study, counts = self.study, self.placed.counts()
        used = (one for one in study.subjects if counts[one.id] and one.included is not False)
        # Subjects get their point lists, and so the lists their IDs, in the order of placing.
        ages = {one.id: _age(study.nodeOf(one, "landmarks")) for one in used}
        return sorted(ages, key=lambda id: (len(self.disagreeing(id)) - counts[id], ages[id]))

    def doubt(self, id: str) -> str:
        """Why the landmarks found on a subject may be wrong; "" if nothing suggests that."""
        if proposal := self.proposals.byId.get(id):
            return proposal.doubt
        results = self._lastFinding(id)
        if results is None or results.subjects["status"].get(id, "ok") == "ok":
            return ""
        return host.for_panel(results.subjects.at[id, "message"])

    def propose(self, *, wait: bool = True) -> None:
        """Propose everyone's landmarks from those placed so far. `found` then gives them."""
        study = self.study
        order = study.state.suggested + [id for id in study.ids if id not in study.state.suggested]
        start = order.index(study.shown) if study.shown in order else 0
        first = self.closeUps.onPage if self.closeUps else order[start : start + 2]
        self.proposals.update(study, first)
        if wait:
            self.proposals.wait()
            self.showLandmarks()

    def showSubject(self, id: str) -> Sight:
        """Show a subject for `placing`, with an example beside it."""
        sight = super().showSubject(id)
        self.kind = "contour" if sight.plane else "surface"
        self.placing.begin(sight)
        return sight

    def showLandmarks(self) -> None:
        super().showLandmarks()
        self.placing.highlight()

    def reviewLandmark(self, name: str) -> CloseUps:
        """Show one landmark on every subject that `propose` has reached."""
        self._closeUps = CloseUps(self, name)
        self._sight, self.placing.selected = self._closeUps.sight, name
        return self._closeUps

    @contextmanager
    def editing(self, *ids: str) -> Iterator[PlacedLandmarks]:
        """Make the block's edits of these subjects one step to undo, and show them."""
        placed = self.placed
        placed.adoptMoved()
        with self.history.step(placed, *ids):
            yield placed
        if self.proposals.key:
            self.propose(wait=False)
        self.showLandmarks()

    def undo(self) -> None:
        """Take back the last edit of placed landmarks, and show the landmark that it changed."""
        if (curve := self.placing.curve) and curve.GetNumberOfControlPoints():
            curve.RemoveNthControlPoint(curve.GetNumberOfControlPoints() - 1)
            return
        self._showChange(self.history.undo(self.placed))

    def redo(self) -> None:
        self._showChange(self.history.redo(self.placed))

    def acceptFound(self, id: str) -> None:
        """Make a subject's found landmarks and curves the user's own, so that it is an example."""
        found = self.found(id).ordered(self.study.names)
        with self.editing(id) as placed:
            for (name, status), point in zip(self.statuses(id).items(), found.points, strict=True):
                if status is Status.FOUND:
                    placed.place(id, name, point)
            own = self.curves.nodes(self.study.subject(id))
            for curve in self.foundCurves(id):
                if curve.name not in own:
                    self.curves.put(id, curve)

    def importNames(self, path: str | Path) -> list[str]:
        """Add the new names of a landmark file or of a list with one on each line."""
        known = set(map(host.name_key, self.study.names))
        names = {host.name_key(name): name for name in host.read_names(Path(path))}
        self.study.addNames(new := [name for key, name in names.items() if key not in known])
        return new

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

    def _showChange(self, changed: tuple[str, str] | None) -> None:
        if changed is None:
            return
        id, name = changed
        if self.proposals.key:
            self.propose(wait=False)
        if self.closeUps:
            (self.closeUps if self.closeUps.name == name else self.reviewLandmark(name)).show(id)
            return
        if not (self.sight and self.sight.subject == id):
            self.showSubject(id)
        self.placing.selected = name
        self.showLandmarks()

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
        counts = {x.id: counts[x.id] + len(self.curves.of(x)) for x in study.subjects}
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
        self.proposals.forgetLandmarks()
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


def _age(node: Node | None) -> tuple[int, str]:
    return (len(node.GetID()), node.GetID()) if node else (0, "")


def _examples(inputs: host.Inputs) -> host.Inputs:
    """What training depends on; nothing if no subject has landmarks."""
    examples = {id: parts for id, parts in inputs.items() if parts.keys() & {"landmarks", "curves"}}
    settings = {name: x for name, x in inputs[""].items() if name != "detector"}
    return examples and examples | {"": settings}
