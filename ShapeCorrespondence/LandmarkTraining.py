"""Name landmarks, place them on a few subjects, and learn to find them on the rest."""

from typing import Any

from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

from ShapeCorrespondenceSlicer.widgets.module import ModuleTest, ModuleWidget, describeModule


class LandmarkTraining(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        helpText = _(
            "Add subjects, name your landmarks once, and place them on about five subjects. "
            "<b>Train</b> shows what identifies each landmark and how well it can be found. "
            "Then go on to Contour or Surface Correspondence."
        )
        describeModule(parent, _("Landmark Training"), helpText, index=0)


class LandmarkTrainingWidget(ModuleWidget):
    def createPanel(self) -> Any:
        from ShapeCorrespondenceSlicer.widgets.training import TrainingPanel

        return TrainingPanel(self.parent)


class LandmarkTrainingTest(ModuleTest):
    def test_trainingFindsTheLandmarks(self) -> None:
        self.checks().trainingFindsTheLandmarks()
