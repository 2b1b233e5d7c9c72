"""Scratch space. It holds only what can be made again from the scene, and goes with the scene."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import slicer


def folder(*names: str) -> Path:
    """A folder that lasts until the scene is closed."""
    path = Path(_root().name, *names)
    path.mkdir(parents=True, exist_ok=True)
    return path


def freshFolder() -> Path:
    """A new, empty folder."""
    return Path(tempfile.mkdtemp(dir=folder()))


@contextmanager
def scratch() -> Iterator[Path]:
    """A new, empty folder for one job."""
    path = freshFolder()
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


def nameFor(text: str) -> str:
    """A short file name that stands for any text."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def clear() -> None:
    shutil.rmtree(_root().name, ignore_errors=True)


@cache
def _root() -> tempfile.TemporaryDirectory[str]:
    slicer.mrmlScene.AddObserver(slicer.vtkMRMLScene.EndCloseEvent, lambda *_event: clear())
    return tempfile.TemporaryDirectory(prefix="shapecorr-", ignore_cleanup_errors=True)
