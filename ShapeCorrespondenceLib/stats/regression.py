"""A linear model of every point at once, with variances that assume no equal spread.

People are independent, and each has a spread of their own. Variances are Bell and McCaffrey's
(2002) cluster-robust ones, which for two groups and one scan each are Welch's.
"""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.sparse import csr_array, eye_array

from ..geometry.arrays import Array

Compared = Literal["between", "within", "mixed"]

# Of a standardised column, less than this left over means that the others explain it.
_COLLINEAR = 1e-7
_POINTS_AT_ONCE = 512  # A batch of draws by this many points fits in the processor's cache.
_NONE = np.empty(0, int)


@dataclass(frozen=True, eq=False)
class Design:
    """What is tested, what is adjusted for, and whose each scan is."""

    tested: Array
    """(n, contrasts)."""
    nuisance: Array
    """(n, columns), without the intercept."""
    persons: Array
    """(n,) codes from 0."""
    compared: Compared = "between"
    """"between" averages each person's scans. "within" gives each person an intercept. "mixed"
    uses both kinds of difference, by generalised least squares."""
    correlation: float = 0.0
    """Of one person's scans, for "mixed". It decides only the weights, not the error rate."""

    @property
    def columns(self) -> Array:
        """Those of the whole formula, without the intercept."""
        return np.hstack([self.tested, self.nuisance])


class Regression:
    """Least squares for the `points` that exactly the `present` scans, (n,), have.

    Its rows are people if they are compared "between", and otherwise scans. Given only a design,
    it is of all scans, and serves for any values.

    Attributes:
        persons: Each row's person.
        basis: Orthonormal rows: first the contrasts, then the nuisance with the intercept.
        solver: From `residuals` to the contrasts' coefficients, if estimable.
        freedom: The residual degrees of freedom.
        estimable: Whether the contrasts can be told from the nuisance, with freedom to spare.
    """

    def __init__(self, design: Design, present: Array | None = None, points: Array = _NONE) -> None:
        present = np.ones(len(design.persons), bool) if present is None else present
        self.points, self.contrasts = points, design.tested.shape[1]
        self._to_rows, self.persons = _rows(design, present)
        self._scans = self._to_rows if design.compared == "between" else _only(present)
        intercept = np.full((len(present), 1), len(present) ** -0.5)
        self._nuisance = span(self._to_rows @ np.hstack([intercept, standardised(design.nuisance)]))
        tested = span(self.residuals(standardised(design.tested)))
        self.basis = np.vstack([tested, self._nuisance])
        people = len(np.unique(self.persons))
        self.freedom = len(self.persons) - len(self.basis) - people * (design.compared == "within")
        self.estimable = len(tested) == self.contrasts and self.freedom > 0 and people > 1
        if self.estimable:
            self.solver = np.linalg.solve(tested @ self.residuals(design.tested), tested)

    @property
    def tested(self) -> Array:
        return self.basis[: self.contrasts]

    @cached_property
    def by_person(self) -> csr_array:
        """Sums rows into people, (people, rows)."""
        return membership(self.persons)

    def of_points(self, points: Array) -> Regression:
        """The same model, for some of its points."""
        some = copy(self)
        some.points = points
        return some

    def chunks(self) -> list[Array]:
        return np.array_split(self.points, -(-len(self.points) // _POINTS_AT_ONCE))

    def rows(self, values: Array) -> Array:
        """Values, (n, ...), as the model takes them: (rows, columns)."""
        return self._to_rows @ values.reshape(len(values), -1)

    def residuals(self, values: Array) -> Array:
        """What the nuisance leaves of values, (n, ...), as (rows, columns)."""
        rows = self.rows(values)
        rows -= self._nuisance.T @ (self._nuisance @ rows)
        return rows

    def effects(self, values: Array) -> Array:
        """The contrasts' coefficients for values, (n, ...), as (contrasts, ...)."""
        return (self.solver @ self.residuals(values)).reshape(-1, *values.shape[1:])

    def errors(self, residuals: Array) -> tuple[Array, Array]:
        """The coefficients' standard errors, (contrasts, columns), and their degrees of freedom."""
        left = residuals - self.tested.T @ (self.tested @ residuals)
        pooled = (left**2).sum(axis=0) / self.freedom
        variances, freedoms = [], []
        for row in self.solver:
            scores = self.by_person @ ((self.inflation @ row)[:, None] * left)
            unseen, freedom = self.reliability(row)
            variances.append((scores**2).sum(axis=0) + unseen * pooled)
            freedoms.append(freedom)
        return np.sqrt(variances), np.array(freedoms)

    def reliability(self, contrast: Array) -> tuple[float, float]:
        """For a contrast of rows: the variance that no residual shows, and Satterthwaite's freedom.

        The first is in units of a row's variance. It is that of a person alone in their group.
        """
        weights = self.inflation @ contrast
        own, fitted = self.by_person @ weights**2, self.by_person @ (self.basis * weights).T
        lost = (fitted**2).sum(axis=1)
        seen = (own - lost).sum()
        squares = own @ (own - 2 * lost) + ((fitted.T @ fitted) ** 2).sum()
        freedom = seen**2 / squares if seen > _COLLINEAR * (contrast @ contrast) else 1
        return max(contrast @ contrast - seen, 0), float(max(freedom, 1))

    @cached_property
    def inflation(self) -> csr_array:
        """Undoes the shrinking of each person's residuals by their own part in the fit."""
        return _leverage_correction(self.basis, self.persons)

    def partial_inflation(self, share: float) -> csr_array:
        """The same with only a `share` of the contrasts' leverage: at 0, the nuisance's alone."""
        basis = np.vstack([np.sqrt(share) * self.tested, self._nuisance])
        return _leverage_correction(basis, self.persons)

    def total_squares(self, values: Array) -> float:
        """The rows' sum of squares about their mean, for values, (n, ...)."""
        rows = self._scans @ values.reshape(len(values), -1)
        return float(np.vdot(rows, rows) - (rows.sum(axis=0) ** 2).sum() / len(rows))


def regressions(design: Design, valid: Array) -> list[Regression]:
    """One for each pattern in `valid`, (n, p), that leaves the contrasts estimable."""
    fits = (Regression(design, valid[:, x[0]], x) for x in patterns(valid) if valid[:, x[0]].any())
    return [fit for fit in fits if fit.estimable]


def patterns(valid: Array) -> list[Array]:
    """The columns of `valid`, (n, p), in sets that are alike."""
    packed = np.ascontiguousarray(np.packbits(valid, axis=0).T)
    codes = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)[1]
    return np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])


