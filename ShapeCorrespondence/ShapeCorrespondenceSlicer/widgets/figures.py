"""The explorer's section that writes figures for print."""

from __future__ import annotations

from typing import Any

from ..logic.analyses import MAPS
from ..logic.explorer import ShapeModelExplorerLogic
from ..logic.study import SceneStudy
from ..translation import _
from .controls import askPath, choice, fillBox
from .panel import Panel


class FiguresSection:
    def __init__(self, panel: Panel[ShapeModelExplorerLogic], ui: Any) -> None:
        self._panel, self._logic, self._ui = panel, panel.logic, ui
        panel.onClick(ui.figureButton, self._save)

    def refresh(self, study: SceneStudy) -> None:
        ui, analysis = self._ui, self._logic.analyses.get(choice(self._ui.resultBox))
        kinds = {"map": _("The result's map")} if analysis and choice(ui.mapBox) else {}
        kinds |= {"modes": _("Modes"), "scores": _("Scores"), "variance": _("Variance")}
        kinds |= {"groups": _("Group means")} if choice(ui.covariateBox) else {}
        kinds |= {"allometry": _("Allometry")}
        if study.results and study.results.info["landmark_names"]:
            kinds["landmarks"] = _("Landmarks on a subject")
        fillBox(ui.figureKindBox, kinds)

    def _save(self) -> None:
        ui, logic, kind = self._ui, self._logic, choice(self._ui.figureKindBox)
        path = askPath(_("Save the figure"), "save", "*.png *.pdf *.svg", f"{kind}.png")
        options = {"structure": logic.part} if kind != "map" else {}
        if kind == "map":
            which = choice(ui.mapBox)
            options["name"] = logic.analyses[choice(ui.resultBox)].name
            options["threshold"] = {"fwe": "fwe", "fdr": "fdr", "effect": "none"}.get(which)
            options["map"] = None if which in MAPS else which
        if kind in ("scores", "groups", "allometry"):
            options["by"] = choice(ui.covariateBox)
        if kind == "scores":
            options["modes"] = f"{choice(ui.xBox)},{choice(ui.yBox)}"
        logic.figure(kind, path, **options)
        self._panel.sayWritten(path)
