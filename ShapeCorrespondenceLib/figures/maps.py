"""The maps that an analysis has, each with what a reader needs to know of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..geometry.arrays import Array, norms
from ..geometry.shape import Shape
from ..stats.analysis import Analysis
from ..stats.description import LEVEL, is_diffuse, unit_of
from ..stats.group_test import GroupTest
from ..wording import with_unit
from .effects import THRESHOLDS, ShownTest, has_sign, landmark_moves, quantity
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
    names: Sequence[str] = ()
    """The points' own, if they are landmarks."""

    def significant(self, threshold: str) -> Array | None:
        """Whether each point passes a threshold, or None for "none"."""
        return self.p[threshold] <= LEVEL if threshold in self.p else None


def maps_of(analysis: Analysis) -> list[Map]:
    """An analysis's maps, the main one first."""
    if (mean := analysis.mean) is None or not analysis.maps():
        return []
    if isinstance(analysis, GroupTest):
        return _of_test(analysis, mean)
    if analysis.summary["analysis"] == "symmetry":
        return _of_symmetry(analysis, mean)
    facts, maps = analysis.summary, []
    for key, values in analysis.maps().items():
        name = f"canonical {key.replace('_', ' ')}"
        label = f"{quantity(facts)} for one unit of score along {name}"
        maps.append(Map(name, label, unit_of(facts), values, has_sign(facts)))
    return maps


def magnification(mean: Shape, moves: Sequence[Array]) -> float:
    """A round number of times to lengthen arrows, so that the longest is easy to see."""
    room = _ARROW * np.ptp(mean.points, axis=0).max()
    longest = np.nan_to_num(norms(np.array(moves))).max()
    return round_below(np.clip(room / (longest or room), 1, 100))


def magnified(factor: float) -> str:
    return "at their true length" if factor == 1 else f"magnified {factor:g} times"


def _of_test(test: GroupTest, mean: Shape) -> list[Map]:
    shown, facts, maps = ShownTest(test), test.summary, []
    count = len(facts["contrasts"])
    note = f"The p-values are of all {count} contrasts together." if count > 1 else ""
    for name, values in shown.effects.items():
        plain = Map(name, shown.label(name), unit_of(facts), values, note=note)
        maps.append(_tested(plain, test, mean, shown.moves(name)))
    for person, values in test.rates().items():
        name, unit = f"{person}'s own rate", f"{unit_of(facts)} {facts['rates']['per']}".strip()
        maps.append(Map(name, f"{name} ({unit})", unit, values))
    return maps


def _of_symmetry(symmetry: Analysis, mean: Shape) -> list[Map]:
    facts, values = symmetry.summary, symmetry.maps()
    unit, what = unit_of(facts), f"{quantity(facts)}, {facts['contrasts'][0]}"
    directional = Map("directional", f"{what}: directional asymmetry", unit, values["effect"])
    spread = with_unit("Fluctuating asymmetry: standard deviation between people", unit)
    people = [key.removeprefix("person: ") for key in values if key.startswith("person: ")]
    return [
        _tested(directional, symmetry, mean, landmark_moves(symmetry)),
        Map("fluctuating", spread, unit, values["fluctuating"], signed=False),
        *(
            Map(f"person {x}", f"{what}, in {x}", unit, values[f"person: {x}"], has_sign(facts))
            for x in people
        ),
    ]


def _tested(effect: Map, analysis: Analysis, mean: Shape, moves: Array | None) -> Map:
    """An effect with its p-values. It is shown everywhere if only the whole shape differs."""
    facts, maps = analysis.summary, analysis.maps()
    p = {name: maps[key] for name, (key, _) in THRESHOLDS.items()}
    threshold = "none" if is_diffuse(facts) else "fwe"
    effect = replace(effect, signed=has_sign(facts), p=p, threshold=threshold)
    if moves is None:
        return effect
    factor, names = magnification(mean, [moves]), analysis.tables()["landmarks"]["landmark"]
    note = f"{effect.note} Arrows show each landmark's movement, {magnified(factor)}."
    return replace(effect, arrows=factor * moves, note=note, names=list(dict.fromkeys(names)))
