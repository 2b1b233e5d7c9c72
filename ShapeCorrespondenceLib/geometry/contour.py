"""An open or closed plane curve."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..work.archive import Record
from .arrays import Array, as_points, norms, rms_radius


@dataclass(frozen=True, eq=False)
class Contour(Record):
    """A polyline in any plane of RAS space. A closed one does not repeat its first point."""

    kind: ClassVar[str] = "contour"
    points: Array
    """(n, 3)."""
    closed: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "points", as_points(self.points))

    @cached_property
    def path(self) -> Array:
        """The points, with the first repeated at the end if the curve is closed."""
        return np.vstack([self.points, self.points[:1]]) if self.closed else self.points

    @cached_property
    def steps(self) -> Array:
        """The length of each segment of `path`."""
        return norms(np.diff(self.path, axis=0))

    @property
    def length(self) -> float:
        return float(self.steps.sum())

    @cached_property
    def weights(self) -> Array:
        """The length that each point stands for, (n,)."""
        steps = self.steps if self.closed else np.append(self.steps, 0)
        return (steps + np.roll(steps, 1)) / 2

    @cached_property
    def radius(self) -> float:
        """The RMS distance of the curve from its centre."""
        return rms_radius(self.points, self.weights)

    def with_points(self, points: Array) -> Contour:
        return Contour(points, self.closed)
