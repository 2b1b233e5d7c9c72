"""Ward and Hamarneh (MICCAI 2007): description length, then landmarks driven to learned targets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar, cast

import numpy as np

from ..core.fit import LandmarkSummary, Placement
from ..correspondence.contour.method import Joint
from ..correspondence.contour.model import (
    ContourLayout,
    ContourModel,
    ContourStart,
    parameterise,
    parameterise_cohort,
    start_outline,
)
from ..correspondence.method import Fits, Matches, Reference
from ..features.outline import feature_names
from ..geometry.arrays import Array
from ..geometry.landmarks import Landmarks
from ..geometry.medoids import medoids
from ..landmarks.calibration import Calibration
from ..landmarks.contour import features_along, image_issues, off_outline, painted
from ..landmarks.detector import Detection, summarise
from ..registration.contour.matcher import ContourMatch, ContourMatcher
from ..registration.contour.outline import SAMPLES, apart, even_arcs
from ..registration.matcher import Matcher, Votes
from ..work.archive import Record
from ..work.workers import Workers
from .guidance import LandmarkClassifier, descend, distance_transform, select_classifier

Classifiers = tuple[LandmarkClassifier | None, ...]

_PAINTED = 0.01  # The share of the length over which a painted score falls away from a target.
_LEAST_THRESHOLD = (
    2.0  # In samples. With one example the paper's rule gives 0, which nothing meets.
)


@dataclass(frozen=True, eq=False)
class GuidedDetector(Record):
    """Landmarks carried by description length, then guided. See `Detector`."""

    model: ContourModel
    classifiers: Classifiers
    """One for each landmark; all None for `mdl`."""
    calibration: Calibration
    off_outline: Array
    summaries: tuple[LandmarkSummary, ...]

    def detect(
        self, matcher: Matcher, matches: Matches, votes: Mapping[str, Votes], work: Workers
    ) -> dict[str, Detection]:
        matcher, found = cast(ContourMatcher, matcher), {}
        items = {id: (match,) for id, match in matches.items()}
        carried = work.map("Fitting to the cohort", _carried, items, matcher, self.model)
        # In this thread, since a scikit-learn classifier cannot be part of a remembered step.
        for done, (id, arcs) in enumerate(carried.items()):
            work.report("Finding landmarks", done, len(carried))
            found[id] = self._guide(matcher, matches[id], arcs.load())
        return found

    def paint(self, matcher: Matcher, match: ContourMatch, votes: Votes) -> Array:
        """Scores that peak at the targets, or else where description length carries a landmark."""
        matcher = cast(ContourMatcher, matcher)
        carried, grid = _carried(match, matcher, self.model), even_arcs(SAMPLES, matcher.closed)
        costs = [
            distance_transform(own if len(own) else carried[[row]], grid, matcher.closed)
            for row, own in enumerate(
                _targets(self.classifiers, features_along(match, matcher), matcher.closed)
            )
        ]
        return painted(match, -np.array(costs) / _PAINTED)

    def _guide(self, matcher: ContourMatcher, match: ContourMatch, carried: Array) -> Detection:
        given, features = matcher.positions(match)[:, 0], features_along(match, matcher)
        pairs = zip(_targets(self.classifiers, features, matcher.closed), given, strict=True)
        targets = [own if np.isnan(arc) else np.array([arc]) for own, arc in pairs]
        arcs = descend(np.where(np.isnan(given), carried, given), targets, matcher.closed)
        points, length = matcher.in_world(match, arcs[:, None])
        radii = self.calibration.radius90(_uncertainty([match], len(arcs))[0])
        radii = np.hypot(radii, np.hypot(match.registration.transform.ambiguity, self.off_outline))
        columns = [each.columns if each else np.empty(0, int) for each in self.classifiers]
        issues = image_issues(features[0], columns, given)
        return match.scan.landmarks.completed(points, radii * length), issues


@dataclass(frozen=True)
class Mdl(Joint):
    """The paper's baseline: description length alone, which then carries the landmarks."""

    follows_labels: ClassVar[bool] = False

    def learn_landmarks(
        self,
        reference: Reference,
        examples: Matches,
        matches: Matches,
        votes: Mapping[str, Votes],
        work: Workers,
    ) -> GuidedDetector:
        matcher, chosen = cast(ContourMatcher, reference.matcher), list(examples.values())
        starts = self.starts(
            reference, matches, {id: x.scan.landmarks for id, x in matches.items()}, work
        )
        report = partial(work.report, "Shortening the description length")
        layout = self.layout(list(starts.values()), matcher)
        found, model, _ = parameterise_cohort(list(starts.values()), layout, report)
        found = found[[list(starts).index(id) for id in examples]]
        given = np.array([matcher.positions(match)[:, 0] for match in chosen])
        order = _by_agreement(layout.anchors_of(found, given), matcher.closed)
        chosen, found, given = [chosen[row] for row in order], found[order], given[order]
        layout = layout.anchored(found, given)
        carried = np.array([layout.landmarks_on(own) for own in found])
        features = np.array([features_along(match, matcher) for match in chosen])
        classifiers, held_out = self.classify(given, carried, features, matcher.closed, work)
        errors = np.abs(apart(held_out, given, matcher.closed))
        # The example that a landmark is carried from is no test of it.
        errors[np.isfinite(given).argmax(axis=0), np.arange(given.shape[1])] = np.nan
        uncertainty = _uncertainty(chosen, given.shape[1])
        calibration = Calibration.fit(errors, uncertainty, floor=matcher.least_error, dimensions=1)
        off, names = off_outline(chosen, matcher), feature_names(matcher.parameters.feature_scales)
        length = np.median([match.description.load().contour.length for match in chosen])
        radii = length * np.hypot(calibration.radius90(np.median(uncertainty, axis=0)), off)
        words = [tuple(names[x] for x in each.columns) if each else () for each in classifiers]
        model = replace(model, layout=layout)
        return GuidedDetector(model, classifiers, calibration, off, summarise(chosen, words, radii))

    def classify(
        self, given: Array, carried: Array, features: Array, closed: bool, work: Workers
    ) -> tuple[Classifiers, Array]:
        """Each landmark's classifier, and the arcs found on each example without its help."""
        return (None,) * given.shape[1], carried

    def learn_points(
        self,
        reference: Reference,
        source: str,
        matches: Matches,
        placements: Mapping[str, Placement],
        work: Workers,
    ) -> tuple[Reference, Fits]:
        if not isinstance(reference.detector, GuidedDetector):
            return super().learn_points(reference, source, matches, placements, work)
        reference = replace(reference, points=reference.detector.model)
        return reference, self.fit_points(reference, matches, placements, work)

    def guides(self, placement: Placement) -> Landmarks:
        """The paper knows no curves."""
        return placement.landmarks

    def starts(
        self,
        reference: Reference,
        matches: Matches,
        landmarks: Mapping[str, Landmarks],
        work: Workers,
    ) -> dict[str, ContourStart]:
        """No landmark has a say in description length."""
        bare = {id: Landmarks.missing(own.names) for id, own in landmarks.items()}
        return super().starts(reference, matches, bare, work)

    def layout(self, starts: Sequence[ContourStart], matcher: ContourMatcher) -> ContourLayout:
        return ContourLayout.of(starts, matcher, elastic=False)

    def final_landmarks(
        self, landmarks: Landmarks, arcs: Array, slid: Array
    ) -> tuple[Array, Array]:
        return arcs, np.zeros(len(arcs), bool)


