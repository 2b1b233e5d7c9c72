"""How unlike a landmark's surroundings each stretch of a curve is, in image and in curvature.

One number at a point cannot describe a junction or a notch. A patch of them can.
"""

from __future__ import annotations

import numpy as np

from ..geometry.arrays import Array, norms
from .outline import PAPER_KINDS, SCALES

REACHES = (0.02, 0.04, 0.08)
"""How far a patch extends each way, as a share of the length."""
PATCH_NAMES = tuple(
    f"likeness of the {kind} to the examples' within {reach * 100:g}% of the length"
    for kind in ("image", "curvature")
    for reach in REACHES
)
FAINT = 0.1
"""A patch with less contrast than this is plain, and its noise is not magnified."""

_TAPS = np.linspace(-1, 1, 11)
_WINDOW = np.exp(-(_TAPS**2))


def patches(features: Array, closed: bool) -> Array:
    """Patches of like contrast, (`PATCH_NAMES`, samples, size), from `outline_features`."""
    count = len(features)
    table = features.reshape(count, -1, len(SCALES)).astype("f4")
    # Each ray is twice as long as the last, so two means give that of the band between them.
    rays = table[:, len(PAPER_KINDS) - 2 : len(PAPER_KINDS), :4]
    bands = np.concatenate([rays[..., :1], 2 * rays[..., 1:] - rays[..., :-1]], axis=-1)
    bends = np.pad(table[:, 0, :3], ((0, 0), (0, 5)))
    steps = np.round(np.outer(REACHES, _TAPS) * count).astype(int)
    taps = np.arange(count)[:, None] + steps[:, None]
    rows = np.stack([bands.reshape(count, -1), bends])
    values = rows.take(taps, axis=1, mode="wrap" if closed else "clip")
    means = (_WINDOW**2 / np.sum(_WINDOW**2)).astype("f4") @ values
    values = (values - means[..., None, :]) * _WINDOW[:, None].astype("f4")
    values = values.reshape(len(PATCH_NAMES), count, -1)
    return values / np.hypot(norms(values), FAINT)[..., None]


def unlikeness(own: Array, usual: Array) -> Array:
    """(samples, `PATCH_NAMES`): from each of the `own` patches to the `usual` one of its kind."""
    return norms(own - usual[:, None]).T.astype(float)
