"""Results folders on their way into and out of the scene."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ShapeCorrespondenceLib.io.files import write_bytes
from ShapeCorrespondenceLib.study.manifest import MANIFEST, PRIVATE, read_manifest
from ShapeCorrespondenceLib.study.overwrite import check_empty, save_files
from ShapeCorrespondenceLib.study.source import POINTER
from ShapeCorrespondenceLib.study.writing.folder import list_files

from ..translation import _
from . import workspace
from .jobs import Job, Progress

MOST_RESULT_BYTES = 256 * 2**20
"""Results travel in the scene up to this size. The copy stays in memory."""
BYTES_PER_POINT = 100
"""About what a subject's corresponding point takes, with its cells and values."""


def resultFiles(folder: Path) -> dict[str, Path]:
    """A finished folder's files by relative path, without its cache or a study kept inside it."""
    read_manifest(folder)
    kept = ("correspondence", "landmarks", "model", "tests")
    names = [path.name for path in sorted(folder.iterdir()) if path.is_file()]
    return {name: folder / name for name in names + list_files(folder, *kept)}


def copyFiles(files: Mapping[str, Path], target: Path) -> Job:
    """run.json goes last, so that a copy that broke off is not taken for results."""
    for done, name in enumerate(sorted(files, key=lambda name: name == MANIFEST)):
        yield Progress(_("Copying"), done, len(files))
        save_files({target / name: files[name]})


def copyForUser(source: Path, target: Path) -> Job:
    """Copy results to a new or empty folder."""
    check_empty(target)
    yield from copyFiles(resultFiles(source), target)


@contextmanager
def keepingPointer(folder: Path) -> Iterator[None]:
    """Put back a folder's note of where its study is, since the scene's is a temporary table."""
    path = folder / POINTER
    before = path.read_bytes() if path.is_file() else None
    try:
        yield
    finally:
        if before is not None:
            write_bytes(path, before)
        elif path.is_file():
            path.unlink()


def jobFolder(key: str, command: str) -> Path:
    """Where a study's command writes. Only the cache stays, so that a rerun is quick."""
    folder = workspace.folder("jobs", workspace.nameFor(key), command)
    for path in folder.iterdir():
        if path.is_file():
            path.unlink()
        elif path.name != PRIVATE:
            shutil.rmtree(path)
    return folder
