"""The landmark detector: fusion, refinement and calibration, learned by leaving one example out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

import numpy as np

from ..core.fit import LandmarkSummary
from ..core.issues import Issue
from ..core.parameters import LandmarkParameters
from ..geometry.arrays import Array, norms
from ..geometry.landmarks import Landmarks
from ..registration.matcher import Match, Matcher, Votes
from ..work.archive import Record
from ..work.workers import Workers
from .calibration import Calibration
from .fusion import Estimate, fuse

Detection = tuple[Landmarks, tuple[Issue, ...]]


@dataclass(frozen=True, eq=False)
class TrainingExample:
    """One example as the others see it."""

    match: Match
    truth: Array
    """(landmarks, d), in the matcher's coordinates."""
    estimate: Estimate
    """From the other atlases. A landmark that none of them has is at the truth."""
    tested: Array
    """(landmarks,): whether the estimate is independent of the truth."""

    def errors(self, estimate: Estimate, matcher: Matcher) -> Array:
        """(landmarks, d), or NaN where that would test nothing."""
        return np.where(
            self.tested[:, None], matcher.difference(estimate.positions, self.truth), np.nan
        )


class Refiner(Protocol):
    """A `Record` that moves fused landmarks to where local features say that they are."""

    @classmethod
    def learn(
        cls, examples: Sequence[TrainingExample], matcher: Any, parameters: LandmarkParameters
    ) -> tuple[Self, list[Estimate]]:
        """The refiner, and what one that never saw each example gives on it."""

    def refine(self, match: Match, estimate: Estimate, matcher: Any) -> Estimate: ...

    def paint(self, match: Match, estimate: Estimate, matcher: Any) -> Array:
        """Each landmark's score at each of the shape's points, (landmarks, points), 0 to 1."""

    def features(self, matcher: Any) -> list[tuple[str, ...]]:
        """Those that each landmark is found by, in words."""


class Detector(Protocol):
    """A `Record` that finds the landmarks that subjects lack. Placed ones stay where they are."""

    @property
    def summaries(self) -> tuple[LandmarkSummary, ...]: ...

    def detect(
        self,
        matcher: Matcher,
        matches: Mapping[str, Match],
        votes: Mapping[str, Votes],
        work: Workers,
    ) -> dict[str, Detection]: ...

    def paint(self, matcher: Matcher, match: Match, votes: Votes) -> Array:
        """As `Refiner.paint`."""


@dataclass(frozen=True, eq=False)
class MultiAtlasDetector(Record):
    """See `Detector`."""

    refiner: Refiner
    calibration: Calibration
    summaries: tuple[LandmarkSummary, ...]
    parameters: LandmarkParameters

    def detect(
        self,
        matcher: Matcher,
        matches: Mapping[str, Match],
        votes: Mapping[str, Votes],
        work: Workers,
    ) -> dict[str, Detection]:
        items = {id: (match, votes[id]) for id, match in matches.items()}
        found = work.map("Finding landmarks", _detect, items, matcher, self)
        return {id: each.load() for id, each in found.items()}

    def paint(self, matcher: Matcher, match: Match, votes: Votes) -> Array:
        return self.refiner.paint(match, fuse(votes, matcher, self.parameters), matcher)


def learn_detector(
    matches: Sequence[Match],
    votes: Sequence[Votes],
    matcher: Matcher,
    parameters: LandmarkParameters,
) -> MultiAtlasDetector:
    """Learn from the atlases' own subjects, each with the others' votes on it."""
    from .contour import ContourRefiner
    from .surface import SurfaceRefiner

    examples = [left_out(*pair, matcher, parameters) for pair in zip(matches, votes, strict=True)]
    kind: Any = {"contour": ContourRefiner, "surface": SurfaceRefiner}[matcher.kind]
    refiner, held_out = kind.learn(examples, matcher, parameters)
    calibration = calibrate(examples, held_out, matcher)
    rows = zip(matches, votes, held_out, strict=True)
    radii = np.median([_radii(*row, calibration, matcher) for row in rows], axis=0)
    summaries = summarise(matches, refiner.features(matcher), radii)
    return MultiAtlasDetector(refiner, calibration, summaries, parameters)


def calibrate(
    examples: Sequence[TrainingExample], held_out: Sequence[Estimate], matcher: Matcher
) -> Calibration:
    errors = [norms(x.errors(own, matcher)) for x, own in zip(examples, held_out, strict=True)]
    return Calibration.fit(
        np.array(errors),
        np.array([estimate.uncertainty for estimate in held_out]),
        floor=matcher.least_error,
        dimensions=matcher.dimensions,
    )


def summarise(
    examples: Sequence[Match], features: Sequence[tuple[str, ...]], radii: Array
) -> tuple[LandmarkSummary, ...]:
    counts = np.sum([match.scan.landmarks.present for match in examples], axis=0)
    radii = np.where(counts, radii, np.nan)
    rows = zip(
        examples[0].scan.landmarks.names, counts.tolist(), features, radii.tolist(), strict=True
    )
    return tuple(LandmarkSummary(*row) for row in rows)


def left_out(
    match: Match, votes: Votes, matcher: Matcher, parameters: LandmarkParameters
) -> TrainingExample:
    truth, estimate = matcher.positions(match), fuse(votes, matcher, parameters)
    voted = np.isfinite(estimate.uncertainty)
    estimate = replace(
        estimate,
        positions=np.where(voted[:, None], estimate.positions, truth),
        uncertainty=np.where(voted, estimate.uncertainty, votes.errors.max(axis=0)),
    )
    return TrainingExample(match, truth, estimate, voted & match.scan.landmarks.present)


def _radii(
    match: Match, votes: Votes, estimate: Estimate, calibration: Calibration, matcher: Matcher
) -> Array:
    """Each landmark's `radius90`, in the subject's units."""
    radii = calibration.radius90(estimate.uncertainty, votes.unlikeness)
    return np.hypot(radii, estimate.further_radius) * matcher.in_world(match, estimate.positions)[1]


def _detect(
    match: Match, votes: Votes, matcher: Matcher, detector: MultiAtlasDetector
) -> Detection:
    estimate = detector.refiner.refine(match, fuse(votes, matcher, detector.parameters), matcher)
    points = matcher.in_world(match, estimate.positions)[0]
    radii = _radii(match, votes, estimate, detector.calibration, matcher)
    return match.scan.landmarks.completed(points, radii), estimate.issues
