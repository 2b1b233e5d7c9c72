"""Opening users' files, and turning whatever goes wrong into one clear message."""

from __future__ import annotations

import gzip
import hashlib
import json
import logging
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..core.issues import Issue
from ..damage import UNLOCK, Unreadable, Unsupported
from ..errors import ShapeCorrespondenceError
from ..limits import check_limit
from ..work.atomic import replacing

_STANDARD_ERROR = threading.Lock()


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Put the file's name and a remedy on each of its faults, and on none of ours.

    The messages reach results that are shared, so they leave out the path.
    """
    start, remedy = f"Cannot read {path.name}", "Mend the file, or export it again."
    try:
        if not path.is_file():
            raise ShapeCorrespondenceError(
                f"It is not in the folder '{path.parent.name}'. Check the path."
            )
        if not path.stat().st_size:
            raise Unreadable("it is empty")
        # Damaged numbers overflow on their way to the check that refuses them.
        with np.errstate(all="ignore"):
            yield
    except ShapeCorrespondenceError as error:
        if error.code not in (None, "file_unreadable"):
            raise ShapeCorrespondenceError(error.issue.in_file(path.name)) from error
        raise _unreadable(f"{start}. {error}") from error
    except Unsupported as error:
        issue = Issue.of("format_not_read", file=path.name, cause=str(error)[:400])
        raise ShapeCorrespondenceError(issue) from error
    except PermissionError as error:
        raise _unreadable(f"{start}. {UNLOCK}") from error
    except (Unreadable, OSError) as error:
        raise _unreadable(f"{start}: {_cause(error)[:300]}. {remedy}") from error


def _unreadable(reason: str) -> ShapeCorrespondenceError:
    return ShapeCorrespondenceError(Issue.of("file_unreadable", reason=reason))


def _cause(error: Exception) -> str:
    return error.strerror if isinstance(error, OSError) and error.strerror else str(error)


@contextmanager
def hushed() -> Iterator[None]:
    """Keep a library's complaints about a file from the user, who gets one message from us."""
    with _STANDARD_ERROR, warnings.catch_warnings(action="ignore"), ExitStack() as undo:
        undo.callback(logging.disable, logging.root.manager.disable)
        logging.disable()
        # C libraries write straight to standard error, which a windowed program may not have.
        with suppress(OSError):
            saved = os.dup(2)
            undo.callback(os.close, saved)
            undo.callback(os.dup2, saved, 2)
            os.dup2(undo.enter_context(Path(os.devnull).open("wb")).fileno(), 2)
        yield


def read_text(path: Path) -> str:
    """A text file as an editor or a spreadsheet saves it."""
    from charset_normalizer import from_path

    check_limit("bytes of text", path.stat().st_size)
    # Files of numbers and short names are too little prose to tell more code pages apart.
    matches = from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100)
    match = max(matches, key=lambda match: match.encoding != "cp1252", default=None)
    if match is None:
        raise Unreadable("it is not text in UTF-8, UTF-16 or Western encoding")
    return str(match).lstrip("\ufeff")


def open_unpacked(path: Path) -> Any:
    """A file opened for its bytes, through gzip if its name ends in .gz."""
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def file_hash(*paths: Path) -> str:
    """The SHA-256 of some files' bytes, one after another."""
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def write_json(path: Path, values: object) -> None:
    """Write JSON that people can read, atomically."""
    text = json.dumps(values, indent=1, ensure_ascii=False) + "\n"
    write_bytes(path, text.encode("utf-8", "backslashreplace"))


def write_bytes(path: str | Path, *parts: bytes) -> None:
    """Write a file atomically."""
    with replacing(Path(path)) as draft, draft.open("wb") as file:
        file.writelines(parts)
