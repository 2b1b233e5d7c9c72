"""Soft elastic matching: where along an outline each node of a pattern is likely to lie.

The nodes form a chain. Each link pays for bending and stretching, by the square-root velocity
distance (Srivastava et al. 2011), and for lying far from its partner. Sums over every ordered
match, rather than the single best one, give arcs finer than the sampling, and their spread.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...core.parameters import ContourParameters
from ...geometry.arrays import Array
from .outline import apart, arcs_through, carry, even_arcs, resample

UNMET = 10.0
"""The weight in a distance of a given landmark that the match could not reach."""
SQUARINGS = 3
"""A link's weight is (1 + cost / 8) ** -8: like exp(-cost), but a bump cannot veto a match."""


@dataclass(frozen=True, eq=False)
class Patterns:
    """Outlines reduced to nodes, ready to be matched to others."""

    nodes: Array
    """(patterns, m), complex."""
    arcs: Array
    """(patterns, m): where the nodes lie. One lies on each landmark, so corners stay sharp."""
    landmarks: Array
    """(patterns, landmarks): their arcs, or NaN."""
    closed: bool
    parameters: ContourParameters

    @classmethod
    def of(
        cls,
        samples: Array,
        landmarks: Array,
        level: int,
        closed: bool,
        parameters: ContourParameters,
    ) -> Patterns:
        count = parameters.nodes[level]
        arcs = np.array([arcs_through(row, count, closed) for row in landmarks])
        nodes = [resample(row, at, closed) for row, at in zip(samples, arcs, strict=True)]
        return cls(np.array(nodes), arcs, landmarks, closed, parameters)

    def __getitem__(self, rows: Array | slice) -> Patterns:
        return replace(
            self, nodes=self.nodes[rows], arcs=self.arcs[rows], landmarks=self.landmarks[rows]
        )

    def turned(self, turns: Array) -> Patterns:
        """Every pattern under the first of the unit complex `turns`, then the second, and so on."""
        tiled = self[np.tile(np.arange(len(self.nodes)), len(turns))]
        return replace(tiled, nodes=tiled.nodes * turns.repeat(len(self.nodes))[:, None])

    def costs(self, samples: Array, given: Array) -> Array:
        """How badly each pattern matches. Quicker than `match`, and good only for ranking."""
        return self._chains(samples, given, 3).costs()

    def match(self, samples: Array, given: Array, fineness: int = 3) -> ElasticMatches:
        """Match to an outline's even `samples`, with landmarks drawn to their `given` arcs.

        `fineness` is the number of arcs tried per node.
        """
        closed = self.closed
        arcs, spreads = self._chains(samples, given, fineness).arcs()
        found = resample(samples, arcs, closed)
        rows = zip(self.landmarks, self.arcs, arcs, strict=True)
        votes = np.array([carry(*row, closed) for row in rows])
        ours, theirs = (_velocities(_links(points, closed)) for points in (self.nodes, found))
        turns = np.exp(1j * np.angle(np.sum(ours.conj() * theirs, axis=1, keepdims=True)))
        bends = np.abs(ours * turns - theirs)
        gaps = np.abs(_standardised(self.nodes) * turns - _standardised(found))
        unmet = UNMET * np.nansum(apart(votes, given, closed) ** 2, axis=1)
        distances = np.sqrt(np.sum(bends**2, axis=1) + unmet)
        misfits = np.median(bends, axis=1) * np.sqrt(bends.shape[1]) + np.median(gaps, axis=1)
        return ElasticMatches(arcs, spreads, votes, turns[:, 0], distances, misfits)

    def _chains(self, samples: Array, given: Array, fineness: int) -> Chains:
        closed = self.closed
        grid = even_arcs(fineness * self.nodes.shape[1], closed)
        chains = Chains.between(self, resample(samples, grid, closed))
        rows, columns = np.nonzero(np.isfinite(self.landmarks + given))
        offsets = apart(self.arcs[rows], self.landmarks[rows, columns, None], closed)
        nodes = np.abs(offsets).argmin(axis=1)
        wanted = given[columns] + offsets[np.arange(len(rows)), nodes]
        misses = apart(grid, wanted[:, None], closed) * len(grid)
        constraints = np.exp(-np.minimum(misses**2 / 2, 16)).astype("f4")
        constrained = slice(None) if closed else nodes > 0
        chains.table[nodes[constrained] - 1, rows[constrained]] *= constraints[constrained, None]
        return chains


@dataclass(frozen=True, eq=False)
class ElasticMatches:
    """Several patterns on one outline."""

    arcs: Array
    """(patterns, m): where the nodes land, increasing."""
    spreads: Array
    """(patterns, m): the standard deviations of those arcs."""
    votes: Array
    """(patterns, landmarks): where the landmarks land, or NaN."""
    turns: Array
    """(patterns,): the further rotation that would fit best, as a unit complex number."""
    distances: Array
    """(patterns,): the elastic distance that remains, free of units."""
    misfits: Array
    """(patterns,): the median errors of links and of nodes, so a local oddity does not count."""


