"""The little that matching needs to know about a surface."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree

from ...core.scan import Scan
from ...features.surface_cloud import cloud_of, own_frame
from ...features.surface_shape import diffused, shape_features
from ...geometry.arrays import Array
from ...geometry.sampling import equal_shares
from ...geometry.similarity import Similarity
from ...geometry.surface import Surface
from ...work.archive import Lazy, Record
from ...work.workers import Workers

# For a compact surface. A convoluted one gets up to four times as many.
PATCHES = 4000
# Features span about 2, 4 and 8 patches.
STEPS = (1, 5, 20)
# A compact surface, such as a sphere or a tooth, has about this area at an RMS radius of 1.
COMPACT_AREA = 11.0
# Features this many standard deviations out belong to a sliver on a knife edge. Where the grid cuts
# such slivers is chance, so they earn no attention.
SLIVER = 10.0


@dataclass(frozen=True, eq=False)
class Samples(Record):
    """Places on a surface, in single precision."""

    points: Array
    """(n, 3)."""
    normals: Array
    """(n, 3), outward."""
    tangents: Array
    """(n, 2, 3)."""
    features: Array
    """(n, f)."""
    slopes: Array
    """(n, 2, 3 + f): how the normal and the features change along each tangent."""
    rim: Array
    """(n,): whether each is beside an open edge."""

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: Array) -> Samples:
        return Samples(*(values[rows] for values in vars(self).values()))

    def moved(self, pose: Similarity) -> Samples:
        turn = pose.rotation.T.astype(np.float32)
        slopes = self.slopes / np.float32(pose.scale)
        slopes[..., :3] = slopes[..., :3] @ turn
        points = pose(self.points).astype(np.float32)
        return Samples(
            points, self.normals @ turn, self.tangents @ turn, self.features, slopes, self.rim
        )


@dataclass(frozen=True, eq=False)
class Description(Record):
    """A few thousand samples of a surface, in its own frame, where its RMS radius is 1."""

    frame: Similarity
    """From the own frame to the subject's coordinates. It may reflect."""
    samples: Samples
    interest: Array
    """(n,): each sample's share of the attention. Curved parts get more than their area."""
    area: float

    @property
    def girth(self) -> float:
        """The length that the anatomy's details scale with: 1, or less on a slender surface."""
        return min(1.0, float(np.sqrt(self.area / COMPACT_AREA)))

    @property
    def grain(self) -> float:
        """The length that normals and features are weighed against.

        It is the girth, or less on a convoluted surface, where they change between samples.
        """
        return self.girth * _plainness(self.area)

    @cached_property
    def tree(self) -> cKDTree:
        return cKDTree(self.samples.points)

    def subset(self, count: int) -> Samples:
        """`count` samples that share the attention equally."""
        return self.samples[equal_shares(self.interest, count)]


def describe(surface: Surface) -> Description:
    """Reduce a surface of any size and meshing to what matching needs."""
    frame = own_frame(surface)
    area = float(surface.areas.sum() / frame.scale**2)
    cloud = cloud_of(surface, frame, patches_for(area))
    features = shape_features(cloud, STEPS).reshape(len(cloud.points), -1)
    slopes = cloud.slopes(np.column_stack([cloud.normals, features]))
    (rim,) = diffused(cloud, cloud.rim * cloud.cell / cloud.areas, [1])
    parts = cloud.points, cloud.normals, cloud.tangents, features, slopes
    points, normals, tangents, features, slopes = (part.astype(np.float32) for part in parts)
    # Inside a convoluted surface, the most curved parts are the least alike between subjects.
    salience = (features**2).mean(axis=1)
    interest = cloud.areas * (1 + _plainness(area) ** 2 * salience * (salience < SLIVER**2))
    samples = Samples(points, normals, tangents, features, slopes, rim > 0.3)
    return Description(frame, samples, interest / interest.sum(), area)


def patches_for(area: float) -> int:
    """How many patches describe a surface that has `area` in its own frame."""
    return int(PATCHES * np.clip((area / COMPACT_AREA) ** 1.4, 1, 4))


def _plainness(area: float) -> float:
    """1 for a compact or slender surface, and less for one that packs more area in."""
    return float(np.clip(COMPACT_AREA / area, 0.3, 1))


def descriptions(subjects: Sequence[Scan], work: Workers) -> dict[str, Lazy[Description]]:
    """Describe each subject, by ID."""
    return work.map("Describing shapes", describe, {each.id: (each.shape,) for each in subjects})
