"""The patches of a surface, near a fused landmark, among which its detector chooses."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist
from scipy.special import softmax

from ..features import surface_detail
from ..features.surface_detail import Detail, detail_of
from ..geometry.arrays import Array, dots, norms
from ..geometry.similarity import nearest_rotations
from ..geometry.surface import Surface
from ..registration.surface.deformation import WHOLE
from ..registration.surface.matcher import SurfaceMatch, SurfaceMatcher
from .scoring import Candidates

FEATURES = (
    *surface_detail.NAMES,
    *(
        f"tilt towards the {axis} axis of {frame}"
        for frame in ("the whole shape", "its surroundings")
        for axis in ("long", "middle", "short")
    ),
    "facing in the same direction as on the examples",
    "being the outermost point in the direction that it faces",
)
_SURROUNDINGS = 0.7  # Against which a landmark's direction is judged, in length scales.
_MOST = 2500  # Candidates for one landmark.


@dataclass(frozen=True, eq=False)
class Neighbourhoods:
    """One subject in fine patches, in its own frame, and how it lies round each fused landmark."""

    detail: Detail
    centres: Array
    """(landmarks, 3)."""
    turns: Array
    """(landmarks, 2, 3, 3): into the template's frame, by the whole shape and by what is near."""
    present: Array
    """(landmarks,): false where the subject is broken."""

    @classmethod
    def of(cls, match: SurfaceMatch, centres: Array, matcher: SurfaceMatcher) -> Neighbourhoods:
        surface, description, model = (
            match.scan.shape.load(),
            match.description.load(),
            matcher.model,
        )
        assert isinstance(surface, Surface)
        fineness, most = matcher.parameters.detail_patches
        count = min(int(fineness * matcher.parameters.patches * description.complexity), most)
        image = match.scan.image.load() if match.scan.image else None
        detail = detail_of(surface, image, description.frame, count, matcher.parameters)
        warp, centres = match.registration.transform, np.nan_to_num(centres)
        starts = model.levels[0].samples.points.astype(float)
        ends = description.frame.inverse()(warp.forward(model, starts))
        squares = (
            cdist(centres, ends, "sqeuclidean") / (_SURROUNDINGS * description.length_scale) ** 2
        )
        near = np.exp((squares.min(axis=1, keepdims=True) - squares) / 2)
        windows = np.stack([np.ones_like(near), near], axis=1) * (warp.has(model, starts) + 1e-6)
        windows /= windows.sum(axis=-1, keepdims=True)
        moments = ((starts - (windows @ starts)[..., None, :]) * windows[..., None]).mT @ ends
        turns = nearest_rotations(moments, -1 if warp.pose.reflects else 1)
        present = warp.has(model, warp.backward(model, description.frame(centres)))
        return cls(detail, centres, turns, present | (warp.present.mean() > WHOLE))

    def normal(self, landmark: int, point: Array) -> Array:
        """The normal nearest to a point, in the template's frame."""
        nearest = norms(self.detail.cloud.points - point).argmin()
        return self.turns[landmark, 0] @ self.detail.facing[nearest]

    def search(self, landmark: int, normal: Array, spread: float, *, all: bool = False) -> Search:
        """The patches round a landmark whose RMS error is `spread`, and that faces `normal`."""
        cloud, facing = self.detail.cloud, normal @ self.turns[landmark, 0]
        offsets = cloud.points - self.centres[landmark]
        squares = dots(offsets, offsets)
        variance = spread**2 / 2 + (0.4 * cloud.cell) ** 2
        # The far face of a thin wall is near in space, but not along the surface.
        squares += 32 * variance * (self.detail.facing @ facing < -0.3)
        squares -= squares.min()
        rows = np.flatnonzero(squares < max(32 * variance, (3 * cloud.cell) ** 2))
        rows = rows if all else rows[:: 1 + len(rows) // _MOST]
        prior = np.log(cloud.areas[rows]) - 3 * np.log1p(squares[rows] / (4 * variance))
        return Search(self.detail, rows, prior, self.turns[landmark], facing)


@dataclass(frozen=True, eq=False)
class Search:
    """Patches of one subject, for one landmark."""

    detail: Detail
    rows: Array
    prior: Array
    """Each one's log weight, from the fused position alone."""
    turns: Array
    facing: Array

    @property
    def features(self) -> Array:
        """(candidates, `FEATURES`)."""
        return self._features(self.rows)

    def shift(self, scores: Array) -> Array:
        """How far a detector's log `scores` move the landmark's expected position."""
        return (softmax(self.prior + scores) - softmax(self.prior)) @ self.detail.cloud.points[
            self.rows
        ]

    def labelled(self, truth: Array) -> Candidates:
        """The candidates on an example whose landmark is at `truth`."""
        cloud = self.detail.cloud
        straight = norms(cloud.points - truth)
        nearest = np.argsort(straight)[:4]
        nearest = nearest[cloud.normals[nearest] @ cloud.normals[nearest[0]] > 0]
        shares = softmax(np.log(cloud.areas[nearest]) - 3 * (straight[nearest] / cloud.cell) ** 2)
        # Paths are no longer sought beyond twice the straight line.
        limit = 2 * straight[self.rows].max() + cloud.cell
        along = dijkstra(cloud.steps, indices=nearest[0], limit=limit)[self.rows]
        distances = np.maximum(np.minimum(along, limit) - straight[nearest[0]], straight[self.rows])
        return Candidates(shares @ self._features(nearest), self.features, distances, self.prior)

    def _features(self, rows: Array) -> Array:
        facing, points = self.detail.facing[rows], self.detail.cloud.points
        # Square roots turn both quantities, which peak smoothly, into distances from the peak.
        short = (points[self.rows] @ self.facing).max() - points[rows] @ self.facing
        own = [norms(facing - self.facing), np.sqrt(np.maximum(short, 0))]
        return np.column_stack([self.detail.features[rows], *(facing @ self.turns.mT), *own])
