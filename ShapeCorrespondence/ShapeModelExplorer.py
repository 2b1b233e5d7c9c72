"""Explore the shape model, test for differences and score new patients."""

from typing import Any

from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

from ShapeCorrespondenceSlicer.widgets.module import ModuleTest, ModuleWidget, describeModule


class ShapeModelExplorer(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        helpText = _(
            "Shows the shape model of a finished correspondence. Move the sliders to see its "
            "modes, test where groups differ, and score a new patient against the cohort."
        )
        describeModule(parent, _("Shape Model Explorer"), helpText, index=3)


class ShapeModelExplorerWidget(ModuleWidget):
    def createPanel(self) -> Any:
        from ShapeCorrespondenceSlicer.widgets.explorer import ExplorerPanel

        return ExplorerPanel(self.parent)


class ShapeModelExplorerTest(ModuleTest):
    def test_slidersMoveTheMean(self) -> None:
        self.checks().slidersMoveTheMean()