@dataclass(frozen=True)
class Guided(Mdl):
    """The paper's method. The points between the landmarks follow them."""

    classifier: Any = field(default=None, compare=False)
    """From scikit-learn, or None for naive Bayes."""

    def classify(
        self, given: Array, carried: Array, features: Array, closed: bool, work: Workers
    ) -> tuple[Classifiers, Array]:
        present, report = np.isfinite(given), partial(work.report, "Choosing features")
        misses = SAMPLES * np.abs(apart(carried, given, closed))[present]
        threshold = misses.max(initial=_LEAST_THRESHOLD)
        classifiers = tuple(
            select_classifier(
                features[rows], arcs[rows], threshold, closed, self.classifier, report
            )
            if rows.any()
            else None
            for arcs, rows in zip(given.T, present.T, strict=True)
        )
        held_out = []
        for row, others in enumerate(present & ~np.eye(len(given), dtype=bool)[..., None]):
            retrained = tuple(
                LandmarkClassifier.train(
                    each.columns, features[rows], arcs[rows], closed, self.classifier
                )
                if each and rows.any()
                else None
                for each, arcs, rows in zip(classifiers, given.T, others.T, strict=True)
            )
            held_out.append(
                descend(carried[row], _targets(retrained, features[row], closed), closed)
            )
        return classifiers, np.array(held_out)

    def final_landmarks(
        self, landmarks: Landmarks, arcs: Array, slid: Array
    ) -> tuple[Array, Array]:
        return arcs, landmarks.found | (landmarks.confidence >= 1)


def _by_agreement(anchors: Array, closed: bool) -> list[int]:
    """The examples' rows, first the one that puts the landmarks nearest to where the others do."""
    gaps = np.abs(apart(anchors[:, None], anchors, closed))
    # A landmark that one lacks counts as far off as any can be.
    return medoids(np.nan_to_num(gaps, nan=0.5).mean(axis=2), len(anchors))


def _carried(match: ContourMatch, matcher: ContourMatcher, model: ContourModel) -> Array:
    start = start_outline(match, Landmarks.missing(match.scan.landmarks.names), matcher)
    return model.layout.landmarks_on(parameterise(start, model))


def _targets(classifiers: Classifiers, features: Array, closed: bool) -> list[Array]:
    return [each.targets(features, closed) if each else np.empty(0) for each in classifiers]


def _uncertainty(matches: Sequence[ContourMatch], count: int) -> Array:
    """The errors expected before any is measured: 1% of the length, and more on a poor match."""
    misfits = np.array([match.registration.misfit for match in matches])
    return np.hypot(0.01, misfits / 20)[:, None].repeat(count, axis=1)
