"""Sliding a cohort's points along their outlines to shorten its description length.

An outline's parameterisation is the arcs of its corresponding points, in increasing order. Each is
a starting one with its steps stretched by the exponential of a sum of waves, so order is kept.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy.optimize import minimize

from ...core.parameters import SlidingParameters
from ...features.outline import smooth
from ...geometry.arrays import Array
from ...registration.contour.outline import SAMPLES, apart, as_pairs, carry, resample
from ...stats.description_length import Codebook, align, description_length
from ...work.archive import Record

_SHORTEST = 0.05  # The shortest starting step, as a share of an even one.

Cost = Callable[[Array], tuple[float, Array]]


@dataclass(frozen=True, eq=False)
class Sliding:
    """Outlines, where their points start, and the landmarks that hold them."""

    samples: Array
    """(n, SAMPLES), complex."""
    starts: Array
    """(n, p): the starting parameterisations."""
    grid: Array
    """(p,): the cohort's mean parameterisation."""
    anchors: Array
    """(landmarks,): their arcs on `grid`, or NaN."""
    targets: Array
    """(n, landmarks): their arcs on each outline, or NaN."""
    spreads: Array
    """(n, landmarks): the standard deviations of `targets`."""
    closed: bool
    parameters: SlidingParameters

    def arcs_at(self, waves: Array) -> tuple[Array, Array, Array]:
        """The parameterisations, their steps and log stretches, for amplitudes `waves`, (n, k).

        The first amplitude slides a closed outline's points all together.
        """
        stretches = waves[:, 1:] @ self._basis[: waves.shape[1] - 1]
        steps = self._steps * np.exp(np.clip(stretches, -10, 10))
        steps /= steps.sum(axis=1, keepdims=True)
        arcs = np.pad(steps.cumsum(axis=1), ((0, 0), (1, 0)))[:, : len(self.grid)]
        if self.closed:
            arcs += (self.starts - arcs).mean(axis=1, keepdims=True) + waves[:, :1]
        return arcs, steps, stretches

    def objective(self, waves: Array, cost: Cost) -> tuple[float, Array]:
        """The shapes' `cost`, plus the landmarks' and the stretching's; and its gradient."""
        arcs, steps, stretches = self.arcs_at(waves)
        shapes, tangents = self.shapes(arcs)
        value, slopes = cost(shapes)
        slopes = slopes[..., 0] * tangents.real + slopes[..., 1] * tangents.imag
        reading, offsets = self._reading
        misses = apart(arcs @ reading + offsets, self.targets, self.closed) / self.spreads
        value += (
            np.nansum(misses**2) + self.parameters.stiffness * np.sum(stretches**2) / steps.shape[1]
        )
        slopes += 2 * np.nan_to_num(misses / self.spreads) @ reading.T

        slides = slopes.sum(axis=1, keepdims=True) * self.closed
        slopes -= slides / slopes.shape[1]
        by_step = slopes.sum(axis=1, keepdims=True) - slopes.cumsum(axis=1)[:, : steps.shape[1]]
        by_stretch = steps * (by_step - np.sum(by_step * steps, axis=1, keepdims=True))
        by_stretch += 2 * self.parameters.stiffness / steps.shape[1] * stretches
        return value, np.hstack([slides, by_stretch @ self._basis[: waves.shape[1] - 1].T])

    def shapes(self, arcs: Array) -> tuple[Array, Array]:
        """The points at `arcs`, (n, p, 2), and their complex derivatives by arc length, (n, p)."""
        edges = self._curves.shape[1] - 1
        positions = (arcs % 1 if self.closed else arcs) * edges
        below = np.clip(positions.astype(np.intp), 0, edges - 1)
        indices = below + (edges + 1) * np.arange(len(arcs))[:, None]
        starts = self._curves.take(indices)
        chords = self._curves.take(indices + 1) - starts
        return as_pairs(starts + (positions - below) * chords), chords * edges

    @cached_property
    def _curves(self) -> Array:
        # Slightly rounded corners give the optimiser a slope that does not jump.
        curves = np.array([smooth(row, SAMPLES / 400, self.closed) for row in self.samples])
        return np.hstack([curves, curves[:, :1]]) if self.closed else curves

    @cached_property
    def _steps(self) -> Array:
        steps = (
            np.diff(self.starts, append=self.starts[:, :1] + 1)
            if self.closed
            else np.diff(self.starts)
        )
        return np.maximum(steps, _SHORTEST / len(self.grid))

    @cached_property
    def _basis(self) -> Array:
        """Waves of log stretch, (k, steps), scaled so that each slides points about as far."""
        middles = (np.arange(self._steps.shape[1]) + 0.5) / self._steps.shape[1]
        orders = np.arange(self.parameters.waves[-1])[:, None]
        rates = 2 * np.pi * (orders // 2 + 1) if self.closed else np.pi * (orders + 1)
        return rates * np.cos(rates * middles - self.closed * (orders % 2) * np.pi / 2)

    @cached_property
    def _reading(self) -> tuple[Array, Array]:
        """The linear map from a parameterisation to its landmarks' arcs: a matrix and offsets."""
        offsets = carry(self.anchors, self.grid, np.zeros_like(self.grid), self.closed)
        units = [carry(self.anchors, self.grid, row, self.closed) for row in np.eye(len(self.grid))]
        return np.nan_to_num(np.array(units) - offsets), offsets


@dataclass(frozen=True, eq=False)
class Optimum(Record):
    """A cohort at its optimum, as much of it as a later subject needs."""

    codebook: Codebook
    drift: Array
    """The mean gradient, which the constraint on the cohort's mean parameterisation cancels."""

    def slide(self, sliding: Sliding) -> Array:
        """The parameterisations of new outlines, which end up as the cohort's own did."""

        def objective(waves: Array) -> tuple[float, Array]:
            value, gradient = sliding.objective(waves, self.codebook.cost)
            drift = self.drift[: waves.shape[1]]
            return value - float(np.sum(waves @ drift)), gradient - drift

        waves = np.zeros((len(sliding.starts), 1))
        for count in sliding.parameters.waves:
            waves = _descend(objective, waves, count, sliding.parameters.iterations)
        return sliding.arcs_at(waves)[0]


def slide_cohort(sliding: Sliding, report: Callable[[int, int], None]) -> tuple[Array, Optimum]:
    """The parameterisations that minimise description length and landmark cost together.

    The amplitudes sum to zero over the cohort. Otherwise all points would leave the hard parts.
    """
    size = len(sliding.starts)

    def cost(shapes: Array, target: Array) -> tuple[float, Array]:
        # Times the cohort's size, it is in squared standard deviations, like the other terms.
        value, gradient = description_length(shapes, target)
        return size * value, size * gradient

    def objective(waves: Array, target: Array, done: int) -> tuple[float, Array]:
        report(done, len(sliding.parameters.waves))
        value, gradient = sliding.objective(
            waves - waves.mean(axis=0), partial(cost, target=target)
        )
        return value, gradient - gradient.mean(axis=0)

    waves = np.zeros((size, 1))
    for done, count in enumerate(sliding.parameters.waves):
        target = _mean_shape(sliding.shapes(sliding.arcs_at(waves)[0])[0])
        waves = _descend(
            partial(objective, target=target, done=done),
            waves,
            count,
            sliding.parameters.iterations,
        )
    arcs = sliding.arcs_at(waves)[0]
    drift = sliding.objective(waves, partial(cost, target=target))[1].mean(axis=0)
    return arcs, Optimum(Codebook.fit(sliding.shapes(arcs)[0], target), drift)


def measure(samples: Array, arcs: Array, closed: bool) -> float:
    """The description length of outlines with these `samples`, at `arcs`."""
    shapes = as_pairs(np.array([resample(*row, closed) for row in zip(samples, arcs, strict=True)]))
    return description_length(shapes, _mean_shape(shapes))[0]


def _mean_shape(shapes: Array) -> Array:
    # The outlines are already posed alike, so their plain mean is a sound first target.
    return align(shapes, shapes.mean(axis=0))[0].mean(axis=0)


def _descend(objective: Cost, waves: Array, count: int, iterations: int) -> Array:
    """L-BFGS from `waves`, with `count` of them and the slide."""
    waves, unit = np.pad(waves, ((0, 0), (0, count + 1 - waves.shape[1]))), 0.003

    def flat(values: Array) -> tuple[float, Array]:
        value, gradient = objective(unit * values.reshape(waves.shape))
        return value, unit * gradient.ravel()

    options = {"maxiter": iterations, "ftol": 1e-8}
    result = minimize(flat, waves.ravel() / unit, jac=True, method="L-BFGS-B", options=options)
    return unit * result.x.reshape(waves.shape)
