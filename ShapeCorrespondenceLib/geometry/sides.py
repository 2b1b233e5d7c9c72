"""Left and right: the reflection between them."""

import numpy as np

from .arrays import Array

OTHER_SIDE = {"left": "right", "right": "left"}


def reflected_if(points: Array, mirrored: bool) -> Array:
    """Points, (..., 3), with x negated if `mirrored`."""
    return points * np.array([-1.0, 1.0, 1.0]) if mirrored else points
