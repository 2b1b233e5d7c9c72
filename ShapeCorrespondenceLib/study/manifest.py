"""run.json: what a results folder holds and how it was made."""

import json
from pathlib import Path
from typing import Any

from ..errors import ShapeCorrespondenceError
from ..io.files import write_json
from ..work.versions import check_stamp

FORMAT = "results folder"
FORMAT_VERSION = 1
MANIFEST = "run.json"
PRIVATE = ".shapecorr"
"""The sub-folder for the lock, the remembered steps and unfinished results."""


def write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    write_json(folder / MANIFEST, manifest)


def read_manifest(folder: Path) -> dict[str, Any]:
    """The contents of a finished folder's run.json."""
    path = folder / MANIFEST
    if not path.is_file():
        raise ShapeCorrespondenceError(
            f"The run in {folder} has not finished. Give the same command again to resume it."
            if (folder / PRIVATE).is_dir()
            else f"{folder} holds no results. Give the folder that a run wrote."
        )
    try:
        manifest = json.loads(path.read_bytes())
    except ValueError as error:
        raise ShapeCorrespondenceError(
            f"{path} is damaged ({error}). Run again into a new folder."
        ) from error
    check_stamp(manifest, FORMAT, FORMAT_VERSION, folder)
    return manifest
