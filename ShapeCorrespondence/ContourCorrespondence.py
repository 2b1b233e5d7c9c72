"""Put outlines in correspondence."""

from typing import Any

from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

from ShapeCorrespondenceSlicer.widgets.module import ModuleTest, ModuleWidget, describeModule


class ContourCorrespondence(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        helpText = _(
            "Gives every outline the same points at the same anatomy. Outlines come from curves, "
            "from pictures, or from segments on a slice. Press <b>Run</b>, look at the first "
            "subjects under Review, then go on to Shape Model Explorer."
        )
        describeModule(parent, _("Contour Correspondence"), helpText, index=1)


class ContourCorrespondenceWidget(ModuleWidget):
    def createPanel(self) -> Any:
        from ShapeCorrespondenceSlicer.widgets.contours import ContourPanel

        return ContourPanel(self.parent)


class ContourCorrespondenceTest(ModuleTest):
    def test_contoursCorrespond(self) -> None:
        self.checks().contoursCorrespond()
