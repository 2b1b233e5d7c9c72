"""The two arrangements of views that Slicer lacks."""

import slicer

_THREE_D = """<item splitSize="600"><view class="vtkMRMLViewNode" singletontag="{0}">
<property name="viewlabel" action="default">{0}</property></view></item>"""
_PLOT = """<item splitSize="400"><view class="vtkMRMLPlotViewNode" singletontag="PlotView1">
<property name="viewlabel" action="default">P</property></view></item>"""
# Numbers that Slicer's own layouts and well-known extensions do not use.
PAIR, WITH_PLOT = 7311, 7312
_LAYOUTS = {
    PAIR: f'<layout type="horizontal">{_THREE_D.format(1)}{_THREE_D.format(2)}</layout>',
    WITH_PLOT: f'<layout type="vertical" split="true">{_THREE_D.format(1)}{_PLOT}</layout>',
}


def addLayouts() -> None:
    """Make them known, as they must be before a scene that was saved with one is opened."""
    if manager := slicer.app.layoutManager():
        node = manager.layoutLogic().GetLayoutNode()
        for number, description in _LAYOUTS.items():
            if not node.IsLayoutDescription(number):
                node.AddLayoutDescription(number, description)
