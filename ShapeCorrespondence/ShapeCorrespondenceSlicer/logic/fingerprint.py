"""Hashes of what nodes hold. Any edit changes them, and saving and reopening the scene does not."""

from __future__ import annotations

import numpy as np
import slicer
from numpy.typing import ArrayLike
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonMath import vtkMatrix4x4

from ShapeCorrespondenceLib import host

from .arrays import Array
from .nodes import Node, toWorld

_DIGITS = 5  # Fewer than any file format loses.
_PROBES = 100 * np.eye(4, 3)  # Points whose images tell one parent transform from another.
# By modification time, which no two VTK objects share. Every refresh of a panel asks.
_meshes: dict[tuple[str, int], str] = {}
_voxels: dict[tuple[int, int | None, bool], tuple[str, Array]] = {}


def nodeHash(node: Node) -> str:
    """Of a shape or a volume, and where it lies in the world."""
    return host.fingerprint([_content(node), pose(node)])


def pose(node: Node) -> list[object]:
    transform = toWorld(node)
    return rounded([transform.TransformPoint(point) for point in _PROBES])


def rounded(values: ArrayLike) -> list[object]:
    """A few numbers, without the digits that a text file may lose."""
    largest = float(np.abs(values).max(initial=0)) or 1.0
    return [
        f"{largest:.{_DIGITS}g}",
        (np.round(np.divide(values, largest), _DIGITS) + 0.0).tolist(),
    ]


def isEmpty(data: Node) -> bool:
    return data is None or not data.GetNumberOfPoints()


def _content(node: Node) -> object:
    if node.IsA("vtkMRMLMarkupsNode"):
        points = rounded(slicer.util.arrayFromMarkupsControlPoints(node))
        return [points, node.GetCurveType(), node.GetNumberOfPointsPerInterpolatingSegment()]
    if node.IsA("vtkMRMLModelNode"):
        return _mesh(node.GetPolyData())
    if node.IsA("vtkMRMLSegmentationNode"):
        whole = node.GetSegmentation()
        kind = whole.GetSourceRepresentationName()
        segments = map(whole.GetNthSegment, range(whole.GetNumberOfSegments()))
        return [[one.GetName(), _segment(one, kind)] for one in segments]
    node.GetIJKToRASMatrix(matrix := vtkMatrix4x4())
    return _image(node.GetImageData(), None, matrix)


def _segment(segment: Node, kind: str) -> object:
    data = segment.GetRepresentation(kind)
    if not (data and data.IsA("vtkImageData")):
        return _mesh(data)
    data.GetImageToWorldMatrix(matrix := vtkMatrix4x4())
    return _image(data, segment.GetLabelValue(), matrix)


def _mesh(data: Node) -> str | None:
    """Every cell's corners in single precision: STL and PLY keep those, but may renumber them."""
    if isEmpty(data):
        return None
    points = vtk_to_numpy(data.GetPoints().GetData())
    cells = [one for one in (data.GetPolys(), data.GetStrips(), data.GetLines()) if one]
    # Scripts move points without telling VTK.
    key = host.fingerprint(points), max(one.GetMTime() for one in cells)
    if key not in _meshes:
        single = points.astype(np.float32) + np.float32(0)  # Adding zero clears the sign of -0.
        _meshes[key] = host.fingerprint(
            [single[vtk_to_numpy(x.GetConnectivityArray())] for x in cells]
        )
    return _meshes[key]


def _image(data: Node, label: int | None, toNode: vtkMatrix4x4) -> object:
    """A volume's voxels, or a label's, and their grid, made right-handed as reading does."""
    if isEmpty(data):
        return None
    matrix = slicer.util.arrayFromVTKMatrix(toNode)[:3]
    flipped = bool(np.linalg.det(matrix[:, :3]) < 0)
    if (key := (data.GetMTime(), label, flipped)) not in _voxels:
        _voxels[key] = _voxelsOf(data, label, flipped)
    digest, corner = _voxels[key]
    axes = matrix[:, :3] * [1, 1, -1 if flipped else 1]
    return [digest, rounded([*axes.T, matrix @ [*corner, 1]])] if digest else None


def _voxelsOf(data: Node, label: int | None, flipped: bool) -> tuple[str, Array]:
    """Their hash, and the index of the first. Saving may give a label another number or margin."""
    size = data.GetDimensions()[::-1]
    voxels = vtk_to_numpy(data.GetPointData().GetScalars()).reshape(*size, -1)
    first = np.zeros(3, int)
    if label is not None:
        voxels = voxels[..., 0] == label
        if not voxels.any():
            return "", first
        used = [np.flatnonzero(voxels.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
        voxels = voxels[tuple(slice(rows[0], rows[-1] + 1) for rows in used)]
        first = np.array([rows[0] for rows in used])
    if flipped:
        voxels, first[0] = voxels[::-1], first[0] + len(voxels) - 1
    return host.fingerprint(voxels), first[::-1] + data.GetExtent()[::2]
