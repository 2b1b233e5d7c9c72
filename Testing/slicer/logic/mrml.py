"""Slicer's scene and module logics without the application, and small cohorts to put in it."""

from functools import cache

import numpy as np
import pytest

pytest.importorskip("slicer_core", reason="The scene tests need slicer-core")

import slicer

from ShapeCorrespondenceLib.geometry.landmarks import Landmarks
from ShapeCorrespondenceLib.geometry.polydata import to_polydata
from ShapeCorrespondenceLib.samples.catalogue import write_study
from ShapeCorrespondenceLib.samples.outlines import two_peaks

_LOGICS = ("Color", "Markups", "Models", "SegmentationsModule", "Tables", "Texts", "Transform")
_kept = []


@cache
def application():
    scene, logic = slicer.vtkMRMLScene(), slicer.vtkSlicerApplicationLogic()
    logic.SetMRMLScene(scene)
    slicer.mrmlScene = scene
    for name in (*_LOGICS, "Volumes", "Plots"):
        module = getattr(slicer, f"vtkSlicer{name}Logic")()
        module.SetMRMLApplicationLogic(logic)
        module.SetMRMLScene(scene)
        logic.SetModuleLogic(name.removesuffix("Module"), module)
        _kept.append(module)
    return logic


def reopen(path):
    """Close the scene, with its scratch files, and open a saved one."""
    scene = slicer.mrmlScene
    scene.Clear()
    remote = slicer.vtkMRMLRemoteIOLogic()
    remote.SetMRMLScene(scene)
    (cache_folder := path.parent / "cache").mkdir(exist_ok=True)
    remote.GetCacheManager().SetRemoteCacheDirectory(str(cache_folder))
    remote.AddDataIOToScene()
    assert scene.ReadFromMRB(str(path), True)


def save_and_reopen(path):
    assert slicer.mrmlScene.WriteToMRB(str(path))
    reopen(path)


def add(kind, name):
    node = slicer.mrmlScene.AddNewNodeByClass(f"vtkMRML{kind}Node", name)
    if node.IsA("vtkMRMLDisplayableNode"):
        node.CreateDefaultDisplayNodes()
    return node


def curve(name, contour):
    node = add("MarkupsClosedCurve", name)
    node.SetCurveTypeToLinear()
    node.SetNumberOfPointsPerInterpolatingSegment(1)
    slicer.util.updateMarkupsControlPointsFromArray(node, contour.points)
    return node


def model(name, shape):
    node = add("Model", name)
    node.SetAndObservePolyData(to_polydata(shape))
    return node


def point_list(name, landmarks: Landmarks):
    node = add("MarkupsFiducial", name)
    for label, point in zip(landmarks.names, landmarks.points, strict=True):
        node.AddControlPoint(point.tolist(), label)
    return node


def volume(name, image, kind="ScalarVolume"):
    node = add(kind, name)
    node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(image.to_world))
    slicer.util.updateVolumeFromArray(node, image.values)
    return node


def segmentation(name, image):
    """A segmentation with a segment for each label of an image."""
    labels, node = volume(name, image, "LabelMapVolume"), add("Segmentation", name)
    labels.GetDisplayNode().SetAndObserveColorNodeID("vtkMRMLColorTableNodeLabels")
    assert slicer.vtkSlicerSegmentationsModuleLogic.ImportLabelmapToSegmentationNode(labels, node)
    node.SetReferenceImageGeometryParameterFromVolumeNode(labels)
    slicer.mrmlScene.RemoveNode(labels)
    return node


def put_under_transform(*nodes):
    """Give nodes a parent that turns and shifts them, and give the same map for arrays."""
    matrix = np.array([[0, -1, 0, 40], [0.8, 0, -0.6, -25], [0.6, 0, 0.8, 7], [0, 0, 0, 1]])
    parent = add("LinearTransform", "Parent")
    slicer.util.updateTransformMatrixFromArray(parent, matrix)
    for node in nodes:
        node.SetAndObserveTransformNodeID(parent.GetID())
    return lambda points: points @ matrix[:3, :3].T + matrix[:3, 3]


def peaks_folder(folder, count=4):
    """Write a study of outlines, of which the first has landmarks, and give its specimens."""
    specimens = two_peaks(count)
    write_study(specimens, folder)
    return specimens


def positions(markups):
    return slicer.util.arrayFromMarkupsControlPoints(markups, world=True)
