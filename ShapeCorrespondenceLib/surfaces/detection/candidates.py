"""The patches near a consensus among which a landmark's detector chooses."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import dijkstra

from ...features import surface_detail
from ...features.detector import Sighting, posterior
from ...features.surface_detail import Detail, detail_of
from ...geometry.arrays import Array, dots, norms
from ...geometry.image import Image
from ...geometry.surface import Surface
from ..matching import Description
from ..matching.description import patches_for
from .votes import Consensus

FEATURES = (
    *surface_detail.NAMES,
    *(
        f"facing along the {axis} axis, against {frame}"
        for frame in ("the whole shape", "its surroundings")
        for axis in ("long", "middle", "short")
    ),
    "facing the way that it does on the examples",
    "reaching farthest that way",
)
# Detectors see patches this many times more numerous than matching does, up to a limit.
FINENESS, MOST_PATCHES = 2.5, 24_000
# The most candidates for one landmark.
MOST = 2500


def detail_for(surface: Surface, image: Image | None, description: Description) -> Detail:
    count = min(int(FINENESS * patches_for(description.area)), MOST_PATCHES)
    return detail_of(surface, image, description.frame, count)


@dataclass(frozen=True, eq=False)
class Candidates:
    """Patches of one subject, for one landmark."""

    detail: Detail
    rows: Array
    prior: Array
    """Each one's log weight, from the consensus alone."""
    turns: Array
    facing: Array

    @classmethod
    def near(
        cls, detail: Detail, agreed: Consensus, landmark: int, spread: float, most: int = MOST
    ) -> Candidates:
        """Up to `most` patches round the consensus, whose RMS error is `spread`."""
        cloud = detail.cloud
        offsets = cloud.points - agreed.points[landmark]
        squares = dots(offsets, offsets)
        variance = spread**2 / 2 + (0.4 * cloud.cell) ** 2
        # The far face of a thin wall is near in space, but not along the surface.
        squares += 32 * variance * (detail.facing @ agreed.facing[landmark] < -0.3)
        squares -= squares.min()
        rows = np.flatnonzero(squares < max(32 * variance, (3 * cloud.cell) ** 2))
        rows = rows[:: 1 + len(rows) // most]
        prior = np.log(cloud.areas[rows]) - 3 * np.log1p(squares[rows] / (4 * variance))
        return cls(detail, rows, prior, agreed.turns[landmark], agreed.facing[landmark])

    @property
    def features(self) -> Array:
        """(candidates, `FEATURES`)."""
        return self._features(self.rows)

    def shift(self, scores: Array) -> Array:
        """How far a detector's log `scores` move the landmark's expected place."""
        change = posterior(self.prior + scores) - posterior(self.prior)
        return change @ self.detail.cloud.points[self.rows]

    def sighting(self, truth: Array) -> Sighting:
        """What an example whose landmark is at `truth` teaches."""
        cloud = self.detail.cloud
        straight = norms(cloud.points - truth)
        nearest = np.argsort(straight)[:4]
        nearest = nearest[cloud.normals[nearest] @ cloud.normals[nearest[0]] > 0]
        shares = posterior(np.log(cloud.areas[nearest]) - 3 * (straight[nearest] / cloud.cell) ** 2)
        # Paths are no longer sought beyond twice the straight line.
        limit = 2 * straight[self.rows].max() + cloud.cell
        along = dijkstra(cloud.steps, indices=nearest[0], limit=limit)[self.rows]
        distances = np.maximum(np.minimum(along, limit) - straight[nearest[0]], straight[self.rows])
        return Sighting(shares @ self._features(nearest), self.features, distances, self.prior)

    def _features(self, rows: Array) -> Array:
        facing, points = self.detail.facing[rows], self.detail.cloud.points
        # Square roots turn both quantities, which peak smoothly, into distances from the peak.
        short = (points[self.rows] @ self.facing).max() - points[rows] @ self.facing
        own = [norms(facing - self.facing), np.sqrt(np.maximum(short, 0))]
        return np.column_stack([self.detail.features[rows], *(facing @ self.turns.mT), *own])
