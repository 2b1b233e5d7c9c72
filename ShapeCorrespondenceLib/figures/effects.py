"""A test as a reader is shown it, with slopes over a step that occurs among the subjects."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from ..geometry.arrays import Array, as_points
from ..io.frames import to_ras
from ..stats.description import LEVEL, describe, is_diffuse, unit_of
from ..stats.group_test import GroupTest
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
        p: The maps of p-values, by the names of `THRESHOLDS`.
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
        self.p = {name: maps[key] for name, (key, _) in THRESHOLDS.items() if maps}
        keys = {contrasts[0]: "effect"}
        if len(contrasts) > 1:
            keys = {_LARGEST: "effect"} | {name: f"effect: {name}" for name in contrasts}
        self.effects: dict[str, Array] = {
            name: maps[key] * self._factor for name, key in keys.items() if maps
        }

    @property
    def threshold(self) -> str:
        """What to show at first. Where the whole shape differs and no point does, it is "none"."""
        return "none" if is_diffuse(self.summary) else "fwe"

    @property
    def signed(self) -> bool:
        """Whether the effect has a sign. A landmark's is a distance."""
        return bool(self.summary["of_values"] or self.summary.get("kind") != "landmarks")

    def label(self, contrast: str) -> str:
        """What a map's values are, with their unit."""
        facts = self.summary
        what = "Outward displacement" if self.signed else "Distance moved"
        what = f"Difference in {facts['on']}" if facts["of_values"] else what
        return f"{what}{f' ({unit_of(facts)})' * bool(unit_of(facts))}: {self._worded(contrast)}"

    def moves(self, contrast: str) -> Array | None:
        """How each landmark moves, (points, 3), if the test is of landmarks."""
        if (table := self._test.tables().get("landmarks")) is None:
            return None
        names = self.summary["contrasts"]
        moves = to_ras(as_points(table.filter(["x", "y", "z"]))).reshape(-1, len(names), 3)
        largest = np.nan_to_num(table["distance"]).reshape(-1, len(names)).argmax(axis=1)
        chosen = names.index(contrast) if contrast in names else largest
        return moves[np.arange(len(moves)), chosen] * self._factor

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


def listed(items: Iterable[str]) -> str:
    """Such as "a, b and c"."""
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last
