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
from ..work.workers import JobOptions, Workers
from .cohort import Cohort, load_cohort
from .folder import ResultsFolder, claim
from .study import Study

_FAILURES_SHOWN = 10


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
            cohort = usable(load_cohort(study, settings, work, names=names), work)
            yield Job(command, settings, cohort, work, folder)
            work.forget_unused()
    except ShapeCorrespondenceError:
        if new and claimed:
            shutil.rmtree(output, ignore_errors=True)
        raise


def usable(cohort: Cohort, work: Workers) -> Cohort:
    """The cohort, if it has at least one subject."""
    if not cohort.subjects:
        raise nobody_left(work)
    return cohort


def nobody_left(work: Workers) -> ShapeCorrespondenceError:
    reasons = [f"{name}: {reason}" for name, reason in sorted(work.failures.items())]
    reasons = reasons[:_FAILURES_SHOWN] or ["Set include to yes or blank for at least one."]
    return ShapeCorrespondenceError("\n".join(["No subject can be used.", *reasons]))


def check_template(cohort: Cohort, settings: Settings, work: Workers) -> None:
    name = settings.template
    if name is None or any(subject.id == name for subject in cohort.subjects):
        return
    if name in work.failures:
        cause = f"cannot be used. {work.failures[name]}"
    elif name in cohort.excluded:
        cause = "is left out by include = no."
    else:
        cause = f"is not in the study, whose IDs are like {', '.join(cohort.ids[:3])}."
    raise ShapeCorrespondenceError(f"The template {name} {cause} Name another subject, or none.")


def check_kind(cohort: Cohort, kind: str, source: str) -> None:
    """Refuse a cohort of the other kind than a stored detector or run."""
    if cohort.kind != kind:
        raise ShapeCorrespondenceError(
            f"{source} is for {kind}s, but these subjects are {cohort.kind}s. "
            f"Give {kind}s of the same structure."
        )
