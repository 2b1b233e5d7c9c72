"""One command at work on a study: its locked folder, its workers and its cohort."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from ..errors import ShapeCorrespondenceError
from ..settings import Settings
from ..wording import some_of
from ..work.workers import JobOptions, Workers
from .reading.cohort import Cohort, load_cohort
from .study import Study
from .writing.folder import ResultsFolder, claim


@dataclass(frozen=True)
class Job:
    command: str
    settings: Settings
    cohort: Cohort
    work: Workers
    folder: ResultsFolder


@contextmanager
def start_job(
    command: str,
    study: Study,
    output: Path,
    settings: Settings,
    names: Sequence[str] | None,
    **options: Unpack[JobOptions],
) -> Iterator[Job]:
    """Claim the folder and read the study. Steps are remembered there, so a job resumes.

    `names` are those of a stored detector or run, which the study's landmarks are matched to.
    """
    new, claimed = not output.exists(), False
    try:
        with (
            claim(output, command, study.path, study.files) as folder,
            Workers(cache=folder.cache, **options) as work,
        ):
            claimed = True
            cohort = load_cohort(study, settings, work, names=names)
            cohort.study_notes.extend(folder.keep_edited_tables())
            yield Job(command, settings, cohort, work, folder)
            work.forget_unused()
    except ShapeCorrespondenceError:
        if new and claimed:
            shutil.rmtree(output, ignore_errors=True)
        raise


def check_settings(cohort: Cohort, settings: Settings, work: Workers) -> None:
    """Refuse a method, a number of points or a template that does not suit the cohort."""
    settings.method_for(cohort.kind)
    settings.points_for(cohort.kind)
    name = settings.template
    if name is None or any(subject.id == name for subject in cohort.subjects):
        return
    if name in work.failures:
        cause = f"cannot be used. {work.failures[name]}"
    elif name in cohort.excluded:
        cause = "is left out by include = no."
    else:
        cause = f"is not in the study, whose IDs are {some_of(cohort.ids)}."
    raise ShapeCorrespondenceError(f"The template {name} {cause} Name another subject, or none.")


def check_kind(cohort: Cohort, kind: str, source: str) -> None:
    """Refuse a cohort of the other kind than a stored detector or run."""
    if cohort.kind != kind:
        raise ShapeCorrespondenceError(
            f"{source} is for {kind}s, but these subjects are {cohort.kind}s. "
            f"Give {kind}s of the same structure."
        )
