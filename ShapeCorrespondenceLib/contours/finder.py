"""Learning where `joint` finds landmarks, from matches, detectors and their spacing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..features.calibration import Calibration
from ..features.detector import Sighting, SoftDetector, learn_detector
from ..features.outline import DIRECTIONS
from ..features.patches import patches, unlikeness
from ..geometry.arrays import Array
from ..work.archive import Record
from .chain import Consensus, LandmarkChain, calibrated, held_out_errors
from .outline import SAMPLES, apart, even_places, resample
from .pose import ContourAtlas

FINENESS = 4
"""The places tried for each node in a fine match."""
TRUST = ((1, 3, 5), (0.3, 0.3, 1.0))
"""Numbers of examples, and the prior's weight in choosing features from so many. A few can match
each other well by luck, so their features must stand out with little help."""


@dataclass(frozen=True, eq=False)
class ContourFinder(Record):
    """What leaving each example out showed. Lengths are shares of an outline's length."""

    chain: LandmarkChain
    detectors: tuple[SoftDetector, ...]
    usual: Array
    """(landmarks, kinds, size): the mean of the examples' patches at each landmark."""
    headings: Array
    """(landmarks, scales): the mean direction of their normals there."""
    calibration: Calibration

    def find(self, consensus: Consensus, features: Array, given: Array) -> tuple[Array, Array]:
        """Every landmark's place, and its `radius90`. `given` ones keep theirs, and have NaN."""
        places, doubts = self.chain.place(consensus, self._scores(features), given)
        return places, np.where(np.isnan(given), self.calibration.radius90(doubts), np.nan)

    def beliefs(self, consensus: Consensus, features: Array) -> Array:
        """Each landmark's log score at the samples, on its own, (landmarks, SAMPLES)."""
        return self._scores(features) + self.chain.priors(consensus)

    def _scores(self, features: Array) -> Array:
        own = patches(features, self.chain.closed)
        rows = zip(self.detectors, self.usual, self.headings, strict=True)
        return np.array([one.scores(_table(features, own, *about)) for one, *about in rows])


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
    chain = LandmarkChain.learn(guesses, truths, closed)
    priors = np.array([chain.priors(guess) for guess in guesses])
    around = np.array([patches(own, closed) for own in features])
    learned = [
        _learn_landmark(places, np.array(features), around, priors[:, landmark], closed)
        for landmark, places in enumerate(truths.T)
    ]
    detectors, usual, headings, held_out = zip(*learned, strict=True)
    pairs = zip(guesses, np.stack(held_out, axis=1), strict=True)
    places, doubts = zip(*(chain.place(*pair, nothing) for pair in pairs), strict=True)
    calibration = calibrated(held_out_errors(places, truths, closed), doubts)
    return ContourFinder(chain, detectors, np.array(usual), np.array(headings), calibration)


def _learn_landmark(
    places: Array, features: Array, around: Array, priors: Array, closed: bool
) -> tuple[SoftDetector, Array, Array, Array]:
    """One landmark's detector, usual patches and headings, and each member's held-out scores."""
    rows = np.flatnonzero(np.isfinite(places))
    distances = np.abs(apart(even_places(SAMPLES, closed), places[rows, None], closed))
    nearest = distances.argmin(axis=1)
    own, angles = around[rows, :, nearest], features[rows, nearest, DIRECTIONS]
    headings = np.angle(np.exp(1j * angles).sum(axis=0))
    total, lone, sightings = own.sum(axis=0), len(rows) == 1, []
    for row, patch, away in zip(rows, own, distances, strict=True):
        # A lone example's patch is a perfect match for itself, which says nothing.
        others = patch * np.nan if lone else (total - patch) / (len(rows) - 1)
        table = _table(features[row], around[row], others, headings)
        at = np.array([resample(column, places[row], closed) for column in table.T])
        sightings.append(Sighting(at, table, away, priors[row] * np.interp(len(rows), *TRUST)))
    detector, held_out = learn_detector(sightings)
    scores = np.zeros_like(priors)
    scores[rows] = np.reshape(held_out, (len(rows), SAMPLES))
    return detector, total / max(len(rows), 1), headings, scores


def _table(features: Array, around: Array, usual: Array, headings: Array) -> Array:
    """The features as one landmark's detector sees them: patches and angles beside its own."""
    table = np.hstack([features, unlikeness(around, usual)])
    table[:, DIRECTIONS] = np.sin(features[:, DIRECTIONS] - headings)
    return table
