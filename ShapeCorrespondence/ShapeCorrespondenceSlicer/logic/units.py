"""The unit of a node whose file states one that Slicer did not apply."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

import numpy as np

from ShapeCorrespondenceLib import ShapeCorrespondenceError, host

from .nodes import Node

_SAME = 0.01


def unitOf(shape: Node, image: Node | None) -> float | None:
    """In mm. A segmentation that was drawn on a volume has the volume's."""
    drawnOn = image if shape.IsA("vtkMRMLSegmentationNode") else None
    return _unapplied(shape) or (_unapplied(drawnOn) if drawnOn else None)


def _unapplied(node: Node) -> float | None:
    storage = node.GetStorageNode()
    path = Path((storage and storage.GetFileName()) or "")
    with suppress(ShapeCorrespondenceError):
        unit = host.stated_unit(path)
        if unit and unit != 1:
            # The user, or a newer Slicer, may have converted it already.
            return unit if np.isclose(_ratio(node, path) or unit, unit, _SAME, 0) else None
    return None


def _ratio(node: Node, path: Path) -> float | None:
    """The size of the file's content in mm, against the node's, where the two can be compared."""
    if node.IsA("vtkMRMLVolumeNode"):
        return host.diagonal(path) / float(np.linalg.norm(node.GetSpacing()))
    if node.IsA("vtkMRMLModelNode") and node.GetMesh():
        return host.diagonal(path) / (node.GetMesh().GetLength() or 1)
    return None
