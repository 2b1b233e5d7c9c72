"""Name landmarks, place them on a few subjects, and learn to find them on the rest."""

from typing import Any

from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

from ShapeCorrespondenceSlicer.widgets.module import ModuleTest, ModuleWidget, describeModule


class LandmarkTraining(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        helpText = _(
            "Add subjects, name your landmarks, and place them on one subject. They are then "
            "proposed on the others, where you only correct them: a subject at a time, or with "
            "<b>Review by landmark</b>. Then go on to Contour or Surface Correspondence."
        )
        describeModule(parent, _("Landmark Training"), helpText, index=0)


class LandmarkTrainingWidget(ModuleWidget):
    def createPanel(self) -> Any:
        from ShapeCorrespondenceSlicer.widgets.training import TrainingPanel

        return TrainingPanel(self.parent)


class LandmarkTrainingTest(ModuleTest):
    def test_trainingFindsTheLandmarks(self) -> None:
        self.checks().trainingFindsTheLandmarks()
