"""Opening users' files, and turning whatever goes wrong into one clear message."""

from __future__ import annotations

import csv
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import ShapeCorrespondenceError
from ..limits import check_limit
from ..work.atomic import replacing

# What a parser meets when a field is absent, or is not what the format says.
_DAMAGE = (
    ArithmeticError,
    AttributeError,
    EOFError,
    LookupError,
    RecursionError,
    StopIteration,
    SyntaxError,
    TypeError,
    csv.Error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    zlib.error,
)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Put the file's name and a remedy on every failure to read it."""
    start, remedy = f"Cannot read {path.name}", "Mend the file, or export it again."
    try:
        if not path.is_file():
            raise ShapeCorrespondenceError(f"There is no file at {path}. Check the path.")
        if not path.stat().st_size:
            raise ValueError("it is empty")
        yield
    except ShapeCorrespondenceError as error:
        raise ShapeCorrespondenceError(f"{start}. {error}") from error
    except (ValueError, OSError) as error:
        raise ShapeCorrespondenceError(f"{start}: {str(error)[:300]}. {remedy}") from error
    except _DAMAGE as error:
        raise ShapeCorrespondenceError(
            f"{start}: it is damaged or cut short ({str(error)[:100]}). {remedy}"
        ) from error


def read_text(path: Path) -> str:
    """A text file as an editor or a spreadsheet saves it."""
    from charset_normalizer import from_path

    check_limit("bytes of text", path.stat().st_size)
    # Files of numbers and short names are too little prose to tell more code pages apart.
    matches = from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100)
    match = max(matches, key=lambda match: match.encoding != "cp1252", default=None)
    if match is None:
        raise ValueError("it is not text in UTF-8, UTF-16 or Western encoding")
    return str(match).lstrip("\ufeff")


def write_bytes(path: str | Path, *parts: bytes) -> None:
    """Write a file atomically."""
    with replacing(Path(path)) as draft, draft.open("wb") as file:
        file.writelines(parts)
