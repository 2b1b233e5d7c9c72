"""Arrows from one shape to another with the same points."""

from __future__ import annotations

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkPolyData
from vtkmodules.vtkFiltersCore import vtkGlyph3D
from vtkmodules.vtkFiltersSources import vtkArrowSource

from .arrays import Array

_MOST = 250


def spreadRows(points: Array) -> Array:
    """A few of the points, (n, 3), each as far as it can be from those before it."""
    rows, distances = [], np.full(len(points), np.inf)
    for _ in range(min(_MOST, len(points))):
        rows.append(int(distances.argmax()))
        distances = np.minimum(distances, np.linalg.norm(points - points[rows[-1]], axis=1))
    return np.array(rows)


def arrowMesh(starts: Array, ends: Array) -> vtkPolyData:
    """At their true lengths."""
    tails, points = vtkPolyData(), vtkPoints()
    points.SetData(numpy_to_vtk(starts, deep=True))
    tails.SetPoints(points)
    tails.GetPointData().SetVectors(numpy_to_vtk(ends - starts, deep=True))
    arrow, glyphs = vtkArrowSource(), vtkGlyph3D()
    arrow.SetShaftRadius(0.05)
    arrow.SetTipRadius(0.14)
    glyphs.SetSourceConnection(arrow.GetOutputPort())
    glyphs.SetInputData(tails)
    glyphs.SetScaleModeToScaleByVector()
    glyphs.Update()
    return glyphs.GetOutput()
