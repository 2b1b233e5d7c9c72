"""Colour maps that colour-blind readers can tell apart, and legends for them."""

from __future__ import annotations

import textwrap
from math import floor, log10

import numpy as np
import slicer

from .arrays import Array
from .nodes import Node, nodesOfClass

# Plotly's names. HEAT is pale where a value is low, so a shape's shading still shows there.
SEQUENTIAL, HEAT, DIVERGING = "Viridis", "YlOrRd", "RdBu_r"
BANDS = "Bands"
"""Stripes of `DISTINCT`, three times over. A smooth map would hide points that have slid."""
KEPT = "Kept"
"""Dark where planes cut a shape away."""
DISTINCT = (
    (0.00, 0.45, 0.70),
    (0.84, 0.37, 0.00),
    (0.00, 0.62, 0.45),
    (0.80, 0.47, 0.65),
    (0.90, 0.62, 0.00),
    (0.34, 0.71, 0.91),
)
"""From Okabe and Ito's palette."""
BONE = (0.90, 0.86, 0.78)
OUTLINE = (1.0, 0.85, 0.1)
PLACED, FOUND = (1.0, 0.45, 0.1), (0.2, 0.75, 1.0)
SELECTED, DISAGREEING, SKIPPED = (0.1, 1.0, 0.3), (1.0, 0.1, 0.6), (0.6, 0.6, 0.6)

_MAP = "ShapeCorrespondence.ColourMap"
_CUT_AWAY = (0.25, 0.25, 0.3)
_TITLE_WIDTH = 20
_LEVELS = 255  # Odd, so that zero has the middle colour of a diverging map.


def sample(colourMap: str, count: int) -> Array:
    """Evenly spaced colours, (count, 3), from 0 to 1."""
    if colourMap == BANDS:
        stripes = np.tile(DISTINCT, (3, 1))
        return stripes[np.arange(count) * len(stripes) // count]
    if colourMap == KEPT:
        return np.linspace(_CUT_AWAY, BONE, count)
    from plotly.colors import sample_colorscale

    return np.array(sample_colorscale(colourMap, np.linspace(0, 1, count), colortype="tuple"))


def colourBy(node: Node, array: str, colourMap: str, limits: tuple[float, float]) -> None:
    """Colour a model or a curve by one of its point arrays."""
    low, high = limits
    display = node.GetDisplayNode()
    display.SetActiveScalar(array, 0)
    display.SetAndObserveColorNodeID(_colourNode(colourMap).GetID())
    display.SetScalarRangeFlag(display.UseManualScalarRange)
    display.SetScalarRange(low, high if high > low else low + 1)
    display.SetScalarVisibility(True)


def colourDirectly(model: Node, array: str) -> None:
    """Give a model the colours in one of its point arrays, in the 3D views alone."""
    display = model.GetDisplayNode()
    display.SetVisibility2D(False)
    display.SetActiveScalar(array, 0)
    display.SetScalarRangeFlag(display.UseDirectMapping)
    display.SetScalarVisibility(True)


def showLegend(model: Node, title: str) -> None:
    legend = slicer.vtkSlicerColorLogic.AddDefaultColorLegendDisplayNode(model)
    legend.SetTitleText("\n".join(textwrap.wrap(title, _TITLE_WIDTH, break_on_hyphens=False)))
    for text in (legend.GetTitleTextProperty(), legend.GetLabelTextProperty()):
        text.SetFontFamilyToArial()
    legend.SetVisibility2D(not model.GetPolyData().GetNumberOfPolys())
    low, high = model.GetDisplayNode().GetScalarRange()
    step = (high - low) / (legend.GetNumberOfLabels() - 1)
    legend.SetLabelFormat(f"%.{max(0, 1 - floor(log10(step)))}f")
    legend.SetPosition(0.98, 0.1)
    legend.SetVisibility(True)


def uncolour(model: Node) -> None:
    model.GetDisplayNode().SetScalarVisibility(False)
    if legend := slicer.vtkSlicerColorLogic.GetColorLegendDisplayNode(model):
        legend.SetVisibility(False)


def _colourNode(colourMap: str) -> Node:
    for node in nodesOfClass("vtkMRMLColorTableNode"):
        if node.GetAttribute(_MAP) == colourMap:
            return node
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLColorTableNode", f"Shape {colourMap}")
    node.SetAttribute(_MAP, colourMap)
    with slicer.util.NodeModify(node):
        node.SetTypeToUser()
        node.SetHideFromEditors(False)  # Or the Save dialog would leave it out.
        node.SetNumberOfColors(_LEVELS)
        for index, colour in enumerate(sample(colourMap, _LEVELS)):
            node.SetColor(index, str(index), *colour, 1.0)
    return node
