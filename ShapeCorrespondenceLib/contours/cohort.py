"""A cohort's dense correspondence, and fitting later subjects to it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..geometry.arrays import Array
from ..work.archive import Record
from .groupwise import SettledCohort, Sliding, settle_cohort
from .outline import carry, even_places, mean_place, places_through, pull
from .pose import ContourAtlas
from .subject import ContourStart

WORKING_POINTS = 128
"""Description length is minimised on this many points; any other number is interpolated."""
HELD = 0.001
"""The standard deviation of a given landmark during optimisation, as a share of the length."""
UNSURE = 0.01
"""What is added to it for each unit by which the inverse of its confidence exceeds 1."""
FOUND = 0.05
"""That of a found landmark, as a share of its `radius90`. It is small because description length
is far surer of itself than it is right."""


@dataclass(frozen=True, eq=False)
class ContourLayout(Record):
    """Where a cohort's points and landmarks lie on its mean outline, and how their runs start."""

    closed: bool
    grid: Array
    """(WORKING_POINTS,): the points' places."""
    anchors: Array
    """(landmarks,): the landmarks' places, or NaN."""
    nodes: Array
    """The places of the template's fine nodes."""
    elastic: bool
    """Whether runs start from elastic matches and are held by landmarks, or from arc length."""

    @classmethod
    def of(
        cls, starts: Sequence[ContourStart], atlas: ContourAtlas, elastic: bool
    ) -> ContourLayout:
        closed, nodes = atlas.closed, atlas.fine.places[atlas.template]
        if not elastic:
            nothing = np.full(atlas.landmarks.shape[1], np.nan)
            return cls(closed, even_places(WORKING_POINTS, closed), nothing, nodes, elastic)
        # Points are even along the mean outline, so that the template leaves no mark on them.
        nodes = np.mean([start.run - start.run[0] * closed for start in starts], axis=0)
        backs = [carry(start.places, start.run, nodes, closed) for start in starts]
        anchors = mean_place(np.array(backs), closed)
        return cls(closed, places_through(anchors, WORKING_POINTS, closed), anchors, nodes, elastic)

    def sliding(self, starts: Sequence[ContourStart], confidences: Array) -> Sliding:
        """The problem of sliding these outlines' points. `confidences` is (n, landmarks)."""
        samples, targets, radii = (
            np.array([getattr(start, name) for start in starts])
            for name in ("samples", "places", "radii")
        )
        spreads = np.where(np.isnan(radii), HELD, FOUND * radii) + UNSURE * (1 / confidences - 1)
        targets = targets if self.elastic else targets * np.nan
        runs = np.array([self.first_run(start) for start in starts])
        return Sliding(samples, runs, self.grid, self.anchors, targets, spreads, self.closed)

    def first_run(self, start: ContourStart) -> Array:
        if not self.elastic:
            return self.grid + self.closed * np.mean(start.run - self.nodes)
        run = carry(self.grid, self.nodes, start.run, self.closed)
        return pull(run, self.landmarks_on(run), start.places, self.closed)

    def landmarks_on(self, run: Array) -> Array:
        return carry(self.anchors, self.grid, run, self.closed)

    def spread(self, run: Array, places: Array, count: int) -> Array:
        """`run` at `count` points, of which the landmarks' ones are moved to `places`."""
        grid = places_through(self.anchors, count, self.closed)
        dense = carry(grid, self.grid, run, self.closed)
        return pull(dense, self.landmarks_on(run), places, self.closed)

    def anchored(self, runs: Array, places: Array) -> ContourLayout:
        """With each landmark where the first of `runs` that has it in `places` puts it."""
        first = np.isfinite(places).argmax(axis=0)
        rows = zip(places, runs, strict=True)
        backs = np.array([carry(own, run, self.grid, self.closed) for own, run in rows])
        return replace(self, anchors=backs[first, np.arange(len(first))])


@dataclass(frozen=True, eq=False)
class ContourModel(Record):
    layout: ContourLayout
    settled: SettledCohort


def optimise(
    starts: Sequence[ContourStart],
    confidences: Array,
    atlas: ContourAtlas,
    elastic: bool,
    report: Callable[[int, int], None],
) -> tuple[Array, ContourModel]:
    """The cohort's runs, (n, WORKING_POINTS), and its model."""
    layout = ContourLayout.of(starts, atlas, elastic)
    runs, settled = settle_cohort(layout.sliding(starts, confidences), report)
    return runs, ContourModel(layout, settled)


def fit_to_cohort(start: ContourStart, confidence: Array, model: ContourModel) -> Array:
    """One more subject's run."""
    return model.settled.settle(model.layout.sliding([start], confidence[None]))[0]
