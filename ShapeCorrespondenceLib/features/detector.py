"""A soft detector for one landmark, and choosing its features by leaving one example out.

Nothing here knows what a shape is: it sees features per candidate point, and distances along the
shape. Features must be free of units, or in the same units on every subject.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..geometry.arrays import Array
from ..work.archive import Record

TAILS = 3.0
"""Student's degrees of freedom: one odd feature must not veto the right point."""
FLOOR = 0.4
"""A feature's least spread at the landmark, as a share of its spread over the candidates."""
STEP = 0.5
"""The weight that a feature gains each time it is chosen. Features overlap, so it is under 1."""
ROUNDS = 6
GAIN = 0.05
"""The share of the error that a feature must remove. Among dozens, some remove less by chance."""


@dataclass(frozen=True, eq=False)
class Sighting:
    """One landmark on one example, with the candidate points that compete with it."""

    at: Array
    """(f,): the features at the landmark. A feature with NaN on any example is never chosen."""
    features: Array
    """(c, f): the features at the candidates."""
    distances: Array
    """(c,): from the landmark to each candidate along the shape, relative to the shape's size."""
    prior: Array
    """(c,): each candidate's log weight before features are seen, made without this landmark."""


@dataclass(frozen=True, eq=False)
class SoftDetector(Record):
    """A weighted sum of heavy-tailed log densities. With no features, it scores all points 0."""

    columns: Array
    """(k,): the chosen features, the most useful first."""
    centres: Array
    spreads: Array
    weights: Array

    def scores(self, features: Array) -> Array:
        """Log scores, 0 at best, of points with `features`, (..., f). NaN features are ignored."""
        terms = _log_density(features[..., self.columns], self.centres, self.spreads)
        return np.nan_to_num(terms) @ self.weights

    def words(self, names: Sequence[str]) -> tuple[str, ...]:
        """The chosen features, given the `names` of all of them."""
        return tuple(names[column] for column in self.columns)


def learn_detector(sightings: Sequence[Sighting]) -> tuple[SoftDetector, list[Array]]:
    """The detector that most improves on the sightings' priors, and its held-out scores.

    The scores, (c,) for each sighting, are from a detector that never saw that sighting, not even
    to choose its features, so errors measured with them are honest. A lone sighting gets zeros.
    """
    held_out = [
        _select([*sightings[:index], *sightings[index + 1 :]]).scores(sighting.features)
        for index, sighting in enumerate(sightings)
    ]
    return _select(sightings), held_out


def posterior(scores: Array) -> Array:
    """Probabilities from log scores, along the last axis."""
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def log_student(deviations: Array) -> Array:
    """The heavy-tailed log density, 0 at its peak, of `deviations` in units of the spread."""
    return -(TAILS + 1) / 2 * np.log1p(deviations**2 / TAILS)


def landmark_model(at: Array, ranges: Array) -> tuple[Array, Array]:
    """Each feature's centre and spread, from its values `at` the examples' landmarks, (m, f).

    `ranges`, (f,), are the spreads over all candidates. Fewer examples give a wider spread.
    """
    count, centres = len(at), at.mean(axis=0)
    variances = ((at - centres) ** 2).sum(axis=0) / max(count - 1, 1) + (FLOOR * ranges) ** 2
    return centres, np.sqrt(variances * (1 + 1 / count))


def _select(sightings: Sequence[Sighting]) -> SoftDetector:
    """Greedy forward selection on the expected distance from the landmark."""
    if not sightings:
        return SoftDetector(np.empty(0, int), *np.empty((3, 0)))
    at = np.array([sighting.at for sighting in sightings])
    ranges = np.sqrt(np.mean([sighting.features.var(axis=0) for sighting in sightings], axis=0))
    usable = np.flatnonzero(np.isfinite(at).all(axis=0) & (ranges > 1e-9))
    at, ranges = at[:, usable], ranges[usable]
    terms = [
        STEP
        * _log_density(
            sighting.features.T[usable].T, *landmark_model(_without(at, index), ranges)
        ).T
        for index, sighting in enumerate(sightings)
    ]
    scores = [sighting.prior for sighting in sightings]
    error, chosen = _expected_error(scores, sightings), []
    for _ in range(ROUNDS if len(usable) else 0):
        trials = [score + term for score, term in zip(scores, terms, strict=True)]
        errors = _expected_error(trials, sightings)
        best = int(errors.argmin())
        if errors[best] >= (1 - GAIN) * error:
            break
        error, scores = errors[best], [trial[best] for trial in trials]
        chosen.append(best)
    order = list(dict.fromkeys(chosen))
    centres, spreads = landmark_model(at[:, order], ranges[order])
    weights = STEP * np.array([chosen.count(column) for column in order])
    return SoftDetector(usable[order], centres, spreads, weights)


def _without(at: Array, index: int) -> Array:
    """The other examples' features. A lone example has to stand in for them."""
    return np.delete(at, index, axis=0) if len(at) > 1 else at


def _log_density(values: Array, centres: Array, spreads: Array) -> Array:
    return log_student((values - centres) / spreads)


def _expected_error(scores: Sequence[Array], sightings: Sequence[Sighting]) -> Array:
    pairs = zip(scores, sightings, strict=True)
    return np.mean([posterior(score) @ sighting.distances for score, sighting in pairs], axis=0)
