"""A surface as a sheet in the joint space of position, normal and shape features.

Matching minimises each template sample's distance from the sheet's tangent plane in that space. A
smooth region then slides freely, a ridge only along itself, and a peak not at all.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...geometry.arrays import Array, dots, unit
from .description import Samples

# What a unit of difference in the normal, and in all the features, counts as, in grains.
NORMAL, FEATURE = 0.15, 0.09
# The pull along the sheet, against 1 across it. It keeps a step within reach of its pairs.
FRICTION = 0.02
# A pair with this many times the median squared distance counts half.
OUTLIER = 15.0


def joint(points: Array, normals: Array, features: Array, grain: float) -> Array:
    """Coordinates in the joint space, (..., 6 + f)."""
    share = FEATURE * grain / features.shape[-1] ** 0.5
    return np.concatenate([points, NORMAL * grain * normals, share * features], axis=-1)


@dataclass(frozen=True, eq=False)
class Pull:
    """What the sheet does to each of n places that are paired with its samples."""

    forces: Array
    """(n, 3): the energy's slope downhill in space."""
    springs: Array
    """(n, 9): its Gauss-Newton Hessian."""
    weights: Array
    """(n,): near 1, or less for an outlier."""
    distances: Array
    """(n,): from the sample."""
    heights: Array
    """(n,): from the tangent plane, which does not grow with the samples' spacing."""


@dataclass(frozen=True, eq=False)
class Sheet:
    places: Array
    """(m, d)."""
    tangents: Array
    """(m, 2, d), orthonormal."""
    springs: Array
    """(m, 9)."""
    grain: float

    @classmethod
    def of(cls, samples: Samples, grain: float) -> Sheet:
        tangents = joint(samples.tangents, samples.slopes[..., :3], samples.slopes[..., 3:], grain)
        first = unit(tangents[:, 0])
        second = unit(tangents[:, 1] - dots(tangents[:, 1], first)[:, None] * first)
        tangents = np.stack([first, second], axis=1)
        slides = tangents[..., :3].mT @ tangents[..., :3]
        springs = np.eye(3, dtype=np.float32) - (1 - FRICTION) * slides
        places = joint(samples.points, samples.normals, samples.features, grain)
        return cls(places, tangents, springs.reshape(-1, 9), grain)

    def pull(self, places: Array, rows: Array) -> Pull:
        """The pull on `places`, (n, d), from the samples in `rows`, (n,)."""
        gaps, tangents = self.places.take(rows, axis=0) - places, self.tangents.take(rows, axis=0)
        along = np.einsum("nij,nj->ni", tangents, gaps)
        # The floor is for a surface that meets itself exactly.
        squares = dots(gaps, gaps) + 1e-7
        return Pull(
            gaps[:, :3] - (1 - FRICTION) * np.einsum("nij,ni->nj", tangents[..., :3], along),
            self.springs.take(rows, axis=0),
            1 / (1 + squares / (OUTLIER * np.median(squares))),
            np.sqrt(squares),
            np.sqrt(np.abs(squares - dots(along, along))),
        )
