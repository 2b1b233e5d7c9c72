"""Put surfaces in dense correspondence."""

from typing import Any

from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModule

from ShapeCorrespondenceSlicer.widgets.module import ModuleTest, ModuleWidget, describeModule


class SurfaceCorrespondence(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        helpText = _(
            "Gives every surface the same mesh at the same anatomy. Surfaces come from "
            "segmentations, models or files; landmarks are optional. Press <b>Run</b>, look at "
            "the first subjects under Review, then go on to Shape Model Explorer."
        )
        describeModule(parent, _("Surface Correspondence"), helpText, index=2)


class SurfaceCorrespondenceWidget(ModuleWidget):
    def createPanel(self) -> Any:
        from ShapeCorrespondenceSlicer.widgets.surfaces import SurfacePanel

        return SurfacePanel(self.parent)


class SurfaceCorrespondenceTest(ModuleTest):
    def test_surfacesCorrespond(self) -> None:
        self.checks().surfacesCorrespond()
