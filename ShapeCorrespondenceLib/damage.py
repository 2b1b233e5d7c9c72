"""Telling a file's faults from our own.

Only a failed check (`Unreadable`), or a library's failure to decode (`decoding`), is blamed on a
file. Any other exception is a fault in this code, and passes on as it is.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from traceback import walk_tb

from .errors import ShapeCorrespondenceError

UNLOCK = "Close it in any program that has it open, and check that you may read it."


class Unreadable(ValueError):
    """A file is not what it should be. The message is the cause, such as "it holds no points"."""


class Unsupported(Unreadable):
    """A file is sound, but holds something that is not read."""


@contextmanager
def decoding() -> Iterator[None]:
    """Put this around a library's call on a file's content, and nothing more.

    Given damaged data, libraries raise every kind of exception.
    """
    try:
        yield
    except (ShapeCorrespondenceError, Unreadable, MemoryError, ImportError):
        raise
    except Exception as error:
        refused_by_system = isinstance(error, OSError) and error.filename
        if refused_by_system or _is_our_mistake(error):
            raise
        raise Unreadable(f"it is damaged or cut short ({str(error)[:100]})") from error


def _is_our_mistake(error: Exception) -> bool:
    """Whether a line of ours used a wrong name or made a wrong call."""
    *_, (frame, _) = walk_tb(error.__traceback__)
    ours = frame.f_globals.get("__name__", "").startswith(__package__)
    return ours and isinstance(error, TypeError | AttributeError | NameError)


@contextmanager
def opening_stored(path: Path, what: str, remedy: str) -> Iterator[None]:
    """Refuse a file of our own making that cannot be read as `what`, such as "a detector"."""
    try:
        yield
    except (Unreadable, OSError) as error:
        if isinstance(error, PermissionError) and path.is_file():
            raise ShapeCorrespondenceError(f"{path} cannot be opened. {UNLOCK}") from error
        cause = f"is damaged, or is not {what}" if path.exists() else "does not exist"
        raise ShapeCorrespondenceError(f"{path} {cause}. {remedy}") from error
