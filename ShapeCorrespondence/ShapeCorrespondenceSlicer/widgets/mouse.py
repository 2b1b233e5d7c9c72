"""Telling clicks from drags in Slicer's views."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import qt
import slicer

from ..logic.arrays import Array
from .controls import Widget


class Mouse:
    """Reports a view's clicks, in pixels from its lower left corner, until it is closed.

    With `onDrag`, drags and the wheel are reported too, and the view's own camera gets none.
    """

    def __init__(
        self,
        interactor: Any,
        onClick: Callable[[Array], None],
        onDrag: Callable[[Array], None] | None = None,
        onWheel: Callable[[int], None] | None = None,
    ) -> None:
        self._interactor, self._onClick, self._onDrag = interactor, onClick, onDrag
        self._last: Array | None = None
        self._dragging = False
        self._tags: dict[str, int] = {}
        self._onWheel = onWheel
        events = ["LeftButtonPress", "LeftButtonRelease", "LeftButtonDoubleClick", "MouseMove"]
        if onDrag:
            events += ["MouseWheelForward", "MouseWheelBackward"]
            events += ["MiddleButtonPress", "RightButtonPress"]
        for event in events:
            self._tags[f"{event}Event"] = interactor.AddObserver(f"{event}Event", self._handle, 1)

    def close(self) -> None:
        for tag in self._tags.values():
            self._interactor.RemoveObserver(tag)
        self._tags = {}

    def _handle(self, _interactor: Any, event: str) -> None:
        position = np.array(self._interactor.GetEventPosition(), float)
        # A double click would place two landmarks at one spot, and maximise the view.
        if self._onDrag or event == "LeftButtonDoubleClickEvent":
            self._interactor.GetCommand(self._tags[event]).SetAbortFlag(1)
        if event == "LeftButtonPressEvent":
            self._last, self._dragging = position, False
        elif event.startswith("MouseWheel") and self._onWheel:
            self._onWheel(1 if "Forward" in event else -1)
        elif self._last is None:
            return
        elif event == "MouseMoveEvent":
            shift = position - self._last
            self._dragging |= np.abs(shift).sum() >= slicer.app.startDragDistance / 2
            if self._dragging and self._onDrag:
                self._last = position
                self._onDrag(shift)
        elif event == "LeftButtonReleaseEvent":
            pressed, self._last = self._last, None
            if not self._dragging:
                # Once the view has finished with the click, since the action may change the views.
                qt.QTimer.singleShot(0, lambda: self._onClick(pressed))


def lineOfSight(view: Widget, pixel: Array) -> Array:
    """Where the line through a pixel of a 3D view begins and ends, (2, 3), in RAS."""
    renderer, ends = rendererOf(view), []
    for depth in (0, 1):
        renderer.SetDisplayPoint(*pixel, depth)
        renderer.DisplayToWorld()
        *point, weight = renderer.GetWorldPoint()
        ends.append(np.array(point) / weight)
    return np.array(ends)


def positionInSlice(widget: Widget, pixel: Array) -> Array:
    toWorld = slicer.util.arrayFromVTKMatrix(widget.mrmlSliceNode().GetXYToRAS())
    return (toWorld @ [*pixel, 0, 1])[:3]


def rendererOf(view: Widget) -> Any:
    return view.renderWindow().GetRenderers().GetFirstRenderer()
