"""Finding landmarks that are swapped, coincident or out of order, by comparing subjects.

Everything compared is a distance, so pose and side do not matter: from each landmark to the
others, to the shape's own points and, on a contour, along it.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
from scipy.spatial.distance import cdist

from ...geometry.arrays import Array
from ...geometry.contour import Contour
from ...geometry.shape import Shape
from ...work.archive import Record
from .landmark_checks import along

_SAMPLES = 512
_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
_MOST_ANCHORS = 64  # Distances to this many landmarks fix a point as well as those to all.
_MOST_PEERS = 25
_MOST_PAIRS = 16
# How many times a swap must lower the pair's squared mismatch. With few landmarks an unusual shape
# can pass for a swap, so more is asked: 5 times with four of them, 14 with two.
_CLEAR, _FEW_LANDMARKS = 2, 48
_FEWEST_SHUFFLED = 5  # Landmarks. Fewer have too few distances to tell.
# In RMS radii.
_LEAST_SPREAD = 0.01  # The error of placing a point, however alike the shapes.
_UNKNOWN_SPREAD = 0.1  # With one other subject to go by: as much as species differ.
_SHUFFLED = 0.3  # The RMS change in the distances between landmarks that may mean a wrong order.
_SHUFFLED_SPREADS = 2.5  # The same, in the cohort's own spread.
_SAME_SET = 3  # How many times better those distances must agree when names are ignored.
_ONE_SPOT = 0.002  # Nearer than this, two points are one click.
_APART = 0.2
_SAME_PLACE = 0.05  # Along a contour: closer landmarks may come in either order.


@dataclass(frozen=True, eq=False)
class LandmarkLayout(Record):
    """Where one subject's landmarks lie, in RMS radii of its shape. Missing ones are NaN."""

    points: Array
    """(n, 3)."""
    reach: Array
    """(n, q): quantiles of each landmark's distances to the shape."""
    places: Array | None = None
    """(n,): the length along a contour."""
    around: float = np.inf
    """The length of a closed contour."""


def layout_of(shape: Shape, points: Array) -> LandmarkLayout:
    """The layout of landmarks, (n, 3), on a shape."""
    if isinstance(shape, Contour):
        samples = along(shape, _SAMPLES)
    else:
        shares = np.cumsum(shape.weights) / shape.weights.sum()
        samples = shape.points[np.searchsorted(shares, (np.arange(_SAMPLES) + 0.5) / _SAMPLES)]
    distances = cdist(points, samples) / shape.radius
    reach = np.sort(distances)[:, [int(quantile * _SAMPLES) for quantile in _QUANTILES]]
    if not isinstance(shape, Contour):
        return LandmarkLayout(points / shape.radius, reach)
    length = shape.length / shape.radius
    places = distances.argmin(axis=1) * length / (_SAMPLES - 1) + 0 * reach[:, 0]
    return LandmarkLayout(points / shape.radius, reach, places, length if shape.closed else np.inf)


@dataclass(frozen=True)
class Disorder:
    """What is wrong with one subject's landmarks."""

    kind: Literal["swapped", "coincident", "shuffled"]
    pairs: tuple[tuple[int, int], ...] = ()
    """The landmarks concerned, unless all are."""


def find_disorder(layouts: Mapping[str, LandmarkLayout]) -> dict[str, Disorder]:
    """The subjects whose landmarks are named unlike everyone else's."""
    present = {id: np.isfinite(layout.reach[:, 0]) for id, layout in layouts.items()}
    ids = [id for id in layouts if present[id].sum() > 1]
    if len(ids) < 2:
        return {}
    anchors = _anchors(np.sum([present[id] for id in ids], axis=0))
    fullest = sorted(ids, key=lambda id: -present[id].sum())[:_MOST_PEERS]
    tables = np.stack([_table(layouts[id], anchors) for id in fullest])
    everyone, found = _usual(tables, len(anchors)), {}
    for id in ids:
        expected, spread = everyone
        if id in fullest:
            expected, spread = _usual(np.delete(tables, fullest.index(id), axis=0), len(anchors))
        peers = [layouts[peer] for peer in fullest if peer != id]
        if disorder := _disorder(layouts[id], peers, anchors, expected, spread):
            found[id] = disorder
    return found


def _disorder(
    layout: LandmarkLayout,
    peers: list[LandmarkLayout],
    anchors: Array,
    expected: Array,
    spread: Array,
) -> Disorder | None:
    table, between = _table(layout, anchors), np.s_[:, : len(anchors)]
    rows, columns = np.nonzero((table[between] < _ONE_SPOT) & (expected[between] > _APART))
    ends = zip(rows.tolist(), anchors[columns].tolist(), strict=True)
    if together := {(min(pair), max(pair)) for pair in ends}:
        return Disorder("coincident", tuple(sorted(together)))
    scaled = table / spread
    pairs = _swapped_pairs(scaled, expected / spread, anchors, layout, peers)
    if _is_shuffled(scaled[between] * spread[0], expected[between], spread[0], bool(pairs)):
        return Disorder("shuffled")
    return Disorder("swapped", pairs) if pairs else None