@dataclass(frozen=True, eq=False)
class Chains:
    """Several patterns, each matched to the same outline."""

    table: Array
    """(links, patterns, strides, samples): the weight of a link that ends on a sample."""
    closed: bool

    @classmethod
    def between(cls, patterns: Patterns, samples: Array) -> Chains:
        """Match the patterns to even `samples`, (k,), which are complex and in their frame."""
        nodes, closed, parameters = patterns.nodes, patterns.closed, patterns.parameters
        count, tails = len(samples), 2**SQUARINGS
        strides = np.arange(parameters.longest_stretch * count // nodes.shape[1], -1, -1)[:, None]
        starts = samples[np.arange(count) - strides]
        links = _links(nodes, closed)
        velocities = _velocities(links).T
        ours = _terms(velocities, (nodes[:, : links.shape[1]] + links / 2).T)
        chords = (samples - starts) / np.abs(_links(samples, closed)).sum()
        theirs = _terms(_root(chords), (samples + starts) / 2)
        elastic, rigid = parameters.elasticity, parameters.rigidity * np.abs(velocities) ** 2
        weights = np.stack(np.broadcast_arrays(elastic, elastic, rigid, rigid), axis=-1) / tails
        # Weighted squared differences, expanded so that one matrix product gives them all.
        own = 1 + (weights * ours**2).sum(axis=-1, keepdims=True)
        left = np.concatenate([own, -2 * weights * ours, weights], axis=-1, dtype="f4")
        right = np.concatenate([np.ones_like(theirs[..., :1]), theirs, theirs**2], -1, dtype="f4")
        table = np.tensordot(left, right, (-1, -1))
        np.reciprocal(table, out=table)
        for _ in range(SQUARINGS):
            table *= table
        return cls(table, closed)

    def costs(self) -> Array:
        """Each pattern's negative log evidence."""
        beliefs, totals = self._forward(0)
        return -np.log(totals).sum(axis=0) - (0 if self.closed else np.log(beliefs[-1, :, -1]))

    def arcs(self) -> tuple[Array, Array]:
        """Each node's mean arc and its standard deviation, both (patterns, m)."""
        lead = len(self.table) // 6 if self.closed else 0
        beliefs = self._forward(lead)[0].astype(float) * self._backward(lead)
        beliefs = beliefs[: len(self.table) + (not self.closed)].swapaxes(0, 1)
        beliefs /= beliefs.sum(axis=-1, keepdims=True)
        grid = even_arcs(beliefs.shape[-1], self.closed)
        if self.closed:
            moments = beliefs @ np.cos(2 * np.pi * grid) + 1j * (beliefs @ np.sin(2 * np.pi * grid))
            means = np.unwrap(np.angle(moments) / (2 * np.pi), period=1)
            return means, np.sqrt(np.abs(2 * np.log(np.abs(moments)))) / (2 * np.pi)
        means = beliefs @ grid
        return means, np.sqrt(np.abs(beliefs @ grid**2 - means**2))

    def _forward(self, lead: int) -> tuple[Array, Array]:
        links, patterns, strides, count = self.table.shape
        padded = np.zeros((patterns, strides - 1 + count), "f4")
        windows, belief = sliding_window_view(padded, count, axis=1), padded[:, strides - 1 :]
        belief[:, slice(None) if self.closed else 0] = 1
        beliefs, totals = np.empty((links + 1, patterns, count), "f4"), np.empty((links, patterns))
        for link in range(-lead, links):
            beliefs[link] = belief
            if self.closed:
                padded[:, : strides - 1] = padded[:, count:]
            sums = np.einsum("psk,psk->pk", windows, self.table[link])
            totals[link] = total = sums.sum(axis=1)
            np.maximum(sums / total[:, None], 1e-20, out=belief)
        beliefs[-1] = belief
        return beliefs, totals

    def _backward(self, lead: int) -> Array:
        links, patterns, strides, count = self.table.shape
        padded = np.zeros((patterns, strides, count + strides - 1), "f4")
        departures = sliding_window_view(padded[:, ::-1], count, axis=2).diagonal(0, 1, 2).mT
        belief = np.zeros((patterns, count), "f4")
        belief[:, slice(None) if self.closed else -1] = 1
        beliefs = np.empty((links + 1, patterns, count), "f4")
        beliefs[-1] = belief
        for link in np.arange(links + lead)[::-1] % links:
            np.multiply(self.table[link], belief[:, None], out=padded[..., :count])
            if self.closed:
                padded[..., count:] = padded[..., : strides - 1]
            sums = departures.sum(axis=1)
            beliefs[link] = belief = np.maximum(sums / sums.sum(axis=1, keepdims=True), 1e-20)
        return beliefs


def _links(points: Array, closed: bool) -> Array:
    return np.roll(points, -1, axis=-1) - points if closed else np.diff(points)


def _root(chords: Array) -> Array:
    return chords / np.sqrt(np.maximum(np.abs(chords), 1e-18))


def _velocities(links: Array) -> Array:
    """Square-root velocities of a chain scaled to unit length."""
    return _root(links / np.abs(links).sum(axis=-1, keepdims=True))


def _standardised(points: Array) -> Array:
    return (points - points.mean(axis=1, keepdims=True)) / points.std(axis=1, keepdims=True)


def _terms(velocities: Array, middles: Array) -> Array:
    return np.stack([velocities.real, velocities.imag, middles.real, middles.imag], axis=-1)
