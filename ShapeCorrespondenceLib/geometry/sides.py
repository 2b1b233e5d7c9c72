"""Left and right: the reflection between them, and what the user is told about it."""

import numpy as np

from ..core.issues import Issue
from .arrays import Array

OTHER_SIDE = {"left": "right", "right": "left"}

REFLECTED = Issue.of("reflected")
WRONG_SIDE = Issue.of("wrong_side")


def reflected_if(points: Array, mirrored: bool) -> Array:
    """Points, (..., 3), with x negated if `mirrored`."""
    return points * np.array([-1.0, 1.0, 1.0]) if mirrored else points
