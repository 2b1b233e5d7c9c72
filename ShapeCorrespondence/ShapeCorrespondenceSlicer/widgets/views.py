"""Arranging Slicer's views around what the logic has put in the scene."""

from __future__ import annotations

import numpy as np
import qt
import slicer
from numpy.typing import ArrayLike

from ShapeCorrespondenceLib import Plane

from ..logic.arrays import Array, unit
from ..logic.nodes import Node
from ..logic.stage import Sight
from .controls import Widget
from .layouts import PAIR, WITH_PLOT, addLayouts

_MARGIN = 1.35  # The field of view over the shape's extent, with room for a legend.
_SAME_ANGLE_DIGITS = 6  # Of a cosine; among parallel views, the first is taken.
_LEGEND_PIXELS = 52
_TITLE_PIXELS = 100  # Above a legend's bar, for two lines.


def look(sight: Sight) -> None:
    """Choose a layout that suits the sight, and aim the views at it."""
    if slicer.app.layoutManager():
        _setLayout(_layoutFor(sight))
        # The views have their new sizes only after a turn of the event loop.
        qt.QTimer.singleShot(0, lambda: _aim(sight))


def showChart(chart: Node) -> None:
    if manager := slicer.app.layoutManager():
        _setLayout(WITH_PLOT)
        for index in range(manager.plotViewCount):
            manager.plotWidget(index).mrmlPlotViewNode().SetPlotChartNodeID(chart.GetID())


def threeDWidget(number: int = 1) -> Widget:
    """A 3D view by the number on its label. The layout manager's own order is arbitrary."""
    node = slicer.mrmlScene.GetSingletonNode(str(number), "vtkMRMLViewNode")
    return slicer.app.layoutManager().viewWidget(node)


def slicePlane(viewName: str) -> Plane:
    """The plane that a slice view shows."""
    node = slicer.app.layoutManager().sliceWidget(viewName).mrmlSliceNode()
    matrix = slicer.util.arrayFromVTKMatrix(node.GetSliceToRAS())
    return Plane(matrix[:3, 3], matrix[:3, 2])


def slicePlaneLike(normal: ArrayLike) -> Plane:
    """The plane of the slice view that is most nearly perpendicular to `normal`, (3,)."""
    planes = map(slicePlane, ("Red", "Green", "Yellow"))
    return max(planes, key=lambda plane: round(abs(plane.normal @ normal), _SAME_ANGLE_DIGITS))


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


def _setLayout(number: int) -> None:
    addLayouts()  # After a drag-in, the start-up that adds them has already passed.
    slicer.app.layoutManager().setLayout(number)


def _layoutFor(sight: Sight) -> int:
    builtIn = slicer.vtkMRMLLayoutNode
    if sight.beside:
        return PAIR
    if sight.withPlot:
        return WITH_PLOT
    if sight.plane:
        return builtIn.SlicerLayoutOneUpRedSliceView
    if sight.withSlices:
        return builtIn.SlicerLayoutFourUpView
    return builtIn.SlicerLayoutOneUp3DView


def _aim(sight: Sight) -> None:
    if not sight.model.GetScene():
        return
    manager, points = slicer.app.layoutManager(), _points(sight.model)
    slicer.util.setSliceViewerLayers(background=sight.image, foreground=None, label=None, fit=True)
    if sight.plane:
        _aimSlice(manager.sliceWidget("Red"), sight.plane, points)
        _sizeLegend(sight.model, manager.sliceWidget("Red"))
        return
    for name in manager.sliceViewNames():
        manager.sliceWidget(name).mrmlSliceNode().JumpSliceByCentering(*points.mean(axis=0))
    for index, model in enumerate([sight.beside, sight.model] if sight.beside else [sight.model]):
        widget = threeDWidget(index + 1)
        widget.mrmlViewNode().SetLinkedControl(bool(sight.beside))
        if sight.beside:
            model.GetDisplayNode().SetViewNodeIDs([widget.mrmlViewNode().GetID()])
        _aimCamera(widget, points, sight.axes)
        _sizeLegend(model, widget)


def _sizeLegend(model: Node, widget: Widget) -> None:
    """A legend's text grows with its width, which Slicer takes as a share of the view's."""
    if legend := slicer.vtkSlicerColorLogic.GetColorLegendDisplayNode(model):
        width, height = max(widget.width, 200), max(widget.height, 200)
        legend.SetSize(_LEGEND_PIXELS / width, 1 - _TITLE_PIXELS / height)


def _points(node: Node) -> Array:
    if node.IsA("vtkMRMLModelNode"):
        return slicer.util.arrayFromModelPoints(node)
    return slicer.util.arrayFromMarkupsControlPoints(node)


def _framed(points: Array, axes: Array, width: int, height: int) -> tuple[Array, float]:
    """The middle of points seen along orthonormal axes, (3, 3), and the length of a pixel."""
    seen = points @ axes.T
    low, high = seen.min(axis=0), seen.max(axis=0)
    pixel = ((high - low)[:2] / np.maximum([width, height], 1)).max()
    return (low + high) / 2 @ axes, _MARGIN * float(pixel)


def _aimSlice(widget: Widget, plane: Plane, points: Array) -> None:
    """Show the plane the way up that Slicer shows the nearest of its standard orientations."""
    node = widget.mrmlSliceNode()
    node.SetOrientation(("Sagittal", "Coronal", "Axial")[np.abs(plane.normal).argmax()])
    matrix = slicer.util.arrayFromVTKMatrix(node.GetSliceToRAS())
    across = unit(matrix[:3, 0] - plane.normal * (matrix[:3, 0] @ plane.normal))
    up, normal = np.cross(plane.normal, across), plane.normal
    matrix[:3, :3] = np.column_stack(
        [across, up * np.sign(up @ matrix[:3, 1]), normal * np.sign(normal @ matrix[:3, 2])]
    )
    width, height, _depth = node.GetDimensions()
    matrix[:3, 3], perPixel = _framed(points, matrix[:3, :3].T, width, height)
    slicer.util.updateVTKMatrixFromArray(node.GetSliceToRAS(), matrix)
    node.SetXYZOrigin(0, 0, 0)
    node.SetFieldOfView(perPixel * width, perPixel * height, node.GetFieldOfView()[2])
    node.UpdateMatrices()


def _aimCamera(widget: Widget, points: Array, axes: Array) -> None:
    viewNode, view = widget.mrmlViewNode(), widget.threeDView()
    viewNode.SetBoxVisible(False)
    viewNode.SetAxisLabelsVisible(False)
    towards, camera = np.cross(*axes), view.cameraNode().GetCamera()
    centre, perPixel = _framed(points, np.vstack([axes, towards]), view.width, view.height)
    half = perPixel * view.height / 2
    distance = half / np.tan(np.radians(camera.GetViewAngle() / 2)) + np.ptp(points @ towards) / 4
    camera.SetFocalPoint(centre)
    camera.SetPosition(centre + distance * towards)
    camera.SetViewUp(axes[1])
    camera.SetParallelScale(half)
    view.cameraNode().ResetClippingRange()
