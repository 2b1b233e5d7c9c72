"""The explorer's section for scoring a new patient."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import slicer

from ShapeCorrespondenceLib import Results, ShapeCorrespondenceError

from ..logic.explorer import ShapeModelExplorerLogic
from ..logic.nodes import Node
from ..logic.study import SceneStudy
from ..translation import _
from . import views
from .controls import askPath, choice, fillBox, setText
from .panel import Panel


class PatientSection:
    def __init__(
        self, panel: Panel[ShapeModelExplorerLogic], ui: Any, plot: Callable[[], None]
    ) -> None:
        self._panel, self._logic, self._ui, self._plot = panel, panel.logic, ui, plot
        ui.patientSelector.setMRMLScene(slicer.mrmlScene)
        ui.patientImageSelector.setMRMLScene(slicer.mrmlScene)
        units = {unit: unit for unit in ("um", "mm", "cm", "m")}
        fillBox(ui.patientUnitsBox, {"": _("Units as they are")} | units)
        fillBox(ui.patientSideBox, {"": _("Side unknown"), "left": _("left"), "right": _("right")})
        panel.onClick(ui.scoreButton, lambda: self._score(ui.patientSelector.currentNode()))
        panel.onClick(ui.scoreFileButton, lambda: self._score(askPath(_("Score a file"), "open")))
        panel.onClick(ui.savePatientButton, self._save)

    def refresh(self, study: SceneStudy) -> None:
        self._ui.savePatientButton.enabled = study.patient is not None
        setText(self._ui.patientLabel, self._summary(study.patient) if study.patient else "")

    def forget(self) -> None:
        ui = self._ui
        ui.patientSegmentEdit.text = ui.patientCovariatesEdit.text = ""
        ui.patientUnitsBox.currentIndex = ui.patientSideBox.currentIndex = 0
        ui.patientImageSelector.setCurrentNode(None)

    @staticmethod
    def _summary(patient: Results) -> str:
        row = patient.subjects.iloc[0]
        doubt = _("The fit is doubtful, and so are these scores.") if row["status"] != "ok" else ""
        if "distance" in row:
            text = (
                _("{id} lies beyond the cohort's 95% limit: distance {far:.2f}, limit {limit:.2f}.")
                if row["beyond_limit"]
                else _("{id} lies within the cohort: distance {far:.2f}, 95% limit {limit:.2f}.")
            )
            text = text.format(id=row.name, far=row["distance"], limit=row["distance_limit"])
        else:
            text = _("The cohort is too small to say how unusual {id} is.").format(id=row.name)
        scores = ", ".join(f"{score:+.1f}" for score in row.filter(like="mode_").iloc[:3])
        modes = _("First modes: {scores} SD.").format(scores=scores)
        if formula := patient.info["reference"].get("adjusted_for"):
            text += " " + _("This is adjusted for {formula}.").format(formula=formula)
        return " ".join(filter(None, [doubt, row["message"], text, modes]))

    def _score(self, shape: Node | Path | None) -> None:
        if shape is None:
            raise ShapeCorrespondenceError(_("Choose the patient's shape first."))
        ui, cuts = self._ui, [one.slice for one in self._logic.study.subjects if one.slice]
        cells = {
            "segment": ui.patientSegmentEdit.text.strip(),
            "units": choice(ui.patientUnitsBox),
            "side": choice(ui.patientSideBox),
        }
        covariates = self._covariates(ui.patientCovariatesEdit.text)
        self._logic.scorePatient(
            shape,
            image=ui.patientImageSelector.currentNode(),
            plane=views.slicePlaneLike(cuts[0][1]) if cuts else None,
            adjust=" + ".join(f"`{name}`" for name in covariates),
            covariates=covariates,
            **{column: text for column, text in cells.items() if text},
        )
        self._panel.afterJob(self._show)

    @staticmethod
    def _covariates(text: str) -> dict[str, str]:
        # A comma that no name follows is a decimal mark.
        pairs = [
            part.partition("=") for part in re.split(r"[;,](?=[^;,=]+=)", text.strip(" ;,")) if part
        ]
        if not all(name.strip() and value.strip() for name, _sign, value in pairs):
            raise ShapeCorrespondenceError(
                _("Write the patient's own values as in: age = 63, sex = F")
            )
        return {name.strip(): value.strip() for name, _sign, value in pairs}

    def _show(self) -> None:
        self._logic.showPatient()
        self._plot()

    def _save(self) -> None:
        folder = askPath(_("Save the scores in a new or empty folder"), "folder")
        self._logic.savePatient(folder)
        self._panel.sayWritten(folder)
