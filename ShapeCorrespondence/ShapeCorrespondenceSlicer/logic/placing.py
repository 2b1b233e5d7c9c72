"""Placing and checking one subject's landmarks, with a reference beside it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ShapeCorrespondenceLib import Contour, Landmarks, ShapeCorrespondenceError

from ..translation import _
from . import colours
from .arrays import Array
from .drawing import drawHighlight, drawLandmarks, drawShape, moveHighlight
from .nodes import Node
from .picking import Picker
from .placed import Status
from .shapes import shapeOf
from .stage import Sight, facingAxes, stageOf
from .wording import length

if TYPE_CHECKING:
    from .training import LandmarkTrainingLogic

_CURVE_WIDTH = 7
_OPEN = (Status.UNPLACED, Status.FOUND)


@dataclass(frozen=True)
class Disagreement:
    """A placed landmark that the other examples put elsewhere."""

    name: str
    text: str
    partner: str | None
    """The landmark with which it seems to be swapped."""


class Placing:
    """Edits the selected landmark of the subject on show. Each call is one step to undo."""

    def __init__(self, logic: LandmarkTrainingLogic) -> None:
        self._logic = logic
        self.selected: str | None = None
        """None once there is nothing left to do on the subject, so a stray click moves nothing."""
        self.curve: Node | None = None
        """The curve that clicks extend, while one is being drawn."""

    @property
    def id(self) -> str:
        return self._logic.study.shown or ""

    def begin(self, sight: Sight) -> None:
        """Start on a subject that has just been drawn."""
        study, self.curve = self._logic.study, None
        sight.highlight = drawHighlight(stageOf(study), _("Selected landmark"))
        if (example := self._example()) is not None:
            shape = shapeOf(study, study.subject(example))
            model = drawShape(stageOf(study), _("{subject} example").format(subject=example), shape)
            model.GetDisplayNode().SetVisibility2D(False)
            name = _("{subject} example landmarks").format(subject=example)
            points = drawLandmarks(stageOf(study), name, self._logic.placed.get(example))
            points.SetLocked(True)
            lines = []
            points.GetDisplayNode().SetPointLabelsVisibility(False)
            highlight = drawHighlight(stageOf(study), _("Selected landmark of the example"))
            for curve in self._logic.curves.of(study.subject(example)):
                lines.append(drawShape(stageOf(study), curve.name, curve.line))
                lines[-1].GetDisplayNode().SetColor(colours.PLACED)
                lines[-1].GetDisplayNode().SetLineWidth(_CURVE_WIDTH)
            sight.example = Sight(
                model,
                facingAxes(shape),
                example,
                editable=[points, *lines],
                highlight=highlight,
                picker=Picker(shape),
            )
        # An empty subject starts at its first landmark, or the same clicks would swap the names.
        if self.position(self.id) is None:
            self.selected = None
            self._advance()
        self.highlight()

    def select(self, name: str | None) -> None:
        self.selected, self.curve = name, None
        self.highlight()

    def drawCurve(self, name: str, closed: bool) -> None:
        """Have clicks extend a curve on this subject, until a landmark is selected."""
        self.select(None)
        self.curve = self._logic.curves.start(self.id, name, closed)
        self._logic.showLandmarks()

    def after(self, offset: int) -> str:
        """The landmark so many places after the selected one."""
        names = self._logic.study.names
        start = names.index(self.selected) if self.selected in names else -(offset > 0)
        return names[(start + offset) % len(names)]

    def position(self, id: str) -> Array | None:
        """Where the selected landmark is on a subject, placed or proposed."""
        marks = self._logic.landmarks(id).ordered([self.selected or ""])
        return marks.points[0] if marks.present[0] else None

    def highlight(self) -> None:
        sight = self._logic.sight
        for one in (sight, sight.example) if sight else ():
            if one and one.highlight and one.subject in self._logic.study.ids:
                moveHighlight(one.highlight, self.position(one.subject or ""))

    def clickAlong(self, start: ArrayLike, end: ArrayLike) -> bool:
        """Place the landmark where a line of sight first meets the surface. False if it misses."""
        picker = self._picker()
        hit = picker.hit(np.asarray(start, float), np.asarray(end, float))
        return hit is not None and self._put(hit)

    def clickAt(self, position: ArrayLike) -> bool:
        """Place the landmark at a click in a slice, or on the contour beside it. False if far."""
        picker, position = self._picker(), np.asarray(position, float)
        nearest = picker.nearest(position)
        near = np.linalg.norm(nearest - position) <= picker.reach
        return bool(near) and self._put(nearest if isinstance(picker.shape, Contour) else position)

    def accept(self) -> None:
        """Make the selected proposal the user's own, and go on to the next open landmark."""
        if self.selected and (position := self.position(self.id)) is not None:
            if self._logic.statuses(self.id)[self.selected] is Status.FOUND:
                with self._logic.editing(self.id) as placed:
                    placed.place(self.id, self.selected, position)
            self._advance()

    def acceptAll(self) -> None:
        self._logic.acceptFound(self.id)
        self._advance()

    def skip(self) -> None:
        if self.selected:
            with self._logic.editing(self.id) as placed:
                placed.skip(self.id, self.selected)
            self._advance()

    def setUnsure(self, unsure: bool) -> None:
        with self._logic.editing(self.id) as placed:
            placed.setUnsure(self.id, self.selected or "", unsure)

    def disagreement(self) -> Disagreement | None:
        """The selected landmark's, or else the subject's first."""
        names, proposal = self._logic.disagreeing(self.id), self._logic.proposals.byId.get(self.id)
        if not (names and proposal):
            return None
        name = self.selected if self.selected in names else names[0]
        for pair in proposal.swapped:
            if name in pair:
                text = _("{0} and {1} seem to be swapped: each lies where the other should.")
                return Disagreement(name, text.format(*pair), pair[pair[0] == name])
        own, proposed = self._logic.placed.get(self.id), proposal.landmarks
        gap = np.linalg.norm(_point(own, name) - _point(proposed, name))
        text = _("{name} lies {distance} from where the other examples put it.")
        return Disagreement(
            name, text.format(name=name, distance=length(float(gap), proposal.unit)), None
        )

    def mend(self) -> None:
        """Swap the pair of `disagreement`, or move its landmark to where the examples put it."""
        if not (found := self.disagreement()):
            return
        own, proposed = self._logic.placed.get(self.id), self._logic.proposals.byId[self.id]
        with self._logic.editing(self.id) as placed:
            if found.partner:
                placed.place(self.id, found.name, _point(own, found.partner))
                placed.place(self.id, found.partner, _point(own, found.name))
            else:
                placed.place(self.id, found.name, _point(proposed.landmarks, found.name))
        self.select(found.name)

    def keep(self) -> None:
        """Vouch for the points of `disagreement`, so that they are used as they are."""
        if found := self.disagreement():
            with self._logic.editing(self.id) as placed:
                for name in filter(None, (found.name, found.partner)):
                    placed.keep(self.id, name)

    def _picker(self) -> Picker:
        sight = self._logic.sight
        if not (
            sight and sight.picker and sight.subject == self.id and (self.selected or self.curve)
        ):
            raise ShapeCorrespondenceError(_("Show a subject and select a landmark first."))
        return sight.picker

    def _put(self, position: Array) -> bool:
        if self.curve:
            self.curve.AddControlPointWorld(position.tolist())
            return True
        name = self.selected or ""
        # A correction stays selected, so that the user sees it and can click again.
        isNew = self.position(self.id) is None
        with self._logic.editing(self.id) as placed:
            placed.place(self.id, name, position)
        if isNew:
            self._advance()
        return True

    def _advance(self) -> None:
        statuses = self._logic.statuses(self.id)
        names = list(statuses)
        start = names.index(self.selected) + 1 if self.selected in names else 0
        after = names[start:] + names[:start]
        self.select(next((name for name in after if statuses[name] in _OPEN), None))

    def _example(self) -> str | None:
        """The fullest other subject that can be read."""
        study = self._logic.study
        for id in self._logic.examples():
            try:
                if id != self.id and shapeOf(study, study.subject(id)):
                    return id
            except ShapeCorrespondenceError:
                continue
        return None


def _point(marks: Landmarks, name: str) -> Array:
    return marks.ordered([name]).points[0]
