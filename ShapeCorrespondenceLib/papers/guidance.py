"""Ward and Hamarneh's guidance: a classifier per landmark, and descent to what it detects.

Distances here are counted in samples, as in the paper.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from ..features.outline import KINDS, PAPER_KINDS
from ..geometry.arrays import Array
from ..registration.contour.outline import SAMPLES, apart, even_arcs
from ..work.archive import Record
from .classifier import train_classifier

ALPHA = 0.01
"""The paper's: how quickly the target error loses its dominance in equation 1."""
HALF = SAMPLES / 2
"""The largest basin error."""


@dataclass(frozen=True, eq=False)
class LandmarkClassifier(Record):
    """One landmark's classifier, and the features that it sees."""

    columns: Array
    classifier: Any

    @classmethod
    def train(
        cls, columns: Array, features: Array, arcs: Array, closed: bool, prototype: Any
    ) -> LandmarkClassifier:
        """Learn from the examples' `features`, (m, SAMPLES, f), and the landmark's `arcs`."""
        labels = _labels(arcs, closed)
        table = features[..., columns].reshape(labels.size, -1)
        return cls(columns, train_classifier(prototype, table, labels.ravel()))

    def targets(self, features: Array, closed: bool) -> Array:
        """The arcs detected on an outline with these `features`; none if it lacks some."""
        table = features[:, self.columns]
        if not np.isfinite(table).all():
            return np.empty(0)
        return thin(np.asarray(self.classifier.predict(table), bool), closed)


def select_classifier(
    features: Array,
    arcs: Array,
    threshold: float,
    closed: bool,
    prototype: Any,
    report: Callable[[], None],
) -> LandmarkClassifier | None:
    """The classifier that minimises equation 1, by brute force. `threshold` is t, in samples."""
    classifiers, errors = [], []
    for columns in _subsets(features, arcs, closed):
        report()
        classifier = LandmarkClassifier.train(columns, features, arcs, closed, prototype)
        rows = zip(features, arcs, strict=True)
        found = [
            target_and_basin_errors(classifier.targets(own, closed), at, closed) for own, at in rows
        ]
        classifiers.append(classifier)
        errors.append(np.mean(found, axis=0))
    if not classifiers:
        return None
    target, basin = np.transpose(errors)
    return classifiers[overall_errors(target, basin, threshold).argmin()]


def overall_errors(target: Array, basin: Array, threshold: float) -> Array:
    """Equation 1, for every subset's mean target and basin errors."""
    if np.any((target < threshold) & (basin < HALF - threshold)):
        return target + basin / (HALF + 1)
    return target / (ALPHA * np.maximum(target - threshold, 0) + 1) + basin


def target_and_basin_errors(targets: Array, arc: float, closed: bool) -> tuple[float, float]:
    """How far the nearest target is from the landmark, and how near the next is to that one."""
    if not len(targets):
        return HALF, HALF
    misses = np.abs(apart(targets, np.array(arc), closed)) * SAMPLES
    nearest = misses.argmin()
    gaps = np.abs(apart(np.delete(targets, nearest), targets[nearest], closed)) * SAMPLES
    return round(misses[nearest]), HALF - gaps.min(initial=HALF)


def thin(detected: Array, closed: bool) -> Array:
    """The arc of the middle of each stretch of `detected` samples."""
    first = int(detected.argmin()) if closed else 0
    edges = np.flatnonzero(np.diff(np.r_[False, np.roll(detected, -first), False]))
    middles = (edges[::2] + edges[1::2] - 1) / 2 + first
    return middles / len(detected) % 1 if closed else middles / (len(detected) - 1)


def distance_transform(targets: Array, arcs: Array, closed: bool) -> Array:
    """The distance from each of `arcs` to the nearest target."""
    return np.abs(apart(targets, arcs[:, None], closed)).min(axis=-1)


def descend(arcs: Array, targets: Sequence[Array], closed: bool) -> Array:
    """Move each landmark down its distance transform. None may pass another. NaNs stay."""
    known = np.flatnonzero(np.isfinite(arcs))
    order = known[np.argsort(arcs[known] % 1 if closed else arcs[known])]
    now = arcs[order] % 1 if closed else arcs[order]
    goals = now.copy()
    for row, landmark in enumerate(order):
        # The slope is constant, and leads to the nearest target.
        ways = apart(targets[landmark], now[row], closed)
        goals[row] += ways[np.abs(ways).argmin()] if len(ways) else 0
    for _ in range(SAMPLES if len(order) else 0):
        room = np.diff(now, append=now[0] + 1 if closed else np.inf) - 1 / SAMPLES
        room = np.clip(room / 2, 0, 1 / SAMPLES)
        moves = np.clip(goals - now, -np.roll(room, 1), room)
        now += moves
        if np.abs(moves).max() < 1e-9:
            break
    reached = arcs.copy()
    reached[order] = now
    return reached


def _subsets(features: Array, arcs: Array, closed: bool) -> list[Array]:
    """Every subset of the paper's six features at each scale, and every pair across scales.

    With few examples many tie in equation 1, so those where the landmark stands out come first.
    """
    spreads = features.std(axis=(0, 1))
    offsets = features[_labels(arcs, closed)] - features.mean(axis=(0, 1))
    salience = np.mean(offsets**2, axis=0) / np.where(spreads > 1e-6, spreads**2, np.nan)
    table = np.arange(len(PAPER_KINDS) * features.shape[-1] // len(KINDS)).reshape(
        len(PAPER_KINDS), -1
    )
    subsets = [
        subset
        for size in range(len(table), 0, -1)
        for same_scale in table.T
        for subset in combinations(same_scale, size)
    ]
    unique = map(np.array, dict.fromkeys([*subsets, *combinations(table.ravel(), 2)]))
    usable = [columns for columns in unique if np.isfinite(salience[columns]).all()]
    return sorted(usable, key=lambda columns: -salience[columns].mean().round(3))


def _labels(arcs: Array, closed: bool) -> Array:
    """True at the sample nearest to each example's landmark, (m, SAMPLES)."""
    gaps = np.abs(apart(even_arcs(SAMPLES, closed), arcs[:, None], closed))
    return np.arange(SAMPLES) == gaps.argmin(axis=1)[:, None]
