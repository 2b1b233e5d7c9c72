"""Rotation, scale and shift between two sets of corresponding points."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..work.archive import Record
from .arrays import Array, dots


def nearest_rotations(matrices: Array, determinants: Array | float = 1) -> Array:
    """The orthogonal matrices nearest to `matrices`, (..., d, d): the Procrustes solution.

    `determinants` is 1 for a rotation and -1 for a reflection, for all or for each, (...).
    """
    left, _, right = np.linalg.svd(matrices)
    left[..., -1] *= (determinants * np.sign(np.linalg.det(left @ right)))[..., None]
    return left @ right


@dataclass(frozen=True, eq=False)
class Similarity(Record):
    """The map `scale * rotation @ x + shift`, in two or three dimensions."""

    rotation: Array
    scale: float
    shift: Array

    def __call__(self, points: Array) -> Array:
        return points @ (self.scale * self.rotation).T + self.shift

    @classmethod
    def identity(cls) -> Similarity:
        return cls(np.eye(3), 1.0, np.zeros(3))

    @property
    def reflects(self) -> bool:
        return bool(np.linalg.det(self.rotation) < 0)

    def then(self, *others: Similarity) -> Similarity:
        """The map that applies this one, then each of `others` in turn."""
        rotation, scale, shift = self.rotation, self.scale, self.shift
        for other in others:
            rotation, scale, shift = other.rotation @ rotation, other.scale * scale, other(shift)
        return Similarity(rotation, scale, shift)

    def inverse(self) -> Similarity:
        back = self.rotation.T
        return Similarity(back, 1 / self.scale, -back @ self.shift / self.scale)

    @classmethod
    def fit(
        cls, source: Array, target: Array, weights: Array | None = None, *, scaling: bool = True
    ) -> Similarity:
        """The weighted least-squares map from `source` to `target`, (n, d). It never reflects."""
        shares = (
            np.full(len(source), 1 / len(source)) if weights is None else weights / weights.sum()
        )
        start, end = shares @ source, shares @ target
        centred = source - start
        covariance = (target - end).T @ (shares[:, None] * centred)
        rotation = nearest_rotations(covariance)
        scale = np.vdot(rotation, covariance) / (shares @ dots(centred, centred)) if scaling else 1
        return cls(rotation, float(scale), end - scale * rotation @ start)
