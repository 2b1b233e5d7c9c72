"""Finding landmarks as the paper does: carried by description length, then guided."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..features.calibration import Calibration
from ..geometry.arrays import Array
from ..settings import Settings
from ..work.archive import Record
from .chain import calibrated
from .guidance import LandmarkGuide, descend, distance_transform, select_guide
from .outline import SAMPLES, apart, even_places

PAINTED = 0.01
"""The share of the length over which a painted score falls away from a target."""
LEAST_THRESHOLD = 2.0
"""In samples. With one example the paper's rule gives 0, which no subset could meet."""


@dataclass(frozen=True, eq=False)
class Examples:
    """The landmarked outlines after description length has converged. The template comes first."""

    given: Array
    """(m, landmarks): the true places, or NaN."""
    carried: Array
    """(m, landmarks): where the correspondence takes those of the first example that has them."""
    features: Array
    """(m, SAMPLES, f)."""
    misfits: Array
    closed: bool


@dataclass(frozen=True, eq=False)
class GuidedTransfer(Record):
    guides: tuple[LandmarkGuide | None, ...]
    """One for each landmark; all None for `mdl`."""
    calibration: Calibration

    @classmethod
    def learn(
        cls, examples: Examples, settings: Settings, report: Callable[[], None]
    ) -> GuidedTransfer:
        given, closed, prototype = examples.given, examples.closed, settings.classifier
        present = np.isfinite(given)
        misses = np.abs(apart(examples.carried, given, closed))[present]
        threshold = SAMPLES * misses.max(initial=LEAST_THRESHOLD / SAMPLES)
        guides = tuple(
            select_guide(examples.features[rows], at[rows], threshold, closed, prototype, report)
            if settings.method == "guided" and rows.any()
            else None
            for at, rows in zip(given.T, present.T, strict=True)
        )
        found = [_held_out(examples, row, guides, settings) for row in range(len(given))]
        errors = np.abs(apart(np.array(found), given, closed))
        # The example that a landmark is carried from is no test of it.
        errors[present.argmax(axis=0), np.arange(given.shape[1])] = np.nan
        doubts = _doubts(examples.misfits, given.shape[1])
        return cls(guides, calibrated(errors, doubts))

    @property
    def columns(self) -> list[Array]:
        """The features that each landmark uses."""
        return [guide.columns if guide else np.empty(0, int) for guide in self.guides]

    def targets(self, features: Array, closed: bool) -> list[Array]:
        return [guide.targets(features, closed) if guide else np.empty(0) for guide in self.guides]

    def beliefs(self, carried: Array, features: Array, closed: bool) -> Array:
        """Log scores, (landmarks, SAMPLES), that peak at the targets, or else where carried."""
        grid = even_places(SAMPLES, closed)
        costs = [
            distance_transform(targets if len(targets) else carried[[row]], grid, closed)
            for row, targets in enumerate(self.targets(features, closed))
        ]
        return -np.array(costs) / PAINTED

    def find(self, places: Array, given: Array, features: Array, closed: bool) -> Array:
        """Where the landmarks go from `places`. A `given` one stays there."""
        pairs = zip(self.targets(features, closed), given, strict=True)
        targets = [detected if np.isnan(at) else np.array([at]) for detected, at in pairs]
        return np.where(np.isnan(given), descend(places, targets, closed), given)

    def radii(self, misfit: float) -> Array:
        return self.calibration.radius90(_doubts(np.array([misfit]), len(self.guides))[0])


def _doubts(misfits: Array, count: int) -> Array:
    """The errors expected before any is measured: 1% of the length, and more on a poor match."""
    return np.hypot(0.01, misfits / 20)[:, None].repeat(count, axis=1)


def _held_out(
    examples: Examples, row: int, guides: tuple[LandmarkGuide | None, ...], settings: Settings
) -> Array:
    """Where one example's landmarks are found by classifiers trained on the others."""
    targets = []
    for guide, at in zip(guides, examples.given.T, strict=True):
        others = np.isfinite(at) & (np.arange(len(at)) != row)
        if guide is None or not others.any():
            targets.append(np.empty(0))
            continue
        features, closed = examples.features, examples.closed
        trained = LandmarkGuide.train(
            guide.columns, features[others], at[others], closed, settings.classifier
        )
        targets.append(trained.targets(features[row], closed))
    return descend(examples.carried[row], targets, examples.closed)
