"""A linear model of every point at once, for the subjects that have the point."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ..geometry.arrays import Array

# Of a standardised column, less than this left over means that the others explain it.
_COLLINEAR = 1e-7


@dataclass(frozen=True, eq=False)
class Design:
    """What is tested, what is adjusted for, and how subjects may be exchanged."""

    tested: Array
    """(n, contrasts)."""
    nuisance: Array
    """(n, columns), without the intercept."""
    units: Array
    """(n,) codes from 0. The scans of a unit are averaged, and so move as one."""
    strata: Array
    """(units,) codes from 0. Each stratum has its own intercept, and no unit leaves it."""

    @classmethod
    def of(
        cls, tested: Array, nuisance: Array, blocks: Array | None = None, *, within: bool = False
    ) -> Design:
        """Exchange subjects freely, `within` their `blocks`, (n,), or else as whole blocks."""
        alone = np.arange(len(tested))
        codes = alone if blocks is None else np.unique(blocks, return_inverse=True)[1]
        if within:
            return cls(tested, nuisance, alone, codes)
        return cls(tested, nuisance, codes, np.zeros(codes.max() + 1, int))


class Regression:
    """Least squares for the `points` that exactly the `present` subjects, (n,), have.

    Attributes:
        basis: Orthonormal rows over the units: first the contrasts, then the nuisance.
        solver: From `residuals` to the contrasts' coefficients, if estimable.
        alive: Whether each unit has anyone present.
        freedom: The residual degrees of freedom.
        estimable: Whether the contrasts can be told from the nuisance, with freedom to spare.
    """

    def __init__(self, design: Design, present: Array, points: Array) -> None:
        self.points, self.contrasts = points, design.tested.shape[1]
        self.alive = np.bincount(design.units, present) > 0
        self._strata = design.strata
        self._unit_means = _averaging(design.units, present)
        self._stratum_means = _averaging(design.strata, self.alive)

        self._nuisance = span(self._centred(standardised(design.nuisance)))
        tested = span(self.residuals(standardised(design.tested)))
        self.basis = np.vstack([tested, self._nuisance])
        intercepts = len(np.unique(design.strata[self.alive]))
        self.freedom = int(self.alive.sum()) - intercepts - len(self.basis)
        self.estimable = len(tested) == self.contrasts and self.freedom > 0
        if self.estimable:
            self.solver = np.linalg.solve(tested @ self.residuals(design.tested), tested)

    def residuals(self, values: Array) -> Array:
        """What the nuisance leaves of values, (n, ...), as (units, columns); 0 where absent."""
        centred = self._centred(values.reshape(len(values), -1))
        centred -= self._nuisance.T @ (self._nuisance @ centred)
        return centred

    def effects(self, values: Array) -> Array:
        """The contrasts' coefficients for values, (n, ...), as (contrasts, ...)."""
        return (self.solver @ self.residuals(values)).reshape(-1, *values.shape[1:])

    def understatement(self, values: Array) -> float:
        """How many times the contrasts' variance exceeds what equal spreads would give.

        It is the robust (HC2) estimate over the ordinary one, pooled over values, (n, ...).
        """
        tested, residuals = self.basis[: self.contrasts], self.residuals(values)
        squares = ((residuals - tested.T @ (tested @ residuals)) ** 2).sum(axis=1)
        intercepts = self._stratum_means.sum(axis=0)
        left = np.maximum(1 - intercepts - (self.basis**2).sum(axis=0), _COLLINEAR)
        robust = (tested**2).mean(axis=0) @ (squares / left)
        return float(robust * self.freedom / squares.sum()) if squares.any() else 1.0

    def total_squares(self, values: Array) -> float:
        """The units' sum of squares about their mean, for values, (n, ...)."""
        means = self._unit_means @ values.reshape(len(values), -1)
        return float(np.vdot(means, means) - (means.sum(axis=0) ** 2).sum() / self.alive.sum())

    def _centred(self, values: Array) -> Array:
        means = self._unit_means @ values
        means -= (self._stratum_means @ means)[self._strata]
        means[~self.alive] = 0
        return means


def regressions(design: Design, valid: Array) -> list[Regression]:
    """One for each pattern in `valid`, (n, p), that leaves the contrasts estimable."""
    patterns: dict[bytes, list[int]] = {}
    for point, present in enumerate(valid.T):
        patterns.setdefault(present.tobytes(), []).append(point)
    fits = (Regression(design, valid[:, group[0]], np.array(group)) for group in patterns.values())
    return [fit for fit in fits if fit.estimable]


def standardised(columns: Array) -> Array:
    """Columns with no mean and unit length; a constant one becomes zero."""
    centred = columns - columns.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    return centred / np.where(np.ptp(columns, axis=0) > 0, lengths, np.inf)


def span(columns: Array) -> Array:
    """Orthonormal rows that span columns of up to unit length."""
    left, strengths, _ = np.linalg.svd(columns, full_matrices=False)
    return left[:, strengths > _COLLINEAR].T


def _averaging(codes: Array, present: Array) -> csr_array:
    counts = np.bincount(codes, present)
    columns = np.flatnonzero(present)
    rows = codes[columns]
    return csr_array((1 / counts[rows], (rows, columns)), shape=(len(counts), len(codes)))
