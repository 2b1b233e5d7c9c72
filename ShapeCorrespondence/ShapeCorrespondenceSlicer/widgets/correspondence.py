"""What the contour and surface panels share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar

from ShapeCorrespondenceLib import host

from ..logic.correspondence import CorrespondenceLogic
from ..logic.intake import MEASUREMENTS
from ..logic.study import SceneStudy
from ..translation import _
from .controls import Widget, askPath, checked, choice, fillBox, fillChecks, showRow, spaceChoices
from .files import FilesSection
from .panel import Panel, Step, opening
from .review import ReviewSection
from .subjects import SubjectsSection

Logic = TypeVar("Logic", bound=CorrespondenceLogic)


class CorrespondencePanel(Panel[Logic]):
    """`methods` describes the kind's methods, in the order of the library's `METHODS`."""

    def __init__(
        self,
        parent: Widget,
        logic: Logic,
        name: str,
        samples: Mapping[str, str],
        methods: list[str],
    ) -> None:
        super().__init__(parent, logic, samples)
        self.subjects = SubjectsSection(self, slices=logic.kind == "contour")
        ui = self.ui = self.load(name)
        self.review, self.files = ReviewSection(self), FilesSection(self)
        self.sections += [self.subjects, self.review, self.files]
        self._methods = dict(reversed(list(zip(host.METHODS[logic.kind], methods, strict=True))))
        self._reviewed: object = None
        ui.pointsBox.setRange(*host.POINT_RANGE[logic.kind])
        ui.pointsBox.setKeyboardTracking(False)
        self.onChoice(ui.methodBox, lambda: self.configure(method=choice(ui.methodBox)))
        self.onChoice(ui.spaceBox, lambda: self.configure(space=choice(ui.spaceBox)))
        self.onChoice(
            ui.templateBox, lambda: self.configure(template=choice(ui.templateBox) or None)
        )
        self.connect(ui.pointsBox, "valueChanged(int)", lambda count: self.configure(points=count))
        self.onChoice(ui.alignBox, lambda: self.configure(align=choice(ui.alignBox) or None))
        self.onChoice(ui.onlyBox, lambda: self.configure(region=choice(ui.onlyBox) or None))
        self.connect(
            ui.fieldsBox,
            "checkedIndexesChanged()",
            lambda: self.configure(fields=checked(ui.fieldsBox)),
        )
        self.onClick(ui.measurementsButton, self._chooseMeasurements)
        self.onClick(ui.noMeasurementsButton, lambda: logic.setMeasurements(None))
        self.onClick(ui.runButton, self._run)

    def arrange(self) -> None:
        self.review.arrange()

    def exit(self) -> None:
        self.review.release()
        super().exit()

    def nextStep(self, study: SceneStudy) -> Step | None:
        if study.results and not self.logic.isStale():
            return _("Next: Shape Model Explorer"), opening("ShapeModelExplorer")
        if not study.ids:
            return _("Next: add subjects"), self.subjects.add
        return _("Next: run again") if study.results else _("Next: run"), self._run

    def _run(self) -> None:
        title = _("The results will be too large for the scene. Choose a new or empty folder")
        self.logic.run(askPath(title, "folder") if self.logic.needsFolder() else None)

    def _chooseMeasurements(self) -> None:
        self.logic.setMeasurements(askPath(_("Choose the definitions of measurements"), "open"))

    def _refreshAnatomy(self, study: SceneStudy) -> None:
        ui, settings, onSurfaces = self.ui, study.settings, self.logic.kind == "surface"
        structures = settings.structures or (study.subjects[0].structures if study.ids else {})
        aligns = {"": _("Each structure alone"), "together": _("All as one body")}
        aligns |= {name: _("On {name}").format(name=name) for name in structures}
        fillBox(ui.alignBox, aligns, settings.align or "")
        showRow(ui.alignBox, bool(structures))
        regions = {"": _("Everything")} | (
            {"outer": _("What is seen from outside")} if onSurfaces else {}
        )
        regions |= {
            x: x for x, closed in self.logic.curves.closures.items() if closed or not onSurfaces
        }
        region = settings.region or ""
        fillBox(ui.onlyBox, {**regions, region: regions.get(region, region)}, region)
        fields = {"intensity": _("Image intensity"), "thickness": _("Thickness")}
        fields |= {"gap": _("Gap to the next structure")} if structures else {}
        fillChecks(ui.fieldsBox, {name: name for name in settings.fields} | fields, settings.fields)
        ui.noMeasurementsButton.enabled = defined = MEASUREMENTS in study.state.texts
        ui.measurementsLabel.text = _("Defined") if defined else _("Size alone")

    def configure(self, **settings: Any) -> None:
        self.logic.study.configure(**settings)

    def refresh(self, study: SceneStudy) -> None:
        ui, settings = self.ui, study.settings
        fillBox(ui.methodBox, self._methods, settings.method or "")
        fillBox(ui.spaceBox, spaceChoices(), settings.space)
        templates = {"": _("A typical subject")} | {name: name for name in study.ids}
        fillBox(ui.templateBox, templates, settings.template or "")
        ui.pointsBox.value = settings.points or host.DEFAULT_POINTS[self.logic.kind]
        self._refreshAnatomy(study)
        ui.runButton.enabled = bool(study.ids)
        if self._reviewed != (run := (study.key, study.state.madeFrom.get("results"))):
            self._reviewed = run
            self.subjects.ui.subjectsBox.collapsed = study.results is not None  # Room for Review.
