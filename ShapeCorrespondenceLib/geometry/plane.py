"""A cutting plane."""

from dataclasses import dataclass

import numpy as np

from ..work.archive import Record
from .arrays import Array, unit


@dataclass(frozen=True, eq=False)
class Plane(Record):
    """A plane in RAS. The normal's sign carries no meaning: users draw planes either way up."""

    origin: Array
    normal: Array

    def __post_init__(self) -> None:
        object.__setattr__(self, "origin", np.asarray(self.origin, float))
        object.__setattr__(self, "normal", unit(np.asarray(self.normal, float)))

    def heights(self, points: Array) -> Array:
        """Signed distances from the plane."""
        return (points - self.origin) @ self.normal
