"""What the image readers share: their result, and the text that starts NRRD and MetaImage."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from ...geometry.arrays import Array
from ..names import extension

_LONGEST_HEADER = 2**20  # In bytes. A segmentation has about a kilobyte for each segment.
_HEADER_END = re.compile(rb"\ANRRD.*?\n\r?\n|ElementDataFile[^\n]*\n?", re.DOTALL)


@dataclass(frozen=True, eq=False)
class Volume:
    """An image file's content."""

    values: Array
    """Indexed k, j, i, then layer or colour."""
    to_world: Array
    """(4, 4): from (i, j, k, 1) to RAS, in mm if there is a scale."""
    scale: float | None = 1.0
    """The size in mm of the file's own unit; None for pixels."""
    fields: dict[str, str] = field(default_factory=dict)


def text_header(path: Path) -> str:
    """The header of a NRRD or MetaImage file, one character to a byte; "" for other formats."""
    if not extension(path).endswith((".nrrd", ".nhdr", ".mha", ".mhd")):
        return ""
    with path.open("rb") as file:
        start = file.read(_LONGEST_HEADER)
    end = _HEADER_END.search(start)
    return start[: end.end() if end else None].decode("latin-1")


def data_file(path: Path) -> Path | None:
    """The file that holds an image's voxels, if they do not follow its header."""
    stated = re.search(r"(?im)^\s*(?:data ?file:|ElementDataFile\s*=)(.*)", text_header(path))
    if not stated or stated[1].strip().upper() == "LOCAL":
        return None
    data = path.parent / os.fsdecode(stated[1].strip().encode("latin-1"))
    if not data.is_file():
        raise ValueError(f"its voxels should be in one file, '{data.name}', which is not there")
    return data
