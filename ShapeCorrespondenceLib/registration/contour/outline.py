"""A contour in standard form, and positions along it.

A position is an arc: a share of the outline's length from its start. On a closed outline, arcs that
differ by a whole number are the same point. A parameterisation is an increasing series of arcs.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from ...core.issues import Issue
from ...errors import ShapeCorrespondenceError
from ...geometry.arrays import Array, dots, norms
from ...geometry.contour import Contour
from ...geometry.flatten import plane_axes
from ...work.archive import Record

SAMPLES = 512
"""Features and landmark scores are computed at this many even steps along an outline."""
DIGITS = 6
"""Samples and arcs are rounded: optimisation magnifies last bits, which depend on units."""


@dataclass(frozen=True, eq=False)
class Outline(Record):
    """A contour seen in its plane as complex numbers, centred and of unit RMS radius.

    It runs anticlockwise, from a start that does not depend on how its points were listed.
    """

    contour: Contour
    """The points in RAS, in that order."""
    centre: Array
    axes: Array
    """(2, 3): the plane's x and y in RAS, each as long as the RMS radius."""

    @classmethod
    def of(cls, contour: Contour) -> Outline:
        if not contour.length > 0:
            raise ShapeCorrespondenceError(Issue.of("outline_without_length"))
        middles = (contour.path[1:] + contour.path[:-1]) / 2
        centre = np.average(middles, axis=0, weights=contour.steps)
        offsets = contour.points - centre
        squares = dots(middles - centre, middles - centre) + contour.steps**2 / 12
        radius = np.sqrt(np.average(squares, weights=contour.steps))
        # The slight bias settles ties between the corners of a symmetric outline.
        start = np.argmax(norms(offsets) + offsets @ [1e-4, 3e-4, 7e-4]) if contour.closed else 0
        rolled = contour.with_points(np.roll(contour.points, -start, axis=0))
        outline = cls(rolled, centre, plane_axes(contour) * radius)
        flat = outline.samples
        area = np.sum(flat.conj() * np.roll(flat, -1)).imag
        return outline if area >= 0 else outline.reversed()

    @property
    def closed(self) -> bool:
        return self.contour.closed

    @property
    def radius(self) -> float:
        return float(norms(self.axes[0]))

    @cached_property
    def samples(self) -> Array:
        """The plane's points at `even_arcs(SAMPLES)`."""
        return self.flat(even_arcs(SAMPLES, self.closed)).round(DIGITS)

    def reversed(self) -> Outline:
        """The same outline, run the other way."""
        points = self.contour.path[::-1][: len(self.contour.points)]
        return replace(self, contour=self.contour.with_points(points))

    def reflected(self) -> Outline:
        """The mirror image, still anticlockwise. Its points in RAS stay where they are."""
        return replace(self, axes=self.axes * [[-1], [1]]).reversed()

    def oriented(self, mirrored: bool, backwards: bool) -> Outline:
        outline = self.reflected() if mirrored else self
        return outline.reversed() if backwards else outline

    def world(self, arcs: Array) -> Array:
        """The points in RAS at `arcs`, (..., 3)."""
        return _along(self.contour, arcs)

    def flat(self, arcs: Array) -> Array:
        """The points in the plane at `arcs`."""
        return (self.world(arcs) - self.centre) @ self.axes.T @ [1, 1j] / self.radius**2

    def lift(self, flat: Array) -> Array:
        """Any points of the plane in RAS, (..., 3)."""
        return self.centre + as_pairs(flat) @ self.axes

    def arcs_of(self, vertices: Array) -> Array:
        """The arcs of the contour's own `vertices`, in any order."""
        reached = np.r_[0, np.cumsum(self.contour.steps)]
        return reached[KDTree(self.contour.points).query(vertices)[1]] / reached[-1]

    def locate(self, points: Array) -> Array:
        """The arc nearest to each point in RAS, (n, 3); NaN where the point is."""
        path, steps = self.contour.path, self.contour.steps
        arcs = np.full(len(points), np.nan)
        for row in np.flatnonzero(np.isfinite(points).all(axis=1)):
            shares, gaps = project(points[row], path[:-1], path[1:])
            edge = gaps.argmin()
            arcs[row] = (steps[:edge].sum() + shares[edge] * steps[edge]) / steps.sum()
        return arcs.round(DIGITS)


