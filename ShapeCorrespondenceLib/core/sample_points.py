"""Coordinates of many shapes as one array."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array


class SamplePoints(np.ndarray):
    """Points that carry their sample's `weights`, `valid` and `bodies`.

    A copy or a choice of whole scans keeps them. Anything else may change what a point is.
    """

    weights: Array | None = None
    valid: Array | None = None
    bodies: Array | None = None

    @classmethod
    def of(
        cls, points: Array, weights: Array | None, valid: Array | None, bodies: Array | None = None
    ) -> SamplePoints:
        carrier = points.view(cls)
        carrier.weights, carrier.valid, carrier.bodies = weights, valid, bodies
        return carrier

    def __getitem__(self, key: Any) -> Any:
        some = np.asarray(self)[key]
        rows, *rest = key if isinstance(key, tuple) and key else (key,)
        whole = rows is not Ellipsis and all(part is Ellipsis for part in rest)
        if self.valid is None or not whole or np.ndim(some) != 3:
            return some
        return self.of(some, self.weights, self.valid[rows], self.bodies)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array

    def __reduce__(self) -> Any:
        return self.of, (np.asarray(self), self.weights, self.valid, self.bodies)

    def copy(self, order: Any = "C") -> SamplePoints:
        return self.of(np.array(self, order=order), self.weights, self.valid, self.bodies)


def as_shapes(points: ArrayLike, like: Array | None = None) -> Array:
    """Coordinates, (n, p, d). One shape will do too, if it is `like` a given one, (p, d)."""
    try:
        shapes = np.asarray(points, float)
    except (TypeError, ValueError) as error:
        raise ShapeCorrespondenceError(
            "The shapes are not arrays of equally many points. Put them in correspondence first."
        ) from error
    if like is None:
        if shapes.ndim == 3 and shapes.size and shapes.shape[2] in (2, 3):
            return shapes
    elif shapes.ndim in (2, 3) and shapes.shape[-2:] == like.shape:
        return shapes.reshape(-1, *like.shape)
    wanted = "points, 2 or 3" if like is None else f"{like.shape[0]}, {like.shape[1]}"
    raise ShapeCorrespondenceError(
        f"The coordinates have shape {shapes.shape}. Give an array of (subjects, {wanted})."
    )
