"""Markov random field restoration of a correspondence (Paulsen and Hilger, IPMI 2003)."""

from __future__ import annotations

import numpy as np

from ..correspondence.surface.graph import Graph
from ..correspondence.surface.sites import Sites
from ..geometry.arrays import Array, dots, norms, unit
from ..geometry.surface import Surface
from ..settings import Restoration

# ICM stops when a batch of sweeps lowers the energy by less than this share, or after `SWEEPS`.
_SETTLED = 0.003
_BATCH = 8
SWEEPS = 400
# Overshooting each update reaches the same state in a tenth of the sweeps.
_OVERSHOOT = 1.85
_CALM_SWEEPS = 4
_JUMPS = (_BATCH, 3 * _BATCH)
# Annealing cools between these temperatures. At the first, a site strays by half an edge.
_HOT, _COLD = 2.0, 0.002
# Differences below this many edges count as this, so that weights stay finite for p < 2.
_SMALLEST = 0.01


def restore(
    source: Surface, graph: Graph, sites: Sites, options: Restoration, sweeps: int = SWEEPS
) -> None:
    """Move `sites` over their target until their displacements from `source` are most probable.

    `source` is the warped template. `sweeps` applies where `options` gives no number.
    """
    field = _Field(source, graph, sites, options)
    sweeps = sweeps if options.sweeps is None else options.sweeps
    if options.optimiser == "annealing":
        for temperature in np.geomspace(_COLD, _HOT, sweeps // 2)[::-1]:
            field.sample(temperature)
        sweeps -= sweeps // 2
    calm, lowest = min(sweeps, _CALM_SWEEPS), np.inf
    for sweep in range(1, sweeps - calm + 1):
        field.descend(_OVERSHOOT if field.p > 1 else 1)
        if sweep % _BATCH == 0:
            # Sites walk over the surface, so now and then they may jump out of a dead end.
            if sweep in _JUMPS:
                field.jump()
            previous, lowest = lowest, field.total()
            if lowest >= previous * (1 - _SETTLED):
                break
    for _ in range(calm):
        field.descend(1)


def energy(source: Surface, graph: Graph, sites: Sites, options: Restoration) -> float:
    """The paper's total energy, with lengths in mean edges of `source`."""
    return _Field(source, graph, sites, options).total()


class _Field:
    """The displacements and their energy. Each update acts on the sites of one colour."""

    def __init__(self, source: Surface, graph: Graph, sites: Sites, options: Restoration) -> None:
        self.source, self.graph, self.sites, self.options = source, graph, sites, options
        self.p = 1.0 if options.update == "median" else options.p
        self.random = np.random.default_rng(0)
        lengths = norms(source.points.take(graph.neighbours, axis=0) - source.points[:, None])
        self.edge = lengths.sum() / graph.degrees.sum()
        real = np.arange(lengths.shape[1]) < graph.degrees[:, None]
        self.weights = _weights(np.where(real, lengths / self.edge, np.inf), options)
        # Only the 2-norm ignores the axes. The shape's own make the others ignore its pose.
        self.axes = np.linalg.eigh(np.cov(source.points.T))[1]
        self.displacements = self._displacement(np.arange(len(lengths)), sites.points)

    def descend(self, overshoot: float) -> None:
        """One sweep of iterated conditional modes."""
        for rows in self.graph.colours:
            here = self.sites.points[rows]
            goals = here + overshoot * (self._mode(rows) - here)
            if self.options.alpha == 1:
                self._move(rows, *self.sites.reach(rows, goals))
            else:
                # The normal term has no closed-form mode, so a nearby point competes too.
                self._try(rows, goals, 0)
                self._try(rows, self._nudged(rows, 0.5 * self.random.random() ** 2), 0)

    def sample(self, temperature: float) -> None:
        """One Metropolis sweep."""
        for rows in self.graph.colours:
            self._try(rows, self._nudged(rows, (temperature / 6) ** (1 / self.p)), temperature)

    def jump(self) -> None:
        """Move each site to the point nearest its mode on the whole target, if that is better."""
        for rows in self.graph.colours:
            normals = self.source.normals[rows]
            self._choose(rows, *self.sites.find(rows, self._mode(rows), normals), 0)

    def total(self) -> float:
        every = np.arange(len(self.displacements))
        prior, normal = self._energies(every, self.sites.points, self.sites.triangles)
        return float(prior.sum() / 2 + normal.sum())

    def _energies(self, rows: Array, points: Array, triangles: Array) -> tuple[Array, Array]:
        """The weighted prior and normal terms of these sites, were they at these points."""
        gaps = np.abs(self._around(rows) - self._displacement(rows, points)[:, None])
        prior = np.einsum("nk,nki->n", self.weights[rows], gaps**self.p)
        if self.options.alpha == 1:
            return prior, np.zeros(len(rows))
        normals = self.sites.locator.within(points, triangles).normals
        mismatch = np.abs(dots(self.source.normals[rows], normals) - 1) ** self.options.q
        mismatch *= ~self.sites.missing[rows]
        return self.options.alpha * prior, (1 - self.options.alpha) * mismatch

    def _mode(self, rows: Array) -> Array:
        """Where the prior alone would put these sites, off the surface."""
        around, weights = self._around(rows), self.weights[rows]
        if self.p == 2:
            best = np.einsum("nk,nki->ni", weights, around) / self.graph.degrees[rows, None]
        elif self.p == 1:
            best = _weighted_median(around, weights)
        else:
            gaps = np.maximum(np.abs(around - self.displacements[rows, None]), _SMALLEST)
            weights = weights[..., None] * gaps ** (self.p - 2)
            best = (weights * around).sum(axis=1) / weights.sum(axis=1)
        return self.source.points[rows] + best @ (self.axes.T * self.edge)

    def _nudged(self, rows: Array, spread: float) -> Array:
        steps = self.random.normal(0, spread * self.edge, (len(rows), 2))
        # Steps are drawn in a frame that the mesh carries, so they turn with the subject.
        first = self.source.points[self.graph.neighbours[rows, 0]] - self.source.points[rows]
        normals = self.sites.normals(rows)
        across = unit(np.cross(normals, first))
        along = np.cross(across, normals)
        return self.sites.points[rows] + steps[:, :1] * along + steps[:, 1:] * across

    def _try(self, rows: Array, goals: Array, temperature: float) -> None:
        self._choose(rows, *self.sites.reach(rows, goals), temperature)

    def _choose(self, rows: Array, points: Array, triangles: Array, temperature: float) -> None:
        old = sum(self._energies(rows, self.sites.points[rows], self.sites.triangles[rows]))
        new = sum(self._energies(rows, points, triangles))
        taken = new - old < self.random.exponential(temperature, len(rows))
        self._move(rows[taken], points[taken], triangles[taken])

    def _move(self, rows: Array, points: Array, triangles: Array) -> None:
        self.sites.move(rows, points, triangles)
        self.displacements[rows] = self._displacement(rows, points)

    def _around(self, rows: Array) -> Array:
        return self.displacements.take(self.graph.neighbours.take(rows, axis=0), axis=0)

    def _displacement(self, rows: Array, points: Array) -> Array:
        return (points - self.source.points.take(rows, axis=0)) @ (self.axes / self.edge)


def _weights(lengths: Array, options: Restoration) -> Array:
    """Weights of neighbours at `lengths`, (sites, most), which average 1. Padding is infinite."""
    real = np.isfinite(lengths)
    if options.update in ("mean", "median"):
        return real.astype(float)
    nearest = lengths.min(axis=1, keepdims=True)
    variance = options.kernel**2 if options.update == "gaussian" else nearest.clip(_SMALLEST)
    weights = np.exp((nearest**2 - lengths**2) / (2 * variance))
    return weights * real.sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)


def _weighted_median(values: Array, weights: Array) -> Array:
    """Along axis 1 of `values`, (n, k, 3). At an even split it is the middle of the gap."""
    order = np.argsort(values, axis=1)
    ranked = np.take_along_axis(values, order, axis=1)
    totals = np.take_along_axis(weights[..., None], order, axis=1).cumsum(axis=1)
    middles = [(totals >= totals[:, -1:] * share).argmax(axis=1) for share in (0.4999, 0.5001)]
    return np.take_along_axis(ranked, np.stack(middles, axis=1), axis=1).mean(axis=1)
