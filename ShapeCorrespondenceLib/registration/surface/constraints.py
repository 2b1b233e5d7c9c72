"""Landmark constraints: the points that the template and a subject share."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...geometry.arrays import Array, rms_radius
from ...geometry.landmarks import Landmarks
from ...geometry.similarity import Similarity

# The radius90 of a point placed by a person, as a share of the landmarks' RMS radius.
_PLACING_ERROR = 0.05


@dataclass(frozen=True, eq=False)
class Constraints:
    source: Array
    """(n, 3), on the template."""
    target: Array
    """(n, 3), on the subject."""
    confidence: Array
    """(n,), up to 1: how hard each pulls."""

    @classmethod
    def between(cls, template: Landmarks, subject: Landmarks) -> Constraints:
        """Those that both have, by name. A found point pulls less, the larger its error may be."""
        subject = subject.ordered(template.names)
        rows = template.present & subject.present
        size = rms_radius(subject.points[rows], np.ones(rows.sum())) if rows.any() else 0.0
        errors = np.nan_to_num(subject.radius90) / (_PLACING_ERROR * size or np.inf)
        confidence = template.confidence * subject.confidence / (1 + errors**2)
        return cls(template.points[rows], subject.points[rows], confidence[rows])

    def __len__(self) -> int:
        return len(self.confidence)

    def joined(self, other: Constraints) -> Constraints:
        return Constraints(
            np.vstack([self.source, other.source]),
            np.vstack([self.target, other.target]),
            np.r_[self.confidence, other.confidence],
        )

    def moved(self, source: Similarity, target: Similarity) -> Constraints:
        return Constraints(source(self.source), target(self.target), self.confidence)


UNCONSTRAINED = Constraints(np.empty((0, 3)), np.empty((0, 3)), np.empty(0))
