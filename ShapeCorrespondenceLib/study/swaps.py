"""Finding landmarks that are swapped or out of order, by comparing subjects.

Everything compared is a distance, so pose and side do not matter: from each landmark to the
others, to the shape's own points and, on a contour, along it.
"""

from __future__ import annotations


from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.spatial.distance import cdist

from ..geometry.arrays import Array
from ..geometry.contour import Contour
from ..geometry.subject import Shape
from ..work.archive import Record
from .landmark_checks import along

_SAMPLES = 512
_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
_MOST_ANCHORS = 64  # Distances to this many landmarks fix a point as well as those to all.
_MOST_PEERS = 25
_LEAST_SPREAD = 0.01  # In RMS radii: the error of placing a point, however alike the shapes.
_BETTER = 5.0  # How many times a swap must lower the pair's squared mismatch.
_UNUSUAL = 12.0  # The squared mismatch, in the cohort's own spread, that calls for a cause.
_DISORDER = 0.3  # In RMS radii: more than the typical distance differs between any two species.


@dataclass(frozen=True, eq=False)
class Layout(Record):
    """Where one subject's landmarks lie, in RMS radii of its shape. Missing ones are NaN."""

    points: Array
    """(n, 3)."""
    reach: Array
    """(n, q): quantiles of each landmark's distances to the shape."""
    places: Array | None = None
    """(n,): the length along a contour."""
    around: float = np.inf
    """The length of a closed contour."""


def layout_of(shape: Shape, points: Array) -> Layout:
    """The layout of landmarks, (n, 3), on a shape."""
    if isinstance(shape, Contour):
        samples = along(shape, _SAMPLES)
    else:
        shares = np.cumsum(shape.weights) / shape.weights.sum()
        samples = shape.points[np.searchsorted(shares, (np.arange(_SAMPLES) + 0.5) / _SAMPLES)]
    distances = cdist(points, samples) / shape.radius
    reach = np.sort(distances)[:, [int(quantile * _SAMPLES) for quantile in _QUANTILES]]
    if not isinstance(shape, Contour):
        return Layout(points / shape.radius, reach)
    length = shape.length / shape.radius
    places = distances.argmin(axis=1) * length / (_SAMPLES - 1) + 0 * reach[:, 0]
    return Layout(points / shape.radius, reach, places, length if shape.closed else np.inf)


@dataclass(frozen=True)
class Disorder:
    """What is wrong with one subject's landmarks."""

    pairs: tuple[tuple[int, int], ...]
    """Those that are swapped. If there are none, no swap explains the mismatch."""


def find_disorder(layouts: Mapping[str, Layout]) -> dict[str, Disorder]:
    """The subjects whose landmarks lie unlike everyone else's."""
    counts = {id: np.isfinite(layout.reach[:, 0]) for id, layout in layouts.items()}
    ids = [id for id, present in counts.items() if present.sum() > 1]
    if len(ids) < 2:
        return {}
    anchors = _anchors(np.sum([counts[id] for id in ids], axis=0))
    fullest = sorted(ids, key=lambda id: -counts[id].sum())[:_MOST_PEERS]
    peers = np.stack([_table(layouts[id], anchors) for id in fullest])
    everyone = _median(peers)
    usual = {id: _median(np.delete(peers, row, axis=0)) for row, id in enumerate(fullest)}
    blocks = _blocks(len(anchors), peers.shape[2])
    misses = np.stack([peers[row] - usual[id] for row, id in enumerate(fullest)])
    spread = np.empty(peers.shape[2])
    for block in blocks:
        spread[block] = np.fmax(1.4826 * _median(np.abs(misses[..., block]).ravel()), _LEAST_SPREAD)
    found = {}
    for id in ids:
        table, expected = _table(layouts[id], anchors), usual.get(id, everyone)
        pairs = _swapped_pairs(table / spread, expected / spread, anchors, blocks)
        typical = _median(np.abs(table - expected)[:, blocks[0]].ravel())
        if pairs or (len(ids) > 2 and typical > max(_DISORDER, 4 * spread[0])):
            found[id] = Disorder(pairs)
    return found


def _anchors(uses: Array) -> Array:
    shared = np.flatnonzero(uses >= min(2, uses.max()))
    return shared[np.unique(np.linspace(0, len(shared) - 1, _MOST_ANCHORS).astype(int))]


def _table(layout: Layout, anchors: Array) -> Array:
    """A row for each landmark: distances to the anchors, to the shape, and along the contour."""
    between = cdist(layout.points, layout.points[anchors])
    between[anchors, np.arange(len(anchors))] = np.nan
    if layout.places is None:
        return np.hstack([between, layout.reach])
    arcs = np.abs(layout.places[:, None] - layout.places[anchors]) + 0 * between
    return np.hstack([between, layout.reach, np.minimum(arcs, layout.around - arcs)])


def _blocks(anchors: int, width: int) -> list[slice]:
    ends = [0, anchors, anchors + len(_QUANTILES), width]
    return [slice(*pair) for pair in pairwise(ends) if pair[0] < pair[1]]


def _median(values: Array) -> Array:
    """Along the first axis, of those that are there."""
    ordered, count = np.sort(values, axis=0), np.isfinite(values).sum(axis=0)
    middle = np.stack([np.maximum(count - 1, 0) // 2, count // 2])
    return np.take_along_axis(ordered, middle, axis=0).mean(axis=0)


def _mismatches(table: Array, expected: Array) -> tuple[Array, Array]:
    """Sums of squared differences between each expected row and each row, and their counts."""
    has, wants = np.isfinite(table).astype(float), np.isfinite(expected).astype(float)
    table, expected = np.nan_to_num(table), np.nan_to_num(expected)
    return expected**2 @ has.T - 2 * expected @ table.T + wants @ (table**2).T, wants @ has.T


def _swapped_pairs(
    table: Array, expected: Array, anchors: Array, blocks: list[slice]
) -> tuple[tuple[int, int], ...]:
    table, pairs = table.copy(), []
    while True:
        sums, counts = _mismatches(table, expected)
        costs = sums / np.maximum(counts, 1)
        now = np.diag(costs)
        before, after = now[:, None] + now, costs + costs.T
        likely = (before > 2 * _UNUSUAL) & (before > _BETTER * after) & (counts * counts.T > 0)
        likely &= (costs < now[:, None]) & (costs.T < now)
        if not likely.any():
            return tuple(pairs)
        first, second = sorted(np.unravel_index(np.argmax(likely * (before - after)), likely.shape))
        pairs.append((int(first), int(second)))
        # What the pair did to everyone else's distances must not count against them.
        table[[first, second]] = np.nan
        for block in blocks[::2]:
            table[:, block][:, np.isin(anchors, (first, second))] = np.nan
