"""Refining landmarks on a surface, each by its own detector of fine shape and appearance."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import cKDTree

from ..core.issues import Issue
from ..core.parameters import LandmarkParameters
from ..features.surface_detail import Detail
from ..geometry.arrays import Array, dots, norms, unit
from ..geometry.closest import Locator
from ..geometry.surface import Surface
from ..registration.surface.matcher import SurfaceMatch, SurfaceMatcher
from ..work.archive import Record
from .detector import TrainingExample
from .fusion import Estimate
from .scoring import SoftDetector, learn_detector
from .surface_search import FEATURES, Neighbourhoods

_PRIOR_STEP = 0.5  # The share of a detector's move that is made until examples show otherwise.
_UNTESTED_ERROR = 12  # With one example: the fused position's RMS error, in `least_error`.


@dataclass(frozen=True, eq=False)
class LocalDetector(Record):
    """How one landmark is moved from its fused position. Lengths are in RMS radii."""

    normal: Array
    """(3,): the way that it faces on the examples, in the template's frame."""
    spread: float
    """The fused position's RMS error on examples that were left out."""
    detector: SoftDetector
    step: float
    """The share of the detector's move that is made."""


@dataclass(frozen=True, eq=False)
class SurfaceRefiner(Record):
    """See `Refiner`."""

    detectors: tuple[LocalDetector | None, ...]
    """None for a landmark that no example has on its surface, such as the centre of a hole."""

    @classmethod
    def learn(
        cls,
        examples: Sequence[TrainingExample],
        matcher: SurfaceMatcher,
        parameters: LandmarkParameters,
    ) -> tuple[SurfaceRefiner, list[Estimate]]:
        near = [Neighbourhoods.of(x.match, x.estimate.positions, matcher) for x in examples]
        errors = norms(np.array([each.errors(each.estimate, matcher) for each in examples]))
        # Each landmark's RMS error is drawn towards the others'.
        counts, sums = np.isfinite(errors).sum(axis=0), np.nansum(errors**2, axis=0)
        usual = (_UNTESTED_ERROR * matcher.least_error) ** 2
        usual = np.median(sums[counts > 0] / counts[counts > 0]) if counts.any() else usual
        spreads = np.sqrt((sums + 2 * usual) / (counts + 2)).tolist()
        learned = [_learn(examples, near, *each, parameters) for each in enumerate(spreads)]
        detectors, moves = zip(*learned, strict=True)
        return cls(detectors), [
            replace(each.estimate, positions=each.estimate.positions + own)
            for each, own in zip(examples, np.stack(moves, axis=1), strict=True)
        ]

    def refine(self, match: SurfaceMatch, estimate: Estimate, matcher: SurfaceMatcher) -> Estimate:
        near, marks = Neighbourhoods.of(match, estimate.positions, matcher), match.scan.landmarks
        wanted, points = (
            ~marks.present & np.isfinite(estimate.uncertainty),
            estimate.positions.copy(),
        )
        moved = []
        for landmark, local in enumerate(self.detectors):
            if local and wanted[landmark] and near.present[landmark]:
                search = near.search(landmark, local.normal, local.spread)
                points[landmark] += local.step * search.shift(
                    local.detector.scores(search.features)
                )
                moved.append(landmark)
        if moved:
            surface, frame = match.scan.shape.load(), match.registration.transform.frame
            assert isinstance(surface, Surface)
            own = surface.with_points(frame.inverse()(surface.points))
            points[moved] = _project(points[moved], own, near.detail)
        # The farther into a missing part, the less sure.
        lost, depths = wanted & ~near.present, np.zeros(len(points))
        depths[lost] = cKDTree(near.detail.cloud.points).query(points[lost])[0]
        issue = Issue.of("landmarks_estimated", names=np.array(marks.names)[lost])
        return Estimate(points, estimate.uncertainty, depths, (issue,) if lost.any() else ())

    def paint(self, match: SurfaceMatch, estimate: Estimate, matcher: SurfaceMatcher) -> Array:
        near = Neighbourhoods.of(match, estimate.positions, matcher)
        cloud, surface, frame = (
            near.detail.cloud,
            match.scan.shape.load(),
            match.registration.transform.frame,
        )
        assert isinstance(surface, Surface)
        scores = np.zeros((len(self.detectors), len(cloud.points)), np.float32)
        for landmark, local in enumerate(self.detectors):
            if local and near.present[landmark]:
                search = near.search(landmark, local.normal, local.spread, all=True)
                logs = search.prior - np.log(cloud.areas[search.rows])
                logs += local.step * local.detector.scores(search.features)
                scores[landmark, search.rows] = np.exp(logs - logs.max())
        keys = np.hstack(
            [frame.inverse()(surface.points), cloud.cell * surface.normals @ frame.rotation]
        )
        scores = scores[
            :, cKDTree(np.hstack([cloud.points, cloud.cell * cloud.normals])).query(keys)[1]
        ]
        return scores / np.maximum(scores.max(axis=1, keepdims=True), 1e-30)

    def features(self, matcher: SurfaceMatcher) -> list[tuple[str, ...]]:
        return [local.detector.words(FEATURES) if local else () for local in self.detectors]


def _learn(
    examples: Sequence[TrainingExample],
    near: Sequence[Neighbourhoods],
    landmark: int,
    spread: float,
    parameters: LandmarkParameters,
) -> tuple[LocalDetector | None, Array]:
    """One landmark's detector, and how it moves the landmark on each example that is left out."""
    truths, moves = np.array([each.truth[landmark] for each in examples]), np.zeros((len(near), 3))
    rows = np.flatnonzero(np.isfinite(truths[:, 0]))[: parameters.atlases].tolist()
    clouds = [(near[row].detail.cloud, truths[row]) for row in rows]
    if not rows or np.median([norms(x.points - at).min() / x.cell for x, at in clouds]) > 1.5:
        return None, moves
    normals = np.array([near[row].normal(landmark, truths[row]) for row in rows])
    others = unit(normals.sum(axis=0) - normals * (len(rows) > 1))
    searches = [
        near[row].search(landmark, own, spread) for row, own in zip(rows, others, strict=True)
    ]
    labelled = [search.labelled(truths[row]) for row, search in zip(rows, searches, strict=True)]
    detector, held_out = learn_detector(labelled, parameters)
    moves[rows] = [search.shift(own) for search, own in zip(searches, held_out, strict=True)]
    # The least-squares share of the moves to make, with the prior worth one example.
    needed = truths[rows] - [near[row].centres[landmark] for row in rows]
    noise = dots(needed, needed).mean() + 1e-12
    step = (np.vdot(moves[rows], needed) + noise * _PRIOR_STEP) / (np.vdot(moves, moves) + noise)
    step = float(np.clip(step, 0, 1.2))
    return LocalDetector(unit(normals.sum(axis=0)), spread, detector, step), step * moves


def _project(points: Array, surface: Surface, detail: Detail) -> Array:
    """The closest points of the surface. Only the triangles nearby are searched."""
    reach = cKDTree(detail.cloud.points).query(points)[0].max() + detail.cloud.cell
    first, second, third = surface.points.take(surface.triangles.T, axis=0)
    sizes = np.maximum(norms(second - first), norms(third - first))
    distances = cKDTree(points).query(surface.points, distance_upper_bound=reach + sizes.max())[0]
    near = surface.triangles[distances[surface.triangles[:, 0]] <= reach + sizes]
    return Locator(Surface(surface.points, near)).closest(points).points
