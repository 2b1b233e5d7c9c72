"""What the four panels share: the study, the running job, and how errors are shown."""

from __future__ import annotations

import logging
import traceback
from collections.abc import Callable, Mapping
from inspect import signature
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import qt
import slicer
from vtkmodules.vtkCommonCore import vtkCommand

from ShapeCorrespondenceLib import Cancelled, ShapeCorrespondenceError

from .. import RESOURCES
from ..logic.base import StudyLogic
from ..logic.nodes import STUDY_KEY, Node
from ..logic.placed import PlacedLandmarks
from ..logic.stage import Sight, clearStage
from ..logic.study import SceneStudy, selectionNode
from ..translation import _
from . import views
from .controls import Widget, setText
from .runner import sharedRunner, singleShotTimer

Logic = TypeVar("Logic", bound=StudyLogic)
Action = Callable[..., object]


class Section(Protocol):
    def refresh(self, study: SceneStudy) -> None:
        """Show the study's state. Every control starts out enabled."""


class Panel(Generic[Logic]):
    """A column of sections. The scene holds all state: actions change it, `refresh` shows it."""

    def __init__(self, parent: Widget, logic: Logic, samples: Mapping[str, str]) -> None:
        self.logic, self.runner = logic, sharedRunner()
        self.sections: list[Section] = []
        self.entered = False
        self._root = qt.QWidget(parent)
        qt.QVBoxLayout(self._root).setContentsMargins(4, 0, 4, 0)
        parent.layout().addWidget(self._root)
        parent.layout().addStretch(1)
        self._controls: list[Widget] = []
        self._observations: list[tuple[Any, int]] = []
        self._refreshing = False
        self._seen: Sight | None = None
        self._presented: tuple[str, str | None] | None = None
        self._timer = singleShotTimer(0, self._refreshAll, self._root)
        self.header = self.load("ShapeStudyHeader")
        self._setUpHeader(samples)
        self.runner.listeners.append(self._onProgress)

    def load(self, name: str, slot: Widget | None = None) -> Any:
        """Add a .ui file at the end of the panel or of `slot`, and give its widgets by name."""
        widget = slicer.util.loadUI(str(RESOURCES / "UI" / f"{name}.ui"))
        (slot or self._root).layout().addWidget(widget)
        return slicer.util.childWidgetVariables(widget)

    def loadMain(self, name: str) -> Any:
        """Add the module's own .ui file, whose `jobSlot` shows progress and messages."""
        ui = self.load(name)
        self.job = self.load("ShapeStudyJob", ui.jobSlot)
        self.job.cancelButton.connect("clicked()", self.runner.cancel)
        self.say("")
        return ui

    def connect(self, widget: Widget, signal: str, action: Action) -> None:
        """Perform `action` on the user's input, with as many of the signal's values as it takes."""
        count = len(signature(action).parameters)

        def onSignal(*values: object) -> None:
            if not self._refreshing:
                self.perform(lambda: action(*values[:count]))

        if not widget.connect(signal, onSignal):
            raise ValueError(f"{widget.objectName} has no signal {signal}")
        self._controls.append(widget)

    def onClick(self, button: Widget, action: Action) -> None:
        self.connect(button, "clicked()", action)

    def onChoice(self, box: Widget, action: Action) -> None:
        self.connect(box, "currentIndexChanged(int)", action)

    def perform(self, action: Action) -> None:
        """Do something for the user, and tell them if it, or the job that it starts, goes wrong."""
        wasBusy = self.runner.busy
        try:
            self.say("")
            action()
        except Exception as error:
            self._explain(error)
        if self.runner.busy and not wasBusy:
            self.runner.whenEnded(self._explain)
        self._timer.start()

    def afterJob(self, action: Action) -> None:
        """Perform `action` if the job that has just been started succeeds."""
        self.runner.whenEnded(lambda error: None if error else self.perform(action))

    def say(self, text: str) -> None:
        setText(self.job.messageLabel, text)

    def sayWritten(self, path: Path) -> None:
        self.afterJob(lambda: self.say(_("Wrote {path}.").format(path=path)))

    def present(self) -> None:
        """Put the module's main sight in the views."""
        if subject := self.logic.study.shown:
            self.logic.showSubject(subject)
        else:
            clearStage(self.logic.study)

    def tryToPresent(self) -> str:
        """As `present`, where the user did not ask for it: give what went wrong, if anything."""
        try:
            self.present()
        except ShapeCorrespondenceError as error:
            return str(error)
        return ""

    def refresh(self, study: SceneStudy) -> None:
        """Show the study's state in the module's own widgets."""

    def enter(self) -> None:
        self.entered, self._presented = True, None
        self._refreshAll()

    def exit(self) -> None:
        self.entered = False
        self._stopObserving()

    def cleanup(self) -> None:
        self.exit()
        self.runner.abort()  # The job would report back to a panel that is gone.
        self.runner.listeners.remove(self._onProgress)
        self._root.deleteLater()

    def _setUpHeader(self, samples: Mapping[str, str]) -> None:
        header = self.header
        header.studySelector.addAttribute("vtkMRMLScriptedModuleNode", STUDY_KEY)
        header.studySelector.setMRMLScene(slicer.mrmlScene)
        self.connect(header.studySelector, "nodeActivated(vtkMRMLNode*)", self._chooseStudy)
        self.onClick(header.newStudyButton, lambda: SceneStudy.create())
        self.onClick(header.sampleButton, self._sampleAction(next(iter(samples))))
        menu = qt.QMenu(header.sampleButton)
        for name, title in samples.items():
            self.connect(menu.addAction(title), "triggered()", self._sampleAction(name))
        header.sampleButton.setMenu(menu)

    def _sampleAction(self, name: str) -> Action:
        return lambda: self.logic.trySample(name)

    @staticmethod
    def _chooseStudy(node: Node) -> None:
        SceneStudy(node).makeCurrent()

    def _refreshAll(self) -> None:
        if not self.entered or slicer.mrmlScene.IsBatchProcessing():
            return
        self._refreshing = True
        try:
            if not self.runner.busy:
                for control in self._controls:
                    control.enabled = True
                self._show(self.logic.study)
        except ShapeCorrespondenceError as error:
            self.say(str(error))
        finally:
            self._refreshing = False
            self._observe()
            self._showProgress()

    def _show(self, study: SceneStudy) -> None:
        self.header.studySelector.setCurrentNode(study.node)
        self._presentIfNew(study)
        if PlacedLandmarks(study).adoptMoved():
            self.logic.showLandmarks()
        for section in self.sections:
            section.refresh(study)
        self.refresh(study)
        if (sight := self.logic.sight) and sight is not self._seen:
            self._seen = sight
            views.look(sight)

    def _presentIfNew(self, study: SceneStudy) -> None:
        state = study.key, study.resultsArchive.stamp
        if state != self._presented:
            self._presented = state
            if obstacle := self.tryToPresent():
                self.say(obstacle)

    def _observe(self) -> None:
        self._stopObserving()
        scene, markups = slicer.mrmlScene, slicer.vtkMRMLMarkupsNode
        watched = [(scene, scene.EndBatchProcessEvent), (scene, scene.NodeRemovedEvent)]
        study = selectionNode().GetNodeReference("study")
        watched += [(node, vtkCommand.ModifiedEvent) for node in (selectionNode(), study) if node]
        watched += [
            (node, event)
            for node in (self.logic.sight.editable if self.logic.sight else ())
            for event in (markups.PointPositionDefinedEvent, markups.PointEndInteractionEvent)
        ]
        interaction = slicer.app.applicationLogic().GetInteractionNode()
        watched.append((interaction, interaction.InteractionModeChangedEvent))
        self._observations = [
            (target, target.AddObserver(event, lambda *_event: self._timer.start()))
            for target, event in watched
        ]

    def _stopObserving(self) -> None:
        for target, tag in self._observations:
            target.RemoveObserver(tag)
        self._observations = []

    def _onProgress(self) -> None:
        self._showProgress()
        if not self.runner.busy:
            self._timer.start()

    def _showProgress(self) -> None:
        bar, progress = self.job.progressBar, self.runner.progress
        self.job.progressRow.visible = self.runner.busy
        if self.runner.busy:
            bar.setRange(0, progress.total)
            bar.setValue(progress.done)
            bar.setFormat(f"{progress.stage} (%v/%m)" if progress.total > 1 else progress.stage)
            for control in self._controls:
                control.enabled = False

    def _explain(self, error: Exception | None) -> None:
        if isinstance(error, Cancelled):
            self.say(_("Cancelled."))
        elif error:
            if isinstance(error, ShapeCorrespondenceError):
                text = str(error)
            elif isinstance(error, OSError):
                text = _("{error}. Make room or choose another place.").format(error=error)
            else:
                logging.error("".join(traceback.format_exception(error)))
                text = _(
                    "Something unexpected went wrong: {error}. Please report it, with the log."
                )
                text = text.format(error=error)
            self.say(text)
            details = "\n".join(getattr(error, "__notes__", ()))
            slicer.util.errorDisplay(text, detailedText=details, textFormat=qt.Qt.PlainText)
