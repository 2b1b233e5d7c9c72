"""Freedman-Lane permutation tests, of each point and of the whole shape.

Shuffling the nuisance model's residuals is the same as shuffling the model's orthonormal basis the
other way, so a batch of permutations is one matrix product for each column of the design.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc

from ..geometry.arrays import Array
from .regression import Regression

# A batch's products, permutations by points, fit in the processor's cache.
_BATCH, _POINTS_AT_ONCE = 250, 512
# A permutation that only swaps equals must count as a tie, whatever the rounding.
_TIE = 1e-10
_TINY = 1e-300


@dataclass(frozen=True)
class Shuffles:
    """The same `count` random orders each time, in batches of (orders, units)."""

    strata: Array
    count: int
    on_batch: Callable[[int, int], None] | None = None
    """Called with the orders done and `count`."""

    def __iter__(self) -> Iterator[Array]:
        random = np.random.default_rng(0)
        places = np.argsort(np.argsort(self.strata, kind="stable"))
        for done in range(0, self.count, _BATCH):
            if self.on_batch:
                self.on_batch(done, self.count)
            keys = random.random((min(_BATCH, self.count - done), len(self.strata)))
            yield np.argsort(self.strata + keys)[:, places]


@dataclass(frozen=True, eq=False)
class PointTests:
    """Values for each point, (p,). They are NaN where too few subjects have the point."""

    effects: Array
    """(contrasts, p)."""
    errors: Array
    """The effects' standard errors, (contrasts, p)."""
    f: Array
    p: Array
    p_fdr: Array
    p_fwe: Array


@dataclass(frozen=True)
class ShapeTest:
    f: float
    """Goodall's ratio of mean squares."""
    p: float
    explained: float
    """The term's share of the total sum of squares, after the other terms."""


def point_tests(fits: Sequence[Regression], values: Array, shuffles: Shuffles) -> PointTests:
    """Test values, (n, p), with family-wise control by the maximum statistic."""
    size, contrasts = values.shape[1], fits[0].contrasts
    effects, errors = np.full((2, contrasts, size), np.nan)
    shares, freedom = np.full((2, size), np.nan)
    parts = []
    for fit in fits:
        residuals = fit.residuals(values[:, fit.points])
        lengths = np.linalg.norm(residuals, axis=0)
        effects[:, fit.points] = fit.solver @ residuals
        residuals /= np.maximum(lengths, _TINY)
        share = np.minimum(((fit.basis[:contrasts] @ residuals) ** 2).sum(axis=0), 1 - _TIE)
        shares[fit.points], freedom[fit.points] = share, fit.freedom
        scatter = lengths * np.sqrt((1 - share) / fit.freedom)
        errors[:, fit.points] = np.outer(np.linalg.norm(fit.solver, axis=1), scatter)
        parts.append((fit, residuals))

    reached, extremes = _null_distribution(parts, shares - _TIE, shuffles)
    beyond = np.searchsorted(np.sort(extremes), _tail(shares - _TIE, contrasts, freedom), "right")
    p, p_fwe = np.where(np.isnan(shares), np.nan, [reached + 1, beyond + 1]) / (shuffles.count + 1)
    f = shares / (1 - shares) * freedom / contrasts
    return PointTests(effects, errors, f, p, false_discovery(p), p_fwe)


