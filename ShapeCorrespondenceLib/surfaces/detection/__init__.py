"""Learning surface landmarks from a few examples, and finding them on other subjects."""

from .finding import paint, place
from .knowledge import SurfaceKnowledge
from .learning import learn

__all__ = ["SurfaceKnowledge", "learn", "paint", "place"]
