"""Legacy VTK polygon data, text and binary, in the layouts before and since version 5.

VTK's own reader returns part of a truncated file without an error, and can crash or hang on a
damaged one.
"""

import re

import numpy as np

from ...geometry.arrays import Array
from ...limits import check_limit
from .cells import Cells, Mesh, binary_values, tagged_frame, text_values

_TYPES = {
    b"float": ">f4",
    b"double": ">f8",
    b"short": ">i2",
    b"int": ">i4",
    b"unsigned_int": ">u4",
    b"long": ">i8",
    b"vtkidtype": ">i4",
    b"vtktypeint32": ">i4",
    b"vtktypeint64": ">i8",
}
_END = rb"[ \t]*\r?\n"
_POINTS = re.compile(rb"(?i)POINTS +(\d+) +(\w+)" + _END)
_CELLS = re.compile(
    rb"(?i)(VERTICES|LINES|POLYGONS|TRIANGLE_STRIPS) +(\d+) +(\d+)" + _END + rb"|(POINT|CELL)_DATA"
)
_ARRAY = re.compile(rb"(?i)\s*(?:OFFSETS|CONNECTIVITY) +(\w+)" + _END)
_NEXT_WORD = re.compile(rb"(?i)\n[ \t]*(?!nan|inf)[a-z]|\Z")


def parse_vtk(data: bytes) -> Mesh:
    signature, title, rest = data[:4096].split(b"\n", 2)
    form, _, dataset, *_ = rest.upper().split()
    if b"vtk datafile" not in signature.lower():
        raise ValueError("it has no VTK header")
    if dataset != b"POLYDATA":
        raise ValueError(f"it holds a VTK {dataset.decode('latin-1')}, where POLYDATA is needed")
    if not (stated := _POINTS.search(data, len(signature) + len(title))):
        raise ValueError("it has no POINTS")
    check_limit("vertices", int(stated[1]))
    body = _Body(data, stated.end(), binary=form == b"BINARY")
    points = body.values(stated[2], 3 * int(stated[1])).reshape(-1, 3)
    cells = dict.fromkeys((b"LINES", b"POLYGONS", b"TRIANGLE_STRIPS"), Cells())
    while (section := _CELLS.search(data, body.position)) and section[1]:
        check_limit("faces", int(section[2]))
        body.position = section.end()
        cells[section[1].upper()] = body.cells(int(section[2]), int(section[3]))
    triangles = [cells[b"POLYGONS"].triangles(), cells[b"TRIANGLE_STRIPS"].triangles(strips=True)]
    return Mesh(points, np.vstack(triangles), tagged_frame(title), cells[b"LINES"])


class _Body:
    """A place in the file, which moves on as arrays are read."""

    def __init__(self, data: bytes, position: int, *, binary: bool) -> None:
        self._data, self.position, self._binary = data, position, binary

    def values(self, kind: bytes, count: int) -> Array:
        start = self.position
        if self._binary:
            values = binary_values(self._data, start, _TYPES[kind.lower()], count)
            self.position += values.nbytes
            return values
        self.position = next(_NEXT_WORD.finditer(self._data, start - 1)).start()
        return text_values(self._data[start : self.position], count)

    def cells(self, count: int, size: int) -> Cells:
        if not _ARRAY.match(self._data, self.position):
            return Cells.counted(self.values(b"int", size), count)
        offsets, corners = self._named_array(count), self._named_array(size)
        return Cells(corners, np.diff(offsets))

    def _named_array(self, count: int) -> Array:
        stated = next(_ARRAY.finditer(self._data, self.position))
        self.position = stated.end()
        return self.values(stated[1], count).astype(np.intp)