def coefficients(columns: Array, values: Array, valid: Array) -> Array:
    """Least squares of values, (n, p, ...), on columns, (n, k), where they are `valid`.

    Returns (1 + k, p, ...): the value where all columns are zero, then their slopes.
    """
    lengths = np.linalg.norm(columns, axis=0)
    scales = np.r_[np.sqrt(len(columns)), np.where(lengths > 0, lengths, 1)]
    matrix = np.column_stack([np.ones(len(columns)), columns]) / scales
    found = np.empty((len(scales), *values.shape[1:]))
    for points in patterns(valid):
        solver = np.linalg.pinv(matrix * valid[:, points[:1]], _COLLINEAR) / scales[:, None]
        found[:, points] = np.tensordot(solver, values[:, points], 1)
    return found


def residuals(columns: Array, values: Array, valid: Array) -> Array:
    """What least squares on columns, (n, k), leaves of values, (n, p). It is 0 unless `valid`."""
    fitted = coefficients(columns, values, valid)
    return (values - fitted[0] - columns @ fitted[1:]) * valid


def unexplained(columns: Array, values: Array) -> Array:
    """The `residuals` of values that every scan has, by projection."""
    basis = span(standardised(columns))
    return values - values.mean(axis=0) - basis.T @ (basis @ values)


def standardised(columns: Array) -> Array:
    """Columns with no mean and unit length; a constant one becomes zero."""
    centred = columns - columns.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    return centred / np.where(np.ptp(columns, axis=0) > 0, lengths, np.inf)


def span(columns: Array) -> Array:
    """Orthonormal rows that span columns of up to unit length."""
    left, strengths, _ = np.linalg.svd(columns, full_matrices=False)
    return left[:, strengths > _COLLINEAR].T


def membership(codes: Array) -> csr_array:
    """Ones where a row, (n,), has a code: (codes, n)."""
    return csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))


def _leverage_correction(basis: Array, persons: Array) -> csr_array:
    """The inverse root of I - H, for each person's block of the hat matrix H of `basis`."""
    order = np.argsort(persons, kind="stable")
    sizes, parts = np.bincount(persons)[persons[order]], []
    for size in np.unique(sizes):
        rows = order[sizes == size].reshape(-1, size)
        own = basis.T[rows]
        left, axes = np.linalg.eigh(np.eye(size) - own @ own.mT)
        factors = np.where(left > _COLLINEAR, left, 1) ** -0.5
        blocks = (axes * factors[:, None]) @ axes.mT
        parts.append(
            [x.ravel() for x in np.broadcast_arrays(blocks, rows[..., None], rows[:, None])]
        )
    values, first, second = map(np.concatenate, zip(*parts, strict=True))
    return csr_array((values, (first, second)))


def _only(present: Array) -> csr_array:
    return eye_array(len(present), format="csr")[np.flatnonzero(present)]


def _rows(design: Design, present: Array) -> tuple[csr_array, Array]:
    """The map from scans to the model's rows, and each row's person."""
    scans = np.flatnonzero(present)
    people, codes, counts = np.unique(
        design.persons[scans], return_inverse=True, return_counts=True
    )
    means = csr_array((1 / counts[codes], (codes, scans)), shape=(len(people), len(present)))
    if design.compared == "between":
        return means, people
    shared = 1 if design.compared == "within" else design.correlation
    removed = 1 - np.sqrt((1 - shared) / (1 - shared + shared * counts[codes]))
    return csr_array(_only(present) - means[codes] * removed[:, None]), people[codes]
