"""A cutting plane."""

from dataclasses import dataclass

import numpy as np

from ..work.archive import Record
from .arrays import Array, unit


@dataclass(frozen=True, eq=False)
class Plane(Record):
    """A plane in RAS. Users draw planes either way up, so the normal's sign seldom counts."""

    origin: Array
    """(3,): any point of the plane, in RAS."""
    normal: Array
    directed: bool = False
    """Whether the user has chosen to keep the side that the normal faces."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "origin", np.asarray(self.origin, float))
        object.__setattr__(self, "normal", unit(np.asarray(self.normal, float)))

    def heights(self, points: Array) -> Array:
        """Signed distances from the plane."""
        return (points - self.origin) @ self.normal
