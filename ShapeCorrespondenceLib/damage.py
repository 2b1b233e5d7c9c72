"""What reading raises on a file that is not what its parts claim."""

import csv
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import ShapeCorrespondenceError

DAMAGE = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    StopIteration,
    SyntaxError,
    TypeError,
    ValueError,
    csv.Error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    zlib.error,
)


@contextmanager
def opening_stored(path: Path, what: str, remedy: str) -> Iterator[None]:
    """Refuse a file of our own making that cannot be read as `what`, such as "a detector"."""
    try:
        yield
    # A damaged archive may claim an array of any size, or a kind of shape that has no methods.
    except (*DAMAGE, MemoryError, ImportError) as error:
        cause = f"is damaged, or is not {what}" if path.exists() else "does not exist"
        raise ShapeCorrespondenceError(f"{path} {cause}. {remedy}") from error
