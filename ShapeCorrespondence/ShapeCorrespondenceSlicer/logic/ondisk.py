"""Telling whether a study's files have been edited since its last run."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from functools import cache
from pathlib import Path

from ShapeCorrespondenceLib.errors import ShapeCorrespondenceError
from ShapeCorrespondenceLib.io.images import with_data_file
from ShapeCorrespondenceLib.study.reading.cohort import input_hash

from ..translation import _
from .jobs import Progress
from .study import SceneStudy, referenceRole

FileMarks = dict[str, list[str]]
"""Each file's size and time, and its hash, by its `referenceRole`."""

_ROLES = ("shape", "image", "planes")  # The fingerprint has the landmarks themselves.


def markFiles(study: SceneStudy) -> Generator[Progress, None, FileMarks]:
    """Record the files as they are now."""
    files, marks = dict(_files(study)), {}
    for done, (role, path) in enumerate(files.items()):
        yield Progress(_("Checking files"), done, len(files))
        if status := _status(path):
            marks[role] = [status, _hash(path, status)]
    return marks


def filesChanged(study: SceneStudy) -> bool:
    """Whether a file's bytes differ from the last run's. One that is out of reach does not."""
    marks = study.state.ranFiles
    for role, path in _files(study):
        before, digest = marks.get(role, (None, None))
        # Only a file that has been touched or copied is read, since every refresh asks.
        if (status := _status(path)) and status != before and _hash(path, status) != digest:
            return True
    return False


def _files(study: SceneStudy) -> Iterator[tuple[str, Path]]:
    for subject in (one for one in study.subjects if one.included is not False):
        for role in _ROLES:
            if path := study.file(subject, role):
                yield referenceRole(subject, role), path


def _status(path: Path) -> str:
    """The size and time of a file and of its voxels' file; "" if either is not there."""
    try:
        parts = [part.stat() for part in with_data_file(path)]
    except OSError:
        return ""
    return " ".join(f"{part.st_size} {part.st_mtime_ns}" for part in parts)


@cache
def _hash(path: Path, _status: str) -> str:
    try:
        return input_hash(path)
    except ShapeCorrespondenceError:
        return ""  # A run says why it cannot be read.
