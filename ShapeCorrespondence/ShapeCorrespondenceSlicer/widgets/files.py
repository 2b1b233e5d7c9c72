"""The section that takes results out of the scene, and brings them in."""

from __future__ import annotations

import qt

from ..logic.study import SceneStudy
from ..translation import _
from .controls import askPath, choice, fillBox
from .panel import Panel


class FilesSection:
    def __init__(self, panel: Panel) -> None:
        self._panel, self._logic = panel, panel.logic
        ui = self.ui = panel.load("ShapeStudyFiles")
        formats = {
            "csv": _("CSV, for spreadsheets and R"),
            "tps": _("TPS, for geomorph and MorphoJ"),
            "particles": _("Particles, for ShapeWorks"),
        }
        fillBox(ui.formatBox, formats)
        panel.onClick(ui.reportButton, self._openReport)
        panel.onClick(ui.saveResultsButton, self._save)
        panel.onClick(ui.openResultsButton, self._open)
        panel.onClick(ui.exportButton, self._export)

    def refresh(self, study: SceneStudy) -> None:
        for button in (self.ui.reportButton, self.ui.saveResultsButton, self.ui.exportButton):
            button.enabled = study.results is not None

    def _openReport(self) -> None:
        if not qt.QDesktopServices.openUrl(qt.QUrl.fromLocalFile(str(self._logic.reportPath))):
            self._panel.say(_("No web browser opened. Save the results, and open report.html."))

    def _save(self) -> None:
        folder = askPath(_("Save the results in a new or empty folder"), "folder")
        self._logic.saveResults(folder)
        self._panel.sayWritten(folder)

    def _open(self) -> None:
        self._logic.openResults(askPath(_("Open a results folder"), "folder"))

    def _export(self) -> None:
        fileFormat = choice(self.ui.formatBox)
        if fileFormat == "particles":
            path = askPath(_("Export to a new or empty folder"), "folder")
        else:
            path = askPath(_("Export"), "save", f"*.{fileFormat}", f"points.{fileFormat}")
        self._logic.export(fileFormat, path)
        self._panel.sayWritten(path)
