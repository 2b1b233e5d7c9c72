"""Square close-ups of shapes, laid out in a plane as one mesh that is seen from +z.

A cell of the grid is one unit wide. Light and shade are in the colours, so that every close-up is
lit alike, and from the side, which shows relief.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonDataModel import vtkPlane, vtkPolyData
from vtkmodules.vtkFiltersCore import vtkAppendPolyData, vtkClipPolyData

from ShapeCorrespondenceLib import Contour, Image, Shape, Surface, host

from . import colours
from .arrays import Array, unit
from .picking import firstHit, locatorOf, moved

HALF = 0.47
"""Half the width of a close-up."""
COLOURS = "colour"
_LIGHT = unit(np.array([-0.5, 0.6, 0.62]))
_COVERED = 0.15  # What lies this far before the middle hides it, and is cut away.
_DEPTH = 2.0
_PIXELS = 48
_GROUND = (0.13, 0.14, 0.17)
_FRONT = _DEPTH + 0.1
_SIDES = (*np.eye(3), *-np.eye(3))


def closeUp(shape: Shape, toTile: Array) -> vtkPolyData:
    """The part of a shape that a similarity, (4, 4), brings into a close-up at the origin."""
    points = moved(toTile, shape.points)
    if isinstance(shape, Contour):
        mesh = _coloured(host.to_polydata(shape.with_points(points)), colours.OUTLINE)
    else:
        limits = np.array([HALF, HALF, _DEPTH])
        beyond = np.hstack([points > limits, points < -limits]) @ (1 << np.arange(6))
        triangles = shape.triangles[np.bitwise_and.reduce(beyond[shape.triangles], axis=1) == 0]
        rows, corners = np.unique(triangles, return_inverse=True)
        if not len(rows):
            return vtkPolyData()
        normals = unit(shape.normals[rows] @ toTile[:3, :3].T)
        light = 0.2 + 0.25 * np.abs(normals[:, 2]) + 0.6 * np.clip(normals @ _LIGHT, 0, 1)
        mesh = host.to_polydata(Surface(points[rows], corners.reshape(-1, 3)))
        mesh = _coloured(mesh, np.minimum(light, 1)[:, None] * colours.BONE)
    for side, limit in zip(_SIDES, (HALF, HALF, _DEPTH) * 2, strict=True):
        mesh = _cut(mesh, side, limit)
    front = surfaceAt(mesh, np.zeros(2))
    return _cut(mesh, _SIDES[2], _COVERED) if front is not None and front[2] > _COVERED else mesh


def surfaceAt(mesh: vtkPolyData, place: Array) -> Array | None:
    """The point of a close-up that is seen at a place, (2,)."""
    if not mesh.GetNumberOfPolys():
        return None
    return firstHit(locatorOf(mesh), np.r_[place, _FRONT], np.r_[place, -_FRONT])


def backdrop(image: Image | None, toTile: Array) -> vtkPolyData:
    """What lies behind a close-up: the image in its plane, or else a dark ground."""
    count = _PIXELS if image else 2
    x, y = np.meshgrid(*[np.linspace(-HALF, HALF, count)] * 2)
    points = np.column_stack([x.ravel(), y.ravel(), np.zeros(x.size)])
    first = np.arange(x.size).reshape(x.shape)[:-1, :-1].reshape(-1, 1, 1)
    triangles = first + np.array([[0, 1, count + 1], [0, count + 1, count]])
    shades: Array = np.array(_GROUND)
    if image:
        values = image.sample(moved(np.linalg.inv(toTile), points)).astype(float)
        shades = np.repeat((values - values.min())[:, None] / (np.ptp(values) or 1), 3, axis=1)
    points[:, 2] = -_FRONT
    return _coloured(host.to_polydata(Surface(points, triangles.reshape(-1, 3))), shades)


def frame(colour: Sequence[float], width: float) -> vtkPolyData:
    corners = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]])
    return _band(corners * (HALF + 0.01 - width), corners * (HALF + 0.01), colour)


def dot(place: Array, colour: Sequence[float]) -> list[vtkPolyData]:
    """A landmark's mark, with a dark edge so that it shows on any ground."""
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    rings = place + np.multiply.outer([0, 0.024, 0.032], circle)
    return [_band(rings[0], rings[1], colour), _band(rings[1], rings[2], (0, 0, 0))]


def laidOut(cells: Sequence[tuple[Array, Sequence[vtkPolyData]]]) -> vtkPolyData:
    """One mesh, from each cell's centre, (2,), and its parts."""
    together, shifts = vtkAppendPolyData(), []
    for centre, parts in cells:
        for part in (part for part in parts if part.GetNumberOfPoints()):
            together.AddInputData(part)
            shifts.append(np.tile([*centre, 0], (part.GetNumberOfPoints(), 1)))
    if not shifts:
        return vtkPolyData()
    together.Update()
    mesh = vtkPolyData()
    mesh.DeepCopy(together.GetOutput())
    vtk_to_numpy(mesh.GetPoints().GetData())[:] += np.vstack(shifts)
    return mesh


def _band(inner: Array, outer: Array, colour: Sequence[float]) -> vtkPolyData:
    count = len(inner)
    points = np.column_stack([np.vstack([inner, outer]), np.full(2 * count, _FRONT)])
    this, after = np.arange(count), (np.arange(count) + 1) % count
    triangles = np.c_[this, this + count, after + count, this, after + count, after]
    return _coloured(host.to_polydata(Surface(points, triangles.reshape(-1, 3))), colour)


def _coloured(mesh: vtkPolyData, colour: Array | Sequence[float]) -> vtkPolyData:
    values = np.broadcast_to(colour, (mesh.GetNumberOfPoints(), 3))
    array = numpy_to_vtk(np.round(255 * values).astype(np.uint8), deep=True)
    array.SetName(COLOURS)
    mesh.GetPointData().AddArray(array)
    return mesh


def _cut(mesh: vtkPolyData, outward: Array, limit: float) -> vtkPolyData:
    if not mesh.GetNumberOfPoints():
        return mesh
    if (vtk_to_numpy(mesh.GetPoints().GetData()) @ outward).max() <= limit:
        return mesh
    plane, clip = vtkPlane(), vtkClipPolyData()
    plane.SetNormal(-outward)
    plane.SetOrigin(limit * outward)
    clip.SetInputData(mesh)
    clip.SetClipFunction(plane)
    clip.Update()
    return clip.GetOutput()
