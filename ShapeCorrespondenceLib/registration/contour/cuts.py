"""The straight edge that closes an outline which was cut off, as by an image's field of view."""

from __future__ import annotations

import numpy as np

from ...geometry.arrays import Array

_POINTS = 128  # So few pass over the stairs of pixels.
# The chord's share of the length along a straight edge: of a cut, and of anatomy that is like it.
_STRAIGHT, _NEARLY = 0.99995, 0.998
_SHORTEST = 4  # In steps between those points.
_CORNER = 0.3  # In radians: the least turn at each end of a cut.
_SAME_WAY = 0.45  # In radians.


def is_cut(samples: Array, others: Array) -> bool:
    """Whether a closed outline has a straight edge between corners that all `others` lack.

    All are posed alike and sampled evenly, as complex numbers: (n,) and (outlines, n).
    """
    points, chords, straightness = _chords(samples)
    ends = (np.arange(_POINTS)[:, None] + np.arange(chords.shape[1]) + _SHORTEST) % _POINTS
    onward = np.roll(points, -3) - np.roll(points, -1)
    before, after = np.roll(onward, 4)[:, None], onward[ends]
    cornered = np.minimum(np.angle(chords / before), np.angle(after / chords)) > _CORNER
    edges = chords[(straightness > _STRAIGHT) & cornered]
    for other in others if len(edges) else ():
        _, theirs, straightness = _chords(other)
        ratios = theirs[straightness > _NEARLY, None] / edges
        alike = (np.abs(ratios) > 2 / 3) & (np.abs(np.angle(ratios)) < _SAME_WAY)
        edges = edges[~alike.any(axis=0)]
    return len(others) > 1 and len(edges) > 0


def _chords(samples: Array) -> tuple[Array, Array, Array]:
    """A few points; the chords from each, (points, spans); and their shares of the way along."""
    points = samples[:: len(samples) // _POINTS]
    twice, spans = np.tile(points, 2), np.arange(_SHORTEST, _POINTS // 2)
    along, starts = np.r_[0, np.abs(np.diff(twice)).cumsum()], np.arange(_POINTS)[:, None]
    chords = twice[starts + spans] - twice[starts]
    return points, chords, np.abs(chords) / (along[starts + spans] - along[starts])
