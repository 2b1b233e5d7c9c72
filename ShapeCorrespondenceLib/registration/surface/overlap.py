"""Which parts of the template a broken subject lacks, and the reverse.

Missing needs evidence. A part is given up only beyond an open edge or a flat cut, or on the user's
word. Anything else is anatomy, which the fit must reach for.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ...geometry.arrays import Array, dots
from ...geometry.similarity import Similarity
from .description import Description, Samples

_FRACTURE = 0.1  # How far a break disturbs the features beside it, in length scales.


@dataclass(frozen=True, eq=False)
class Overlap:
    ours: Array
    """Whether the target has each of the template's samples."""
    theirs: Array
    """Whether the template has each of the target's."""

    @classmethod
    def of(
        cls,
        ours: Samples,
        theirs: Samples,
        template: Description,
        target: Description,
        pose: Similarity,
    ) -> Overlap:
        """Compare the deformed template's samples with the target's, in the template's frame."""
        if not (target.may_lack_parts or template.may_lack_parts):
            return cls(np.ones(len(ours), bool), np.ones(len(theirs), bool))
        parameters, scale = template.parameters, template.length_scale
        forward, onto = target.tree.query(pose.inverse()(ours.points))
        forward *= pose.scale
        backward, back = cKDTree(ours.points).query(theirs.points)
        at_edge = target.samples.boundary[onto] & target.may_lack_parts
        past = at_edge & ~ours.boundary & (forward > parameters.past_boundary * scale)
        gaps, least = parameters.far[0], parameters.far[1] * scale
        if max(forward.max(), backward.max()) <= least:
            return cls(~past, np.ones(len(theirs), bool))

        def beyond(points: Array, distances: Array, limit: float, evidence: Array) -> Array:
            """The far points, and the empty balls round them, which reach to the break."""
            far = np.flatnonzero((distances > max(limit, least)) & evidence)
            far = far[:: 1 + len(far) // 64]
            inside = (cdist(points, points[far]) < distances[far]).any(axis=1)
            return inside & (inside.mean() > parameters.least_lost)

        # Heights, unlike distances, do not grow with the samples' spacing.
        heights = np.abs(dots(theirs.points - ours.points[back], theirs.normals))
        limit = gaps * np.percentile(heights, 75)
        lost = beyond(ours.points, forward, limit, at_edge | bool(target.broken))
        limit = np.percentile(backward, 50) + gaps * np.percentile(forward, 75)
        extra = beyond(theirs.points, backward, limit, ours.boundary[back] | bool(template.broken))
        if lost.any():
            fracture = cKDTree(pose(target.samples.points[onto[lost]]))
            extra |= fracture.query(theirs.points)[0] < _FRACTURE * scale
        return cls(~(past | lost), ~extra)
