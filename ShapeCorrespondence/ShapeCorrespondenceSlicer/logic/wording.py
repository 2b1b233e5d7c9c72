"""Numbers as the panels write them."""

from math import isfinite

from ..translation import _


def figure(value: float, digits: int = 2) -> str:
    """With so many significant digits, but never with an exponent in place of whole ones."""
    if not isfinite(value):
        return ""
    return f"{value:.0f}" if abs(value) >= 10 ** (digits - 1) else f"{value:.{digits}g}"


def length(value: float, unit: str | None) -> str:
    return f"{figure(value)} {unit or _('file units')}" if isfinite(value) else ""
