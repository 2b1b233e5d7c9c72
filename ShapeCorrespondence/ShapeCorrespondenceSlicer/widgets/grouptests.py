"""The explorer's section for group tests."""

from __future__ import annotations

from typing import Any

from ShapeCorrespondenceLib import ShapeCorrespondenceError, host

from ..logic.explorer import MAPS, RATE, ShapeModelExplorerLogic
from ..logic.study import SceneStudy
from ..translation import _
from .controls import checked, choice, fillBox, fillChecks, setText, spaceChoices
from .panel import Panel


class GroupTestSection:
    def __init__(self, panel: Panel[ShapeModelExplorerLogic], ui: Any) -> None:
        self._panel, self._logic, self._ui = panel, panel.logic, ui
        self._chosen: list[str] = []
        self._opened: tuple[str, str] | None = None
        alignments = _("Robust: keep a local change local"), _("Procrustes")
        fillBox(ui.alignmentBox, dict(zip(host.ALIGNMENTS, alignments, strict=True)))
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
        terms = columns | {host.SIZE: _("centroid size")}
        fillBox(ui.termBox, terms)
        term = choice(ui.termBox)
        fillChecks(ui.adjustBox, {name: label for name, label in terms.items() if name != term})
        fillChecks(ui.categoriesBox, columns)
        person = host.person_column(columns)
        fillBox(
            ui.blockBox,
            {"": person or _("No repeats")} | {name: name for name in columns if name != person},
        )
        levels = {level: level for level in self._levels(term, covariates.get(term, {}))}
        fillBox(ui.referenceBox, {"": _("The first level")} | levels)
        self._writeFormula([term, *checked(ui.adjustBox)])

        tests = self._logic.tests
        labels = {name: self._label(test.summary) for name, test in tests.items()}
        fillBox(ui.resultBox, labels | {"": _("None")})
        test = tests.get(choice(ui.resultBox))
        self._fillMaps()
        ui.mapBox.enabled = test is not None
        lines = test.describe() if test else []
        if test and self._logic.covariatesChanged():
            lines.insert(0, _("Covariates have been edited since. Run the test again."))
        setText(ui.testLabel, " ".join(lines))

    def paint(self) -> None:
        self._fillMaps()
        self._logic.showTest(choice(self._ui.resultBox) or None, choice(self._ui.mapBox))

    def _fillMaps(self) -> None:
        """List the chosen test's maps. Another test opens with the map that suits it."""
        name = choice(self._ui.resultBox)
        effects = _("Effect, family-wise p ≤ 0.05"), _("Effect, FDR ≤ 0.05"), _("Effect everywhere")
        maps, opened = dict(zip(MAPS, (*effects, _("Family-wise p")), strict=True)), None
        if test := self._logic.tests.get(name):
            opened = name, self._logic.firstMap(name)
            for row in (test.summary["rates"] or {}).get("people", ()):
                maps[RATE + row["person"]] = _("Rate of change of {person}").format(**row)
        fillBox(self._ui.mapBox, maps, opened[1] if opened and opened != self._opened else None)
        self._opened = opened

    @staticmethod
    def _label(summary: dict[str, Any]) -> str:
        block = f", {summary['block']}" if summary["block"] else ""
        alone = summary["term"] == summary["formula"]
        text = ("{term}" if alone else _("{term} in {formula}")).format(
            term=summary["term"], formula=summary["formula"]
        )
        alignment = "" if summary["alignment"] == host.ALIGNMENTS[0] else _(", Procrustes")
        return f"{text} ({summary['space']}{block}{alignment})"

    def _levels(self, term: str, cells: dict[str, str]) -> list[str]:
        try:
            categorical = term in checked(self._ui.categoriesBox)
            return host.read_column(term, cells, categorical=categorical).levels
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
            alignment=choice(ui.alignmentBox),
            ignoreAcquisition=ui.acquisitionBox.checked,
        )
        self._panel.afterJob(self._selectLast)

    def _selectLast(self) -> None:
        name = self._logic.lastTest or ""
        fillBox(self._ui.resultBox, {name: name, "": ""}, name)
