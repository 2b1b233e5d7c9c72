"""Refining landmarks along an outline, by its features and by their order and spacing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import maximum_filter1d
from scipy.special import ndtri

from ..core.issues import Issue
from ..core.parameters import LandmarkParameters
from ..features.outline import KINDS, feature_names, outline_features
from ..features.patches import patch_names, patches, unlikeness
from ..geometry.arrays import Array, norms
from ..registration.contour.matcher import ContourMatch, ContourMatcher, oriented
from ..registration.contour.outline import SAMPLES, apart, even_arcs, resample
from ..work.archive import Record
from .chain import LandmarkChain
from .detector import TrainingExample
from .fusion import Estimate
from .scoring import Candidates, SoftDetector, learn_detector

# Numbers of examples, and the prior's weight in choosing features from so many. A few can match
# each other well by luck, so their features must stand out with little help.
_PRIOR_WEIGHT = ((1, 3, 5), (0.3, 0.3, 1.0))


@dataclass(frozen=True, eq=False)
class ContourRefiner(Record):
    """See `Refiner`."""

    chain: LandmarkChain
    detectors: tuple[SoftDetector, ...]
    patches: Array
    """(landmarks, kinds, size): the mean of the examples' patches at each landmark."""
    headings: Array
    """(landmarks, scales): the mean direction of their normals there."""
    off_outline: Array
    """(landmarks,): see `off_outline`."""

    @classmethod
    def learn(
        cls,
        examples: Sequence[TrainingExample],
        matcher: ContourMatcher,
        parameters: LandmarkParameters,
    ) -> tuple[ContourRefiner, list[Estimate]]:
        chain = LandmarkChain.learn(examples, matcher, parameters.tails)
        truths = np.array([each.truth[:, 0] for each in examples])
        priors = np.array([chain.priors(each.estimate) for each in examples])
        features = np.array([features_along(each.match, matcher) for each in examples])
        around = np.array([_patches(own, matcher) for own in features])
        learned = [
            _learn_landmark(arcs, features, around, priors[:, landmark], matcher, parameters)
            for landmark, arcs in enumerate(truths.T)
        ]
        detectors, usual, headings, scores = zip(*learned, strict=True)
        off = off_outline([each.match for each in examples], matcher)
        held_out = [
            replace(chain.solve(each.estimate, own, truths[0] * np.nan), further_radius=off)
            for each, own in zip(examples, np.stack(scores, axis=1), strict=True)
        ]
        return cls(chain, detectors, np.array(usual), np.array(headings), off), held_out

    def refine(self, match: ContourMatch, estimate: Estimate, matcher: ContourMatcher) -> Estimate:
        features, given = features_along(match, matcher), matcher.positions(match)[:, 0]
        table = np.r_[features[0], _patches(features[:1], matcher)[:, 0, 0]]
        return replace(
            self.chain.solve(estimate, self._scores(features, matcher), given),
            further_radius=np.hypot(match.registration.transform.ambiguity, self.off_outline),
            issues=image_issues(table, [each.columns for each in self.detectors], given),
        )

    def paint(self, match: ContourMatch, estimate: Estimate, matcher: ContourMatcher) -> Array:
        scores = self._scores(features_along(match, matcher), matcher)
        return painted(match, scores + self.chain.priors(estimate))

    def features(self, matcher: ContourMatcher) -> list[tuple[str, ...]]:
        parameters = matcher.parameters
        names = feature_names(parameters.feature_scales) + patch_names(parameters.patch_reaches)
        return [detector.words(names) for detector in self.detectors]

    def _scores(self, features: Array, matcher: ContourMatcher) -> Array:
        own = _patches(features, matcher)
        rows = zip(self.detectors, self.patches, self.headings, strict=True)
        return np.array([one.scores(_table(features, own, *about)) for one, *about in rows])


