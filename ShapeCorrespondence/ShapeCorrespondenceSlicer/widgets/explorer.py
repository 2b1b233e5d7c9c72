"""The panel of Shape Model Explorer."""

from __future__ import annotations

import ctk

from ..logic.explorer import ShapeModelExplorerLogic
from ..logic.stage import clearStage
from ..logic.study import SceneStudy
from ..translation import _
from . import views
from .controls import Widget, choice, fillBox, setText
from .files import FilesSection
from .grouptests import GroupTestSection
from .panel import Panel
from .patient import PatientSection
from .runner import sharedRunner
from .samples import sampleChoices
from .subjects import SubjectsSection

_REACH = 3.0  # Standard deviations.
_SLIDERS_AT_ONCE = 3


class ExplorerPanel(Panel[ShapeModelExplorerLogic]):
    def __init__(self, parent: Widget) -> None:
        logic = ShapeModelExplorerLogic(sharedRunner())
        super().__init__(parent, logic, sampleChoices("organ", "bumps"))
        self.subjects = SubjectsSection(self, slices=False)
        self.subjects.ui.subjectsBox.collapsed = True
        ui = self.ui = self.loadMain("ShapeModelExplorer")
        self.tests, self.patient = GroupTestSection(self, ui), PatientSection(self, ui, self.plot)
        self.files = FilesSection(self)
        self.sections += [self.subjects, self.tests, self.patient, self.files]
        self.sliders: list[Widget] = []
        self._wanted = _SLIDERS_AT_ONCE
        plots = {"scores": _("Scores"), "variance": _("Variance"), "quality": _("Model quality")}
        fillBox(ui.plotBox, plots)
        for box in (ui.plotBox, ui.xBox, ui.yBox, ui.covariateBox):
            self.onChoice(box, self.plot)
        self.onClick(ui.meanButton, self.present)
        self.onClick(ui.moreButton, self._moreModes)

    def present(self) -> None:
        study = self.logic.study
        if self._modeCount(study):
            for slider in self.sliders:
                slider.blockSignals(True)
                slider.value = 0
                slider.blockSignals(False)
            self.refresh(study)
            self.tests.refresh(study)
            self.logic.showMean()
            self.tests.paint()
            self.plot()
        else:
            clearStage(study)

    def refresh(self, study: SceneStudy) -> None:
        ui, count = self.ui, self._modeCount(study)
        setText(ui.modelLabel, self._summary(study, count))
        self._refreshSliders(count)
        modes = {str(mode): _("Mode {mode}").format(mode=mode) for mode in range(1, count + 1)}
        fillBox(ui.xBox, modes)
        fillBox(ui.yBox, modes, choice(ui.yBox) or "2")
        covariates = {name: name for name in self.logic.covariates()}
        fillBox(ui.covariateBox, covariates | {"": _("Nothing")})
        for control in (ui.meanButton, ui.plotBox, ui.testBox, ui.patientBox):
            control.enabled = count > 0
        for control in (ui.xBox, ui.yBox, ui.covariateBox):
            control.enabled = count > 0 and choice(ui.plotBox) == "scores"
        ui.moreButton.enabled = count > self._wanted

    def plot(self) -> None:
        ui, logic = self.ui, self.logic
        if choice(ui.plotBox) == "scores":
            modes = int(choice(ui.xBox)), int(choice(ui.yBox))
            chart = logic.plotScores(*modes, choice(ui.covariateBox) or None)
        else:
            chart = (
                logic.plotVariance() if choice(ui.plotBox) == "variance" else logic.plotQuality()
            )
        views.showChart(chart)

    @staticmethod
    def _modeCount(study: SceneStudy) -> int:
        return len(study.results.model.modes_) if study.results and study.results.ids else 0

    def _summary(self, study: SceneStudy, modes: int) -> str:
        if study.results is None:
            return _("Run Contour or Surface Correspondence first, or try a sample.")
        if not modes:
            return _("A model needs two different subjects with status ok. Review the run.")
        text = _("{count} subjects are in the model, and {others} are left out.")
        text = text.format(count=len(study.results.ids), others=len(study.results.left_out))
        stale = _("The study has changed since: run the correspondence again.")
        return f"{text} {stale}" if self.logic.isStale() else text

    def _refreshSliders(self, count: int) -> None:
        form, shown = self.ui.sliders.layout(), min(count, self._wanted)
        while len(self.sliders) < shown:
            slider = ctk.ctkSliderWidget(self.ui.sliders)
            slider.minimum, slider.maximum, slider.value = -_REACH, _REACH, 0
            slider.singleStep, slider.pageStep, slider.decimals = 0.1, 1, 1
            slider.suffix = " " + _("SD")
            slider.toolTip = _("Standard deviations along this mode.")
            # Not through `connect`, whose refresh after every move would slow the drag.
            slider.connect("valueChanged(double)", self._move)
            form.addRow(" ", slider)
            self.sliders.append(slider)
        for mode, slider in enumerate(self.sliders):
            label = form.labelForField(slider)
            label.visible = slider.visible = mode < shown
            if mode < shown:
                share = self.logic.results.model.explained_variance_ratio_[mode]
                label.text = _("Mode {mode} ({share:.0%}):").format(mode=mode + 1, share=share)

    def _move(self) -> None:
        before = self.logic.sight
        shown = min(self._modeCount(self.logic.study), self._wanted)
        self.logic.setWeights([slider.value for slider in self.sliders[:shown]])
        if self.logic.sight is not before:
            self.perform(self.tests.paint)  # The mean has taken a patient's place.
            self.perform(self.plot)

    def _moreModes(self) -> None:
        self._wanted += _SLIDERS_AT_ONCE
