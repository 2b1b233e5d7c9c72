"""How well a fitted mesh represents its subject."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..geometry.arrays import Array, norms
from ..geometry.closest import Locator
from ..geometry.surface import Surface
from ..work.archive import Record


@dataclass(frozen=True, eq=False)
class Gaps(Record):
    """The distance from a subject to its fitted mesh, kept by point so that it can be pruned."""

    sums: Array
    """(points,): the distances of the subject's samples, shared among the nearest points."""
    counts: Array
    """(points,): the samples likewise."""

    @classmethod
    def between(cls, samples: Array, mesh: Surface) -> Gaps:
        found = Locator(mesh).closest(samples)
        corners, size = found.corners.ravel(), len(mesh.points)
        sums = np.bincount(corners, (found.weights * found.distances[:, None]).ravel(), size)
        return cls(sums, np.bincount(corners, found.weights.ravel(), size))

    def __getitem__(self, rows: Array) -> Gaps:
        """The part of the subject that these points stand for."""
        return Gaps(self.sums[rows], self.counts[rows])

    @property
    def mean(self) -> float:
        """The reconstruction error."""
        return float(self.sums.sum() / max(self.counts.sum(), 1))

    def at_points(self, mesh: Surface) -> Array:
        """The mean distance round each point."""
        sums, counts = (
            mesh.gather(x[mesh.triangles].sum(axis=1)) for x in (self.sums, self.counts)
        )
        return sums / np.maximum(counts, 1e-9)


def edge_variation(mesh: Surface) -> float:
    """The standard deviation of the edge lengths over their mean."""
    lengths = norms(np.subtract(*mesh.points.take(mesh.edges.T, axis=0)))
    return float(lengths.std() / lengths.mean())
