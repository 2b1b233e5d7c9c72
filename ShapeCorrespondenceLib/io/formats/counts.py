"""Refusing a mesh that is past a limit, from a pass over its file that holds none of it."""

import re
from collections.abc import Iterator
from pathlib import Path

from ...limits import check_limit

STL_HEADER = 80
STL_FACET = 50

_BLOCK = 2**20
# A number too long for these is left to the parser, which calls it damage.
_STATED = {
    ".ply": re.compile(rb"[\r\n]\s*element\s+(\S+)\s+(\d{1,99})"),
    ".vtk": re.compile(rb"(?i)\n[ \t]*(POINTS|LINES|POLYGONS|TRIANGLE_STRIPS|CELLS) +(\d{1,99})"),
    ".vtp": re.compile(rb"NumberOf(Points|Lines|Strips|Polys)\s*=\s*[\"']\s*(\d{1,99})"),
}


def check_counts(path: Path, end: str) -> None:
    """Refuse a mesh file with the extension `end` if it has too many bytes, vertices or faces."""
    check_limit("bytes of mesh", path.stat().st_size)
    if end == ".stl":
        check_limit("faces", stl_facets(path))
    elif end == ".obj":
        vertices = faces = 0
        for block in _blocks(path):
            lines = block.replace(b"\t", b" ")
            vertices, faces = vertices + lines.count(b"\nv "), faces + lines.count(b"\nf ")
        check_limit("vertices", vertices)
        check_limit("faces", faces)
    elif end in _STATED:
        blocks = _blocks(path)
        for block in [next(blocks).partition(b"end_header")[0]] if end == ".ply" else blocks:
            for name, count in _STATED[end].findall(block):
                points = name.lower() in (b"vertex", b"points")
                check_limit("vertices" if points else "faces", int(count))


def is_binary_stl(start: bytes) -> bool:
    """Many binary files start with "solid" too, but no text file has a zero byte."""
    return b"\0" in start[:1024]


def stl_facets(path: Path) -> int:
    """How many facets VTK would read. It goes by a binary file's size, not by its header."""
    if is_binary_stl(next(_blocks(path))):
        return (path.stat().st_size - STL_HEADER - 4) // STL_FACET
    return sum(block.lower().count(b"endfacet") for block in _blocks(path))


def _blocks(path: Path) -> Iterator[bytes]:
    """The file in pieces of whole lines, each after a line end."""
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            yield b"\n" + block + file.readline(_BLOCK)
