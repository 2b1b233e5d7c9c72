"""A test as a reader is shown it, with slopes over a step that occurs among the subjects."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from ..geometry.arrays import Array, as_points
from ..io.frames import to_ras
from ..stats.analysis import Analysis
from ..stats.description import LEVEL, Facts, describe, unit_of
from ..stats.group_test import GroupTest
from ..wording import with_unit
from .rounding import round_below

THRESHOLDS = {
    "fwe": ("p_fwe", f"family-wise p \N{LESS-THAN OR EQUAL TO} {LEVEL}"),
    "fdr": ("p_fdr", f"FDR-adjusted p \N{LESS-THAN OR EQUAL TO} {LEVEL}"),
    "uncorrected": ("p", f"uncorrected p \N{LESS-THAN OR EQUAL TO} {LEVEL}"),
}
"""The map of p-values that each name stands for, and its wording."""
_LARGEST = "largest contrast"
_EFFECTS = {"patches": ("peak", "peak_low", "peak_high"), "estimates": ("effect", "low", "high")}


class ShownTest:
    """A test whose slopes are for a power of ten that lies within the covariate's range.

    A slope per metre of height, in people who differ by 0.3 m, is a change that nobody shows.

    Attributes:
        summary: The test's, with its effects and their labels for those steps.
        effects: Each map of the effect, (points,), by its contrast. The first is the main one.
    """

    def __init__(self, test: GroupTest) -> None:
        self._test, facts, maps = test, test.summary, test.maps()
        contrasts = facts["contrasts"]
        self._steps = {
            name: round_below((column["max"] - column["min"]) / 2, (1,))
            for name, column in facts["columns"].items()
            if column["type"] == "number" and f"per unit of {name} " in f"{contrasts[0]} "
        }
        self._factor = math.prod(self._steps.values())
        self.summary = facts | {"effect": self._worded(facts["effect"])}
        for key, scaled in _EFFECTS.items():
            self.summary[key] = [
                row
                | {name: row[name] * self._factor for name in scaled}
                | {"contrast": self._worded(row["contrast"])}
                for row in facts.get(key, ())
            ]
        keys = {contrasts[0]: "effect"}
        if len(contrasts) > 1:
            keys = {_LARGEST: "effect"} | {name: f"effect: {name}" for name in contrasts}
        self.effects: dict[str, Array] = {
            name: maps[key] * self._factor for name, key in keys.items() if maps
        }

    def label(self, contrast: str) -> str:
        """What a map's values are, with their unit."""
        return f"{quantity(self.summary)}: {self._worded(contrast)}"

    def moves(self, contrast: str) -> Array | None:
        """`landmark_moves`, for these steps."""
        moves = landmark_moves(self._test, contrast)
        return None if moves is None else moves * self._factor

    def describe(self) -> list[str]:
        """The test's sentences, for these steps."""
        sentences = describe(self.summary)
        if self._factor != 1:
            steps = listed(f"{step:g} in {name}" for name, step in self._steps.items())
            sentences.append(
                f"The effect is shown for an increase of {steps}. The test's files give it for an "
                "increase of 1."
            )
        return sentences

    def _worded(self, text: str) -> str:
        for name, step in sorted(self._steps.items(), reverse=True):  # age2 before age.
            text = text.replace(f"per unit of {name}", f"per increase of {step:g} in {name}")
        return text


def has_sign(facts: Facts) -> bool:
    """Whether an analysis's effect has a sign. A landmark's is a distance."""
    return bool(facts["of_values"] or facts.get("kind") != "landmarks")


def quantity(facts: Facts) -> str:
    """What an analysis's effect is, with its unit."""
    what = "Outward displacement" if has_sign(facts) else "Distance moved"
    what = f"Difference in {facts['on']}" if facts["of_values"] else what
    return with_unit(what, unit_of(facts))


def landmark_moves(analysis: Analysis, contrast: str = _LARGEST) -> Array | None:
    """How each point moves, (points, 3), if the analysis is of landmarks."""
    if (table := analysis.tables().get("landmarks")) is None:
        return None
    names = analysis.summary["contrasts"]
    moves = to_ras(as_points(table.filter(["x", "y", "z"]))).reshape(-1, len(names), 3)
    largest = np.nan_to_num(table["distance"]).reshape(-1, len(names)).argmax(axis=1)
    return moves[np.arange(len(moves)), names.index(contrast) if contrast in names else largest]


def listed(items: Iterable[str]) -> str:
    """Such as "a, b and c"."""
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last
