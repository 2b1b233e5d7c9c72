"""Where a cohort's points lie along its mean outline, and parameterising one outline by them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.parameters import SlidingParameters
from ...geometry.arrays import Array
from ...geometry.landmarks import Landmarks
from ...registration.contour.matcher import FINENESS, ContourMatch, ContourMatcher, oriented
from ...registration.contour.outline import (
    DIGITS,
    arcs_through,
    carry,
    constrain,
    even_arcs,
    mean_arc,
)
from ...work.archive import Record
from .sliding import Optimum, Sliding, measure, slide_cohort


@dataclass(frozen=True, eq=False)
class ContourStart(Record):
    """One posed outline, before its points slide. Lengths are shares of its own."""

    samples: Array
    nodes: Array
    """The arcs at which the template's fine nodes land."""
    landmarks: Array
    """(landmarks,): their arcs, or NaN."""
    radii: Array
    """(landmarks,): the found ones' `radius90`, else NaN."""
    confidence: Array


def start_outline(
    match: ContourMatch, landmarks: Landmarks, matcher: ContourMatcher
) -> ContourStart:
    outline = oriented(match)
    samples = outline.samples * np.exp(-1j * match.registration.transform.angle)
    arcs, radii = (
        outline.locate(landmarks.points),
        (landmarks.radius90 / outline.contour.length).round(DIGITS),
    )
    placed = np.where(landmarks.found, np.nan, arcs)[: len(match.scan.landmarks.names)]
    nodes = matcher.neighbours.patterns[2].match(samples, placed, FINENESS).arcs[0]
    return ContourStart(samples, nodes, arcs, radii, landmarks.confidence)


@dataclass(frozen=True, eq=False)
class ContourLayout(Record):
    """Arcs on the cohort's mean outline."""

    closed: bool
    grid: Array
    """Of the points that slide."""
    anchors: Array
    """(landmarks,): of the landmarks, or NaN."""
    nodes: Array
    """Of the template's fine nodes."""
    elastic: bool
    """Whether points start from elastic matches and are held by landmarks, or from arc length."""
    parameters: SlidingParameters

    @classmethod
    def of(
        cls, starts: Sequence[ContourStart], matcher: ContourMatcher, elastic: bool
    ) -> ContourLayout:
        closed, parameters = matcher.closed, SlidingParameters()
        if not elastic:
            grid, nodes = (
                even_arcs(parameters.points, closed),
                matcher.neighbours.patterns[2].arcs[0],
            )
            return cls(closed, grid, starts[0].landmarks * np.nan, nodes, elastic, parameters)
        # Points are even along the mean outline, so that the template leaves no mark on them.
        nodes = np.mean([start.nodes - start.nodes[0] * closed for start in starts], axis=0)
        anchors = mean_arc(
            np.array([carry(x.landmarks, x.nodes, nodes, closed) for x in starts]), closed
        )
        grid = arcs_through(anchors, parameters.points, closed)
        return cls(closed, grid, anchors, nodes, elastic, parameters)

    def sliding(self, starts: Sequence[ContourStart]) -> Sliding:
        """The problem of sliding these outlines' points."""
        samples, targets, radii, confidence = (
            np.array([getattr(start, name) for start in starts])
            for name in ("samples", "landmarks", "radii", "confidence")
        )
        known = self.parameters
        spreads = np.where(np.isnan(radii), known.placed_spread, known.found_spread * radii)
        spreads += known.unsure_spread * (1 / confidence - 1)
        first = np.array([self._first(start) for start in starts])
        return Sliding(
            samples, first, self.grid, self.anchors, targets, spreads, self.closed, known
        )

    def landmarks_on(self, parameterisation: Array) -> Array:
        return carry(self.anchors, self.grid, parameterisation, self.closed)

    def resampled(self, parameterisation: Array, landmarks: Array, count: int) -> Array:
        """A parameterisation with `count` points, those of the landmarks moved to these arcs."""
        grid = arcs_through(self.anchors, count, self.closed)
        dense = carry(grid, self.grid, parameterisation, self.closed)
        return constrain(dense, self.landmarks_on(parameterisation), landmarks, self.closed)

    def anchors_of(self, parameterisations: Array, landmarks: Array) -> Array:
        """Where each outline puts its landmarks on the mean one, (outlines, landmarks), or NaN."""
        rows = zip(landmarks, parameterisations, strict=True)
        return np.array([carry(own, arcs, self.grid, self.closed) for own, arcs in rows])

    def anchored(self, parameterisations: Array, landmarks: Array) -> ContourLayout:
        """With each landmark where the first outline that has it puts it."""
        first = np.isfinite(landmarks).argmax(axis=0)
        anchors = self.anchors_of(parameterisations, landmarks)
        return replace(self, anchors=anchors[first, np.arange(len(first))])

    def _first(self, start: ContourStart) -> Array:
        if not self.elastic:
            return self.grid + self.closed * np.mean(start.nodes - self.nodes)
        arcs = carry(self.grid, self.nodes, start.nodes, self.closed)
        return constrain(arcs, self.landmarks_on(arcs), start.landmarks, self.closed)


@dataclass(frozen=True, eq=False)
class ContourModel(Record):
    layout: ContourLayout
    optimum: Optimum


def parameterise_cohort(
    starts: Sequence[ContourStart], layout: ContourLayout, report: Callable[[int, int], None]
) -> tuple[Array, ContourModel, dict[str, float]]:
    """The cohort's parameterisations, its model, and its description length before and after."""
    sliding = layout.sliding(starts)
    found, optimum = slide_cohort(sliding, report)
    lengths = {
        f"description_length_{when}": measure(sliding.samples, arcs, layout.closed)
        for when, arcs in (("before", sliding.starts), ("after", found))
    }
    return found, ContourModel(layout, optimum), lengths


def parameterise(start: ContourStart, model: ContourModel) -> Array:
    """The parameterisation of one more outline."""
    return model.optimum.slide(model.layout.sliding([start]))[0]
