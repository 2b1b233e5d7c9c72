"""Correspondence of shapes that are already in memory. Nothing is written."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

import numpy as np

from ..core.fit import LandmarkSummary
from ..core.sample import ShapeSample
from ..geometry.arrays import Array
from ..geometry.image import Image
from ..geometry.landmarks import Landmarks
from ..geometry.plane import Plane
from ..geometry.shape import Shape
from ..landmarks.methods import methods_for
from ..settings import Settings
from ..stats.shape_model import ShapeModel
from ..study.analysis.suggest import representatives
from ..study.job import check_kind, check_settings
from ..study.reading.cohort import Cohort, nobody_left
from ..study.study import Study
from ..study.writing.verdicts import Verdict, judge
from ..work.workers import JobOptions, Workers, scratch_workers
from .inputs import PerSubject, as_settings, as_study, gather, warn_of_doubts

_SKETCH_POINTS = {"contour": 64, "surface": 800}
"""Enough points to tell subjects apart."""


@dataclass(frozen=True, eq=False)
class Corresponded:
    """A cohort in correspondence. Failed subjects appear only in `verdicts`."""

    ids: list[str]
    """The subjects whose status is ok, sorted."""
    points: Array
    """Those subjects, all of one side, for `ShapeModel.fit`: (subjects, points, 2 or 3)."""
    shapes: dict[str, Shape]
    """Each subject's corresponding points and cells, in its own coordinates."""
    valid: dict[str, Array]
    """For each subject's points: false where it is broken and the point is an estimate."""
    landmarks: dict[str, Landmarks]
    verdicts: dict[str, Verdict]
    """Each subject's status, message and fit measures, worst first."""
    summaries: tuple[LandmarkSummary, ...]
    measures: dict[str, float]


def correspond_contours(
    contours: PerSubject[Shape],
    landmarks: PerSubject[Landmarks] | None = None,
    images: PerSubject[Image] | None = None,
    settings: Settings | None = None,
    **options: Unpack[JobOptions],
) -> Corresponded:
    """Put contours in correspondence, finding the landmarks that only some have.

    Give lists in one order, or dicts by ID. A doubtful subject raises a warning.
    """
    return _of_kind("contour", contours, landmarks, images, None, settings, options)


def correspond_surfaces(
    surfaces: PerSubject[Shape],
    landmarks: PerSubject[Landmarks] | None = None,
    images: PerSubject[Image] | None = None,
    settings: Settings | None = None,
    *,
    planes: PerSubject[Sequence[Plane]] | None = None,
    **options: Unpack[JobOptions],
) -> Corresponded:
    """As `correspond_contours`, for surfaces. `planes` bound the region of interest."""
    return _of_kind("surface", surfaces, landmarks, images, planes, settings, options)


def suggest(
    study: Study | str | Path,
    count: int = 5,
    *,
    segment: str | None = None,
    **options: Unpack[JobOptions],
) -> list[str]:
    """The IDs of the subjects to landmark: those that cover the cohort best, most typical first."""
    settings = Settings(segment=segment, groupwise=False)
    with scratch_workers(**options) as work:
        cohort = gather(as_study(study), None, None, None, settings, work)
        bare = [replace(one, landmarks=Landmarks.missing(), image=None) for one in cohort.subjects]
        settings = replace(settings, points=_SKETCH_POINTS[cohort.kind])
        found = _correspond(replace(cohort, subjects=bare), settings, work)
        if len(found.ids) < 2:
            return found.ids
        scores = ShapeModel(scaling=True).fit(found.points).scores_
    return [found.ids[row] for row in representatives(scores, count)]


def _of_kind(
    kind: str,
    shapes: PerSubject[Shape],
    landmarks: PerSubject[Landmarks] | None,
    images: PerSubject[Image] | None,
    planes: PerSubject[Sequence[Plane]] | None,
    settings: Settings | None,
    options: JobOptions,
) -> Corresponded:
    settings = as_settings(settings)
    with Workers(**options) as work:
        cohort = gather(shapes, landmarks, images, planes, settings, work)
        check_kind(cohort, kind, f"correspond_{kind}s")
        return _correspond(cohort, settings, work)


def _correspond(cohort: Cohort, settings: Settings, work: Workers) -> Corresponded:
    check_settings(cohort, settings, work)
    found = methods_for(cohort.kind).correspond(cohort.subjects, settings, work)
    fits = {name: fit.load() for name, fit in found.fits.items()}
    if not fits:
        raise nobody_left(work)
    verdicts = judge(cohort, work.failures, {name: fit.placement for name, fit in fits.items()})
    warn_of_doubts(verdicts)
    ids = sorted(verdict.id for verdict in verdicts if verdict.status == "ok")
    return Corresponded(
        ids,
        ShapeSample.from_fits({one: fits[one] for one in ids}).as_array() if ids else np.empty(0),
        {name: fit.shape for name, fit in fits.items()},
        {name: fit.valid for name, fit in fits.items()},
        {name: fit.placement.landmarks for name, fit in fits.items()},
        {verdict.id: verdict for verdict in verdicts},
        found.summaries,
        found.measures,
    )
