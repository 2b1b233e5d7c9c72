"""The section that lists a run's subjects, worst first."""

from __future__ import annotations

from math import isfinite

from ShapeCorrespondenceLib import Results

from ..logic.correspondence import CorrespondenceLogic, ReviewRow
from ..logic.study import SceneStudy
from ..translation import _
from .controls import Table, setText
from .panel import Panel


class ReviewSection:
    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self._logic: CorrespondenceLogic = panel.logic
        ui = self.ui = panel.load("ShapeStudyReview")
        self.table = Table(ui.reviewTable)
        panel.connect(ui.reviewTable, "cellClicked(int,int)", self._show)
        panel.connect(ui.reviewTable, "currentCellChanged(int,int,int,int)", self._show)
        panel.onClick(ui.includeButton, lambda: self._include(True))
        panel.onClick(ui.excludeButton, lambda: self._include(False))
        panel.connect(ui.namesBox, "toggled(bool)", self._logic.showNames)
        panel.onClick(ui.galleryButton, self._logic.showGallery)
        panel.onClick(ui.loadAllButton, self._loadAll)

    def refresh(self, study: SceneStudy) -> None:
        ui, results, rows = self.ui, study.results, self._logic.review()
        ui.reviewBox.visible = results is not None
        self.table.fill(self._cells(rows))
        self.table.select(study.shown)
        ui.namesBox.checked = study.labelled
        setText(ui.noteLabel, next((row.message for row in rows if row.id == study.shown), ""))
        ui.includeButton.enabled = ui.excludeButton.enabled = study.shown in study.ids
        if results:
            stale = [_("The study has changed since. Run again.")] if self._logic.isStale() else []
            setText(ui.resultLabel, " ".join([*self._summary(results), *stale]))

    @staticmethod
    def _cells(rows: list[ReviewRow]) -> list[list[str]]:
        statuses = {
            "ok": _("ok"),
            "check": _("check"),
            "failed": _("failed"),
            "excluded": _("excluded"),
            "accepted": _("accepted"),
        }
        misfits = [f"{row.misfit:.2g}" if isfinite(row.misfit) else "" for row in rows]
        return [
            [row.id, statuses[row.status], misfit, row.side, row.message]
            for row, misfit in zip(rows, misfits, strict=True)
        ]

    @staticmethod
    def _summary(results: Results) -> list[str]:
        used, measures = len(results.ids), results.info["measures"]
        text = _("{used} of {count} subjects are in the model. Template: {template}.")
        count = used + len(results.left_out)
        parts = [text.format(used=used, count=count, template=results.info["template"])]
        before, after = (measures.get(f"description_length_{when}") for when in ("before", "after"))
        if before is not None and after is not None:
            text = _("Description length: {before:.1f} before, {after:.1f} after.")
            parts.append(text.format(before=before, after=after))
        return [*parts, *results.info["notes"]]

    def _show(self, row: int) -> None:
        sight = self._logic.sight
        if row >= 0 and not (sight and sight.subject == self.table.text(row)):
            self._logic.study.shown = self.table.text(row)
            self._panel.present()

    def _include(self, included: bool) -> None:
        self._logic.include(self._logic.study.shown or "", included)

    def _loadAll(self) -> None:
        self._logic.loadAll()
        text = _("Every subject's results are in the Data module, hidden.")
        self._panel.afterJob(lambda: self._panel.say(text))
