"""Either kind of shape."""

from .contour import Contour
from .surface import Surface

Shape = Contour | Surface
"""A `Contour` or a `Surface`."""
