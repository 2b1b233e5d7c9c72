"""How unusual a new shape is, against a cohort that it was no part of.

Only displacement along the normal counts. A cohort's points were slid along its own shapes to
agree, which no later subject enjoys, so sliding would make every newcomer look unusual.
Landmarks have no normals, and count in every direction.
Each person counts once, however many scans they have.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from ..core.covariates import person_weights
from ..core.sample import ShapeSample
from ..geometry.arrays import Array
from .displacement import SmallMotions, outward_normals
from .shape_model import ShapeModel, principal_axes

FEWEST = 3
"""People in a cohort, for there to be a spread once one is left out."""

_COVERAGE = 0.95
# The middle of this many modes is a minor one. Contours have fewer that can be trusted: they are
# optimised together, which shrinks the later modes for the cohort's own members alone.
_LEADING = {"contour": 12, "surface": 50, "landmarks": 12}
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
    """(p,): outward displacement in standard deviations; 0 where the point is missing.

    For a landmark it is the root mean square over the axes.
    """


class Norms:
    """A model's cohort, or a part of it. `covariates`, (n, k), are what to adjust for."""

    def __init__(
        self, model: ShapeModel, sample: ShapeSample, covariates: Array | None = None
    ) -> None:
        mean = sample.shape_of(model.mean_)
        self._model, self._valid, self._leading = model, sample.valid, _LEADING[mean.kind]
        self._motions = sample.cells and SmallMotions(
            model.mean_, outward_normals(mean), model.weights_, model.bodies_
        )
        self._offsets = model.align(sample.points)
        self._offsets -= model.mean_
        self._persons = sample.persons
        self._design = np.column_stack(
            [np.ones(len(sample)), *([] if covariates is None else [covariates])]
        )
        self._whole = self._spread(np.ones(sample.shape[1], bool))

    def score(self, points: Array, valid: Array, covariates: ArrayLike = ()) -> Score:
        """Score a shape, (p, d). A partial one is compared with the same part of the cohort."""
        spread = self._whole if valid.all() else self._spread(valid)
        offsets = self._model.align(points[None]) - self._model.mean_
        score = spread.score(self._heights(offsets, valid[None])[0], np.append(1, covariates))
        if self._motions:
            return score
        squares = score.standard_scores.reshape(len(points), -1) ** 2
        return replace(score, standard_scores=np.sqrt(squares.mean(axis=1)))

    def _spread(self, part: Array) -> _Spread:
        known = self._valid & part
        heights = self._heights(self._offsets, known)
        each = heights.shape[1] // known.shape[1]
        weights, known = self._model.weights_.repeat(each), known.repeat(each, axis=1)
        return _Spread(heights, known, weights, self._design, self._persons, self._leading)

    def _heights(self, offsets: Array, known: Array) -> Array:
        if not self._motions:
            return offsets.reshape(len(offsets), -1)
        return self._motions.heights(offsets, known, scaling=self._model.scaling)


class _Spread:
    """The cohort's heights, (n, p), where they are `known`, about their regression on `design`."""

    def __init__(
        self,
        heights: Array,
        known: Array,
        weights: Array,
        design: Array,
        persons: Array,
        leading: int,
    ) -> None:
        shares = person_weights(persons)
        roots, counts = np.sqrt(shares)[:, None], shares @ known
        self._scored = counts > design.shape[1] + 0.5
        counts = np.maximum(counts, design.shape[1] + 0.5)
        heights = np.where(known, heights, shares @ (heights * known) / counts)
        lengths = np.linalg.norm(design, axis=0)
        solver = np.linalg.pinv(design * roots / lengths) / lengths[:, None]
        self._slopes, self._covariance = solver @ (heights * roots), solver @ solver.T
        rows = (heights - design @ self._slopes) * roots * known * self._scored
        variances = (rows**2).sum(axis=0) / (counts - design.shape[1])
        self._deviations = np.maximum(np.sqrt(variances), 1e-6 * np.sqrt(variances.max()) + _TINY)

        self._roots = np.sqrt(weights) * self._scored
        rows *= self._roots
        self._axes = principal_axes(rows, None, _TINY)
        squares = ((rows @ self._axes.T) ** 2).sum(axis=0)
        # Directions that the cohort never took get the variance of a minor mode.
        minor = squares[: min(leading, persons.max())]
        self._ridge = float(np.median(minor)) if len(minor) else _TINY
        self._shrinkage = squares / (squares + self._ridge)

        distances = np.full(len(rows), np.nan)
        inside = rows @ self._axes.T * np.sqrt(self._shrinkage)
        for own in np.split(np.argsort(persons), np.bincount(persons).cumsum()[:-1]):
            kept = np.eye(len(own)) - (design * roots)[own] @ solver[:, own]
            # The only person of a level has no one to be compared with.
            if np.linalg.eigvalsh(kept)[0] > 1e-6:
                products = (rows[own] @ rows[own].T - inside[own] @ inside[own].T) / self._ridge
                distances[own] = _left_out(products, kept)
        used = np.isfinite(distances)
        people = len(set(persons[used]))
        # One value for each person, spread as the scans' are.
        levels = (np.arange(people) + 0.5) / people
        left_out = np.quantile(distances[used], levels, weights=shares[used], method="inverted_cdf")
        self._typical = max(float(np.median(left_out)), _TINY)
        self._left_out = left_out / self._typical

    def score(self, heights: Array, design: Array) -> Score:
        # The expected shape is an estimate too, which widens a newcomer's spread about it.
        widening = np.sqrt(1 + design @ self._covariance @ design)
        offsets = (heights - design @ self._slopes) * self._scored / widening
        row = offsets * self._roots
        squares = (row**2).sum() - (row @ self._axes.T) ** 2 @ self._shrinkage
        distance = float(np.sqrt(max(squares, 0) / self._ridge)) / self._typical
        count = len(self._left_out)
        p = np.interp(distance, self._left_out, np.arange(count, 0, -1) / (count + 1), left=1)
        return Score(distance, _limit(self._left_out), float(p), offsets / self._deviations)


def _left_out(products: Array, kept: Array) -> Array:
    """One person's distances from the others' fit, by Woodbury's identity.

    `products` are those of their residuals under the whole cohort's inverse scatter, and `kept` is
    their block of I - H. Both are of rows that were divided by the root of their number.
    """
    away = np.linalg.inv(kept)
    squares = away @ (products + products @ np.linalg.solve(kept - products, products)) @ away
    leverages = (np.diag(away) - 1) * len(kept)
    return np.sqrt(np.maximum(np.diag(squares), 0) * len(kept) / (1 + leverages))


def _limit(distances: Array) -> float:
    """From the ranks if the cohort is large enough to have a top 5%; else as for a log-normal."""
    count = len(distances)
    if count / (count + 1) >= _COVERAGE:
        return float(np.quantile(distances, _COVERAGE, method="weibull"))
    logs = np.log(np.maximum(distances, 1e-6))
    reach = stdtrit(count - 1, _COVERAGE) * logs.std(ddof=1) * np.sqrt(1 + 1 / count)
    return float(max(np.exp(logs.mean() + reach), distances.max()))
