"""What the image readers share: their result, and the text that starts NRRD and MetaImage."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path
from unicodedata import normalize

from ...damage import Unreadable
from ...geometry.arrays import Array
from ..frames import stated_size
from ..names import extension

LONGEST_HEADER = 2**20  # In bytes. A segmentation has about a kilobyte for each segment.
_DATA_FILE = re.compile(r"(?im)^(\s*(?:data ?file:|ElementDataFile\s*=))([^\r\n]*)")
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
    series: bool = False
    """Whether the last axis is of channels or times, and not of colours."""


def text_header(path: Path) -> str:
    """The header of a NRRD or MetaImage file, one character to a byte; "" for other formats."""
    if not extension(path).endswith((".nrrd", ".nhdr", ".mha", ".mhd")):
        return ""
    with path.open("rb") as file:
        start = file.read(LONGEST_HEADER)
    end = _HEADER_END.search(start)
    return start[: end.end() if end else None].decode("latin-1")


def header_unit(header: str) -> float | None:
    """The size in mm of the unit that a NRRD header states, by default 1; None for pixels."""
    line = re.search(r"(?m)^(?:space )?units:(.*)", header)
    words = re.findall(r'"([^"]+)"', line[1]) if line else []
    if not words:
        return 1.0
    # Programs write the micro sign in UTF-8 or in Latin-1.
    return stated_size(words[0].replace("\xc2\xb5", "u").replace("\xce\xbc", "u"))


def data_file(path: Path) -> Path | None:
    """The file that holds an image's voxels, if they do not follow its header."""
    stated = _DATA_FILE.search(text_header(path))
    if not stated or (name := stated[2].encode("latin-1").strip()).upper() == b"LOCAL":
        return None
    # Slicer writes the name in UTF-8, older programs on Windows in their code page, and a copy
    # from macOS may have its accents apart from their letters.
    names = [name.decode(encoding, "replace") for encoding in ("utf-8", "cp1252")]
    for spelling in (*names, *(normalize(form, names[0]) for form in ("NFC", "NFD"))):
        if (path.parent / spelling).is_file():
            return path.parent / spelling
    raise Unreadable(
        f"its voxels should be in one file, '{Path(names[0]).name}', which is not there"
    )


def header_naming(path: Path, name: str) -> bytes:
    """A detached header, with `name` as its data file."""
    return _DATA_FILE.sub(rf"\1 {name}", text_header(path)).encode("latin-1")
