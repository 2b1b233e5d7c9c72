"""How unusual a new shape is, against a cohort that it was no part of.

Only displacement along the normal counts. A cohort's points were slid along its own shapes to
agree, which no later subject enjoys, so sliding would make every newcomer look unusual.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from ..geometry.arrays import Array
from ..geometry.shape import Shape
from .displacement import SmallMotions, outward_normals
from .shape_model import ShapeModel, principal_axes

FEWEST = 3
"""Subjects in a cohort, for there to be a spread once one is left out."""

_COVERAGE = 0.95
# The middle of this many modes is a minor one. Contours have fewer that can be trusted: they are
# optimised together, which shrinks the later modes for the cohort's own members alone.
_LEADING = {"contour": 12, "surface": 50}
_TINY = 1e-150


@dataclass(frozen=True, eq=False)
class Score:
    distance: float
    """A Mahalanobis distance, where 1 is the median of the cohort, each left out in turn."""
    limit: float
    """The distance that one in twenty subjects like the cohort's exceeds."""
    p: float
    """The share of such subjects that lie further out. It is at least 1 / (cohort + 1)."""
    standard_scores: Array
    """(p,): outward displacement in standard deviations; 0 where the point is missing."""


class Norms:
    """A model's cohort: its points, (n, p, d), which are `valid`, (n, p), and its `mean`."""

    def __init__(self, model: ShapeModel, mean: Shape, points: Array, valid: Array) -> None:
        self._model, self._valid, self._leading = model, valid, _LEADING[mean.kind]
        self._motions = SmallMotions(model.mean_, outward_normals(mean), model.weights_)
        self._offsets = model.align(points)
        self._offsets -= model.mean_
        self._whole = self._spread(np.ones(valid.shape[1], bool))

    def score(self, points: Array, valid: Array) -> Score:
        """Score a shape, (p, d). A partial one is compared with the same part of the cohort."""
        spread = self._whole if valid.all() else self._spread(valid)
        offsets = self._model.align(points[None]) - self._model.mean_
        return spread.score(self._heights(offsets, valid[None])[0])

    def _spread(self, part: Array) -> _Spread:
        known = self._valid & part
        heights = self._heights(self._offsets, known)
        return _Spread(heights, known, self._model.weights_, self._leading)

    def _heights(self, offsets: Array, known: Array) -> Array:
        return self._motions.heights(offsets, known, scaling=self._model.scaling)


class _Spread:
    """The cohort's heights, (n, p), where they are `known`."""

    def __init__(self, heights: Array, known: Array, weights: Array, leading: int) -> None:
        count, counts = len(heights), known.sum(axis=0)
        self._scored = counts >= 2
        counts = np.maximum(counts, 2)
        self._mean = (heights * known).sum(axis=0) / counts
        rows = (heights - self._mean) * known * self._scored
        # The mean is an estimate too, which widens a newcomer's spread about it.
        variances = (rows**2).sum(axis=0) / (counts - 1) * (1 + 1 / counts)
        self._deviations = np.maximum(np.sqrt(variances), 1e-6 * np.sqrt(variances.max()) + _TINY)

        self._roots = np.sqrt(weights) * self._scored
        rows *= self._roots
        self._axes = principal_axes(rows, None, _TINY)
        squares = ((rows @ self._axes.T) ** 2).sum(axis=0)
        # Directions that the cohort never took get the variance of a minor mode.
        self._ridge = float(np.median(squares[:leading])) if len(squares) else _TINY
        self._shrinkage = squares / (squares + self._ridge)
        # Leaving a row out changes the scatter by rank one (Sherman and Morrison).
        leverages, away = self._squares(rows), count / (count - 1)
        left_out = away * np.sqrt(leverages / (1 - away * leverages))
        self._typical = max(float(np.median(left_out)), _TINY)
        self._left_out = np.sort(left_out) / self._typical

    def score(self, heights: Array) -> Score:
        offsets = (heights - self._mean) * self._scored
        distance = float(np.sqrt(self._squares(offsets * self._roots))) / self._typical
        count = len(self._left_out)
        p = np.interp(distance, self._left_out, np.arange(count, 0, -1) / (count + 1), left=1)
        return Score(distance, _limit(self._left_out), float(p), offsets / self._deviations)

    def _squares(self, rows: Array) -> Array:
        inside = (rows @ self._axes.T) ** 2 @ self._shrinkage
        return np.maximum((rows**2).sum(axis=-1) - inside, 0) / self._ridge


def _limit(distances: Array) -> float:
    """From the ranks if the cohort is large enough to have a top 5%; else as for a log-normal."""
    count = len(distances)
    if count / (count + 1) >= _COVERAGE:
        return float(np.quantile(distances, _COVERAGE, method="weibull"))
    logs = np.log(np.maximum(distances, 1e-6))
    reach = stdtrit(count - 1, _COVERAGE) * logs.std(ddof=1) * np.sqrt(1 + 1 / count)
    return float(max(np.exp(logs.mean() + reach), distances.max()))
