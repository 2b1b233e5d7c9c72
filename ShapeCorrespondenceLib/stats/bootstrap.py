"""The wild bootstrap, of each point and of the whole shape.

Each draw flips the sign of some people's residuals from the model without the term, so everyone
keeps their own spread. The statistic is the contrasts' sum of squares over their robust variance.
Both are quadratic in the signs, so a batch of draws is two matrix products for each column of the
design, and for the whole shape needs only the products between people.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.special import fdtrc, stdtrit

from ..geometry.arrays import Array, dots, norms, unit
from .description import LEVEL
from .regression import Regression

_BATCH = 250
# Flips understate a small group's chance effect by the part of it that the others' residuals took
# up. So its leverage is allowed for in full once it has this share of the degrees of freedom.
_SIZEABLE = 1 / 3
# A draw that flips everyone or no one must count as a tie, even in single precision.
_TIE = 1 - 1e-4
# The least variance, as a share of the residuals' sum of squares. It is above their rounding.
_FLOOR = 1e-6
_TINY = 1e-300


@dataclass(frozen=True)
class Flips:
    """The same `count` draws of a sign for each of `people` each time, as (draws, people)."""

    people: int
    count: int
    random_state: int = 0
    on_batch: Callable[[int, int], None] | None = None
    """Called with the draws done and `count`."""

    def __iter__(self) -> Iterator[Array]:
        random = np.random.default_rng(self.random_state)
        for done in range(0, self.count, _BATCH):
            if self.on_batch:
                self.on_batch(done, self.count)
            size = min(_BATCH, self.count - done), self.people
            yield random.choice(np.array([-1, 1], np.float32), size)


@dataclass(frozen=True, eq=False)
class PointTests:
    """Values for each point, (p,). They are NaN where too few subjects have the point."""

    effects: Array
    """(contrasts, p)."""
    errors: Array
    """The effects' standard errors, (contrasts, p), and their degrees of `freedom`."""
    freedom: Array
    f: Array
    p: Array
    p_fwe: Array

    @property
    def margins(self) -> Array:
        """Half the width of each effect's 95% confidence interval, (contrasts, p)."""
        return stdtrit(self.freedom, 1 - LEVEL / 2) * self.errors


@dataclass(frozen=True)
class ShapeTest:
    f: float
    """The term's sum of squares over what chance would give: Goodall's F, for equal groups."""
    p: float
    explained: float
    """The term's share of the total sum of squares, after the other terms."""
    z: float
    """How many standard deviations the log of `f` lies above the mean of the draws'."""
    squares: float
    """The term's sum of squares, and `error`, the residual mean square, over the model's rows."""
    error: float


class _Statistic:
    """A regression's statistic for residuals r, as weights of its rows.

    A variance that rests on a few of the people is noisy, and goes with their mean where they are
    skewed. Given everyone's `spreads`, (people,), it is steadied with the others' residuals, each
    relative to their spread, by as much as makes it rest on all.

    The sum of squares is that of `fit.tested @ r`. Its variance is `own(r)`, less the sum of the
    products of `fit.basis @ r` with `refit @ r`. No flip changes the first.
    """

    def __init__(self, fit: Regression, spreads: Array | None = None) -> None:
        unseen, freedoms = np.array([fit.reliability(row) for row in fit.tested]).T
        freedom, most = freedoms.mean(), min(fit.freedom, len(np.unique(fit.persons)))
        self.share = min(freedom / most, 1)
        prior = 0 if spreads is None else 1 / self.share - 1
        self.freedom = float((1 + prior) ** 2 / (1 / freedom + prior**2 / most))
        # A variance that no residual shows, as of a person alone in a group, is pooled too.
        own = np.ones(len(fit.persons)) if spreads is None else spreads[fit.persons]
        pooled = unseen.sum() + prior * (fit.tested**2 @ own).sum() / own
        pooled /= fit.freedom * (1 + prior)
        self.fit, self.pooled = fit, pooled + _FLOOR
        self.weights = (fit.inflation @ fit.tested.T).T / np.sqrt(1 + prior)
        self.refit = 2 * pooled * fit.basis - (pooled * fit.basis) @ fit.basis.T @ fit.basis
        for weights in self.weights:
            fitted = fit.by_person @ (fit.basis * weights).T
            self.refit += 2 * weights * fitted[fit.persons].T - fitted.T @ fitted @ fit.basis

    def own(self, residuals: Array) -> Array:
        scores = (self.fit.by_person @ (row[:, None] * residuals) for row in self.weights)
        return sum((x**2).sum(axis=0) for x in scores) + self.pooled @ residuals**2

    def observed(self, residuals: Array, axes: int) -> Array:
        fitted = self.fit.basis @ residuals
        variance = self.own(residuals) - (fitted * (self.refit @ residuals)).sum(axis=0)
        squares = (fitted[: self.fit.contrasts] ** 2).sum(axis=0)
        return _summed(squares, axes) / np.maximum(_summed(variance, axes), _TINY)

    def tail(self, f: Array) -> Array:
        """Points that fewer people have reach larger values by chance; their tails compare."""
        return fdtrc(self.fit.contrasts, self.freedom, np.asarray(f, float))


