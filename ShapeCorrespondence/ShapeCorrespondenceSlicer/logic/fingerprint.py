"""Telling whether a study has changed since its last run, also across saving and reopening."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict
from pathlib import PurePosixPath

import numpy as np
import slicer
from numpy.typing import ArrayLike
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonMath import vtkMatrix4x4

from ShapeCorrespondenceLib.geometry.arrays import Array
from ShapeCorrespondenceLib.study.reading.columns import OPTIONS

from .conversion import planeOf
from .nodes import Node, toWorld
from .placed import PlacedLandmarks
from .state import Subject
from .study import SceneStudy

_DIGITS = 5  # Fewer than any file format loses.
_PROBES = 100 * np.eye(4, 3)  # Points whose images tell one parent transform from another.
_VOXEL_DIGITS = 10  # Voxels are saved exactly; only the order of their sum may change.
# Both by modification time, which no two VTK objects share.
_means: dict[int, float] = {}
_moments: dict[tuple[int, int | None], tuple[int, Array, Array]] = {}


def fingerprintOf(study: SceneStudy) -> str:
    """A hash of all that the scene gives a run, but for the covariates."""
    placed = PlacedLandmarks(study)
    placed.adoptMoved()
    parts = [
        asdict(study.settings),
        study.state.detectorLoaded and study.detectorArchive.stamp,
        [_describe(study, placed, subject) for subject in study.subjects],
    ]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def _describe(study: SceneStudy, placed: PlacedLandmarks, subject: Subject) -> list[object]:
    parts: list[object] = [subject.id, subject.slice, [subject.columns.get(c, "") for c in OPTIONS]]
    parts += [
        PurePosixPath(path).name for role, path in subject.files.items() if role != "landmarks"
    ]
    if study.source(subject, "landmarks") and (marks := placed.readable(subject)).present.any():
        names = np.array(marks.names)[marks.present].tolist()
        parts += [
            names,
            _rounded(marks.points[marks.present]),
            _rounded(marks.confidence[marks.present]),
        ]
    for plane in filter(None, map(planeOf, study.planeNodes(subject))):
        parts += [_rounded(plane.origin), _rounded(plane.normal)]
    if shape := study.nodeOf(subject, "shape"):
        parts += [_content(shape), _rounded([toWorld(shape).TransformPoint(p) for p in _PROBES])]
    image = study.nodeOf(subject, "image")
    return [*parts, _volume(image) if image else False]


def _content(node: Node) -> list[object]:
    """A few numbers that any edit of a shape changes, and that saving it does not."""
    if node.IsA("vtkMRMLMarkupsNode"):
        return [_rounded(slicer.util.arrayFromMarkupsControlPoints(node))]
    if node.IsA("vtkMRMLModelNode"):
        return [_mesh(node.GetMesh())]
    if node.IsA("vtkMRMLSegmentationNode"):
        whole = node.GetSegmentation()
        kind = whole.GetSourceRepresentationName()
        segments = map(whole.GetNthSegment, range(whole.GetNumberOfSegments()))
        return [[one.GetName(), _segment(one, kind)] for one in segments]
    node.GetIJKToRASMatrix(matrix := vtkMatrix4x4())
    return [_volume(node), _mask(node.GetImageData(), None, matrix)]


def _segment(segment: Node, kind: str) -> object:
    data = segment.GetRepresentation(kind)
    if not (data and data.IsA("vtkImageData")):
        return _mesh(data)
    data.GetImageToWorldMatrix(matrix := vtkMatrix4x4())
    return _mask(data, segment.GetLabelValue(), matrix)


def _mesh(data: Node) -> object:
    if _isEmpty(data):
        return 0
    points = vtk_to_numpy(data.GetPoints().GetData()).astype(float)
    return _rounded([points.mean(axis=0), points.std(axis=0)])


def _volume(node: Node) -> object:
    """Where a volume lies, and its mean. Slicer may reverse its slices when it reads it back."""
    if _isEmpty(data := node.GetImageData()):
        return 0
    if (key := data.GetMTime()) not in _means:
        _means[key] = vtk_to_numpy(data.GetPointData().GetScalars()).mean(dtype=float)
    node.GetRASBounds(bounds := [0.0] * 6)
    return [_rounded(bounds), f"{_means[key]:.{_VOXEL_DIGITS}g}"]


def _mask(data: Node, label: int | None, toNode: vtkMatrix4x4) -> object:
    """The count, centre and spread of a label's voxels, or of all that are not 0."""
    if _isEmpty(data):
        return 0
    if (key := (data.GetMTime(), label)) not in _moments:
        _moments[key] = _momentsOf(data, label)
    count, centre, spread = _moments[key]
    if not count:
        return 0
    matrix = slicer.util.arrayFromVTKMatrix(toNode)[:3]
    axes = matrix[:, :3]
    return [count, _rounded(matrix @ [*centre, 1]), _rounded(axes @ spread @ axes.T)]


def _momentsOf(data: Node, label: int | None) -> tuple[int, Array, Array]:
    voxels = vtk_to_numpy(data.GetPointData().GetScalars())
    inside = np.flatnonzero(voxels if label is None else voxels == label)
    if not len(inside):
        return 0, np.zeros(3), np.zeros((3, 3))
    ijk = np.array(np.unravel_index(inside, data.GetDimensions(), order="F"))
    return len(inside), ijk.mean(axis=1) + data.GetExtent()[::2], np.cov(ijk, bias=True)


def _isEmpty(data: Node) -> bool:
    return data is None or not data.GetNumberOfPoints()


def _rounded(values: ArrayLike) -> list[object]:
    largest = float(np.abs(values).max(initial=0)) or 1.0
    return [
        f"{largest:.{_DIGITS}g}",
        (np.round(np.divide(values, largest), _DIGITS) + 0.0).tolist(),
    ]
