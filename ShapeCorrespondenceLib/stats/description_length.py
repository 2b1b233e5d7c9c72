"""Thodberg's description length of a cohort (IPMI 2003), with its exact gradient."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..geometry.arrays import Array
from ..geometry.similarity import nearest_rotations
from ..work.archive import Record

CUT = 0.003**2
"""The variance below which a mode is noise. Thodberg's: 0.3 pixels at an RMS radius of 100."""


def description_length(shapes: Array, target: Array, cut: float = CUT) -> tuple[float, Array]:
    """The description length of `shapes`, (n, p, d), and its gradient with respect to them.

    Each shape is centred, scaled to unit size and turned onto `target`, (p, d), which is usually
    their mean. The gradient takes all three into account. `d` is 2 or 3.
    """
    aligned, pull_back = align(shapes, target)
    centred = (aligned - aligned.mean(axis=0)).reshape(len(shapes), -1)
    # The smaller of the two Gram matrices keeps the cost linear in the larger dimension.
    wide = len(centred) <= centred.shape[1]
    rows = centred if wide else centred.T
    variances, vectors = np.linalg.eigh(rows @ rows.T / len(shapes))
    above = np.maximum(variances, cut)
    value = np.sum(variances / above + np.log(above / cut))
    gradient = ((vectors / above) @ vectors.T) @ rows * (2 / len(shapes))
    return float(value), pull_back((gradient if wide else gradient.T).reshape(shapes.shape))


@dataclass(frozen=True, eq=False)
class Codebook(Record):
    """A finished cohort's model, for the description length of one more shape."""

    target: Array
    """(p, d): what shapes are turned onto."""
    mean: Array
    """(p, d), of the aligned shapes."""
    modes: Array
    """(k, p * d): those whose variance is over `cut`."""
    variances: Array
    cut: float

    @classmethod
    def fit(cls, shapes: Array, target: Array, cut: float = CUT) -> Codebook:
        aligned = align(shapes, target)[0]
        mean = aligned.mean(axis=0)
        centred = (aligned - mean).reshape(len(shapes), -1)
        _, spreads, modes = np.linalg.svd(centred, full_matrices=False)
        variances = spreads**2 / len(shapes)
        return cls(target, mean, modes[variances > cut], variances[variances > cut], cut)

    def cost(self, shapes: Array) -> tuple[float, Array]:
        """The summed squared Mahalanobis distances of `shapes`, (n, p, d), and their gradient.

        For a member of the cohort, this gradient is that of `description_length` times the size
        of the cohort. So a new shape that descends it settles as the members did.
        """
        aligned, pull_back = align(shapes, self.target)
        offsets = (aligned - self.mean).reshape(len(shapes), -1)
        relief = 1 / self.cut - 1 / self.variances
        slopes = offsets / self.cut - (offsets @ self.modes.T * relief) @ self.modes
        return float(np.sum(slopes * offsets)), pull_back(2 * slopes.reshape(shapes.shape))


def align(shapes: Array, target: Array) -> tuple[Array, Callable[[Array], Array]]:
    """`shapes`, (n, p, d), centred, of unit norm, and turned onto `target` without reflection.

    Also returns the function that takes a gradient at the aligned shapes back to the given ones.
    """
    shares = np.full((1, shapes.shape[1]), 1 / shapes.shape[1])
    centred, target = shapes - shares @ shapes, target - shares @ target
    sizes = np.sqrt(_inner(centred, centred))
    scaled = centred / sizes
    covariances = scaled.mT @ target
    rotations = nearest_rotations(covariances)
    aligned = scaled @ rotations

    def pull_back(gradient: Array) -> Array:
        # The best rotation's derivative solves a Sylvester equation, diagonal in these axes.
        spreads, axes = np.linalg.eigh(rotations.mT @ covariances)
        torque = axes.mT @ (aligned.mT @ gradient) @ axes
        stiffness = np.maximum(spreads[:, :, None] + spreads[:, None, :], np.finfo(float).eps)
        spin = axes @ ((torque - torque.mT) / stiffness) @ axes.mT
        slopes = (gradient - target @ spin) @ rotations.mT
        slopes = (slopes - scaled * _inner(slopes, scaled)) / sizes
        return slopes - shares @ slopes

    return aligned, pull_back


def _inner(first: Array, second: Array) -> Array:
    return np.einsum("npd,npd->n", first, second)[:, None, None]
