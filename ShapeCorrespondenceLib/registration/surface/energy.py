"""The point-to-plane term, in the joint space of position, normal and shape features.

A smooth region then slides freely, a ridge only along itself, and a peak not at all.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...geometry.arrays import Array, dots, unit
from .description import Description, Samples

# The point-to-point term's weight, against 1 for the plane's. It keeps a step near its pairs.
_POINT_TO_POINT = 0.02
# A pair with this many times the median squared distance counts half.
_OUTLIER = 15.0


def joint(points: Array, normals: Array, features: Array, template: Description) -> Array:
    """Coordinates in the template's joint space, (..., 6 + f)."""
    parameters, scale = template.parameters, template.feature_scale
    share = parameters.feature_weight * scale / features.shape[-1] ** 0.5
    return np.concatenate(
        [points, parameters.normal_weight * scale * normals, share * features], -1
    )


@dataclass(frozen=True, eq=False)
class Residuals:
    """The term for each of n points that are paired with a target's samples."""

    descent: Array
    """(n, 3): the negative gradient in space."""
    hessians: Array
    """(n, 9): Gauss and Newton's."""
    weights: Array
    """(n,): near 1, or less for an outlier."""
    distances: Array
    """(n,): from the sample."""
    heights: Array
    """(n,): from the tangent plane, which does not grow with the samples' spacing."""


class PointToPlane:
    """The tangent planes of a target's samples. `points`, (m, d), are those in the joint space."""

    def __init__(self, samples: Samples, template: Description) -> None:
        slopes = samples.slopes
        tangents = joint(samples.tangents, slopes[..., :3], slopes[..., 3:], template)
        first = unit(tangents[:, 0])
        second = unit(tangents[:, 1] - dots(tangents[:, 1], first)[:, None] * first)
        self._tangents = np.stack([first, second], axis=1)
        along = self._tangents[..., :3].mT @ self._tangents[..., :3]
        self._hessians = (np.eye(3, dtype=np.float32) - (1 - _POINT_TO_POINT) * along).reshape(
            -1, 9
        )
        self.points = joint(samples.points, samples.normals, samples.features, template)

    def residuals(self, points: Array, rows: Array) -> Residuals:
        """Those of `points`, (n, d), from the samples in `rows`, (n,)."""
        gaps, tangents = self.points.take(rows, axis=0) - points, self._tangents.take(rows, axis=0)
        along = np.einsum("nij,nj->ni", tangents, gaps)
        # The floor is for a surface that meets itself exactly.
        squares = dots(gaps, gaps) + 1e-7
        return Residuals(
            gaps[:, :3] - (1 - _POINT_TO_POINT) * np.einsum("nij,ni->nj", tangents[..., :3], along),
            self._hessians.take(rows, axis=0),
            1 / (1 + squares / (_OUTLIER * np.median(squares))),
            np.sqrt(squares),
            np.sqrt(np.abs(squares - dots(along, along))),
        )
