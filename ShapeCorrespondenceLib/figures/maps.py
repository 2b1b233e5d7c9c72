"""The maps that an analysis has, each with what a reader needs to know of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..geometry.arrays import Array, norms
from ..geometry.shape import Shape
from ..stats.analysis import Analysis
from ..stats.description import LEVEL, unit_of
from ..stats.group_test import GroupTest
from .effects import ShownTest
from .rounding import round_below

_ARROW = 0.14  # The longest that an arrow is magnified to, as a share of the shape's length.


@dataclass(frozen=True, eq=False)
class Map:
    """Values at the points of an analysis's mean."""

    name: str
    """What tells it from the analysis's other maps."""
    label: str
    """What the values are, with their unit."""
    unit: str
    values: Array
    signed: bool = True
    p: dict[str, Array] = field(default_factory=dict)
    """The p-values, by the names of `THRESHOLDS`. It is empty if the map was not tested."""
    threshold: str = "none"
    """What to outline at first."""
    arrows: Array | None = None
    note: str = ""

    def significant(self, threshold: str) -> Array | None:
        """Whether each point passes a threshold, or None for "none"."""
        return self.p[threshold] <= LEVEL if threshold in self.p else None


def maps_of(analysis: Analysis) -> list[Map]:
    """An analysis's maps, the main one first."""
    if (mean := analysis.mean) is None or not analysis.maps():
        return []
    return _of_test(analysis, mean) if isinstance(analysis, GroupTest) else []


def magnification(mean: Shape, moves: Sequence[Array]) -> float:
    """A round number of times to lengthen arrows, so that the longest is easy to see."""
    room = _ARROW * np.ptp(mean.points, axis=0).max()
    longest = np.nan_to_num(norms(np.array(moves))).max()
    return round_below(np.clip(room / (longest or room), 1, 100))


def magnified(factor: float) -> str:
    return "at their true length" if factor == 1 else f"magnified {factor:g} times"


def _of_test(test: GroupTest, mean: Shape) -> list[Map]:
    shown, facts, unit, maps = ShownTest(test), test.summary, unit_of(test.summary), []
    for name, values in shown.effects.items():
        count, arrows = len(facts["contrasts"]), shown.moves(name)
        note = f"The {count} contrasts were tested together." * (count > 1)
        if arrows is not None:
            arrows = arrows * (factor := magnification(mean, [arrows]))
            note += f" Arrows show each landmark's movement, {magnified(factor)}."
        label, signed = shown.label(name), shown.signed
        maps.append(Map(name, label, unit, values, signed, shown.p, shown.threshold, arrows, note))
    for person, values in test.rates().items():
        rate = f"{unit} {facts['rates']['per']}".strip()
        name = f"{person}'s own rate"
        maps.append(Map(name, f"{name} ({rate})", rate, values))
    return maps
