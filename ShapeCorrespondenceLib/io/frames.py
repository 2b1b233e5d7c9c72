"""Frames and units of files. In memory everything is RAS, in mm where a scale is known."""

import numpy as np

from ..damage import Unreadable
from ..geometry.arrays import Array

LPS_TO_RAS = np.array([-1.0, -1.0, 1.0])
"""Negating x and y: a rotation, and its own inverse."""

MILLIMETRES = {"um": 0.001, "mm": 1.0, "cm": 10.0, "m": 1000.0}
_PREFIXES = {"micro": "u", "\N{GREEK SMALL LETTER MU}": "u", "milli": "m", "centi": "c"}


def to_ras(points: Array, frame: str = "LPS") -> Array:
    """Points (..., 3) in a file's frame, as RAS."""
    if frame not in ("RAS", "LPS"):
        raise Unreadable(f"its coordinate system is '{frame}', and only RAS and LPS are known")
    return points if frame == "RAS" else points * LPS_TO_RAS


def to_lps(points: Array) -> Array:
    """RAS points (..., 3), as every file is written."""
    return points * LPS_TO_RAS + 0.0  # Adding zero clears the sign of -0.


def millimetres(unit: str) -> float:
    """How many mm there are in a unit, given by its symbol or its name."""
    symbol = unit.strip().casefold().removesuffix("s")
    for word, letter in (("micron", "um"), ("meter", "m"), ("metre", "m"), *_PREFIXES.items()):
        symbol = symbol.replace(word, letter)
    if symbol not in MILLIMETRES:
        raise Unreadable(f"the unit '{unit}' is not one of {', '.join(MILLIMETRES)}")
    return MILLIMETRES[symbol]


def extra_scale(stated: float | None, units: float | None) -> float:
    """What a study's `units` still multiply a file by, once its own `stated` unit is applied.

    Programs write "mm" whatever the true unit, so only another unit is believed over the table.
    """
    return units if units and stated in (None, 1) else 1.0
