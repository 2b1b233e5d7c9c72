"""The explorer's section for group tests."""

from __future__ import annotations

from typing import Any

from ShapeCorrespondenceLib.errors import ShapeCorrespondenceError
from ShapeCorrespondenceLib.study.analysis.design.covariates import read_column
from ShapeCorrespondenceLib.study.analysis.design.plan import SIZE

from ..logic.explorer import MAPS, ShapeModelExplorerLogic
from ..logic.study import SceneStudy
from ..translation import _
from .controls import checked, choice, fillBox, fillChecks, setText, spaceChoices
from .panel import Panel


class GroupTestSection:
    def __init__(self, panel: Panel[ShapeModelExplorerLogic], ui: Any) -> None:
        self._panel, self._logic, self._ui = panel, panel.logic, ui
        self._chosen: list[str] = []
        maps = (_("Effect, family-wise p ≤ 0.05"), _("Effect, FDR ≤ 0.05"), _("Effect everywhere"))
        fillBox(ui.mapBox, dict(zip(MAPS, (*maps, _("Family-wise p")), strict=True)))
        fillBox(ui.spaceBox, spaceChoices())
        panel.onChoice(ui.termBox, lambda: None)
        for box in (ui.adjustBox, ui.categoriesBox):
            panel.connect(box, "checkedIndexesChanged()", lambda: None)
        panel.onClick(ui.testButton, self._run)
        panel.onChoice(ui.resultBox, self.paint)
        panel.onChoice(ui.mapBox, self.paint)

    def refresh(self, study: SceneStudy) -> None:
        ui, covariates = self._ui, self._logic.covariates()
        columns = {name: name for name in covariates}
        terms = columns | {SIZE: _("centroid size")}
        fillBox(ui.termBox, terms)
        term = choice(ui.termBox)
        fillChecks(ui.adjustBox, {name: label for name, label in terms.items() if name != term})
        fillChecks(ui.categoriesBox, columns)
        fillBox(ui.blockBox, {"": _("No repeats")} | columns)
        levels = {level: level for level in self._levels(term, covariates.get(term, {}))}
        fillBox(ui.referenceBox, {"": _("The first level")} | levels)
        self._writeFormula([term, *checked(ui.adjustBox)])

        tests = self._logic.tests
        labels = {name: self._label(test.summary) for name, test in tests.items()}
        fillBox(ui.resultBox, labels | {"": _("None")})
        test = tests.get(choice(ui.resultBox))
        ui.mapBox.enabled = test is not None
        lines = test.describe() if test else []
        if test and self._logic.covariatesChanged():
            lines.insert(0, _("Covariates have been edited since. Run the test again."))
        setText(ui.testLabel, " ".join(lines))

    def paint(self) -> None:
        self._logic.showTest(choice(self._ui.resultBox) or None, choice(self._ui.mapBox))

    @staticmethod
    def _label(summary: dict[str, Any]) -> str:
        block = f", {summary['block']}" if summary["block"] else ""
        alone = summary["term"] == summary["formula"]
        text = ("{term}" if alone else _("{term} in {formula}")).format(
            term=summary["term"], formula=summary["formula"]
        )
        return f"{text} ({summary['space']}{block})"

    def _levels(self, term: str, cells: dict[str, str]) -> list[str]:
        try:
            categorical = term in checked(self._ui.categoriesBox)
            return read_column(term, cells, categorical=categorical).levels
        except ShapeCorrespondenceError:
            return []  # Running the test says what is wrong with the column.

    def _writeFormula(self, chosen: list[str]) -> None:
        """Follow the boxes when they change; until then, what the user typed stands."""
        if chosen != self._chosen:
            self._chosen = chosen
            words = [name if name.isidentifier() else f"`{name}`" for name in chosen]
            self._ui.formulaEdit.text, self._ui.termEdit.text = " + ".join(words), words[0]

    def _run(self) -> None:
        ui = self._ui
        level = choice(ui.referenceBox)
        self._logic.test(
            ui.formulaEdit.text,
            ui.termEdit.text,
            block=choice(ui.blockBox) or None,
            space=choice(ui.spaceBox),
            categorical=checked(ui.categoriesBox),
            reference={choice(ui.termBox): level} if level else {},
        )
        self._panel.afterJob(self._selectLast)

    def _selectLast(self) -> None:
        name = self._logic.lastTest or ""
        fillBox(self._ui.resultBox, {name: name, "": ""}, name)
