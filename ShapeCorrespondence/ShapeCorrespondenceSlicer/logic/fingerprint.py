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

from ShapeCorrespondenceLib.study.reading.columns import OPTIONS

from .conversion import planeOf
from .nodes import Node, toWorld
from .placed import PlacedLandmarks
from .state import Subject
from .study import SceneStudy

_DIGITS = 5  # Fewer than any file format loses.
_PROBES = 100 * np.eye(4, 3)  # Points whose images tell one parent transform from another.
_counted: dict[tuple[int, int | None], int] = {}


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
    return [*parts, bool(study.nodeOf(subject, "image"))]


def _content(node: Node) -> list[object]:
    """A few numbers that any edit of a shape changes, and that saving it does not."""
    if node.IsA("vtkMRMLMarkupsNode"):
        return [_rounded(slicer.util.arrayFromMarkupsControlPoints(node))]
    if node.IsA("vtkMRMLSegmentationNode"):
        whole = node.GetSegmentation()
        kind = whole.GetSourceRepresentationName()
        segments = map(whole.GetNthSegment, range(whole.GetNumberOfSegments()))
        return [_measure(one.GetRepresentation(kind), one.GetLabelValue()) for one in segments]
    return [_measure(node.GetMesh() if node.IsA("vtkMRMLModelNode") else node.GetImageData(), None)]


def _measure(data: Node, label: int | None) -> object:
    if data is None or not data.GetNumberOfPoints():
        return 0
    if not data.IsA("vtkImageData"):
        points = vtk_to_numpy(data.GetPoints().GetData()).astype(float)
        return _rounded([points.mean(axis=0), points.std(axis=0)])
    key = data.GetMTime(), label  # No two VTK objects share a modification time.
    if key not in _counted:
        voxels = vtk_to_numpy(data.GetPointData().GetScalars())
        _counted[key] = int(np.count_nonzero(voxels if label is None else voxels == label))
    return _counted[key]


def _rounded(values: ArrayLike) -> list[object]:
    largest = float(np.abs(values).max(initial=0)) or 1.0
    return [
        f"{largest:.{_DIGITS}g}",
        (np.round(np.divide(values, largest), _DIGITS) + 0.0).tolist(),
    ]
