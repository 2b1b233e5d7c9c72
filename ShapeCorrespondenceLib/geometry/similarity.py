"""Rotation, scale and shift between two sets of corresponding points."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..work.archive import Record
from .arrays import Array, dots


@dataclass(frozen=True, eq=False)
class Similarity(Record):
    """The map `scale * rotation @ x + shift`, in two or three dimensions."""

    rotation: Array
    scale: float
    shift: Array

    def __call__(self, points: Array) -> Array:
        return points @ (self.scale * self.rotation).T + self.shift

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
        left, spread, right = np.linalg.svd((target - end).T @ (shares[:, None] * centred))
        if np.linalg.det(left @ right) < 0:
            left[:, -1], spread[-1] = -left[:, -1], -spread[-1]
        rotation = left @ right
        scale = float(spread.sum() / (shares @ dots(centred, centred))) if scaling else 1.0
        return cls(rotation, scale, end - scale * rotation @ start)
