"""The yes-or-no classifier that `guided` uses unless it is given one from scikit-learn."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.parameters import LandmarkParameters
from ..geometry.arrays import Array
from ..landmarks.scoring import landmark_model
from ..work.archive import Record


@dataclass(frozen=True, eq=False)
class NaiveBayes(Record):
    """Gaussian naive Bayes with a floor on the positives' variance, so that one is enough."""

    centres: Array
    spreads: Array
    means: Array
    deviations: Array
    threshold: float = 0.0

    @classmethod
    def fit(cls, features: Array, labels: Array) -> NaiveBayes:
        """Learn from `features`, (n, f), and boolean `labels`, (n,)."""
        means, deviations = features.mean(axis=0), features.std(axis=0)
        parts = (
            *landmark_model(features[labels], deviations, LandmarkParameters()),
            means,
            deviations,
        )
        # Stopping a third short of the least typical positive's odds leaves room for new subjects.
        least = float(cls(*parts)._log_odds(features[labels]).min())
        return cls(*parts, threshold=least - max(least / 3, 1))

    def predict(self, features: Array) -> Array:
        return self._log_odds(features) >= self.threshold

    def _log_odds(self, features: Array) -> Array:
        ours = -(((features - self.centres) / self.spreads) ** 2) / 2 - np.log(self.spreads)
        others = -(((features - self.means) / self.deviations) ** 2) / 2 - np.log(self.deviations)
        return np.sum(ours - others, axis=-1)


def train_classifier(prototype: Any, features: Array, labels: Array) -> Any:
    """A fitted copy of the scikit-learn classifier `prototype`, or a `NaiveBayes` if it is None."""
    if prototype is None:
        return NaiveBayes.fit(features, labels)
    from sklearn.base import clone

    return clone(prototype).fit(features, labels)
