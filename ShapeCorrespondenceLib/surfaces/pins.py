"""Holding the fitted mesh to the landmarks that a person placed."""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist

from ..geometry.arrays import Array
from ..geometry.closest import Locator
from ..geometry.landmarks import Landmarks
from .template import SurfaceTemplate

# How far the correction for one landmark spreads, in grains.
_REACH = 0.2
# Even sure landmarks yield this much, so that two close ones that disagree cannot tear the mesh.
_SLACK = 0.02


class Pins:
    """The landmarks that were placed both on the template and on one subject."""

    def __init__(self, template: SurfaceTemplate, landmarks: Landmarks, target: Locator) -> None:
        ours, mesh = template.landmarks, template.mesh
        rows = landmarks.present & ~landmarks.found & ours.present & ~ours.found
        self._anchors = template.locator.closest(ours.points[rows])
        self._wanted = target.closest(landmarks.points[rows]).points
        # Distances on the template keep apart what a bad start has brought together.
        reach = _REACH * template.model.description.grain * mesh.radius
        scaled = cdist(mesh.points, self._anchors.points) * 3**0.5 / reach
        self._influence = (1 + scaled) * np.exp(-scaled)
        slack = _SLACK + 1 / (ours.confidence * landmarks.confidence)[rows] - 1
        self._system = self._anchors.interpolate(self._influence) + np.diag(slack)

    def pull(self, points: Array) -> Array:
        """The template's points, (p, 3), shifted round each landmark so that they meet it."""
        gaps = self._wanted - self._anchors.interpolate(points)
        return points + self._influence @ np.linalg.solve(self._system, gaps)
