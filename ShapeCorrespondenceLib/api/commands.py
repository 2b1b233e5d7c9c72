"""The jobs that read a study from disk and write a results folder."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from ..core.fit import Placement
from ..core.scan import Scan
from ..errors import ShapeCorrespondenceError
from ..geometry.landmarks import UNSURE
from ..landmarks.methods import methods_for
from ..landmarks.trained import TrainedDetector
from ..report.page import write_report
from ..settings import Settings
from ..study.job import Job, Known, start_job
from ..study.manifest import write_manifest
from ..study.results import DETECTOR, REFERENCE, Results, as_results
from ..study.study import Study
from ..study.writing.modelling import write_model
from ..study.writing.subjects import field_kinds, write_fits, write_subjects
from ..work import archive
from ..work.workers import JobOptions
from .detector import LandmarkDetector, as_detector
from .inputs import as_settings, as_study

_NO_DETECTOR = (
    "The run does not hold the detector that guided it, so these landmarks were learned from the "
    "points that it found. Repeat the run with its saved detector to use that instead."
)


def run(
    study: Study | str | Path,
    output: str | Path,
    settings: Settings | None = None,
    *,
    detector: LandmarkDetector | str | Path | None = None,
    **options: Unpack[JobOptions],
) -> Results:
    """Find the landmarks, put everyone in correspondence, and write the model and the report.

    Running again into the same folder resumes, or recomputes what a change affects, stored tests
    included. With a `detector`, its landmarks are found first and guide the correspondence.
    """
    study, settings = as_study(study), as_settings(settings)
    trained = None if detector is None else as_detector(detector).trained_
    known = _known(trained) if trained else None
    with start_job("run", study, Path(output), settings, known, **options) as job:
        subjects, detected = _detect(trained, job)
        found = methods_for(job.cohort.kind).correspond(subjects, settings, job.work)
        with job.drafting() as draft:
            placements = write_fits(draft, job, found.fits)
            write_subjects(
                draft,
                job,
                _with_doubts(placements, detected),
                trained.knowledge.summaries if trained else found.summaries,
                template=found.template,
                fields=field_kinds(found.fits),
                measures=found.measures,
                detector=trained is not None,
            )
            job.work.report("Building the shape model")
            archive.write(draft / REFERENCE, found.reference)
            if trained:
                # One with a classifier of the user's cannot be stored, and `apply` will say so.
                with suppress(ShapeCorrespondenceError):
                    trained.save(draft / DETECTOR)
            write_model(Results(draft), found.fits)
            _repeat_tests(job, draft)
            _finish(job, draft)
    return Results(output)


def place(
    detector: LandmarkDetector | str | Path,
    study: Study | str | Path,
    output: str | Path,
    settings: Settings | None = None,
    **options: Unpack[JobOptions],
) -> Results:
    """Find a detector's landmarks on a study's subjects, and write only those."""
    trained, settings = as_detector(detector).trained_, as_settings(settings)
    with start_job(
        "place", as_study(study), Path(output), settings, _known(trained), **options
    ) as job:
        placements = trained.place(job.cohort.subjects, job.work)
        with job.drafting() as draft:
            write_subjects(draft, job, placements, trained.knowledge.summaries)
    return Results(output)


def apply(
    results: Results | str | Path,
    study: Study | str | Path,
    output: str | Path,
    *,
    segment: str | None = None,
    adjust: str | None = None,
    **options: Unpack[JobOptions],
) -> Results:
    """Fit new subjects to a finished run, which does not change, and score them against it.

    With `adjust`, such as "age + sex", each is scored against people with their own values.
    """
    from ..study.analysis.apply import read_adjustment, score_subjects

    frozen, output = as_results(results), Path(output)
    if frozen.command != "run" or not frozen.ids:
        raise ShapeCorrespondenceError(
            f"{frozen.folder} has no cohort to compare with. Give the folder of a run."
        )
    if output.resolve().is_relative_to(frozen.folder.resolve()):
        raise ShapeCorrespondenceError(
            f"{frozen.folder} must stay as it is. Write the new results to a folder outside it."
        )
    settings = replace(frozen.settings, segment=segment or frozen.settings.segment)
    known = Known(f"The run in {frozen.folder}", frozen.kind, tuple(frozen.info["landmark_names"]))
    stored = frozen.folder / DETECTOR
    trained = TrainedDetector.load(stored) if DETECTOR in frozen.info["files"] else None
    study = as_study(study)
    adjustment = read_adjustment(frozen, adjust, study) if adjust else None
    with start_job("apply", study, output, settings, known, **options) as job:
        if frozen.info.get("detector") and not trained:
            job.cohort.study_notes.append(_NO_DETECTOR)
        subjects, detected = _detect(trained, job)
        fits = methods_for(frozen.kind).extend(frozen.reference, subjects, settings, job.work)
        with job.drafting() as draft:
            details: dict[str, Any] = {
                "side": frozen.info["side"],
                "fields": field_kinds(fits),
                "reference": {"subjects": len(frozen.ids)},
            }
            placements = _with_doubts(write_fits(draft, job, fits), detected)
            write_subjects(draft, job, placements, frozen.summaries, **details)
            job.work.report("Scoring against the cohort")
            score_subjects(frozen, Results(draft), adjustment)
            _finish(job, draft)
    return Results(output)


def _known(trained: TrainedDetector) -> Known:
    return Known("The detector", trained.kind, trained.names)


def _detect(trained: TrainedDetector | None, job: Job) -> tuple[list[Scan], dict[str, Placement]]:
    """The subjects with a detector's landmarks, if there is one, and what it made of each."""
    subjects = job.cohort.subjects
    if trained is None:
        return subjects, {}
    detected = trained.place(subjects, job.work)
    return [_guided(one, detected[one.id]) for one in subjects if one.id in detected], detected


def _guided(subject: Scan, placement: Placement) -> Scan:
    """The subject with its detected landmarks, which pull less than a person's."""
    marks = placement.landmarks
    confidence = np.where(marks.found, UNSURE, marks.confidence)
    sound = subject.accepted or not placement.flagged
    return replace(
        subject, landmarks=replace(marks, confidence=confidence), trusted=subject.trusted and sound
    )


def _with_doubts(
    placements: dict[str, Placement], detected: Mapping[str, Placement]
) -> dict[str, Placement]:
    for name in placements.keys() & detected.keys():
        flags = tuple(issue for issue in detected[name].issues if issue.flag)
        placements[name] = replace(placements[name], issues=placements[name].issues + flags)
    return placements


def _repeat_tests(job: Job, draft: Path) -> None:
    if not (job.folder.path / "tests").is_dir():
        return
    from ..study.analysis.group_test import rerun_tests

    results = Results(draft)
    results.info["notes"] += rerun_tests(results, job.work.report, stored=job.folder.path)
    write_manifest(draft, results.info)


def _finish(job: Job, draft: Path) -> None:
    job.work.report("Writing the report")
    write_report(Results(draft))
