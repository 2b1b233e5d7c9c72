"""What is on show. One sight replaces the last, so a large study costs no more than a small one."""

from __future__ import annotations

from dataclasses import dataclass, field

from ShapeCorrespondenceLib.geometry.arrays import Array
from ShapeCorrespondenceLib.geometry.plane import Plane

from ..translation import _
from .nodes import Folder, Node, setVisible
from .placed import PlacedLandmarks
from .study import SceneStudy


@dataclass(eq=False)
class Sight:
    """The nodes on show, and what the views need in order to frame them."""

    model: Node
    """The main shape."""
    subject: str | None = None
    image: Node | None = None
    plane: Plane | None = None
    """A contour's plane, to be seen in a slice view."""
    axes: Array | None = None
    """The directions, (2, 3), to see as across and up. None leaves the camera turned as it is."""
    beside: Node | None = None
    """A model to see to the left of the main one."""
    withSlices: bool = False
    withPlot: bool = False
    editable: list[Node] = field(default_factory=list)
    """The point lists whose points the user may move."""


def stageOf(study: SceneStudy) -> Folder:
    return Folder(study.node, "shown", _("On show"))


def clearStage(study: SceneStudy) -> Folder:
    """Take down the last sight, hide every study's other nodes, and give the folder to draw in."""
    for other in SceneStudy.all():
        PlacedLandmarks(other).adoptMoved()
        stageOf(other).clear()
        for node in other.referencedNodes():
            setVisible(node, False)
    return stageOf(study)