def shape_test(
    fits: Sequence[Regression], offsets: Array, weights: Array, shuffles: Shuffles
) -> ShapeTest:
    """Test all coordinates at once: Procrustes ANOVA of `offsets` from the mean, (n, p, d)."""
    parts, total, adjusted, observed = [], _TINY, 0.0, 0.0
    for fit in fits:
        values = offsets[:, fit.points]
        values *= np.sqrt(weights[fit.points, None])
        total += fit.total_squares(values)
        residuals = fit.residuals(values)
        if residuals.shape[1] > len(residuals):
            # Only the products between subjects matter, and a square factor keeps those.
            strengths, axes = np.linalg.eigh(residuals @ residuals.T)
            residuals = axes * np.sqrt(np.maximum(strengths, 0))
        adjusted += (residuals**2).sum()
        observed += ((fit.basis[: fit.contrasts] @ residuals) ** 2).sum()
        parts.append((fit, residuals))

    share, reached = min(observed / max(adjusted, _TINY), 1 - _TIE), 0
    for orders in shuffles:
        sums = np.zeros((2, len(orders)))
        for fit, residuals in parts:
            squares = _squares(_shuffled(fit, orders), residuals, fit.contrasts)
            sums += [part.sum(axis=1) for part in squares]
        reached += int((sums[0] >= (share - _TIE) * (adjusted - sums[1])).sum())
    freedom = np.average([fit.freedom for fit in fits], weights=[len(fit.points) for fit in fits])
    f = share / (1 - share) * freedom / fits[0].contrasts
    return ShapeTest(float(f), (reached + 1) / (shuffles.count + 1), float(observed / total))


def false_discovery(p: Array) -> Array:
    """Benjamini and Hochberg's adjusted p-values. NaN stays NaN and does not count."""
    count = np.isfinite(p).sum()
    falling = np.argsort(p)[:count][::-1]
    adjusted = np.full(len(p), np.nan)
    adjusted[falling] = np.minimum.accumulate(p[falling] * (count / np.arange(count, 0, -1)))
    return adjusted


def _null_distribution(
    parts: Sequence[tuple[Regression, Array]], observed: Array, shuffles: Shuffles
) -> tuple[Array, Array]:
    """How often each point's `observed` share is reached, and each order's smallest tail."""
    reached, extremes = np.zeros(len(observed), int), []
    for orders in shuffles:
        largest = {fit.freedom: np.zeros(len(orders)) for fit, _ in parts}
        for fit, residuals in parts:
            basis = _shuffled(fit, orders)
            for start in range(0, len(fit.points), _POINTS_AT_ONCE):
                some = slice(start, start + _POINTS_AT_ONCE)
                shares, nuisance = _squares(basis, residuals[:, some], fit.contrasts)
                shares /= 1 + _TIE / 100 - nuisance
                reached[fit.points[some]] += (shares >= observed[fit.points[some]]).sum(axis=0)
                largest[fit.freedom] = np.maximum(largest[fit.freedom], shares.max(axis=1))
        # Points that fewer subjects have reach larger shares by chance; their tails compare.
        tails = [_tail(top, fit.contrasts, freedom) for freedom, top in largest.items()]
        extremes.append(np.min(tails, axis=0))
    return reached, np.concatenate(extremes)


def _shuffled(fit: Regression, orders: Array) -> Array:
    """The basis under each order, (rows, orders, units).

    An order that leads to an absent unit is followed until it leads to a present one. That gives a
    uniform permutation of those present, which agrees with the neighbouring points' where it can.
    """
    if not fit.alive.all():
        full, orders = orders, orders.copy()
        rows, columns = np.nonzero(~fit.alive[orders] & fit.alive)
        while len(rows):
            orders[rows, columns] = full[rows, orders[rows, columns]]
            absent = ~fit.alive[orders[rows, columns]]
            rows, columns = rows[absent], columns[absent]
        orders[:, ~fit.alive] = np.flatnonzero(~fit.alive)
    return fit.basis.take(orders, axis=1)


def _squares(basis: Array, residuals: Array, contrasts: int) -> tuple[Array, Array]:
    """The sums of squares of the contrasts and of the nuisance, each (orders, columns)."""
    products = basis @ residuals
    products *= products
    return products[:contrasts].sum(axis=0), products[contrasts:].sum(axis=0)


def _tail(shares: Array, contrasts: int, freedom: Array | int) -> Array:
    """The F distribution's upper tail, from the term's share of the residual sum of squares."""
    return betainc(freedom / 2, contrasts / 2, np.clip(1 - shares, 0, 1))
