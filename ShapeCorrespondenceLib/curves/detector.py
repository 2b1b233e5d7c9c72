"""Finding curves by their samples, which are carried, fused and refined as landmarks are."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.fit import Placement
from ..core.issues import Issue
from ..core.parameters import LandmarkParameters
from ..core.text import name_key
from ..geometry.arrays import Array
from ..geometry.closest import Locator
from ..geometry.contour import Contour
from ..geometry.curve import Curve, point_names
from ..geometry.landmarks import Landmarks
from ..geometry.regions import Division
from ..geometry.shape import Shape
from ..landmarks.atlases import AtlasSet, learn_atlases
from ..landmarks.calibration import Calibration
from ..landmarks.consistency import tolerances
from ..landmarks.detector import Detection, Detector, learn_detector
from ..landmarks.fusion import fuse
from ..registration.contour.pose import ContourPose
from ..registration.matcher import Match, Matcher, Votes
from ..work.archive import Record
from ..work.workers import Workers
from .samples import apart, errors_along, in_order, smoothed
from .tracing import Course, landmarks_met, on_open_edge

# On an outline only a curve's ends are in question, and the others say which way it goes.
_SAMPLES = {"surface": 32, "contour": 5}
_USUAL_OF_TWO = 12  # In `least_error`. Two drawings that differ by more do not show what is usual.
_LEAST_ERROR = 0.3  # Over a landmark's, since many samples settle where a curve runs.
_STAGE = "Finding curves"

Matches = Mapping[str, Match]


@dataclass(frozen=True, eq=False)
class CurveDetector(Record):
    """What is kept of the examples' curves. Its landmarks are their samples, curve after curve."""

    courses: tuple[Course, ...]
    atlases: AtlasSet
    detector: Detector
    calibration: Calibration | None = None
    """Of the samples' distances from the true curves."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(course.name for course in self.courses)

    def rows(self) -> Iterator[tuple[Course, slice]]:
        """Each course, with the rows of its samples."""
        count = len(self.courses[0].on_edge)
        for number, course in enumerate(self.courses):
            yield course, slice(number * count, (number + 1) * count)

    def add_curves(
        self, matcher: Matcher, matches: Matches, placements: Mapping[str, Placement], work: Workers
    ) -> dict[str, Placement]:
        """The placements with every curve. A drawn one stays, unless it is in doubt."""
        votes = self.atlases.votes(matcher, self._bare(matches, placements), work)
        found = self.detector.detect(matcher, self._bare(matches, votes), votes, work)
        items = {id: (matches[id], placements[id], votes[id], own) for id, own in found.items()}
        return {id: x.load() for id, x in work.map(_STAGE, _add, items, matcher, self).items()}

    def calibrated(
        self, matcher: Matcher, examples: Matches, votes: Mapping[str, Votes], work: Workers
    ) -> CurveDetector:
        """With the calibration that finding each example's curves by the others' `votes` gives."""
        tested = [id for id in examples if votes[id].weights.any()]
        found = self.detector.detect(matcher, self._bare(examples, tested), votes, work)
        items = {id: (examples[id], votes[id], own) for id, own in found.items()}
        rows = [x.load() for x in work.map(_STAGE, _errors, items, matcher, self).values()]
        errors, uncertainty = np.reshape(rows, (-1, 2, len(self.atlases.names))).swapaxes(0, 1)
        floor = _LEAST_ERROR * matcher.least_error
        return replace(
            self, calibration=Calibration.fit(errors, uncertainty, floor=floor, dimensions=1)
        )

    def _bare(self, matches: Matches, ids: Iterable[str]) -> Matches:
        nothing = Landmarks.missing(self.atlases.names)
        return {id: _with_samples(matches[id], nothing) for id in ids}


def learn_curves(
    matcher: Matcher, matches: Matches, work: Workers
) -> tuple[CurveDetector | None, dict[str, tuple[Issue, ...]]]:
    """A detector, if anybody has a curve; and the examples whose curves disagree with the rest."""
    examples = {id: match for id, match in matches.items() if match.scan.curves}
    if not examples:
        return None, {}
    parameters, count = LandmarkParameters(), _SAMPLES[matcher.kind]
    names = sorted({curve.name for match in examples.values() for curve in match.scan.curves})
    drawn = _in_one_order(matcher, examples, names, parameters, work)
    sampled = {id: _with_samples(x, _samples(drawn, id, count)) for id, x in examples.items()}
    atlases, selected, votes = learn_atlases(matcher, sampled, parameters, work)
    arguments = list(selected.values()), [votes[id] for id in selected], matcher, parameters
    detector = work.once("Learning curves", learn_detector, *arguments)
    courses, doubted = [], dict[str, list[str]]()
    for number, (name, own) in enumerate(drawn.items()):
        rows = slice(number * count, (number + 1) * count)
        gaps = {
            id: _disagreement(curve.with_points(samples), examples[id], votes[id], rows, matcher)
            for id, (curve, samples) in own.items()
        }
        usual = float(np.median([distance for distance, _ in gaps.values()]))
        usual = usual if len(own) > 2 else min(usual, _USUAL_OF_TWO * matcher.least_error)
        for id, (distance, error) in gaps.items():
            if distance > tolerances(max(usual, error), parameters.tolerance, matcher):
                doubted.setdefault(id, []).append(name)
        shown = [(examples[id], *own[id]) for id in own if id in selected]
        courses.append(work.once("Learning curves", _course, shown, usual))
    issues: dict[str, tuple[Issue, ...]] = {
        id: (Issue.of("curves_disagree", names=own),) for id, own in doubted.items()
    }
    learned = CurveDetector(tuple(courses), atlases, detector)
    return learned.calibrated(matcher, {id: examples[id] for id in selected}, votes, work), issues


Drawings = dict[str, dict[str, tuple[Curve, Array]]]
"""By the curve's name and then by ID: a curve and its samples."""