def even_arcs(count: int, closed: bool) -> Array:
    return np.linspace(0, 1, count, endpoint=not closed)


def apart(first: Array, second: Array, closed: bool) -> Array:
    """`first - second`, the short way round."""
    return (first - second + 0.5) % 1 - 0.5 if closed else first - second


def carry(arcs: Array, source: Array, target: Array, closed: bool) -> Array:
    """Take `arcs` through the piecewise linear map between two parameterisations."""
    if not closed:
        return np.interp(arcs, np.r_[0, source, 1], np.r_[0, target, 1])
    return arcs + np.interp(arcs, source, target - source, period=1)


def mean_arc(arcs: Array, closed: bool) -> Array:
    """The mean along the first axis, without the NaNs; NaN if there is nothing else."""
    present = np.isfinite(arcs)
    values = np.exp(2j * np.pi * np.nan_to_num(arcs)) if closed else np.nan_to_num(arcs)
    means = (values * present).sum(axis=0) / np.maximum(present.sum(axis=0), 1)
    means = np.angle(means) / (2 * np.pi) % 1 if closed else means
    return np.where(present.any(axis=0), means, np.nan)


def constrain(arcs: Array, sources: Array, targets: Array, closed: bool) -> Array:
    """Move a parameterisation so that `sources` reach `targets`, and all keep their order.

    Pairs with a NaN are ignored. Targets that are out of order meet halfway.
    """
    present = np.isfinite(sources + targets)
    if not present.any():
        return arcs
    sources = sources[present] % 1 if closed else sources[present]
    order = np.argsort(sources, kind="stable")
    sources, targets = sources[order], targets[present][order]
    targets = sources + apart(targets, sources, closed)
    laps = np.r_[targets - 1, targets, targets + 1] if closed else targets
    ordered = (np.maximum.accumulate(laps) + np.minimum.accumulate(laps[::-1])[::-1]) / 2
    targets = ordered[len(targets) : -len(targets)] if closed else ordered
    # A trace of the old spacing keeps points from coinciding.
    return carry(arcs, sources, targets + 1e-9 * (sources - targets), closed)


def resample(values: Array, arcs: Array, closed: bool) -> Array:
    """Interpolate `values`, given at even arcs, at other `arcs`."""
    if closed:
        values, arcs = np.append(values, values[0]), arcs % 1
    return np.interp(arcs, even_arcs(len(values), False), values)


def arcs_through(anchors: Array, count: int, closed: bool) -> Array:
    """Nearly even arcs, shifted so that one falls on each anchor that has one to itself."""
    even, steps = even_arcs(count, closed), count if closed else count - 1
    anchors = np.sort(anchors[np.isfinite(anchors)] % 1 if closed else anchors[anchors >= 0])
    anchors = anchors[np.diff(anchors, prepend=anchors[-1:] - 1 if closed else 0) > 0.5 / steps]
    nearest = np.round(anchors * steps)
    slots, first = np.unique(nearest % steps, return_index=True)
    first = np.sort(first if closed else first[slots > 0])
    return carry(even, nearest[first] / steps, anchors[first], closed) if len(first) else even


def project(points: Array, starts: Array, ends: Array) -> tuple[Array, Array]:
    """How far along each segment its point's nearest point is, from 0 to 1; and how far off."""
    offsets, edges = points - starts, ends - starts
    squares = dots(edges, edges)
    shares = np.clip(dots(offsets, edges) / np.where(squares > 0, squares, 1), 0, 1)
    return shares, norms(offsets - shares[:, None] * edges)


def as_pairs(flat: Array) -> Array:
    """Complex points as x and y, (..., 2)."""
    return np.stack([flat.real, flat.imag], axis=-1)


def _along(contour: Contour, arcs: Array) -> Array:
    reached = np.r_[0, np.cumsum(contour.steps)]
    lengths = (arcs % 1 if contour.closed else arcs) * reached[-1]
    return np.stack([np.interp(lengths, reached, axis) for axis in contour.path.T], axis=-1)
