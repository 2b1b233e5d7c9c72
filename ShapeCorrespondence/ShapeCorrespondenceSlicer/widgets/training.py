"""The panel of Landmark Training."""

from __future__ import annotations

from math import isfinite

from ShapeCorrespondenceLib import host

from ..logic.placed import Status
from ..logic.study import SceneStudy
from ..logic.training import LandmarkTrainingLogic
from ..translation import _
from . import views
from .controls import Table, Widget, askPath, choice, fillBox, setText
from .panel import Panel
from .runner import sharedRunner
from .samples import sampleChoices
from .subjects import SubjectsSection

_NAME, _CONFIDENCE = 0, 2
_SET = (Status.PLACED, Status.UNSURE)


class TrainingPanel(Panel[LandmarkTrainingLogic]):
    def __init__(self, parent: Widget) -> None:
        logic = LandmarkTrainingLogic(sharedRunner())
        super().__init__(parent, logic, sampleChoices("peaks", "texture", "organ"))
        self.subjects = SubjectsSection(self, slices=True)
        self.sections.append(self.subjects)
        ui = self.ui = self.loadMain("LandmarkTraining")
        self.landmarks, self.learned = Table(ui.landmarkTable), Table(ui.detectorTable)
        self._placing: str | None = None
        self._connectPlacing()
        self.onClick(ui.trainButton, self._train)
        self.onClick(ui.findButton, self._find)
        self.onClick(ui.paintButton, lambda: logic.paint(self._subject, self._name))
        self.connect(ui.detectorTable, "cellClicked(int,int)", self._paintRow)
        self.onClick(ui.saveButton, self._saveDetector)
        self.onClick(ui.loadButton, self._loadDetector)
        self.onClick(ui.saveFoundButton, self._saveFound)

    def present(self) -> None:
        self._stopPlacing()
        # Each subject starts at the first landmark, or the same clicks would swap the names.
        self.landmarks.select(None)
        super().present()

    def exit(self) -> None:
        self._stopPlacing()
        super().exit()

    def refresh(self, study: SceneStudy) -> None:
        ui, suggested = self.ui, study.state.suggested
        labels = {name: f"\N{BLACK STAR} {name}" for name in suggested}
        labels |= {name: name for name in study.ids if name not in suggested}
        fillBox(ui.subjectBox, labels, study.shown or "")
        statuses = self.logic.statuses(study.shown) if study.shown in study.ids else {}
        self._refreshLandmarks(study, statuses)
        self._refreshDetector(study)
        setText(ui.doubtLabel, self.logic.doubt(self._subject))
        ui.suggestButton.enabled = ui.subjectBox.enabled = bool(study.ids)
        ui.previousButton.enabled = ui.subjectBox.currentIndex > 0
        ui.nextButton.enabled = ui.subjectBox.currentIndex < ui.subjectBox.count - 1

    @property
    def _subject(self) -> str:
        return self.logic.study.shown or ""

    @property
    def _name(self) -> str:
        return self.landmarks.current or ""

    def _connectPlacing(self) -> None:
        ui, logic = self.ui, self.logic
        self.onClick(ui.suggestButton, self._suggest)
        self.onClick(ui.previousButton, lambda: self._step(-1))
        self.onClick(ui.nextButton, lambda: self._step(1))
        self.onChoice(ui.subjectBox, lambda: self._step(0))
        self.onClick(ui.addNameButton, self._addNames)
        self.connect(ui.nameEdit, "returnPressed()", self._addNames)
        self.onClick(ui.removeNameButton, self._removeName)
        self.connect(ui.landmarkTable, "cellChanged(int,int)", self._editLandmark)
        self.connect(ui.landmarkTable, "currentCellChanged(int,int,int,int)", self._stopPlacing)
        self.onClick(ui.placeButton, self._togglePlacing)
        self.onClick(ui.skipButton, self._skip)
        self.onClick(
            ui.unsureButton,
            lambda: logic.placed.setUnsure(self._subject, self._name, ui.unsureButton.checked),
        )
        self.connect(ui.namesBox, "toggled(bool)", logic.showNames)
        self.onClick(ui.acceptButton, lambda: logic.acceptFound(self._subject))

    def _refreshLandmarks(self, study: SceneStudy, statuses: dict[str, Status]) -> None:
        ui, confidence = self.ui, study.settings.confidence
        words = {
            Status.UNPLACED: "",
            Status.PLACED: _("placed"),
            Status.UNSURE: _("unsure"),
            Status.SKIPPED: _("skipped"),
            Status.FOUND: _("found"),
        }
        rows = [
            [name, words[statuses.get(name, Status.UNPLACED)], f"{confidence.get(name, 1):g}"]
            for name in study.names
        ]
        self.landmarks.fill(rows, editable=(_NAME, _CONFIDENCE))
        if study.names and not self._name:
            self.landmarks.select(study.names[0])
        if self._placing and not views.isPlacing():
            # The click has been made, or the user has given up with a right click.
            placed = statuses.get(self._placing) in _SET
            self._placing = None
            if placed:
                self.logic.snap(self._subject, self._name)
                self._placeNext()
            else:
                self.say("")
        self.logic.highlight(self._name)
        ui.namesBox.checked = study.labelled
        status = statuses.get(self._name)
        ui.placeButton.checked = self._placing is not None
        ui.placeButton.enabled = any(status not in _SET for status in statuses.values())
        ui.skipButton.enabled = status is not None
        ui.unsureButton.enabled, ui.unsureButton.checked = status in _SET, status is Status.UNSURE
        ui.acceptButton.enabled = Status.FOUND in statuses.values()
        ui.removeNameButton.enabled = bool(self._name)

    def _refreshDetector(self, study: SceneStudy) -> None:
        ui, detector = self.ui, self.logic.detector
        unit = (detector.unit_ or "") if detector else ""
        rows = [
            [
                one.name,
                str(one.examples),
                f"{one.radius90:.2g} {unit}" if isfinite(one.radius90) else "",
                "; ".join(one.features) or _("matching alone"),
            ]
            for one in (detector.summaries_ if detector else ())
        ]
        self.learned.fill(rows)
        learned = [row for row in rows if row[0] == self._name]
        setText(ui.featuresLabel, "".join(f"{row[0]}: {row[-1]}" for row in learned))
        ui.detectorTable.visible = ui.saveButton.enabled = detector is not None
        ui.trainButton.enabled = bool(study.ids and study.names)
        ui.findButton.enabled = ui.paintButton.enabled = bool(detector and study.ids)
        ui.saveFoundButton.enabled = study.foundArchive.stamp is not None

    def _suggest(self) -> None:
        self.logic.suggest()
        self.afterJob(self.present)

    def _train(self) -> None:
        self.logic.train()
        self.afterJob(self._showTrained)

    def _showTrained(self) -> None:
        self.subjects.ui.subjectsBox.collapsed = True  # Room for what was learned.
        self.logic.showLandmarks()
        self.say("\n".join(self.logic.notes))

    def _find(self) -> None:
        self.logic.findLandmarks()
        self.afterJob(self.present)

    def _step(self, offset: int) -> None:
        box = self.ui.subjectBox
        self.logic.study.shown = box.itemData(box.currentIndex + offset) if offset else choice(box)
        self.present()

    def _addNames(self) -> None:
        self.logic.study.addNames(self.ui.nameEdit.text.split(","))
        self.ui.nameEdit.clear()

    def _removeName(self) -> None:
        self.logic.study.removeName(self._name)
        self.present()

    def _editLandmark(self, row: int, column: int) -> None:
        study, text = self.logic.study, self.landmarks.text(row, column)
        if column == _NAME:
            self.logic.placed.rename(study.names[row], text)
            self.present()
        else:
            study.configure(
                confidence={**study.settings.confidence, study.names[row]: host.number(text)}
            )

    def _togglePlacing(self) -> None:
        if self._placing:
            self._stopPlacing()
        elif self.logic.statuses(self._subject)[self._name] in _SET:
            self._placeNext(Status.SKIPPED)
        else:
            self._startPlacing(self._name)

    def _placeNext(self, *also: Status) -> None:
        """Go on to the next landmark that is wanted, if there is one."""
        statuses = self.logic.statuses(self._subject)
        names = list(statuses)
        start = names.index(self._name)
        wanted = (Status.UNPLACED, Status.FOUND, *also)
        if name := next((n for n in names[start:] + names[:start] if statuses[n] in wanted), None):
            self._startPlacing(name)
        else:
            self.say(_("That is every landmark on this subject. Go on to the next, or train."))

    def _startPlacing(self, name: str) -> None:
        self.ui.landmarkTable.blockSignals(True)
        self.landmarks.select(name)
        self.ui.landmarkTable.blockSignals(False)
        views.startPlacing(self.logic.preparePlacing(self._subject, name))
        self._placing = name
        self.say(_("Click on {name}. A right click stops.").format(name=name))

    def _stopPlacing(self) -> None:
        if self._placing:
            self._placing = None
            views.stopPlacing()

    def _skip(self) -> None:
        wasPlacing = self._placing is not None
        self._stopPlacing()
        self.logic.placed.skip(self._subject, self._name)
        if wasPlacing:
            self._placeNext()
        else:
            self.logic.showLandmarks()

    def _paintRow(self, row: int) -> None:
        if self._subject:
            self.landmarks.select(self.learned.text(row))
            self.logic.paint(self._subject, self.learned.text(row))

    def _saveDetector(self) -> None:
        path = askPath(_("Save the detector"), "save", "*.detector", "landmarks.detector")
        self.logic.saveDetector(path)
        text = _("Wrote {path}.").format(path=path) + " " + host.PRIVACY_NOTICE
        self.afterJob(lambda: self.say(text))

    def _loadDetector(self) -> None:
        kinds = f"{_('Detectors')} (*.detector);;{_('All files')} (*)"
        self.logic.loadDetector(askPath(_("Load a detector"), "open", kinds))

    def _saveFound(self) -> None:
        folder = askPath(_("Save the landmarks in a new or empty folder"), "folder")
        self.logic.saveFound(folder)
        self.sayWritten(folder)
