"""Legacy VTK surfaces and lines, text and binary, in the layouts before and since version 5.

VTK's own reader returns part of a truncated file without an error, and can crash or hang on a
damaged one.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote

import numpy as np

from ...damage import Unreadable, Unsupported
from ...geometry.arrays import Array
from ..delimited import whole_number
from .cells import CUT_SHORT, Cells, Mesh, binary_values, tagged_frame, text_values

_TYPES = {
    b"float": ">f4",
    b"double": ">f8",
    b"char": ">i1",
    b"unsigned_char": ">u1",
    b"short": ">i2",
    b"unsigned_short": ">u2",
    b"int": ">i4",
    b"unsigned_int": ">u4",
    b"long": ">i8",
    b"vtkidtype": ">i4",
    b"vtktypeint32": ">i4",
    b"vtktypeint64": ">i8",
}
_CELL_TYPES = {b"LINES": (3, 4), b"POLYGONS": (5, 7, 9), b"TRIANGLE_STRIPS": (6,)}
_END = rb"[ \t]*\r?\n"
_HEADER = re.compile(rb"(?i).*vtk datafile.*\n(.*)\n\s*(\S+)\s+\S+\s+(\S+)")
_POINTS = re.compile(rb"(?i)POINTS +(\d+) +(\w+)" + _END)
# It stops short of the data on points and cells, which end the cells' sections.
_CELLS = re.compile(
    rb"(?i)(?=POINT_DATA|CELL_DATA)|(VERTICES|LINES|POLYGONS|TRIANGLE_STRIPS) +(\d+) +(\d+)" + _END
)
_GRID_CELLS = re.compile(rb"(?i)CELLS +(\d+) +(\d+)" + _END)
_GRID_TYPES = re.compile(rb"(?i)CELL_TYPES +\d+" + _END)
_ARRAY = re.compile(rb"(?i)\s*(?:OFFSETS|CONNECTIVITY) +(\w+)" + _END)
_POINT_DATA = re.compile(rb"(?i)POINT_DATA +\d+")
_POINT_ARRAY = re.compile(
    rb"(?i)\n(?:SCALARS +(?P<name>\S{1,256}) +(?P<kind>\w+)(?: +1)?\s+LOOKUP_TABLE +\S+"
    rb"|(?P<field>[!-~]{1,256}) 1 (?P<count>\d{1,9}) (?P<type>[a-z]\w+)|(?P<end>CELL_DATA) +\d+)"
    + _END
)
_NEXT_WORD = re.compile(rb"(?i)\n[ \t]*(?!nan|inf)[a-z]|\Z")


def parse_vtk(data: bytes) -> Mesh:
    if not (header := _HEADER.match(data[:4096])):
        raise Unreadable("it has no complete VTK header")
    title, form, dataset = header[1], header[2].upper(), header[3].upper()
    if dataset not in (b"POLYDATA", b"UNSTRUCTURED_GRID"):
        raise Unsupported(f"it holds a VTK {dataset.decode('latin-1')}, where a mesh is needed")
    body = _Body(data, header.end(), binary=form == b"BINARY")
    stated = body.require(_POINTS, "it has no POINTS")
    points = body.values(stated[2], 3 * whole_number(stated[1])).reshape(-1, 3)
    cells = dict.fromkeys(_CELL_TYPES, Cells())
    if dataset == b"UNSTRUCTURED_GRID":
        cells = _grid_cells(body)
    while (section := body.find(_CELLS)) and section[1]:
        cells[section[1].upper()] = body.cells(*map(whole_number, section.group(2, 3)))
    triangles = [cells[b"POLYGONS"].triangles(), cells[b"TRIANGLE_STRIPS"].triangles(strips=True)]
    scalars = {}
    with suppress(Unreadable):  # The shape is sound, whatever follows it.
        for name, values in _point_arrays(body, len(points)):
            scalars[name] = values
    return Mesh(points, np.vstack(triangles), tagged_frame(title), cells[b"LINES"], scalars)


def _point_arrays(body: _Body, count: int) -> Iterator[tuple[str, Array]]:
    """The arrays with one number for each point, as scalars or in a field."""
    if not body.find(_POINT_DATA):
        return
    while (found := body.find(_POINT_ARRAY)) and not found["end"]:
        if found["name"] or int(found["count"]) == count:
            kind = found["kind"] or found["type"]
            values = body.values(kind, count)
            values = values if kind.lower() in (b"float", b"double") else values.astype(np.int64)
            yield unquote((found["name"] or found["field"]).decode(errors="replace")), values


def _grid_cells(body: _Body) -> dict[bytes, Cells]:
    """The cells of an unstructured grid, sorted as those of polygon data are."""
    cells = body.cells(*map(whole_number, body.require(_GRID_CELLS).groups()))
    body.require(_GRID_TYPES)
    kinds = body.values(b"int", len(cells.sizes))
    if not np.isin(kinds, sum(_CELL_TYPES.values(), (1, 2))).all():
        raise Unsupported("it holds solid or curved cells, where a surface of polygons is needed")
    chosen = {name: np.isin(kinds, types) for name, types in _CELL_TYPES.items()}
    return {
        name: Cells(cells.corners[np.repeat(own, cells.sizes)], cells.sizes[own])
        for name, own in chosen.items()
    }


class _Body:
    """A place in the file, which moves on as arrays are read."""

    def __init__(self, data: bytes, position: int, *, binary: bool) -> None:
        self._data, self._position, self._binary = data, position, binary

    def find(self, heading: re.Pattern[bytes]) -> re.Match[bytes] | None:
        """Move past the next such heading, if there is one."""
        if found := heading.search(self._data, self._position):
            self._position = found.end()
        return found

    def require(self, heading: re.Pattern[bytes], cause: str = CUT_SHORT) -> re.Match[bytes]:
        if not (found := self.find(heading)):
            raise Unreadable(cause)
        return found

    def values(self, kind: bytes, count: int) -> Array:
        start = self._position
        if self._binary:
            if kind.lower() not in _TYPES:
                raise Unreadable(f"it has an array of the unknown type '{kind.decode()}'")
            values = binary_values(self._data, start, _TYPES[kind.lower()], count)
            self._position += values.nbytes
            return values
        self._position = next(_NEXT_WORD.finditer(self._data, start - 1)).start()
        return text_values(self._data[start : self._position], count)

    def cells(self, count: int, size: int) -> Cells:
        if not _ARRAY.match(self._data, self._position):
            return Cells.counted(self.values(b"int", size), count)
        offsets, corners = self._named_array(count), self._named_array(size)
        return Cells(corners, np.diff(offsets))

    def _named_array(self, count: int) -> Array:
        return self.values(self.require(_ARRAY)[1], count).astype(np.intp)
