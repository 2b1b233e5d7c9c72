"""Writing a file so that it is either whole or untouched."""

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from ..errors import ShapeCorrespondenceError

T = TypeVar("T")

DRAFT_PREFIX = ".draft-"
_WAITS = (0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 1.0, 2.0)  # Seconds.


class FileInUse(ShapeCorrespondenceError, OSError):
    """A file stayed locked. As an `OSError` it stops a job, and fails no single subject."""


def patiently(action: Callable[[Path], T], path: Path, name: Path | None = None) -> T:
    """`action(path)`, tried for some seconds: Windows locks a file while a scanner reads it."""
    for wait in _WAITS:
        with suppress(PermissionError):
            return action(path)
        time.sleep(wait)
    try:
        return action(path)
    except PermissionError as error:
        raise FileInUse(
            f"{name or path} is open in another program, such as Excel, or is write-protected. "
            "Close it or grant access, then give the same command again."
        ) from error


def move(source: Path, target: Path) -> None:
    """Rename a file or a folder, over any file that is there."""
    target.parent.mkdir(parents=True, exist_ok=True)
    patiently(lambda path: path.replace(target), source, target if target.exists() else source)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path to write to, which takes the place of `path` once the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{DRAFT_PREFIX}{uuid.uuid4().hex}{path.suffix}")
    try:
        yield draft
        move(draft, path)
    finally:
        draft.unlink(missing_ok=True)
