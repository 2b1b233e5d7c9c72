"""Arranging Slicer's views around what the logic has put in the scene."""

from __future__ import annotations

import numpy as np
import slicer
from vtkmodules.vtkCommonDataModel import vtkBoundingBox

from ShapeCorrespondenceLib.geometry.arrays import Array, unit
from ShapeCorrespondenceLib.geometry.plane import Plane

from ..logic.nodes import Node
from ..logic.stage import Sight
from .controls import Widget

_MARGIN = 1.3  # Of the field of view, around a contour.
_THREE_D = """<item splitSize="600"><view class="vtkMRMLViewNode" singletontag="{0}">
<property name="viewlabel" action="default">{0}</property></view></item>"""
_PLOT = """<item splitSize="400"><view class="vtkMRMLPlotViewNode" singletontag="PlotView1">
<property name="viewlabel" action="default">P</property></view></item>"""
# Numbers that Slicer's own layouts and well-known extensions do not use.
_PAIR, _WITH_PLOT = 7311, 7312
_LAYOUTS = {
    _PAIR: f'<layout type="horizontal">{_THREE_D.format(1)}{_THREE_D.format(2)}</layout>',
    _WITH_PLOT: f'<layout type="vertical" split="true">{_THREE_D.format(1)}{_PLOT}</layout>',
}


def addLayouts() -> None:
    layouts = slicer.app.layoutManager().layoutLogic().GetLayoutNode()
    for number, description in _LAYOUTS.items():
        if not layouts.IsLayoutDescription(number):
            layouts.AddLayoutDescription(number, description)


def look(sight: Sight | None) -> None:
    """Choose a layout that suits the sight, and aim the views at it."""
    manager = slicer.app.layoutManager()
    if not (manager and sight):
        return
    addLayouts()
    manager.setLayout(_layoutFor(sight))
    slicer.util.setSliceViewerLayers(background=sight.image, foreground=None, label=None, fit=True)
    bounds = _bounds(sight.model)
    centre, size = bounds.mean(axis=1), float(np.ptp(bounds, axis=1).max())
    if sight.plane:
        _aimSlice(manager.sliceWidget("Red"), sight.plane, centre, size)
        return
    for name in manager.sliceViewNames():
        manager.sliceWidget(name).mrmlSliceNode().JumpSliceByCentering(*centre)
    models = [sight.beside, sight.model] if sight.beside else [sight.model]
    for index, model in enumerate(models):
        widget = manager.threeDWidget(index)
        widget.mrmlViewNode().SetLinkedControl(bool(sight.beside))
        if sight.beside:
            model.GetDisplayNode().SetViewNodeIDs([widget.mrmlViewNode().GetID()])
        _aimCamera(widget, bounds, sight.axes)


def showChart(chart: Node) -> None:
    if manager := slicer.app.layoutManager():
        addLayouts()
        manager.setLayout(_WITH_PLOT)
        for index in range(manager.plotViewCount):
            manager.plotWidget(index).mrmlPlotViewNode().SetPlotChartNodeID(chart.GetID())


def slicePlane(viewName: str) -> Plane:
    """The plane that a slice view shows."""
    node = slicer.app.layoutManager().sliceWidget(viewName).mrmlSliceNode()
    matrix = slicer.util.arrayFromVTKMatrix(node.GetSliceToRAS())
    return Plane(matrix[:3, 3], matrix[:3, 2])


def startPlacing(markups: Node) -> None:
    """Make the next click in a view place the node's next point."""
    selection = slicer.app.applicationLogic().GetSelectionNode()
    selection.SetReferenceActivePlaceNodeClassName(markups.GetClassName())
    selection.SetActivePlaceNodeID(markups.GetID())
    _interaction().SwitchToSinglePlaceMode()


def stopPlacing() -> None:
    if isPlacing():
        _interaction().SwitchToViewTransformMode()


def isPlacing() -> bool:
    return _interaction().GetCurrentInteractionMode() == slicer.vtkMRMLInteractionNode.Place


def _interaction() -> Node:
    return slicer.app.applicationLogic().GetInteractionNode()


def _layoutFor(sight: Sight) -> int:
    builtIn = slicer.vtkMRMLLayoutNode
    if sight.beside:
        return _PAIR
    if sight.withPlot:
        return _WITH_PLOT
    if sight.plane:
        return builtIn.SlicerLayoutOneUpRedSliceView
    if sight.withSlices:
        return builtIn.SlicerLayoutFourUpView
    return builtIn.SlicerLayoutOneUp3DView


def _bounds(node: Node) -> Array:
    bounds = [0.0] * 6
    node.GetRASBounds(bounds)
    return np.reshape(bounds if vtkBoundingBox(bounds).IsValid() else [-1, 1] * 3, (3, 2))


def _aimSlice(widget: Widget, plane: Plane, centre: Array, size: float) -> None:
    """Show the plane the way up that Slicer shows the nearest of its standard orientations."""
    node = widget.mrmlSliceNode()
    node.SetOrientation(("Sagittal", "Coronal", "Axial")[np.abs(plane.normal).argmax()])
    matrix = slicer.util.arrayFromVTKMatrix(node.GetSliceToRAS())
    across = unit(matrix[:3, 0] - plane.normal * (matrix[:3, 0] @ plane.normal))
    up, normal = np.cross(plane.normal, across), plane.normal
    matrix[:3, :3] = np.column_stack(
        [across, up * np.sign(up @ matrix[:3, 1]), normal * np.sign(normal @ matrix[:3, 2])]
    )
    matrix[:3, 3] = centre - plane.heights(centre) * plane.normal
    slicer.util.updateVTKMatrixFromArray(node.GetSliceToRAS(), matrix)
    width, height, _depth = node.GetDimensions()
    perPixel = _MARGIN * size / max(min(width, height), 1)
    node.SetXYZOrigin(0, 0, 0)
    node.SetFieldOfView(perPixel * width, perPixel * height, node.GetFieldOfView()[2])
    node.UpdateMatrices()


def _aimCamera(widget: Widget, bounds: Array, axes: Array | None) -> None:
    viewNode, view = widget.mrmlViewNode(), widget.threeDView()
    viewNode.SetBoxVisible(False)
    viewNode.SetAxisLabelsVisible(False)
    camera = view.cameraNode().GetCamera()
    if axes is not None:
        across, up = axes
        camera.SetPosition(np.array(camera.GetFocalPoint()) + np.cross(across, up))
        camera.SetViewUp(up)
    view.renderWindow().GetRenderers().GetFirstRenderer().ResetCamera(bounds.ravel().tolist())
