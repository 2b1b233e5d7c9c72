"""How a cohort varies round its mean, and sliding a fit toward what is usual."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..geometry.arrays import Array, dots
from ..geometry.sides import reflected_if
from ..geometry.similarity import Similarity
from ..geometry.surface import Surface
from ..work.archive import Record
from .graph import Graph
from .matching import Description

# Points slide this share of the way on the plainest parts, and half as far at this quantile of
# plainness. Sliding ridges and peaks too shortens the description, but moves them off the anatomy.
_SLIDE, _PLAIN = 0.3, 0.25


@dataclass(frozen=True, eq=False)
class MeanVariation(Record):
    """The cohort's model, on the points of its mean."""

    modes: Array
    """(k, p, 3), each of one standard deviation."""
    freedom: Array
    """(p,): the share of the way to the model's prediction that each point may slide."""

    def slide(self, mean: Surface, warped: Surface, mirrored: bool) -> Surface:
        """Move a fit's points toward the nearest shape of the model, but only along the fit."""
        points = reflected_if(warped.points, mirrored)
        pose = Similarity.fit(mean.points, points, mean.weights)
        offsets = (pose.inverse()(points) - mean.points).ravel()
        modes = self.modes.reshape(len(self.modes), offsets.size).astype(float)
        usual = np.linalg.lstsq(modes @ modes.T, modes @ offsets)[0] @ modes
        moves = reflected_if(pose(mean.points + usual.reshape(-1, 3)), mirrored) - warped.points
        moves -= dots(moves, warped.normals)[:, None] * warped.normals
        return warped.with_points(warped.points + self.freedom[:, None] * moves)


def freedom_to_slide(mean: Surface, description: Description, graph: Graph) -> Array:
    """How far each point may slide: most where the shape is plain, and says little about place."""
    samples = description.samples
    nearest = cKDTree(samples.points).query(description.frame.inverse()(mean.points))[1]
    change = graph.smooth((samples.slopes[nearest, :, 3:].astype(float) ** 2).sum(axis=(1, 2)), 1)
    return graph.smooth(_SLIDE / (1 + (change / (np.quantile(change, _PLAIN) or 1)) ** 2), 1)
