"""The arrangements of views that Slicer lacks."""

import slicer

_THREE_D = """<item splitSize="600"><view class="vtkMRMLViewNode" singletontag="{0}">
<property name="viewlabel" action="default">{0}</property></view></item>"""
_PLOT = """<item splitSize="400"><view class="vtkMRMLPlotViewNode" singletontag="PlotView1">
<property name="viewlabel" action="default">P</property></view></item>"""
_EXAMPLE = _THREE_D.format(2).replace("600", "350")
_RED, _GREEN, _YELLOW = (
    f'''<item splitSize="600"><view class="vtkMRMLSliceNode" singletontag="{name}">
<property name="orientation" action="default">{orientation}</property></view></item>'''
    for name, orientation in (("Red", "Axial"), ("Green", "Coronal"), ("Yellow", "Sagittal"))
)
_ROW = '<layout type="horizontal" split="true">{}</layout>'
_COLUMN = '<item splitSize="{}"><layout type="vertical" split="true">{}</layout></item>'
# Numbers that Slicer's own layouts and well-known extensions do not use.
PAIR, WITH_PLOT, WITH_EXAMPLE, WITH_EXAMPLE_AND_SLICES, SLICE_WITH_EXAMPLE = range(7311, 7316)
_LAYOUTS = {
    PAIR: f'<layout type="horizontal">{_THREE_D.format(1)}{_THREE_D.format(2)}</layout>',
    WITH_PLOT: f'<layout type="vertical" split="true">{_THREE_D.format(1)}{_PLOT}</layout>',
    WITH_EXAMPLE: _ROW.format(_THREE_D.format(1) + _EXAMPLE),
    SLICE_WITH_EXAMPLE: _ROW.format(_RED + _EXAMPLE),
    # Three slice views side by side would not fit a laptop's screen.
    WITH_EXAMPLE_AND_SLICES: _ROW.format(
        _COLUMN.format(600, _THREE_D.format(1) + _RED.replace("600", "300"))
        + _COLUMN.format(350, _THREE_D.format(2) + _GREEN + _YELLOW)
    ),
}


def addLayouts() -> None:
    """Make them known, as they must be before a scene that was saved with one is opened."""
    if manager := slicer.app.layoutManager():
        node = manager.layoutLogic().GetLayoutNode()
        for number, description in _LAYOUTS.items():
            if not node.IsLayoutDescription(number):
                node.AddLayoutDescription(number, description)
