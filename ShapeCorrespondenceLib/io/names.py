"""File names: the extensions that are known, and the IDs before them."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Collection
from pathlib import Path

from ..core.text import composed
from ..core.text import name_key as name_key
from ..damage import Unreadable

MESHES = (".ply", ".stl", ".obj", ".vtk", ".vtp")
VOLUMES = (".seg.nrrd", ".seg.nhdr", ".nrrd", ".nhdr", ".nii.gz", ".nii", ".mha", ".mhd")
PICTURES = (".png", ".tif", ".tiff", ".bmp", ".jpg", ".jpeg")
MARKUPS = (".mrk.json", ".json")
COLUMNS = (".csv", ".tsv", ".txt")
POINT_LISTS = (*MARKUPS, ".fcsv", ".pts", ".pp", ".tps", *COLUMNS)
IMAGES = (*VOLUMES, *PICTURES)
SHAPES = (*MESHES, *IMAGES, *POINT_LISTS)
TABLES = (*COLUMNS, ".xlsx")

_EXTENSION = re.compile(f"({'|'.join(map(re.escape, (*SHAPES, *TABLES)))})$")
_UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f\ud800-\udfff]|^[. ]|[. ]$')
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.IGNORECASE)
_LONGEST_STEM = 200  # In bytes. Disks allow 255, with the extension.


def extension(path: Path) -> str:
    """The known extension that ends a file's name, in lower case; "" if there is none."""
    known = _EXTENSION.search(path.name.lower())
    return known[0] if known else ""


def known_extension(path: Path, known: Collection[str]) -> str:
    """The file's extension, which must be one of `known`."""
    if (end := extension(path)) not in known:
        raise Unreadable(f"its name ends in none of {', '.join(known)}")
    return end


def subject_id(path: Path) -> str:
    """A file's name less its known extension."""
    return composed(path.name[: len(path.name) - len(extension(path))]).strip()


def file_stem(id: str) -> str:
    """A file name for an ID that is safe on every system: the ID itself, when that is safe."""
    encoded = id.encode(errors="backslashreplace")
    if (
        id
        and len(encoded) <= _LONGEST_STEM
        and not (_UNSAFE.search(id) or _WINDOWS_DEVICE.match(id))
    ):
        return id
    readable = re.sub(r"[^\w-]", "_", id)[:40]
    return f"{readable}-{hashlib.sha256(encoded).hexdigest()[:8]}"
