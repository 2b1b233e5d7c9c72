"""Placing all of an outline's landmarks together, from matches, detectors and their spacing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..features.calibration import Calibration
from ..features.detector import Sighting, SoftDetector, learn_detector, log_student, posterior
from ..features.patches import patches, unlikeness
from ..geometry.arrays import Array
from ..work.archive import Record
from .elastic import Matches, Patterns
from .outline import SAMPLES, apart, even_places, resample
from .pose import ContourAtlas

FINENESS = 4
"""The places tried for each node in a fine match."""
FLOOR = 0.001
"""No landmark is expected to be found within less than this share of the length."""
OFFSETS = (np.arange(SAMPLES) - SAMPLES // 2) / SAMPLES
"""The places tried for a landmark, about where the matches expect it."""
WIDEN = 0.9
"""The spread of the prior about the consensus, as a share of the consensus's `radius90`."""
UNTESTED = 1.5
"""The same for a landmark with one example, where nothing has shown that matching is good."""
LONE = 0.3
"""The prior's weight in choosing features from one example, whose match to itself is perfect."""
SLACK = 0.15
"""The share by which the spacing of two landmarks is thought to vary before any is measured."""
SHARP = 3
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
        trust = weights / (1 + offsets**2 / (9 * looseness))
        shift = np.sum(trust * offsets, axis=0) / trust.sum(axis=0)
        even = voted / np.maximum(voted.sum(axis=0), 1)
        scatter = np.sum((weights + even) / 2 * (offsets - shift) ** 2, axis=0)
        return cls(matches.votes[central, columns] + shift, np.sqrt(scatter + looseness))


@dataclass(frozen=True, eq=False)
class ContourFinder(Record):
    """What leaving each example out showed. Lengths are shares of an outline's length."""

    detectors: tuple[SoftDetector, ...]
    usual: Array
    """(landmarks, kinds, size): the mean of the examples' patches at each landmark."""
    matching: Calibration
    """Of the consensus alone."""
    slack: Array
    """(landmarks, landmarks): how far the spacing of two strays from the consensus's."""
    finding: Calibration
    """Of the final places."""

    def find(
        self, consensus: Consensus, features: Array, given: Array, closed: bool
    ) -> tuple[Array, Array]:
        """Every landmark's place, and its `radius90`. `given` ones keep theirs, and have NaN."""
        places, doubts = self._place(consensus, self._scores(features, closed), given, closed)
        return places, np.where(np.isnan(given), self.finding.radius90(doubts), np.nan)

    def beliefs(self, consensus: Consensus, features: Array, closed: bool) -> Array:
        """Each landmark's log score at the samples, on its own, (landmarks, SAMPLES)."""
        return self._scores(features, closed) + self._priors(consensus, closed)

    def _scores(self, features: Array, closed: bool) -> Array:
        own, pairs = patches(features, closed), zip(self.detectors, self.usual, strict=True)
        return np.array([d.scores(np.hstack([features, unlikeness(own, u)])) for d, u in pairs])

    def _spreads(self, consensus: Consensus) -> Array:
        return np.where(np.isnan(self.matching.usual), UNTESTED, WIDEN) * self.matching.radius90(
            consensus.doubts
        )

    def _priors(self, consensus: Consensus, closed: bool) -> Array:
        gaps = apart(even_places(SAMPLES, closed), consensus.places[:, None], closed)
        return log_student(gaps / self._spreads(consensus)[:, None])

    def _place(
        self, consensus: Consensus, scores: Array, given: Array, closed: bool
    ) -> tuple[Array, Array]:
        known = np.flatnonzero(np.isfinite(consensus.places))
        places, doubts = given.copy(), np.full(len(given), np.nan)
        if not len(known):
            return places, doubts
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


def learn_finder(atlas: ContourAtlas, features: Sequence[Array]) -> ContourFinder:
    """Learn from the atlas's members, which have these `features`."""
    closed, truths = atlas.closed, atlas.landmarks
    nothing = np.full(truths.shape[1], np.nan)
    guesses = []
    for row, samples in enumerate(atlas.samples):
        matches = atlas.fine.match(samples, nothing, FINENESS)
        # An example votes on itself only for landmarks that no other has.
        matches.votes[row, np.isfinite(np.delete(truths, row, axis=0)).any(axis=0)] = np.nan
        guesses.append(Consensus.of(atlas.fine, matches))
    tested = np.where(np.isfinite(truths).sum(axis=0) > 1, truths, np.nan)
    errors = apart(np.array([guess.places for guess in guesses]), tested, closed)
    matching = _calibrated(errors, [guess.doubts for guess in guesses])
    draft = ContourFinder(
        (), np.empty(0), matching, _slack(errors, truths, matching, closed), matching
    )

    priors = np.array([draft._priors(guess, closed) for guess in guesses])
    around = np.array([patches(own, closed) for own in features])
    learned = [
        _learn_landmark(places, np.array(features), around, priors[:, landmark], closed)
        for landmark, places in enumerate(truths.T)
    ]
    detectors, usual, held_out = zip(*learned, strict=True)
    scores = np.stack(held_out, axis=1)
    found = [draft._place(*pair, nothing, closed) for pair in zip(guesses, scores, strict=True)]
    errors = apart(np.array([places for places, _ in found]), tested, closed)
    finding = _calibrated(errors, [doubts for _, doubts in found])
    return replace(draft, detectors=detectors, usual=np.array(usual), finding=finding)


def _calibrated(errors: Array, doubts: Sequence[Array]) -> Calibration:
    return Calibration.fit(np.abs(errors), np.array(doubts), floor=FLOOR, dimensions=1)


def _learn_landmark(
    places: Array, features: Array, around: Array, priors: Array, closed: bool
) -> tuple[SoftDetector, Array, Array]:
    """One landmark's detector and usual patches, and each member's held-out scores."""
    rows = np.flatnonzero(np.isfinite(places))
    distances = np.abs(apart(even_places(SAMPLES, closed), places[rows, None], closed))
    own = around[rows, :, distances.argmin(axis=1)]
    total, lone, sightings = own.sum(axis=0), len(rows) == 1, []
    for row, patch, away in zip(rows, own, distances, strict=True):
        others = patch if lone else (total - patch) / (len(rows) - 1)
        table = np.hstack([features[row], unlikeness(around[row], others)])
        at = np.array([resample(column, places[row], closed) for column in table.T])
        sightings.append(Sighting(at, table, away, priors[row] * (LONE if lone else 1)))
    detector, held_out = learn_detector(sightings)
    scores = np.zeros_like(priors)
    scores[rows] = np.reshape(held_out, (len(rows), SAMPLES))
    return detector, total / max(len(rows), 1), scores


def _slack(errors: Array, truths: Array, matching: Calibration, closed: bool) -> Array:
    """The RMS error of each pair's spacing, drawn toward a share of that spacing."""
    squares = (errors[:, :, None] - errors[:, None]) ** 2
    gaps = np.abs(apart(truths[:, :, None], truths[:, None], closed))
    guesses = SLACK * np.where(np.isnan(gaps), 0, gaps).max(axis=0) + 5 * FLOOR
    guesses[~np.isfinite(gaps).any(axis=0)] = 1
    return np.sqrt((np.nansum(squares, axis=0) + guesses**2) / (np.isfinite(squares).sum(0) + 1))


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
