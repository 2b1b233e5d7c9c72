"""Placing all of an outline's landmarks together, in order, about where matches expect them.

Lengths are shares of the outline's length.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..features.calibration import Calibration
from ..features.detector import log_student, posterior
from ..geometry.arrays import Array
from ..work.archive import Record
from .elastic import Matches, Patterns
from .outline import SAMPLES, apart, even_places, resample

FLOOR = 0.0005
"""No landmark is expected to be found within less than this share of the length."""
OFFSETS = (np.arange(SAMPLES) - SAMPLES // 2) / SAMPLES
"""The places tried for a landmark, about where the matches expect it."""
WIDEN = 0.7
"""The spread of the prior about the consensus, as a share of the consensus's `radius90`."""
UNTESTED = 1.5
"""The same for a landmark with one example, where nothing has shown that matching is good."""
SLACK = 0.15
"""The share by which the spacing of two landmarks is thought to vary before any is measured."""
STRAY = 4.0
"""A vote this many standard deviations from the central one counts half."""
SHARP = 2
"""A vote weighs as this power of its example's nearness."""


@dataclass(frozen=True, eq=False)
class Consensus:
    """Where the examples' matches put each landmark. NaN where no example has it."""

    places: Array
    doubts: Array
    """The RMS error that the scatter of the votes and the looseness of the matches suggest."""

    @classmethod
    def of(cls, patterns: Patterns, matches: Matches) -> Consensus:
        closed, voted = patterns.closed, np.isfinite(matches.votes)
        weights = voted / np.maximum(matches.distances[:, None], 0.02) ** SHARP
        weights = weights / np.where(voted.any(axis=0), weights.sum(axis=0), np.nan)
        gaps = np.nan_to_num(apart(matches.votes[:, None], matches.votes, closed))
        # Start from the vote nearest to the rest, so that a stray one is seen as such.
        central = np.where(voted, np.einsum("abl,bl->al", np.abs(gaps), weights), np.inf).argmin(0)
        columns = np.arange(voted.shape[1])
        offsets = gaps[:, central, columns]
        rows = zip(patterns.landmarks, patterns.places, matches.spreads, strict=True)
        loose = np.nan_to_num([np.interp(*row, period=1 if closed else None) for row in rows])
        looseness = np.sum(weights * loose**2, axis=0) + FLOOR**2
        trust = weights / (1 + offsets**2 / (STRAY**2 * looseness))
        shift = np.sum(trust * offsets, axis=0) / trust.sum(axis=0)
        even = voted / np.maximum(voted.sum(axis=0), 1)
        scatter = np.sum((weights + even) / 2 * (offsets - shift) ** 2, axis=0)
        return cls(matches.votes[central, columns] + shift, np.sqrt(scatter + looseness))


