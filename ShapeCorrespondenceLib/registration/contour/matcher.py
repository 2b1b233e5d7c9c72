"""Registering contours in any pose, units and side to one template."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from ...core.issues import Issue
from ...core.parameters import ContourParameters
from ...core.scan import Scan
from ...errors import ShapeCorrespondenceError
from ...geometry.arrays import Array
from ...geometry.contour import Contour
from ...geometry.landmarks import Landmarks
from ...geometry.shape import Shape
from ...work.archive import Lazy, Record
from ...work.workers import Workers
from ..matcher import Match, Registration, Votes
from ..side import SideRule
from .cuts import is_cut
from .elastic import Patterns
from .outline import Outline, apart, as_pairs
from .pose import ContourPose, Neighbours, PoseCandidate

ContourMatch = Match[Outline, ContourPose]

FINENESS = 4
"""The arcs tried for each node in a fine match."""


@dataclass(frozen=True, eq=False)
class ContourAtlas(Record):
    samples: Array
    """(SAMPLES,), complex: an example, posed on the template."""
    landmarks: Array
    """(landmarks,): their arcs, or NaN."""


@dataclass(frozen=True, eq=False)
class ContourMatcher(Record):
    """See `Matcher`."""

    kind: ClassVar[str] = "contour"
    dimensions: ClassVar[int] = 1
    least_error: ClassVar[float] = 0.0005

    neighbours: Neighbours
    sides: SideRule

    @property
    def parameters(self) -> ContourParameters:
        return self.neighbours.parameters

    @property
    def closed(self) -> bool:
        return self.neighbours.closed

    def register(self, scans: Sequence[Scan], work: Workers) -> dict[str, ContourMatch]:
        outlines = {scan.id: outline_of(scan) for scan in scans}
        items = {s.id: (outlines[s.id], s.landmarks, s.side, s.broken) for s in scans}
        found = work.map("Matching outlines", register_outline, items, self)
        return {s.id: Match(s, outlines[s.id], found[s.id].load()) for s in scans if s.id in found}

    def atlas(self, match: ContourMatch) -> ContourAtlas:
        samples = match.registration.transform.samples(match.description.load())
        return ContourAtlas(samples, self.positions(match)[:, 0])

    def votes(self, atlases: Sequence[ContourAtlas], match: ContourMatch) -> Votes:
        samples, arcs = (
            np.array([getattr(x, n) for x in atlases]) for n in ("samples", "landmarks")
        )
        patterns = Patterns.of(samples, arcs, 2, self.closed, self.parameters)
        own = match.registration.transform.samples(match.description.load())
        found = patterns.match(own, np.full(arcs.shape[1], np.nan), FINENESS)
        nearness = np.maximum(found.distances[:, None], 0.02) ** -self.parameters.vote_power
        rows = zip(arcs, patterns.arcs, found.spreads, strict=True)
        errors = np.nan_to_num([np.interp(*row, period=1 if self.closed else None) for row in rows])
        return Votes(found.votes[..., None], np.isfinite(arcs) * nearness, errors)

    def positions(self, match: ContourMatch) -> Array:
        return oriented(match).locate(match.scan.landmarks.points)[:, None]

    def difference(self, first: Array, second: Array) -> Array:
        return apart(first, second, self.closed)

    def in_world(self, match: ContourMatch, positions: Array) -> tuple[Array, float]:
        outline = oriented(match)
        return outline.world(positions[:, 0]), outline.contour.length


def oriented(match: ContourMatch) -> Outline:
    """A subject's outline, running as the template's does."""
    return match.registration.transform.orient(match.description.load())


def outline_of(scan: Scan) -> Lazy[Outline]:
    return Lazy(f"{scan.shape.key}-outline", partial(_outline, scan.shape))


def side_in_plane(outline: Outline, side: str | None) -> str | None:
    """A declared side, unless on a sagittal slice, where left and right look the same way round."""
    return None if np.abs(np.cross(*outline.axes)).argmax() == 0 else side


def register_outline(
    outline: Outline,
    landmarks: Landmarks,
    side: str | None,
    broken: bool | None,
    matcher: ContourMatcher,
) -> Registration[ContourPose]:
    """The pose by shape, unless the landmarks lead to another that fits about as well."""
    neighbours, limits = matcher.neighbours, matcher.parameters.decisions
    if outline.closed != matcher.closed:
        own, usual = ("closed", "open") if outline.closed else ("open", "closed")
        raise ShapeCorrespondenceError(Issue.of("closure_differs", own=own, usual=usual))

    def choose(points: Array | None) -> tuple[PoseCandidate, float, tuple[Issue, ...]]:
        candidates = neighbours.candidates(outline, points)
        gain = neighbours.mirror_gain(candidates)
        mirrored, issues = matcher.sides.decide(gain, side_in_plane(outline, side), limits)
        return neighbours.best(candidates, mirrored), gain, issues

    best, gain, issues = choose(None)
    if landmarks.present.any():
        guided = choose(landmarks.points)
        same = guided[0].pose.is_near(best.pose, matcher.parameters.frame_angle)
        if guided[0].in_order and (same or guided[0].cost < best.cost + limits.clear):
            best, gain, issues = guided
    pose = best.pose
    if broken is None and outline.closed:
        broken = is_cut(pose.samples(outline), neighbours.samples[neighbours.others(outline)])
    if broken:
        issues += (Issue.of("outline_cut"),)
    points = as_pairs(pose.orient(outline).flat(best.nodes)) * outline.radius
    return Registration(pose, pose.mirrored, gain, best.misfit, points, 1.0, issues)


def _outline(shape: Lazy[Shape]) -> Outline:
    contour = shape.load()
    assert isinstance(contour, Contour)
    return Outline.of(contour)
