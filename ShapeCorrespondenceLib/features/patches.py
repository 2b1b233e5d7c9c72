"""How unlike a landmark's surroundings each stretch of a curve is, in image and in curvature.

One number at a point cannot describe a junction or a notch. A patch of them can.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..geometry.arrays import Array, norms
from .outline import KINDS, PAPER_KINDS

FAINT = 0.1
"""A patch with less contrast than this is plain, and its noise is not magnified."""

_TAPS = np.linspace(-1, 1, 11)
_WINDOW = np.exp(-(_TAPS**2))


def patch_names(reaches: Sequence[float]) -> list[str]:
    return [
        f"likeness of the {kind} to the examples' within {reach * 100:g}% of the length"
        for kind in ("image", "curvature")
        for reach in reaches
    ]


def patches(features: Array, closed: bool, reaches: Sequence[float]) -> Array:
    """Patches of like contrast, (`patch_names`, samples, size), from `outline_features`."""
    count = len(features)
    table = features.reshape(count, len(KINDS), -1).astype("f4")
    # Each ray is twice as long as the last, so two means give that of the band between them.
    rays = table[:, len(PAPER_KINDS) - 2 : len(PAPER_KINDS), :4]
    bands = np.concatenate([rays[..., :1], 2 * rays[..., 1:] - rays[..., :-1]], axis=-1)
    bends = np.pad(table[:, 0, :3], ((0, 0), (0, 5)))
    steps = np.round(np.outer(reaches, _TAPS) * count).astype(int)
    taps = np.arange(count)[:, None] + steps[:, None]
    rows = np.stack([bands.reshape(count, -1), bends])
    values = rows.take(taps, axis=1, mode="wrap" if closed else "clip")
    means = (_WINDOW**2 / np.sum(_WINDOW**2)).astype("f4") @ values
    values = (values - means[..., None, :]) * _WINDOW[:, None].astype("f4")
    values = values.reshape(2 * len(reaches), count, -1)
    return values / np.hypot(norms(values), FAINT)[..., None]


def unlikeness(own: Array, usual: Array) -> Array:
    """(samples, `patch_names`): from each of the `own` patches to the `usual` one of its kind."""
    return norms(own - usual[:, None]).T.astype(float)