@dataclass(frozen=True, eq=False)
class LandmarkChain(Record):
    """How far the examples' landmarks, and their spacing, were from the others' consensus."""

    matching: Calibration
    slack: Array
    """(landmarks, landmarks): the RMS error of each pair's spacing."""
    closed: bool

    @classmethod
    def learn(cls, guesses: Sequence[Consensus], truths: Array, closed: bool) -> LandmarkChain:
        """From each example's true places, (m, landmarks), and a consensus made without them."""
        errors = held_out_errors([guess.places for guess in guesses], truths, closed)
        squares = (errors[:, :, None] - errors[:, None]) ** 2
        gaps = np.abs(apart(truths[:, :, None], truths[:, None], closed))
        # One more error is imagined: a share of the spacing, or anything if it was never seen.
        imagined = np.nan_to_num(SLACK * np.fmax.reduce(gaps) + 10 * FLOOR, nan=1)
        counts = np.isfinite(squares).sum(axis=0) + 1
        slack = np.sqrt((np.nansum(squares, axis=0) + imagined**2) / counts)
        return cls(calibrated(errors, [guess.doubts for guess in guesses]), slack, closed)

    def priors(self, consensus: Consensus) -> Array:
        """Each landmark's log weight at the samples, (landmarks, SAMPLES)."""
        gaps = apart(even_places(SAMPLES, self.closed), consensus.places[:, None], self.closed)
        return log_student(gaps / self._spreads(consensus)[:, None])

    def place(self, consensus: Consensus, scores: Array, given: Array) -> tuple[Array, Array]:
        """The landmarks' places, and doubts about them. `scores` is (landmarks, SAMPLES)."""
        closed, known = self.closed, np.flatnonzero(np.isfinite(consensus.places))
        places, doubts = given.copy(), np.full(len(given), np.nan)
        centres, spreads = consensus.places, self._spreads(consensus)
        order = _chain_order(known, centres, closed)
        tried = centres[order, None] + OFFSETS
        logs = log_student(OFFSETS / spreads[order, None])
        for row, landmark in enumerate(order):
            logs[row] += resample(scores[landmark], tried[row], closed)
            if np.isfinite(given[landmark]):
                logs[row] = -((apart(tried[row], given[landmark], closed) * SAMPLES) ** 2)
        weights = posterior(logs) * (closed | ((tried >= -1e-9) & (tried <= 1 + 1e-9)))
        gaps = np.diff(centres[order]) % 1
        # A spacing is at least as unsure as one of its ends is more unsure than the other.
        slacks = np.hypot(self.slack[order[:-1], order[1:]], np.diff(spreads[order]))
        beliefs = _along_chain(weights + 1e-100, gaps, slacks)
        shifts = np.array([np.interp(0.5, np.cumsum(row) - row / 2, OFFSETS) for row in beliefs])
        found = centres[order] + shifts
        places[order] = found % 1 if closed else np.clip(found, 0, 1)
        spread = np.sum(beliefs * np.abs(OFFSETS - shifts[:, None]), axis=1)
        doubts[order] = np.sqrt(spread * consensus.doubts[order])
        return np.where(np.isnan(given), places, given), doubts

    def _spreads(self, consensus: Consensus) -> Array:
        shares = np.where(np.isnan(self.matching.usual), UNTESTED, WIDEN)
        return shares * self.matching.radius90(consensus.doubts)


def held_out_errors(places: Sequence[Array], truths: Array, closed: bool) -> Array:
    """Signed errors, (m, landmarks); NaN for a landmark with one example, which tests nothing."""
    tested = np.where(np.isfinite(truths).sum(axis=0) > 1, truths, np.nan)
    return apart(np.array(places), tested, closed)


def calibrated(errors: Array, doubts: Array | Sequence[Array]) -> Calibration:
    return Calibration.fit(np.abs(errors), np.array(doubts), floor=FLOOR, dimensions=1)


def _chain_order(known: Array, places: Array, closed: bool) -> Array:
    """The landmarks in order along the outline. A loop is cut at its widest gap."""
    around = places[known] % 1 if closed else places[known]
    gaps = np.diff(np.sort(around), append=around.min() + 1)
    return np.roll(known[np.argsort(around)], -1 - gaps.argmax() if closed else 0)


def _along_chain(weights: Array, gaps: Array, slacks: Array) -> Array:
    """The exact marginals over `OFFSETS` of landmarks that keep their order and spacing."""
    changes = np.arange(1 - SAMPLES, SAMPLES) / SAMPLES
    links = np.exp(log_student(changes / slacks[:, None])) * (gaps[:, None] + changes >= 0) + 1e-30
    ahead, behind = weights.copy(), np.ones_like(weights)
    for row, link in enumerate(links):
        ahead[row + 1] *= np.convolve(link, ahead[row] / ahead[row].sum(), "valid")
    for row, link in reversed(list(enumerate(links))):
        later = weights[row + 1] * behind[row + 1]
        behind[row] = np.convolve(link[::-1], later / later.sum(), "valid")
    beliefs = ahead * behind
    return beliefs / beliefs.sum(axis=1, keepdims=True)