def point_tests(
    fits: Sequence[Regression],
    values: Array,
    flips: Flips,
    penalties: Array | None = None,
    tolerances: Array | None = None,
) -> PointTests:
    """Test values, (n, p), with family-wise control by the most extreme statistic.

    Before the most extreme is chosen, each column's tail is multiplied by its `penalties`, (p,).
    An effect counts only as far as it exceeds its `tolerances`, (p,).
    Vectors, (n, p, d), are tested by their sums over the axes, and their effects are lengths.
    """
    axes = values[0, 0].size
    size, contrasts = values.shape[1], fits[0].contrasts
    penalties = np.ones(size) if penalties is None else penalties
    effects, errors, freedom = np.full((3, contrasts, size), np.nan)
    f, tails = np.full((2, size), np.nan)
    parts, spreads = [], _spreads(fits, values, flips.people) if size > 1 else None
    for fit in fits:
        statistic = _Statistic(fit, spreads)
        inflation = fit.partial_inflation(min(statistic.share / _SIZEABLE, 1))
        alike = (fit.points[penalties[fit.points] == x] for x in np.unique(penalties[fit.points]))
        for points in (chunk for some in alike for chunk in fit.of_points(some).chunks()):
            residuals = fit.residuals(values[:, points])
            effects[:, points], errors[:, points], freedom.T[points] = _sizes(fit, residuals, axes)
            f[points] = statistic.observed(residuals, axes)
            if tolerances is not None:
                sizes = np.maximum(norms(effects[:, points].T), _TINY)
                f[points] *= (np.maximum(sizes - tolerances[points], 0) / sizes) ** 2
            tails[points] = statistic.tail(f[points] * _TIE) * penalties[points]
            residuals = inflation @ residuals
            variances = np.maximum(_summed(statistic.own(residuals), axes), _TINY)
            residuals /= np.sqrt(variances).repeat(axes)
            parts.append((statistic, points, residuals.astype(np.float32)))

    reached, extremes = np.zeros(size, int), []
    for signs in flips:
        smallest = np.full(len(signs), np.inf)
        for statistic, points, residuals in parts:
            drawn = _drawn(statistic, signs[:, statistic.fit.persons], residuals, axes)
            reached[points] += (drawn >= (f[points] * _TIE).astype(np.float32)).sum(axis=0)
            tail = statistic.tail(drawn.max(axis=1)) * penalties[points[0]]
            smallest = np.minimum(smallest, tail)
        extremes.append(smallest)
    beyond = np.searchsorted(np.sort(np.concatenate(extremes)), tails, "right")
    p, p_fwe = np.where(np.isnan(f), np.nan, np.array([reached, beyond]) + 1) / (flips.count + 1)
    return PointTests(effects, errors, freedom, f, p, p_fwe)


