"""Maps at several spatial scales.

A smoothed map shows a broad, low change. The difference of two smoothings shows a narrow one, which
the broad variation between people would hide. Distances run along the shape, so nothing leaks
through a thin wall.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.sparse.csgraph import dijkstra

from ..geometry.arrays import Array, norms
from ..geometry.contour import Contour
from ..geometry.shape import Shape
from .bootstrap import PointTests

# Gaussians' standard deviations, as shares of a contour's length or the root of a surface's area.
_WIDTHS = {"contour": 2.0 ** np.arange(-7, -3), "surface": 2.0 ** np.arange(-5, -1)}
_CORE = 3
_REACH = 5  # In widths. The wider Gaussian of a pair has fallen to 4% there.
_MOST_MISSING = 0.01  # The share of a filter's weight that a scan may lack.
_CENTRES_AT_ONCE = 128


def edge_graph(shape: Shape) -> csr_array:
    """The lengths of the edges between neighbouring points, both ways."""
    size = len(shape.points)
    first, second = shape.edges.T
    lengths = np.maximum(norms(shape.points[first] - shape.points[second]), 1e-12)
    graph = csr_array((lengths, (first.astype(np.int32), second.astype(np.int32))), (size, size))
    return graph.maximum(graph.T)


@dataclass(frozen=True, eq=False)
class _Scale:
    """Two filters, at centres that lie about a `width` apart."""

    width: float
    smoothing: csr_array
    """(centres, p): a Gaussian, and `band`, its difference from one twice as wide."""
    band: csr_array
    nearest: Array
    """(p,): each point's centre."""
    core: csr_array
    """(centres, p): the points within `_CORE` widths."""
    overlap: csr_array
    """(centres, centres): those within reach of each other."""


class Scales:
    """The filters of a `mean` shape of `size` points. With no shape there are none.

    A test's columns are the points, then every filter's centres.

    Attributes:
        penalties: For each column, the number of its kind. With them each scale has a like share
            of the error rate, where otherwise the finest would take nearly all.
    """

    def __init__(self, mean: Shape | None, size: int) -> None:
        self._size, self._scales = size, []
        if mean is not None:
            graph, total = edge_graph(mean), mean.weights.sum()
            extent = total if isinstance(mean, Contour) else np.sqrt(total)
            # Anything narrower than half an edge is the point itself.
            for width in extent * _WIDTHS[mean.kind]:
                if width > np.median(graph.data) / 2:
                    self._scales.append(_scale(graph, mean.weights, width))
        self._filters = [x for scale in self._scales for x in (scale.smoothing, scale.band)]
        counts = np.array([size, *(one.shape[0] for one in self._filters)])
        # Points much closer than the finest filter's centres add nothing that is independent.
        self.penalties = np.minimum(counts, 2 * counts[1:].max(initial=1)).repeat(counts)

    def filtered(self, heights: Array) -> Array:
        """The columns for values at the points, (n, p)."""
        return np.hstack([heights, *((one @ heights.T).T for one in self._filters)])

    def bounds(self, errors: Array) -> Array:
        """The most that errors of up to these sizes, (p,), can change each column."""
        return np.concatenate([errors, *(abs(one) @ errors for one in self._filters)])

    def present(self, valid: Array) -> Array:
        """Which scans have each column, given which have each point, (n, p)."""
        if valid.all():
            return np.ones((len(valid), len(self.penalties)), bool)
        missing = csr_array(~valid)
        lacks = ((missing @ abs(one).T).toarray() for one in self._filters)
        return np.hstack([valid, *(share <= _MOST_MISSING for share in lacks)])

    def at_points(self, tests: PointTests) -> tuple[PointTests, Array]:
        """The points' tests, with their least `p_fwe` at any scale, and that scale's width.

        A filter answers a change some way off too. So its p counts only near its own strongest
        answer, and only where every finer map has at least half of its largest effect nearby.
        """
        size, p_fwe, effects = self._size, tests.p_fwe, np.nan_to_num(tests.effects)
        best, widths, start = p_fwe[:size].copy(), np.zeros(size), size
        own = effects[:, :size]
        finer: list[Array] = []
        for scale in self._scales:
            centres, nearest = np.arange(scale.core.shape[0]), scale.nearest
            # The points' own effects are noisy, and would cut a broad patch into specks.
            local = np.all([_half_of_largest(x, scale.core, nearest) for x in finer or [own]], 0)
            finer.append(effects[:, start + nearest])
            for columns in (start + centres, start + len(centres) + centres):
                answers, p = effects[:, columns], p_fwe[columns][nearest]
                strongest = _half_of_largest(answers, scale.overlap, centres)[nearest]
                agree = (own * answers[:, nearest]).sum(axis=0) > 0
                better = strongest & local & agree & (p < best)
                best[better], widths[better] = p[better], scale.width
            start += 2 * len(centres)
        points = PointTests(**{name: x[..., :size] for name, x in vars(tests).items()})
        return replace(points, p_fwe=best), widths


def _half_of_largest(effects: Array, around: csr_array, rows: Array) -> Array:
    sizes = norms(effects.T)
    return sizes >= 0.5 * np.maximum.reduceat(sizes[around.indices], around.indptr[:-1])[rows]


def _scale(graph: csr_array, areas: Array, width: float) -> _Scale:
    centres = _spread_out(graph, width)
    sources = dijkstra(graph, indices=centres, min_only=True, return_predecessors=True)[2]
    nearest, parts = np.searchsorted(centres, sources), []
    for start in range(0, len(centres), _CENTRES_AT_ONCE):
        some = centres[start : start + _CENTRES_AT_ONCE]
        distances = dijkstra(graph, indices=some, limit=_REACH * width) / width
        # One is added because a sparse matrix would drop a centre's own distance of zero.
        parts.append(csr_array(np.where(np.isfinite(distances), distances + 1, 0)))
    near = csr_array(vstack(parts))
    distances = near.data - 1

    def gaussian(spread: float) -> csr_array:
        weights = near.copy()
        weights.data = np.exp(-((distances / spread) ** 2) / 2) * (areas[near.indices] + 1e-300)
        weights.data /= np.repeat(weights.sum(axis=1), np.diff(near.indptr))
        return weights

    core = near.copy()
    core.data = distances <= _CORE
    core.eliminate_zeros()
    smoothing = gaussian(1)
    return _Scale(width, smoothing, smoothing - gaussian(2), nearest, core, near[:, centres])


def _spread_out(graph: csr_array, spacing: float) -> Array:
    """Points, in order, such that every other is within `spacing` of one."""
    covered, centres = np.zeros(graph.shape[0], bool), []
    for point in range(len(covered)):
        if not covered[point]:
            centres.append(point)
            covered |= np.isfinite(dijkstra(graph, indices=point, limit=spacing))
    return np.array(centres)
