"""The method `joint`: one objective of description length and the landmarks' cost."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np

from ...core.fit import Fit, Placement
from ...core.parameters import ContourParameters
from ...core.scan import Scan
from ...geometry.arrays import Array
from ...geometry.contour import Contour
from ...geometry.landmarks import Landmarks
from ...registration.contour.matcher import ContourMatch, ContourMatcher, oriented
from ...registration.contour.outline import SAMPLES, even_arcs, project
from ...registration.contour.template import build_matcher
from ...registration.matcher import survey_sample
from ...work.workers import Workers
from ..method import Fits, Matches, Method, Reference
from .curves import drawn_ends, region_arcs
from .model import ContourLayout, ContourStart, parameterise, parameterise_cohort, start_outline

_SURVEYED = 16  # Subjects, to show whether the cohort shares a frame and has a handedness.


@dataclass(frozen=True)
class Joint(Method):
    def build_template(
        self, scans: Sequence[Scan], chosen: Scan | None, work: Workers
    ) -> tuple[str, Reference]:
        sample = survey_sample(scans, _SURVEYED, chosen)
        arguments = sample, chosen and chosen.id, ContourParameters()
        source, matcher = work.once("Choosing a template", build_matcher, *arguments)
        return source, Reference(matcher)

    def learn_points(
        self,
        reference: Reference,
        source: str,
        matches: Matches,
        placements: Mapping[str, Placement],
        work: Workers,
    ) -> tuple[Reference, Fits]:
        starts = self.starts(
            reference, matches, {id: self.guides(x) for id, x in placements.items()}, work
        )
        layout = self.layout(list(starts.values()), cast(ContourMatcher, reference.matcher))
        report = partial(work.report, "Shortening the description length")
        found, model, lengths = parameterise_cohort(list(starts.values()), layout, report)
        reference = replace(reference, points=model, measures=lengths)
        items = {
            id: (matches[id], placements[id], arcs) for id, arcs in zip(starts, found, strict=True)
        }
        return reference, work.map(
            "Placing points", _fit, items, layout, type(self)(self.size, region=self.region)
        )

    def fit_points(
        self,
        reference: Reference,
        matches: Matches,
        placements: Mapping[str, Placement],
        work: Workers,
    ) -> Fits:
        starts = self.starts(
            reference, matches, {id: self.guides(x) for id, x in placements.items()}, work
        )
        items = {id: (start,) for id, start in starts.items()}
        found = work.map("Fitting to the cohort", parameterise, items, reference.points)
        fitted = {id: (matches[id], placements[id], arcs) for id, arcs in found.items()}
        return work.map(
            "Placing points",
            _fit,
            fitted,
            reference.points.layout,
            type(self)(self.size, region=self.region),
        )

    def guides(self, placement: Placement) -> Landmarks:
        """The points that steer a subject's fit, starting with its landmarks."""
        return placement.landmarks.joined(drawn_ends(placement.curves))

    def starts(
        self,
        reference: Reference,
        matches: Matches,
        landmarks: Mapping[str, Landmarks],
        work: Workers,
    ) -> dict[str, ContourStart]:
        items = {id: (matches[id], own) for id, own in landmarks.items()}
        found = work.map("Matching outlines", start_outline, items, reference.matcher)
        return {id: start.load() for id, start in found.items()}

    def layout(self, starts: Sequence[ContourStart], matcher: ContourMatcher) -> ContourLayout:
        return ContourLayout.of(starts, matcher, elastic=True)

    def final_landmarks(
        self, landmarks: Landmarks, arcs: Array, slid: Array
    ) -> tuple[Array, Array]:
        """The landmarks' arcs, given where sliding left them; and which of them hold a point."""
        # A landmark that its user is unsure of has pulled, but does not hold.
        return np.where(landmarks.found, slid, arcs), landmarks.found | (landmarks.confidence >= 1)


def _fit(
    match: ContourMatch, placement: Placement, found: Array, layout: ContourLayout, method: Joint
) -> Fit:
    """A subject's points, from its parameterisation."""
    outline, marks = oriented(match), method.guides(placement)
    arcs, holds = method.final_landmarks(
        marks, outline.locate(marks.points), layout.landmarks_on(found)
    )
    marks = marks.with_points(np.where(marks.found[:, None], outline.world(arcs), marks.points))
    found = layout.resampled(found, np.where(holds, arcs, np.nan), method.size)
    marks = marks.taken(np.arange(len(marks.names)) < len(placement.landmarks.names))
    shape, samples = (
        outline.contour.with_points(outline.world(found)),
        even_arcs(SAMPLES, outline.closed),
    )
    if (part := region_arcs(outline, found, placement.curves, method.region)) is not None:
        found, samples = part, np.linspace(part[0], part[-1], SAMPLES)
        shape = Contour(outline.world(part), closed=False)
    # Each sample is measured to the edge that spans it.
    along = (samples - found[0]) % 1 + found[0] if shape.closed else samples
    edges = np.clip(np.searchsorted(found, along) - 1, 0, len(shape.steps) - 1)
    gaps = project(outline.world(samples), shape.path[edges], shape.path[edges + 1])[1]
    measures = placement.measures | {
        "reconstruction_error": float(gaps.mean()),
        "reconstruction_rms": float(np.sqrt(np.mean(gaps**2))),
    }
    return Fit(
        shape, np.ones(len(found), bool), replace(placement, landmarks=marks, measures=measures)
    )