def _in_one_order(
    matcher: Matcher,
    examples: Matches,
    names: Sequence[str],
    parameters: LandmarkParameters,
    work: Workers,
) -> Drawings:
    """Each curve's first drawing, by ID, is carried to the others to give direction and start."""
    count, drawn = _SAMPLES[matcher.kind], Drawings({name: {} for name in names})
    for id, match in sorted(examples.items()):
        for curve in match.scan.curves:
            drawn[curve.name] = drawn[curve.name] or {id: (curve, curve.evenly(count).points)}
    firsts = {id: _with_samples(x, _samples(drawn, id, count)) for id, x in examples.items()}
    votes = learn_atlases(matcher, firsts, parameters, work)[2]
    for id, match in sorted(examples.items()):
        cast = np.where(votes[id].weights[..., None] > 0, votes[id].positions, 0).sum(axis=0)
        guesses = matcher.in_world(match, cast)[0].reshape(len(names), count, 3)
        for curve in match.scan.curves:
            if id not in drawn[curve.name]:
                drawn[curve.name][id] = in_order(curve, guesses[names.index(curve.name)])
    return drawn


def _samples(drawn: Drawings, subject: str, count: int) -> Landmarks:
    nowhere = np.full((count, 3), np.nan)
    return Landmarks(
        tuple(point for name in drawn for point in point_names(name, count)),
        np.vstack([own[subject][1] if subject in own else nowhere for own in drawn.values()]),
    )


def _with_samples(match: Match, samples: Landmarks) -> Match:
    registration = match.registration
    if isinstance(pose := registration.transform, ContourPose):  # Its ambiguity is by landmark.
        registration = replace(registration, transform=replace(pose, ambiguity=0.0))
    return Match(replace(match.scan, landmarks=samples, curves=()), match.description, registration)


def _disagreement(
    samples: Curve, match: Match, votes: Votes, rows: slice, matcher: Matcher
) -> tuple[float, float]:
    """How far a drawing strays from the nearest atlas's, and how far that one may be wrong."""
    found = []
    for atlas in np.flatnonzero(votes.weights[:, rows].any(axis=1)):
        points, scale = matcher.in_world(match, votes.positions[atlas, rows])
        error = float(votes.errors[atlas, rows].mean())
        found.append((apart(samples, samples.with_points(points)) / scale, error))
    return min(found, default=(0.0, 0.0))


