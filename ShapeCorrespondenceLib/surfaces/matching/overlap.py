"""Which parts of two fitted surfaces have no counterpart, as when one of them is broken."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ...geometry.arrays import Array, dots
from ...geometry.similarity import Similarity
from .description import Description, Samples

# A point is far from the other surface at this many times the usual height above it, and at least
# this many girths.
FAR, LEAST_FAR = 4.0, 0.2
# A far part smaller than this share of its surface is anatomy, which the fit should reach for.
LEAST_SHARE = 0.12
# How far past an open edge a point is off the surface, in girths.
PAST_RIM = 0.06
# How far a break disturbs the features beside it, in girths.
FRACTURE = 0.1


@dataclass(frozen=True, eq=False)
class Overlap:
    ours: Array
    """Whether the target has each of the template's samples."""
    theirs: Array
    """Whether the template has each of the target's."""

    @classmethod
    def of(
        cls, ours: Samples, target: Description, pose: Similarity, theirs: Samples, girth: float
    ) -> Overlap:
        """Compare the deformed template's samples with the target's, in the template's frame."""
        forward, onto = target.tree.query(pose.inverse()(ours.points))
        forward *= pose.scale
        backward, back = cKDTree(ours.points).query(theirs.points)
        past = target.samples.rim[onto] & ~ours.rim & (forward > PAST_RIM * girth)
        if max(forward.max(), backward.max()) <= LEAST_FAR * girth:
            return cls(~past, np.ones(len(theirs), bool))
        # Heights, unlike distances, do not grow with the samples' spacing.
        heights = np.abs(dots(theirs.points - ours.points[back], theirs.normals))
        lost = _beyond(
            ours.points, forward, max(FAR * np.percentile(heights, 75), LEAST_FAR * girth)
        )
        usual = np.percentile(backward, 50) + FAR * np.percentile(forward, 75)
        extra = _beyond(theirs.points, backward, max(usual, LEAST_FAR * girth))
        if lost.any():
            # What faces the lost part is the break itself, whether it is open or has been capped.
            fracture = cKDTree(pose(target.samples.points[onto[lost]]))
            extra |= fracture.query(theirs.points)[0] < FRACTURE * girth
        return cls(~(past | lost), ~extra)


def _beyond(points: Array, distances: Array, limit: float) -> Array:
    """The far points, and the empty balls round them, which reach to the edge of the break."""
    far = np.flatnonzero(distances > limit)
    far = far[:: 1 + len(far) // 64]
    beyond = (cdist(points, points[far]) < distances[far]).any(axis=1)
    return beyond & (beyond.mean() > LEAST_SHARE)
