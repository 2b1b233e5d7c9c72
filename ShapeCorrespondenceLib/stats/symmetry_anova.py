"""The two-way ANOVA of person and side (Palmer and Strobeck, 1986; Klingenberg et al., 2002)."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..geometry.arrays import Array, dots
from .bootstrap import Flips, ShapeTest, among_draws
from .regression import membership

_TINY = 1e-300


class Sides:
    """Values, (n, k), as the means of each person's two sides, where they are `present`, (n, k).

    `persons` are codes from 0, and `sides` are 0 and 1. Every person has both.

    Attributes:
        both: (people, k), whether a person has a column on both sides. The rest is 0 where not.
        differences: (people, k), the second side minus the first, and `directional`, their mean.
        means: (people, k), the mean of the two sides, less everyone's.
        errors: (n, k), each scan less the mean of its person's side.
        repeats: The harmonic mean of the scans that a side has.
    """

    def __init__(self, values: Array, present: Array, persons: Array, sides: Array) -> None:
        cells, sums = 2 * persons + sides, membership(2 * persons + sides)
        counts = sums @ present.astype(float)
        own = sums @ (values * present) / np.maximum(counts, 1)
        self.both = (counts[::2] > 0) & (counts[1::2] > 0)
        self._people = np.maximum(self.both.sum(axis=0), 1)
        self.differences, means = (own[1::2] - own[::2]) * self.both, (own[1::2] + own[::2]) / 2
        self.directional = self.differences.sum(axis=0) / self._people
        self.means = (means - (means * self.both).sum(axis=0) / self._people) * self.both
        self.errors = (values - own[cells]) * present
        self.repeats = 1 / np.mean(1 / np.bincount(cells))
        self._error_freedom = np.maximum(counts - 1, 0).sum(axis=0)
        self._persons, self._sides, self._present = persons, sides, present

    @property
    def fluctuating(self) -> Array:
        """(people, k): each person's difference less the mean one."""
        return (self.differences - self.directional) * self.both

    def terms(self) -> dict[str, tuple[int, float, float]]:
        """Each term's degrees of freedom, sum of squares and mean square."""
        people, others = len(self.both), self._people - 1
        parts = {
            "person": (people - 1, 2 * self.repeats * (self.means**2).sum(axis=0), others),
            "side": (1, self.repeats / 2 * self._people * self.directional**2, others > 0),
            "person:side": (people - 1, self.repeats / 2 * (self.fluctuating**2).sum(0), others),
            "error": (len(self.errors) - 2 * people, (self.errors**2).sum(0), self._error_freedom),
        }
        return {
            name: (df, float(squares.sum()), float((squares / np.maximum(own, 1))[own > 0].sum()))
            for name, (df, squares, own) in parts.items()
        }

    def rows(self, side: ShapeTest, flips: Flips, blocks: Array) -> list[tuple[Any, ...]]:
        """The table, given the test of the `side`. Scans of one of the `blocks` can swap sides."""
        terms = self.terms()
        total = sum(squares for _, squares, _ in terms.values()) or 1
        tests = {"person": (*self._person_test(flips), "person:side")}
        tests["side"] = side.p, side.z, "person:side"
        if terms["error"][0]:
            tests["person:side"] = *self._fluctuation_test(flips, blocks), "error"
        rows: list[tuple[Any, ...]] = []
        for name, (df, squares, mean_square) in terms.items():
            rows.append((name, df, squares, squares / total))
            if name in tests:
                p, z, error = tests[name]
                rows[-1] += mean_square / max(terms[error][2], _TINY), z, p, terms[error][0]
        return [*rows, ("total", len(self.errors) - 1, total, 1.0)]

    def _person_test(self, flips: Flips) -> tuple[float, float]:
        """Each draw swaps some people's symmetric and asymmetric sums of squares."""
        symmetric, other = 4 * (self.means**2).sum(axis=1), (self.fluctuating**2).sum(axis=1)
        total, excess = (symmetric + other).sum(), symmetric - other
        drawn = np.concatenate([signs @ excess for signs in flips])
        ratio = symmetric.sum() / max(other.sum(), _TINY)
        return among_draws(
            ratio, (total + drawn) / np.maximum(total - drawn, total * 1e-12 + _TINY)
        )

    def _fluctuation_test(self, flips: Flips, blocks: Array) -> tuple[float, float]:
        """Each draw deals a block's scans to its sides anew, with the mean asymmetry removed."""
        persons, signs = self._persons, 2 * self._sides - 1
        rows = self.errors + signs[:, None] * self.fluctuating[persons] / 2 * self._present
        own = membership(persons)
        rows = rows - (own @ rows / own.sum(axis=1)[:, None])[persons]
        products, counts = rows @ rows.T, np.bincount(2 * persons + self._sides)
        weights = signs / counts[2 * persons + self._sides]
        each = 1 / (1 / counts[::2] + 1 / counts[1::2])
        shares = each[persons]
        within = products * (persons[:, None] == persons) * shares

        def ratios(weights: Array) -> Array:
            explained = dots(weights @ within, weights)
            common = dots((weights * shares) @ products, weights * shares) / each.sum()
            return (explained - common) / np.maximum(products.trace() - explained, _TINY)

        random, order = np.random.default_rng(flips.random_state), np.argsort(blocks, kind="stable")
        drawn = []
        for batch in flips:
            dealt = np.empty((len(batch), len(blocks)))
            dealt[:, order] = weights[np.argsort(blocks + random.random(dealt.shape), axis=1)]
            drawn.append(ratios(dealt))
        return among_draws(ratios(weights[None])[0], np.concatenate(drawn))