def _course(examples: Sequence[tuple[Match, Curve, Array]], disagreement: float) -> Course:
    shapes: list[Shape] = [match.scan.shape.load() for match, _, _ in examples]
    (first, curve, _), hand = examples[0], 0
    if curve.closed and not isinstance(shapes[0], Contour):
        hand = (curve.hand or Division(shapes[0], curve).region_hand()) * _side(first)
    pairs = list(zip(examples, shapes, strict=True))
    return Course(
        curve.name,
        curve.closed,
        hand,
        on_open_edge([(shape, samples) for (_, _, samples), shape in pairs]),
        landmarks_met([(own, at, x.scan.landmarks, shape.radius) for (x, own, at), shape in pairs]),
        disagreement,
    )


def _side(match: Match) -> int:
    return -1 if match.registration.mirrored else 1


class _Found:
    """One subject's found samples, (samples, 3), and the shape that curves are laid `on`.

    `uncertainty`, (samples,), is a guess at the RMS error, in the matcher's units of `scale`.
    """

    def __init__(
        self,
        match: Match,
        votes: Votes,
        detection: Detection,
        matcher: Matcher,
        learned: CurveDetector,
    ) -> None:
        shape, (found, notes) = match.scan.shape.load(), detection
        self.on = shape if isinstance(shape, Contour) else Locator(shape)
        lacking = [name for x in notes if x.code == "landmarks_estimated" for name in x["names"]]
        self.lost, self.samples = np.isin(found.names, lacking), found.points.copy()
        estimate = fuse(votes, matcher, learned.atlases.parameters)
        fused, self.scale = matcher.in_world(match, estimate.positions)
        self.uncertainty = estimate.uncertainty
        for course, rows in learned.rows() if isinstance(self.on, Locator) else ():
            # Each sample was refined alone, and would make the curve zigzag.
            self.samples[rows] = fused[rows] + smoothed((found.points - fused)[rows], course.closed)


def _errors(
    match: Match, votes: Votes, detection: Detection, matcher: Matcher, learned: CurveDetector
) -> Array:
    """An example's found curves' errors, and their `uncertainty`: (2, samples)."""
    found = _Found(match, votes, detection, matcher, learned)
    drawn, errors = {x.name: x for x in match.scan.curves}, np.full(len(found.lost), np.nan)
    for course, rows in learned.rows():
        if course.name in drawn and np.isfinite(samples := found.samples[rows]).all():
            curve = course.trace(samples, found.lost[rows], Landmarks.missing(), found.on)
            truth = course.along_edge(in_order(drawn[course.name], samples)[0], found.on)
            errors[rows] = errors_along(curve, truth, len(samples), matcher.kind)
    return np.array([errors / found.scale, found.uncertainty])


def _add(
    match: Match,
    placement: Placement,
    votes: Votes,
    detection: Detection,
    matcher: Matcher,
    learned: CurveDetector,
) -> Placement:
    found, parameters = (
        _Found(match, votes, detection, matcher, learned),
        learned.atlases.parameters,
    )
    drawn, on = {name_key(curve.name): curve for curve in match.scan.curves}, found.on
    known = learned.calibration
    radii = known.radius90(found.uncertainty, votes.unlikeness) if known else np.empty(0)
    curves, doubted = [], []
    for course, rows in learned.rows():
        samples = found.samples[rows]
        curve = course.trace(samples, found.lost[rows], placement.landmarks, on)
        curve = replace(curve, radius90=tuple((found.scale * radii[rows]).tolist()))
        if given := drawn.get(name_key(course.name)):
            given, own = in_order(given, samples)
            distance, error = _disagreement(given.with_points(own), match, votes, rows, matcher)
            limit = tolerances(max(course.disagreement, error), parameters.tolerance, matcher)
            wrong = given.closed != course.closed or (distance > limit and not given.found)
            if wrong:
                doubted.append(course.name)
            if not wrong or (match.scan.accepted and given.closed == course.closed):
                curve = given if wrong else course.along_edge(given, on)
        curves.append(
            replace(curve, name=course.name, hand=course.hand * _side(match), ends=course.ends)
        )
    issues = []
    if doubted and not placement.flagged:
        issues.append(Issue.of("curves_disagree", names=doubted))
    if names := [curve.name for curve in curves if not curve.complete]:
        issues.append(Issue.of("curves_estimated", names=names))
    return replace(placement, curves=tuple(curves), issues=(*placement.issues, *issues))
