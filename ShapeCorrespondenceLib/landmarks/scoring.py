"""A soft detector for one landmark, and choosing its features by leaving one example out.

Nothing here knows what a shape is: it sees features per candidate point, and distances along the
shape. Features must be free of units, or in the same units on every subject.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from ..core.parameters import LandmarkParameters
from ..geometry.arrays import Array
from ..work.archive import Record


@dataclass(frozen=True, eq=False)
class Candidates:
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
    tails: float

    def scores(self, features: Array) -> Array:
        """Log scores, 0 at best, of points with `features`, (..., f). NaN features are ignored."""
        terms = log_student((features[..., self.columns] - self.centres) / self.spreads, self.tails)
        return np.nan_to_num(terms) @ self.weights

    def words(self, names: Sequence[str]) -> tuple[str, ...]:
        """The chosen features, given the `names` of all of them."""
        return tuple(names[column] for column in self.columns)


def learn_detector(
    examples: Sequence[Candidates], parameters: LandmarkParameters
) -> tuple[SoftDetector, list[Array]]:
    """The detector that most improves on the examples' priors, and its held-out scores.

    The scores, (c,) for each example, are from a detector that never saw that example, not even
    to choose its features, so errors measured with them are honest. A lone example gets zeros.
    """
    held_out = [
        _select([*examples[:index], *examples[index + 1 :]], parameters).scores(example.features)
        for index, example in enumerate(examples)
    ]
    return _select(examples, parameters), held_out


def log_student(deviations: Array, tails: float) -> Array:
    """The heavy-tailed log density, 0 at its peak, of `deviations` in units of the spread."""
    return -(tails + 1) / 2 * np.log1p(deviations**2 / tails)


def landmark_model(at: Array, ranges: Array, parameters: LandmarkParameters) -> tuple[Array, Array]:
    """Each feature's centre and spread, from its values `at` the examples' landmarks, (m, f).

    `ranges`, (f,), are the spreads over all candidates. Fewer examples give a wider spread.
    """
    count, centres = len(at), at.mean(axis=0)
    variances = ((at - centres) ** 2).sum(axis=0) / max(count - 1, 1)
    variances += (parameters.least_spread * ranges) ** 2
    return centres, np.sqrt(variances * (1 + 1 / count))


def _select(examples: Sequence[Candidates], parameters: LandmarkParameters) -> SoftDetector:
    """Greedy forward selection on the expected distance from the landmark."""
    if not examples:
        return SoftDetector(
            np.empty(0, int), np.empty(0), np.empty(0), np.empty(0), parameters.tails
        )
    at = np.array([example.at for example in examples])
    ranges = np.sqrt(np.mean([example.features.var(axis=0) for example in examples], axis=0))
    usable = np.flatnonzero(np.isfinite(at).all(axis=0) & (ranges > 1e-9))
    at, ranges = at[:, usable], ranges[usable]
    step, terms = parameters.feature_weight, []
    for index, example in enumerate(examples):
        centres, spreads = landmark_model(_without(at, index), ranges, parameters)
        deviations = (example.features.T[usable] - centres[:, None]) / spreads[:, None]
        terms.append(step * log_student(deviations, parameters.tails))
    scores = [example.prior for example in examples]
    error, chosen = _expected_error(scores, examples), []
    for _ in range(parameters.features if len(usable) else 0):
        trials = [score + term for score, term in zip(scores, terms, strict=True)]
        errors = _expected_error(trials, examples)
        best = int(errors.argmin())
        if errors[best] >= (1 - parameters.least_gain) * error:
            break
        error, scores = errors[best], [trial[best] for trial in trials]
        chosen.append(best)
    order = list(dict.fromkeys(chosen))
    centres, spreads = landmark_model(at[:, order], ranges[order], parameters)
    weights = step * np.array([chosen.count(column) for column in order])
    return SoftDetector(usable[order], centres, spreads, weights, parameters.tails)


def _without(at: Array, index: int) -> Array:
    """The other examples' features. A lone example has to stand in for them."""
    return np.delete(at, index, axis=0) if len(at) > 1 else at


def _expected_error(scores: Sequence[Array], examples: Sequence[Candidates]) -> Array:
    pairs = zip(scores, examples, strict=True)
    return np.mean(
        [softmax(score, axis=-1) @ example.distances for score, example in pairs], axis=0
    )
