"""What the examples show of a curve, and tracing it on a subject through its found samples."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..geometry.arrays import Array, norms
from ..geometry.closest import Locator
from ..geometry.contour import Contour
from ..geometry.curve import Curve, spline_through
from ..geometry.landmarks import Landmarks
from ..geometry.regions import along_outline, laid_on
from ..geometry.shape import Shape
from ..work.archive import Record

_TOUCHING = 0.02  # In RMS radii: how near a curve is drawn to what it is meant to meet.
_REACH = 0.15  # The share of a curve's length over which it bends to meet a landmark.


@dataclass(frozen=True, eq=False)
class Course(Record):
    """How one curve runs on the examples."""

    name: str
    closed: bool
    hand: int
    """`Curve.hand` on the template's side."""
    on_edge: Array
    """(samples,): whether it follows the surface's open edge there."""
    landmarks: tuple[tuple[str, int], ...]
    """Those that it passes through, each with the nearest sample."""
    disagreement: float
    """How far a drawing usually strays from the nearest of the others, in the matcher's units."""

    @property
    def ends(self) -> tuple[str, str]:
        """As `Curve.ends`."""
        at = {} if self.closed else {row: name for name, row in self.landmarks[::-1]}
        return at.get(0, ""), at.get(len(self.on_edge) - 1, "")

    def trace(self, samples: Array, lost: Array, marks: Landmarks, on: Locator | Contour) -> Curve:
        """The curve through found `samples`, of which those that are `lost` have no shape."""
        curve = Curve(self.name, samples, self.closed, found=True, complete=not lost.any())
        curve = self._through_landmarks(curve, marks)
        if isinstance(on, Contour):
            return along_outline(on, curve)
        curve = curve.with_points(spline_through(curve.line).points)
        placed = self.along_edge(laid_on(curve, on), on)
        return curve.with_points(
            np.where(_spread(lost, curve)[:, None], curve.points, placed.points)
        )

    def along_edge(self, curve: Curve, on: Locator | Contour) -> Curve:
        """The curve, moved onto the surface's open edge where the examples follow that."""
        points, edge = curve.points.copy(), _spread(self.on_edge, curve)
        if edge.any() and isinstance(on, Locator) and on.surface.boundary.any():
            points[edge] = on.closest_on_boundary(points[edge])
        return curve.with_points(points)

    def _through_landmarks(self, curve: Curve, marks: Landmarks) -> Curve:
        marks, count = marks.ordered([name for name, _ in self.landmarks]), len(curve.points)
        rows = np.array([row for _, row in self.landmarks], int)[marks.present]
        goals = marks.points[marks.present]
        ends = np.isin(rows, (0, count - 1)) & (not self.closed)
        misses = goals - np.where(ends[:, None], curve.points[rows], curve.nearest(goals))
        steps = np.abs(np.arange(count)[:, None] - rows)
        steps = np.minimum(steps, count - steps) if self.closed else steps
        influence = np.exp(-steps / (_REACH * count))
        return curve.with_points(
            curve.points + influence @ np.linalg.pinv(influence[rows]) @ misses
        )


def _spread(values: Array, curve: Curve) -> Array:
    """The value of the nearest sample, for each of a curve's points."""
    steps = np.linspace(0, len(values) - 1 + curve.closed, len(curve.line.path))
    return values[steps[: len(curve.points)].round().astype(int) % len(values)]


def on_open_edge(examples: Sequence[tuple[Shape, Array]]) -> Array:
    """Whether most examples, each a shape and its samples, have each sample on their open edge."""
    votes = np.zeros((len(examples), len(examples[0][1])), bool)
    for row, (shape, samples) in enumerate(examples):
        if not isinstance(shape, Contour) and shape.boundary.any():
            gaps = norms(Locator(shape).closest_on_boundary(samples) - samples)
            votes[row] = gaps < _TOUCHING * shape.radius
    return votes.mean(axis=0) > 0.5


def landmarks_met(
    examples: Sequence[tuple[Curve, Array, Landmarks, float]],
) -> tuple[tuple[str, int], ...]:
    """`Course.landmarks`, from each example's curve, samples, placed landmarks and RMS radius."""
    met: dict[str, list[int | None]] = {}
    for curve, samples, marks, radius in examples:
        for row in np.flatnonzero(marks.present & ~marks.found):
            point, reach = marks.points[row], _TOUCHING * radius
            gaps = norms(samples - point)
            if not curve.closed:  # A landmark is an end only if the curve stops there.
                gaps[[0, -1]] = np.where(gaps[[0, -1]] < reach, 0, np.inf)
            touches = curve.distances(point[None])[0] < reach
            met.setdefault(marks.names[row], []).append(int(gaps.argmin()) if touches else None)
    return tuple(
        (name, rows[0]) for name, rows in met.items() if rows[0] is not None and None not in rows
    )