def features_along(match: ContourMatch, matcher: ContourMatcher) -> Array:
    """The features along the posed outline. The image is sampled in the outline's plane."""
    outline, turn = oriented(match), np.exp(1j * match.registration.transform.angle)
    image = match.scan.image.load() if match.scan.image else None
    intensity = None if image is None else lambda flat: image.sample(outline.lift(flat * turn))
    scales = matcher.parameters.feature_scales
    return outline_features(outline.samples / turn, outline.closed, intensity, scales)


def image_issues(features: Array, columns: Sequence[Array], given: Array) -> tuple[Issue, ...]:
    """A note if a landmark that is not `given` uses `columns` of `features` that are NaN."""
    wanted = (own for own, arc in zip(columns, given, strict=True) if np.isnan(arc))
    return (Issue.of("no_image"),) if any(np.isnan(features[x]).any() for x in wanted) else ()


def off_outline(examples: Sequence[ContourMatch], matcher: ContourMatcher) -> Array:
    """How far off the outline nine in ten are placed. Found ones lie on it, and must allow that."""
    gaps = []
    for match in examples:
        points, length = matcher.in_world(match, matcher.positions(match))
        gaps.append(norms(points - match.scan.landmarks.points) / length)
    counts = np.maximum(np.isfinite(gaps).sum(axis=0), 1)
    return ndtri(0.95) * np.sqrt(np.nansum(np.square(gaps), axis=0) / counts)


def painted(match: ContourMatch, logs: Array) -> Array:
    """Log scores at the samples, (landmarks, SAMPLES), as 0 to 1 at the contour's own points."""
    outline, points = oriented(match), match.scan.shape.load().points
    scores = np.nan_to_num(np.exp(logs - logs.max(axis=1, keepdims=True)))
    # A sharp peak must not fall between two of the contour's points.
    width = 1 + 2 * (SAMPLES // len(points))
    scores = maximum_filter1d(scores, width, mode="wrap" if outline.closed else "nearest")
    return np.array([resample(row, outline.arcs_of(points), outline.closed) for row in scores])


def _patches(features: Array, matcher: ContourMatcher) -> Array:
    return patches(features, matcher.closed, matcher.parameters.patch_reaches)


def _learn_landmark(
    arcs: Array,
    features: Array,
    around: Array,
    priors: Array,
    matcher: ContourMatcher,
    parameters: LandmarkParameters,
) -> tuple[SoftDetector, Array, Array, Array]:
    """One landmark's detector, mean patches and headings, and each example's held-out scores."""
    closed, rows = matcher.closed, np.flatnonzero(np.isfinite(arcs))
    distances = np.abs(apart(even_arcs(SAMPLES, closed), arcs[rows, None], closed))
    nearest = distances.argmin(axis=1)
    own, angles = around[rows, :, nearest], features[rows, nearest, _directions(features)]
    headings = np.angle(np.exp(1j * angles).sum(axis=0))
    total, weight, examples = own.sum(axis=0), np.interp(len(rows), *_PRIOR_WEIGHT), []
    for row, patch, away in zip(rows, own, distances, strict=True):
        # A lone example's patch is a perfect match for itself, which says nothing.
        others = (total - patch) / (len(rows) - 1) if len(rows) > 1 else patch * np.nan
        table = _table(features[row], around[row], others, headings)
        at = np.array([resample(column, arcs[row], closed) for column in table.T])
        examples.append(Candidates(at, table, away, priors[row] * weight))
    detector, held_out = learn_detector(examples, parameters)
    scores = np.zeros_like(priors)
    scores[rows] = np.reshape(held_out, (len(rows), SAMPLES))
    return detector, total / max(len(rows), 1), headings, scores


def _directions(features: Array) -> slice:
    count = features.shape[-1]
    return slice(count - count // len(KINDS), count)


def _table(features: Array, around: Array, usual: Array, headings: Array) -> Array:
    """The features as one landmark's detector sees them: patches and angles beside its own."""
    table, columns = np.hstack([features, unlikeness(around, usual)]), _directions(features)
    table[:, columns] = np.sin(features[:, columns] - headings)
    return table
