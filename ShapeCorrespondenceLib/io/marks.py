"""A point's confidence and the mark of a found point, kept in its description.

The description is the one free field of a control point that Slicer keeps, in every format. It
reads like "confidence=0.3; found at RAS 1.5 -2 40; radius90=0.8". A found point records where it
was put, so that it counts as placed as soon as someone moves it.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from math import dist, hypot, isfinite, nan
from typing import NamedTuple

from ..geometry.arrays import Array
from ..geometry.landmarks import UNSURE
from .delimited import real_number

_NUMBER = r"([-+]?(?:\d+(?:[.,]\d+)?|\.\d+)(?:e[-+]?\d+)?)"
_CONFIDENCE = re.compile(rf"\bconfidence *[=:] *{_NUMBER}|\bunsure\b", re.IGNORECASE)
_FOUND = re.compile(rf"\bfound at RAS {_NUMBER} {_NUMBER} {_NUMBER}(?:; radius90={_NUMBER})?")
_ROUNDING = 2e-7  # Of a position that has passed through single precision.
_NUDGE = 1e-3  # Of radius90: less than anyone moves a point by hand.


class Marks(NamedTuple):
    confidence: float = 1.0
    found: bool = False
    radius90: float = nan


def describe_point(position: Sequence[float] | Array, marks: Marks, description: str = "") -> str:
    """The description of a point at a RAS position. Other words in `description` are kept."""
    parts = [_CONFIDENCE.sub("", _FOUND.sub("", description)).strip("; ")]
    if marks.confidence != 1:
        parts.append(f"confidence={marks.confidence:.12g}")
    if marks.found and all(map(isfinite, position)):
        parts.append("found at RAS " + " ".join(f"{value:.10g}" for value in position))
        if isfinite(marks.radius90):
            parts.append(f"radius90={marks.radius90:.12g}")
    return "; ".join(filter(None, parts))


def parse_description(description: str, position: Sequence[float] | Array) -> Marks:
    """The marks of a point that is now at a RAS position. If it has moved, it is not found."""
    confidence = 1.0
    if stated := _CONFIDENCE.search(description):
        confidence = real_number(stated[1]) if stated[1] else UNSURE
    if found := _FOUND.search(description):
        *put, radius90 = map(real_number, found.groups("nan"))
        slack = _ROUNDING * hypot(*put) + (_NUDGE * radius90 if isfinite(radius90) else 0)
        if dist(put, position) <= slack:
            return Marks(confidence, True, radius90)
    return Marks(confidence)
