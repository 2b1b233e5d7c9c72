"""How far each landmark moves. It has no normal, so it is tested in every direction at once."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..geometry.arrays import Array, dots, norms, unit
from .regression import Regression


def moves_of(fits: Sequence[Regression], offsets: Array) -> Array:
    """Each contrast's displacement, (contrasts, p, d), of offsets, (n, p, d). NaN if untested."""
    moves = np.full((fits[0].contrasts, *offsets.shape[1:]), np.nan)
    for fit in fits:
        for points in fit.chunks():
            moves[:, points] = fit.effects(offsets[:, points])
    return moves


def along_largest(offsets: Array, moves: Array) -> Array:
    """Offsets along the direction of each landmark's largest move, (n, p)."""
    moves = np.nan_to_num(moves)
    return dots(offsets, unit(moves[norms(moves).argmax(axis=0), np.arange(moves.shape[1])]))
