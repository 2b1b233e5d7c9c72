"""What the contour and surface panels share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar

from ShapeCorrespondenceLib import host

from ..logic.correspondence import CorrespondenceLogic
from ..logic.study import SceneStudy
from ..translation import _
from .controls import Widget, askPath, choice, fillBox, spaceChoices
from .files import FilesSection
from .panel import Panel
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
        ui = self.ui = self.loadMain(name)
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
        self.onClick(ui.runButton, self._run)

    def _run(self) -> None:
        title = _("The results will be too large for the scene. Choose a new or empty folder")
        self.logic.run(askPath(title, "folder") if self.logic.needsFolder() else None)

    def configure(self, **settings: Any) -> None:
        self.logic.study.configure(**settings)

    def refresh(self, study: SceneStudy) -> None:
        ui, settings = self.ui, study.settings
        fillBox(ui.methodBox, self._methods, settings.method or "")
        fillBox(ui.spaceBox, spaceChoices(), settings.space)
        templates = {"": _("A typical subject")} | {name: name for name in study.ids}
        fillBox(ui.templateBox, templates, settings.template or "")
        ui.pointsBox.value = settings.points or host.DEFAULT_POINTS[self.logic.kind]
        ui.runButton.enabled = bool(study.ids)
        if self._reviewed != (run := (study.key, study.state.madeFrom.get("results"))):
            self._reviewed = run
            self.subjects.ui.subjectsBox.collapsed = study.results is not None  # Room for Review.
