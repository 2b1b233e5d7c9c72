"""Shapes as VTK polygon data, for Slicer's scene and VTK's filters. Coordinates are unchanged."""

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray, vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkPolyData
from vtkmodules.vtkFiltersCore import vtkTriangleFilter

from ..core.issues import Issue
from ..errors import ShapeCorrespondenceError
from .arrays import Array
from .contour import Contour
from .point_set import PointSet
from .shape import Shape
from .surface import Surface


def to_polydata(shape: Shape) -> vtkPolyData:
    """A copy of a surface as triangles, a contour as lines, or landmarks as vertices."""
    mesh, points = vtkPolyData(), vtkPoints()
    points.SetData(numpy_to_vtk(shape.points, deep=True))
    mesh.SetPoints(points)
    if isinstance(shape, PointSet):
        mesh.SetVerts(_cells(np.arange(len(shape.points))[:, None]))
        mesh.SetLines(_cells(shape.links))
    elif isinstance(shape, Surface):
        mesh.SetPolys(_cells(shape.triangles))
    else:
        lines, start = vtkCellArray(), 0
        for piece in shape.pieces:
            lines.Append(_cells(np.arange(len(piece.path))[None] % len(piece.points)), start)
            start += len(piece.points)
        mesh.SetLines(lines)
    return mesh


def _cells(rows: Array) -> vtkCellArray:
    cells, corners = vtkCellArray(), rows.astype(np.int64).ravel()
    # VTK 9.6 can leave the offsets implicit, but some of its writers then crash.
    offsets = np.arange(len(rows) + 1, dtype=np.int64) * rows.shape[1]
    cells.SetData(*(numpy_to_vtkIdTypeArray(values, deep=True) for values in (offsets, corners)))
    return cells


def from_polydata(mesh: vtkPolyData) -> Shape:
    """A copy of polygons or strips as a surface, or of one line as a contour."""
    if mesh.GetNumberOfStrips() or (
        mesh.GetNumberOfPolys() and mesh.GetPolys().IsHomogeneous() != 3
    ):
        triangulate = vtkTriangleFilter()
        triangulate.SetInputData(mesh)
        triangulate.Update()
        mesh = triangulate.GetOutput()
    if not mesh.GetNumberOfPolys() and mesh.GetNumberOfLines() != 1:
        raise ShapeCorrespondenceError(Issue.of("mesh_without_faces"))
    points = vtk_to_numpy(mesh.GetPoints().GetData()).astype(float)
    cells = mesh.GetPolys() if mesh.GetNumberOfPolys() else mesh.GetLines()
    corners = vtk_to_numpy(cells.GetConnectivityArray()).astype(np.intp)
    if mesh.GetNumberOfPolys():
        return Surface(points, corners.reshape(-1, 3))
    closed = bool(corners[0] == corners[-1])
    return Contour(points[corners[:-1] if closed else corners], closed)