def _usual(tables: Array, anchors: int) -> tuple[Array, Array]:
    """The typical table, and how much subjects differ from it in each column."""
    expected, spread = _median(tables), np.full(tables.shape[2], _UNKNOWN_SPREAD)
    counts = np.isfinite(tables).sum(axis=0)
    misses = np.nansum(np.abs(tables - expected), axis=0)
    for block in _blocks(anchors, len(spread)):
        if freedom := np.maximum(counts[:, block] - 1, 0).sum():
            # The mean deviation of a normal distribution is 0.8 of its standard deviation.
            spread[block] = max(misses[:, block].sum() / freedom / 0.8, _LEAST_SPREAD)
    return expected, spread


def _anchors(uses: Array) -> Array:
    shared = np.flatnonzero(uses >= min(2, uses.max()))
    return shared[np.unique(np.linspace(0, len(shared) - 1, _MOST_ANCHORS).astype(int))]


def _table(layout: LandmarkLayout, anchors: Array) -> Array:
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
    table: Array,
    expected: Array,
    anchors: Array,
    layout: LandmarkLayout,
    peers: list[LandmarkLayout],
) -> tuple[tuple[int, int], ...]:
    """The pairs that each fit better under the other's name. They are blanked in `table`."""
    pairs: list[tuple[int, int]] = []
    while len(pairs) < _MOST_PAIRS:
        sums, counts = _mismatches(table, expected)
        costs = sums / np.maximum(counts, 1)
        now = np.diag(costs)
        gains = (now[:, None] + now) / (costs + costs.T + 1) * (counts * counts.T > 0)
        clear = gains * (costs < now[:, None]) * (now > costs.T)
        if clear.max() > _CLEAR + _FEW_LANDMARKS / max(np.sum(np.diag(counts) > 0).item(), 1) ** 2:
            pair: tuple[int, int] | None = _best_pairs(clear)[0]
        else:
            pair = None if pairs else _pair_out_of_turn(layout, peers, gains)
        if not pair:
            break
        pairs.append(pair)
        # What the pair did to everyone else's distances must not count against them.
        table[list(pair)] = np.nan
        for block in _blocks(len(anchors), table.shape[1])[::2]:
            table[:, block][:, np.isin(anchors, pair)] = np.nan
    return tuple(pairs)


def _best_pairs(gains: Array) -> list[tuple[int, int]]:
    upper = np.triu(gains, 1).ravel()
    best = np.argsort(-upper, kind="stable")[:_MOST_PAIRS]
    return [divmod(int(index), len(gains)) for index in best if upper[index] > 0]


def _pair_out_of_turn(
    layout: LandmarkLayout, peers: list[LandmarkLayout], gains: Array
) -> tuple[int, int] | None:
    """On a contour, the likeliest swap that gives its landmarks the order that the peers share."""
    if layout.places is None:
        return None
    others = [peer.places for peer in peers if peer.places is not None]

    def dissent(places: Array) -> int:
        return sum(not _same_order(places, other, layout.around < np.inf) for other in others)

    if 2 * dissent(layout.places) <= len(others):
        return None
    for pair in _best_pairs(gains):
        places = layout.places.copy()
        places[list(pair)] = places[list(pair[::-1])]
        if np.ptp(places[list(pair)]) > _SAME_PLACE and 2 * dissent(places) < len(others):
            return pair
    return None


def _same_order(first: Array, second: Array, closed: bool) -> bool:
    """Whether shared landmarks follow each other alike, in either direction and from any start."""
    shared = np.isfinite(first + second)
    steps = np.diff(second[shared][first[shared].argsort()])
    if closed and len(steps):
        steps = np.append(steps, -steps.sum())
    return min(np.sum(steps > 0), np.sum(steps < 0)) <= closed


def _is_shuffled(between: Array, expected: Array, spread: float, swapped: bool) -> bool:
    """Whether the distances between landmarks are far from the usual ones through their names.

    That is so if the same distances occur under other names, or if a swap explains only some.
    """
    known = np.isfinite(between + expected)
    if known.any(axis=1).sum() < (3 if swapped else _FEWEST_SHUFFLED):
        return False
    own, usual = between[known], expected[known]
    unnamed = 0 if swapped else np.std(np.sort(own) - np.sort(usual))
    limit = max(_SHUFFLED, _SHUFFLED_SPREADS * spread, _SAME_SET * unnamed)
    return bool(np.std(own - usual) > limit)
