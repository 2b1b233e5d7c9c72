"""Results folders on their way into and out of the scene."""

from __future__ import annotations

from pathlib import Path

from ShapeCorrespondenceLib import host

from ..translation import _
from . import workspace
from .jobs import Job, Progress

MOST_RESULT_BYTES = 256 * 2**20
"""Results travel in the scene up to this size. The copy stays in memory."""
BYTES_PER_POINT = 100
"""About what a subject's corresponding point takes, with its cells and values."""


def resultFiles(folder: Path) -> dict[str, Path]:
    return host.RunFolder(folder).files()


def copyResults(source: Path, target: Path) -> Job:
    files = resultFiles(source)
    for done, (name, path) in enumerate(files.items()):
        yield Progress(_("Copying"), done, len(files))
        host.RunFolder(target).receive(name, path)


def copyForUser(source: Path, target: Path) -> Job:
    """Copy results to a new or empty folder."""
    host.RunFolder(target).check_empty()
    yield from copyResults(source, target)


def jobFolder(key: str, command: str) -> Path:
    """Where a study's command writes. Only the cache stays, so that a rerun is quick."""
    folder = workspace.folder("jobs", workspace.nameFor(key), command)
    host.RunFolder(folder).keep_only_cache()
    return folder
