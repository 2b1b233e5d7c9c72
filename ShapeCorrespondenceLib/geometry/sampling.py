"""Taking a few of many, with no chance involved."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from .arrays import Array

T = TypeVar("T")


def evenly(items: Sequence[T], count: int) -> list[T]:
    """At most `count` items, from the first to the last."""
    rows = np.linspace(0, len(items) - 1, min(count, len(items))).round()
    return [items[int(row)] for row in rows]


def equal_shares(weights: Array, count: int) -> Array:
    """`count` indices that stand for equal shares of `weights`. They may repeat."""
    totals = np.cumsum(weights, dtype=float)
    return np.searchsorted(totals, (np.arange(count) + 0.5) * totals[-1] / count)
