"""Landmarks that a template and a subject share."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...geometry.arrays import Array, rms_radius
from ...geometry.landmarks import Landmarks
from ...geometry.similarity import Similarity
from ...work.archive import Record

# The radius90 of a point placed by a person, as a share of the landmarks' RMS radius.
PLACING_ERROR = 0.05


@dataclass(frozen=True, eq=False)
class Pairs(Record):
    """Points that correspond. A row with a NaN on either side is ignored."""

    source: Array
    """(n, 3), on the template."""
    target: Array
    """(n, 3), on the subject."""
    confidence: Array
    """(n,), up to 1: how hard each pair pulls."""

    @classmethod
    def none(cls) -> Pairs:
        return cls(np.empty((0, 3)), np.empty((0, 3)), np.empty(0))

    @classmethod
    def between(cls, template: Landmarks, subject: Landmarks) -> Pairs:
        """Pairs by name. A found point pulls less, the larger its expected error."""
        subject = subject.ordered(template.names)
        return cls(template.points, subject.points, _trust(template) * _trust(subject))

    def __len__(self) -> int:
        return len(self.confidence)

    def moved(self, source: Similarity, target: Similarity) -> Pairs:
        """The complete pairs, with a map applied to each side."""
        rows = np.isfinite(self.source + self.target).all(axis=1) & (self.confidence > 0)
        return Pairs(source(self.source[rows]), target(self.target[rows]), self.confidence[rows])


def _trust(landmarks: Landmarks) -> Array:
    points = landmarks.points[landmarks.present]
    size = rms_radius(points, np.ones(len(points))) if len(points) else 0.0
    doubt = np.nan_to_num(landmarks.radius90) / (PLACING_ERROR * size or np.inf)
    return landmarks.confidence / (1 + doubt**2)
