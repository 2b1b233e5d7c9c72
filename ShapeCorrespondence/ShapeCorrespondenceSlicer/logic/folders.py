"""Results folders on their way into and out of the scene."""

from __future__ import annotations

import shutil
from collections.abc import Mapping
from pathlib import Path

from ShapeCorrespondenceLib.errors import ShapeCorrespondenceError
from ShapeCorrespondenceLib.study.manifest import PRIVATE, read_manifest
from ShapeCorrespondenceLib.study.writing.folder import list_files

from ..translation import _
from . import workspace
from .jobs import Job, Progress


def resultFiles(folder: Path) -> dict[str, Path]:
    """A finished folder's files by relative path, without its cache or a study kept inside it."""
    read_manifest(folder)
    kept = ("correspondence", "landmarks", "model", "tests")
    names = [path.name for path in sorted(folder.iterdir()) if path.is_file()]
    return {name: folder / name for name in names + list_files(folder, *kept)}


def copyFiles(files: Mapping[str, Path], target: Path) -> Job:
    for done, (name, path) in enumerate(files.items()):
        yield Progress(_("Copying"), done, len(files))
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target / name)


def copyForUser(source: Path, target: Path) -> Job:
    """Copy results to a folder of the user's, in which nothing may be overwritten."""
    if target.exists() and (target.is_file() or any(target.glob("[!.]*"))):
        raise ShapeCorrespondenceError(
            _("{folder} is not empty. Choose a new or an empty folder.").format(folder=target)
        )
    yield from copyFiles(resultFiles(source), target)


def jobFolder(key: str, command: str) -> Path:
    """Where a study's command writes. Only the cache stays, so that a rerun is quick."""
    folder = workspace.folder("jobs", workspace.nameFor(key), command)
    for path in folder.iterdir():
        if path.is_file():
            path.unlink()
        elif path.name != PRIVATE:
            shutil.rmtree(path)
    return folder
