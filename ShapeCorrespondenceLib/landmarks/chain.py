"""Placing all of an outline's landmarks together, in order, about where the atlases expect them.

Lengths are shares of the outline's length.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from ..geometry.arrays import Array
from ..registration.contour.matcher import ContourMatcher
from ..registration.contour.outline import SAMPLES, apart, even_arcs, resample
from ..work.archive import Record
from .calibration import Calibration
from .detector import TrainingExample, calibrate
from .fusion import Estimate
from .scoring import log_student

_OFFSETS = (np.arange(SAMPLES) - SAMPLES // 2) / SAMPLES  # Tried about the fused position.
# The prior's spread, in the fused position's `radius90`; and for a landmark with one example,
# where nothing has shown that matching is good.
_WIDTH, _UNTESTED_WIDTH = 0.7, 1.5
_SPACING_ERROR = 0.15  # The share by which a spacing is thought to vary before any is measured.


@dataclass(frozen=True, eq=False)
class LandmarkChain(Record):
    """How far the examples' landmarks, and their spacing, were from the others' estimate."""

    matching: Calibration
    spacing_errors: Array
    """(landmarks, landmarks): the RMS error of each pair's spacing."""
    closed: bool
    tails: float

    @classmethod
    def learn(
        cls, examples: Sequence[TrainingExample], matcher: ContourMatcher, tails: float
    ) -> LandmarkChain:
        truths = np.array([each.truth[:, 0] for each in examples])
        errors = np.array([each.errors(each.estimate, matcher)[:, 0] for each in examples])
        squares = (errors[:, :, None] - errors[:, None]) ** 2
        gaps = np.fmax.reduce(np.abs(apart(truths[:, :, None], truths[:, None], matcher.closed)))
        # One more error is imagined: a share of the spacing, or anything if it was never seen.
        imagined = np.nan_to_num(_SPACING_ERROR * gaps + 10 * matcher.least_error, nan=1)
        counts = np.isfinite(squares).sum(axis=0) + 1
        spacing = np.sqrt((np.nansum(squares, axis=0) + imagined**2) / counts)
        matching = calibrate(examples, [each.estimate for each in examples], matcher)
        return cls(matching, spacing, matcher.closed, tails)

    def priors(self, fused: Estimate) -> Array:
        """Each landmark's log weight at the samples, (landmarks, SAMPLES)."""
        gaps = apart(even_arcs(SAMPLES, self.closed), fused.positions, self.closed)
        return log_student(gaps / self._spreads(fused)[:, None], self.tails)

    def solve(self, fused: Estimate, scores: Array, given: Array) -> Estimate:
        """The landmarks, from log `scores`, (landmarks, SAMPLES), and any arcs that are `given`."""
        closed, centres, spreads = self.closed, fused.positions[:, 0], self._spreads(fused)
        arcs, uncertainty = given.copy(), np.full(len(given), np.nan)
        order = _chain_order(np.flatnonzero(np.isfinite(centres)), centres, closed)
        tried = centres[order, None] + _OFFSETS
        logs = log_student(_OFFSETS / spreads[order, None], self.tails)
        for row, landmark in enumerate(order):
            logs[row] += resample(scores[landmark], tried[row], closed)
            if np.isfinite(given[landmark]):
                logs[row] = -((apart(tried[row], given[landmark], closed) * SAMPLES) ** 2)
        weights = softmax(logs, axis=-1) * (closed | ((tried >= -1e-9) & (tried <= 1 + 1e-9)))
        # A spacing is at least as unsure as one of its ends is more unsure than the other.
        errors = np.hypot(self.spacing_errors[order[:-1], order[1:]], np.diff(spreads[order]))
        beliefs = marginals(weights + 1e-100, np.diff(centres[order]) % 1, errors, self.tails)
        shifts = np.array([np.interp(0.5, np.cumsum(row) - row / 2, _OFFSETS) for row in beliefs])
        found = centres[order] + shifts
        arcs[order] = found % 1 if closed else np.clip(found, 0, 1)
        spread = np.sum(beliefs * np.abs(_OFFSETS - shifts[:, None]), axis=1)
        uncertainty[order] = np.sqrt(spread * fused.uncertainty[order])
        return Estimate(np.where(np.isnan(given), arcs, given)[:, None], uncertainty)

    def _spreads(self, fused: Estimate) -> Array:
        widths = np.where(np.isnan(self.matching.usual), _UNTESTED_WIDTH, _WIDTH)
        return widths * self.matching.radii(fused.uncertainty)


def marginals(weights: Array, gaps: Array, errors: Array, tails: float) -> Array:
    """The exact marginals over the offsets of landmarks that keep their order and spacing."""
    changes = np.arange(1 - SAMPLES, SAMPLES) / SAMPLES
    links = np.exp(log_student(changes / errors[:, None], tails))
    links = links * (gaps[:, None] + changes >= 0) + 1e-30
    ahead, behind = weights.copy(), np.ones_like(weights)
    for row, link in enumerate(links):
        ahead[row + 1] *= np.convolve(link, ahead[row] / ahead[row].sum(), "valid")
    for row, link in reversed(list(enumerate(links))):
        later = weights[row + 1] * behind[row + 1]
        behind[row] = np.convolve(link[::-1], later / later.sum(), "valid")
    beliefs = ahead * behind
    return beliefs / beliefs.sum(axis=1, keepdims=True)


def _chain_order(known: Array, arcs: Array, closed: bool) -> Array:
    """The landmarks in order along the outline. A loop is cut at its widest gap."""
    around = arcs[known] % 1 if closed else arcs[known]
    gaps = np.diff(np.sort(around), append=around.min() + 1)
    return np.roll(known[np.argsort(around)], -1 - gaps.argmax() if closed else 0)