def shape_test(
    fits: Sequence[Regression], columns: Array, flips: Flips, counted: float = 1
) -> ShapeTest:
    """Test all `columns`, (n, k), at once: Procrustes ANOVA, if they are weighted coordinates.

    Only the share `counted` of the term's sum of squares is taken as evidence.
    """
    forms, observed = np.zeros((2, flips.people, flips.people)), np.zeros(2)
    total, error = _TINY, 0.0
    for fit in fits:
        total += fit.total_squares(columns[:, fit.points])
        residuals = fit.residuals(columns[:, fit.points])
        products = residuals @ residuals.T
        error += ((residuals - fit.tested.T @ (fit.tested @ residuals)) ** 2).sum() / fit.freedom
        # The whole model's leverage keeps the rate at 5% where a few people decide the term.
        statistic, inflate, sums = _Statistic(fit), fit.inflation, fit.by_person
        variance = (statistic.weights.T @ statistic.weights) * (fit.persons[:, None] == fit.persons)
        variance += np.diag(statistic.pooled) - fit.basis.T @ statistic.refit
        inflated, people = inflate @ (inflate @ products).T, slice(sums.shape[0])
        for row, form in enumerate((fit.tested.T @ fit.tested, variance)):
            observed[row] += np.vdot(form, products)
            forms[row, people, people] += sums @ (sums @ (form * inflated)).T

    f = observed[0] / max(observed[1], _TINY)
    squares, variances = np.hstack([dots(signs @ forms, signs) for signs in flips])
    p, z = among_draws(f * counted, squares / np.maximum(variances, _TINY))
    return ShapeTest(float(f), p, float(observed[0] / total), z, float(observed[0]), float(error))


def among_draws(ratio: float, drawn: Array) -> tuple[float, float]:
    """The p-value of a ratio of sums of squares, and the standard score of its logarithm."""
    ratios = np.maximum(np.append(drawn, ratio), 0)
    logs = np.log(np.maximum(ratios, _FLOOR))
    z = (logs[-1] - logs.mean()) / max(logs.std(), _FLOOR)
    return float((ratios >= ratios[-1] * _TIE).mean()), float(z)


def _spreads(fits: Sequence[Regression], values: Array, people: int) -> Array:
    """Each person's variance over the whole map, relative to everyone's. No flip changes it."""
    # One point's worth of the usual variance keeps it above zero.
    squares, counts = np.ones((2, people))
    for fit in fits:
        for points in fit.chunks():
            own = fit.residuals(values[:, points]) ** 2
            own /= np.maximum(own.mean(axis=0), _TINY)
            squares += np.bincount(fit.persons, own.sum(axis=1), people)
            counts += np.bincount(fit.persons, minlength=people) * own.shape[1]
    return squares / counts


def _summed(columns: Array, axes: int) -> Array:
    """The sum over each point's `axes`, which are neighbouring columns."""
    return reduce(np.add, (columns[..., axis::axes] for axis in range(axes)))


def _sizes(fit: Regression, residuals: Array, axes: int) -> tuple[Array, Array, Array]:
    """The effects, their errors and their freedom. Those of a vector are along itself."""
    if axes == 1:
        return fit.solver @ residuals, *fit.errors(residuals)
    moves = (fit.solver @ residuals).reshape(fit.contrasts, -1, axes)
    vectors = residuals.reshape(len(residuals), -1, axes)
    errors = [fit.errors(dots(vectors, way)) for way in unit(moves)]
    return norms(moves), np.array([own[0][row] for row, own in enumerate(errors)]), errors[0][1]


def _drawn(statistic: _Statistic, signs: Array, residuals: Array, axes: int) -> Array:
    """The statistic for each draw and point, of residuals whose `own` variance is one."""
    variances = np.ones((len(signs), residuals.shape[1] // axes), np.float32)
    squares = np.zeros_like(variances)
    for row, weights in enumerate(zip(statistic.fit.basis, statistic.refit, strict=True)):
        fitted, refitted = (signs * np.array(weights, np.float32)[:, None]) @ residuals
        refitted *= fitted
        variances -= _summed(refitted, axes)
        if row < statistic.fit.contrasts:
            squares += _summed(np.square(fitted, out=fitted), axes)
    squares /= np.maximum(variances, _FLOOR, out=variances)
    return squares
