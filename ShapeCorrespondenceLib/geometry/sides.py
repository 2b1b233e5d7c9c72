"""Left and right: the reflection between them, and what the user is told about it."""

import numpy as np

from .arrays import Array
from .subject import Note

OTHER_SIDE = {"left": "right", "right": "left"}

REFLECTED = Note(
    "It is a mirror image, and was reflected for the analysis. "
    "Its own results stay in its own coordinates."
)
WRONG_SIDE = Note(
    "It fits the other side far better than the declared one. Check its side.", flag=True
)


def reflected_if(points: Array, mirrored: bool) -> Array:
    """Points, (..., 3), with x negated if `mirrored`."""
    return points * np.array([-1.0, 1.0, 1.0]) if mirrored else points
