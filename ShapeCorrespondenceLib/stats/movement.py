"""How far each landmark moves. It has no normal, so it is tested in every direction at once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import stdtrit

from ..geometry.arrays import Array, dots, norms, unit
from .aligned import Aligned
from .bootstrap import PointTests
from .description import LEVEL
from .displacement import biweights, small_motions
from .regression import Regression

if TYPE_CHECKING:
    from pandas import DataFrame

_ROUNDS = 30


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


def realigned_offsets(shapes: Aligned, moves: Array, noises: Array) -> Array:
    """The offsets after aligning on the landmarks that no contrast moves."""
    motions = small_motions(shapes.mean, shapes.weights, shapes.bodies)
    fitted = 1 if shapes.bodies is None else shapes.bodies >= 0

    def less_motion(offsets: Array, say: Array, *, growth: bool = True) -> Array:
        say = say * fitted
        products = np.einsum("np,apd,bpd->nab", say, motions, motions, optimize=True)
        pulls = np.tensordot(offsets * say[..., None], motions, ((1, 2), (1, 2)))
        amounts = np.einsum("nab,nb->na", np.linalg.pinv(products, hermitian=True), pulls)
        amounts[:, -1] *= growth
        return offsets - np.tensordot(amounts, motions, 1)

    known = np.isfinite(moves).all(axis=2)
    steady, moves = known.astype(float), np.nan_to_num(moves)
    for _ in range(_ROUNDS):
        left = norms(less_motion(moves, steady))
        steady = np.array(list(map(biweights, left, known, noises)))
    return less_motion(shapes.offsets, shapes.valid * steady.min(axis=0), growth=shapes.scaling)


def movement_table(
    tests: PointTests, moves: Array, names: Sequence[str], contrasts: Sequence[str]
) -> DataFrame:
    """A row for each landmark and contrast, with its move, (contrasts, p, d), as in a file."""
    from pandas import DataFrame

    reach = stdtrit(tests.freedom, 1 - LEVEL / 2) * tests.errors
    lps = dict(zip("xyz", (moves * [-1, -1, 1][: moves.shape[2]]).transpose(2, 0, 1), strict=False))
    columns = {
        "landmark": np.array(names, object),
        "contrast": np.array(contrasts, object)[:, None],
        "distance": tests.effects,
        "low": np.maximum(tests.effects - reach, 0),
        "high": tests.effects + reach,
        **lps,
        "p": tests.p,
        "p_fwe": tests.p_fwe,
    }
    return DataFrame({k: np.broadcast_to(x, reach.shape).T.ravel() for k, x in columns.items()})
