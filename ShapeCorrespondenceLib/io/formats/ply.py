"""Stanford PLY, text and binary.

VTK's reader ends the process on most truncated binary files, returns part of a truncated text file
without a word, and rounds doubles to single precision.
"""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from ...damage import Unreadable
from ...geometry.arrays import Array
from ..delimited import whole_number
from .cells import CUT_SHORT, Cells, Mesh, binary_values, tagged_frame, text_values

_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {
    "char": "int8",
    "uchar": "uint8",
    "short": "int16",
    "ushort": "uint16",
    "int": "int32",
    "uint": "uint32",
    "float": "float32",
    "double": "float64",
}


class _Property(NamedTuple):
    name: str
    kind: np.dtype
    length: np.dtype | None
    """The type of a list's length."""


def parse_ply(data: bytes) -> Mesh:
    end = re.search(rb"[\r\n]end_header[ \t]*(\r\n|\r|\n)", data)
    if not (end and data[:8].removeprefix(b"\xef\xbb\xbf").lower().startswith(b"ply")):
        raise Unreadable("it has no complete PLY header")
    header = data[: end.start()]
    form, elements = _parse_header(header.decode("latin-1"))
    position = end.end()
    if form == "ascii":
        data, position = text_values(data[position:]).tobytes(), 0
    elif end[1] == b"\r\n" and b"\r\n" not in header:
        position -= 1  # The LF is the first byte of the data.
    found = {}
    for name, (count, properties) in elements.items():
        found[name], position = _read_element(data, position, count, properties)
        if {"vertex", "face"} <= found.keys():
            break
    axes = [found.get("vertex", {}).get(axis) for axis in "xyz"]
    columns = [axis.corners for axis in axes if axis and (axis.sizes == 1).all()]
    if len(columns) < 3:
        raise Unreadable("its vertices have no x, y and z")
    points = np.column_stack(columns)
    lists = found.get("face") or found.get("tristrips") or {}
    faces = lists.get("vertex_indices") or lists.get("vertex_index") or Cells()
    if "face" not in found:
        breaks = np.flatnonzero(np.append(faces.corners, -1) < 0)
        faces = Cells(faces.corners[faces.corners >= 0], np.diff(breaks, prepend=-1) - 1)
    others = ((name, x) for name, x in found["vertex"].items() if name not in ("x", "y", "z"))
    scalars = {name: x.corners for name, x in others if (x.sizes == 1).all()}
    triangles = faces.triangles(strips="face" not in found)
    return Mesh(points, triangles, tagged_frame(header), scalars=scalars)


def ply_bytes(points: Array, triangles: Array, scalars: dict[str, Array]) -> list[bytes]:
    """A binary file of LPS points, with one number per point for each scalar."""
    faces = np.empty(len(triangles), [("size", "u1"), ("corners", "<i4", 3)])
    faces["size"], faces["corners"] = 3, triangles
    names = ["x", "y", "z", *(re.sub(r"\W", "_", name, flags=re.ASCII) for name in scalars)]
    header = [
        "ply\nformat binary_little_endian 1.0\ncomment SPACE=LPS",
        f"element vertex {len(points)}",
        *(f"property double {name}" for name in names),
        f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n",
    ]
    vertices = np.column_stack([points, *scalars.values()]).astype("<f8")
    return ["\n".join(header).encode(), vertices.tobytes(), faces.tobytes()]


def _parse_header(header: str) -> tuple[str, dict[str, tuple[int, list[_Property]]]]:
    form, elements = "", {}
    properties: list[_Property] = []

    def kind(name: str) -> np.dtype:
        if (name := _TYPES.get(name, name)) not in _TYPES.values():
            raise Unreadable(f"its header has the unknown type '{name}'")
        if form not in _ORDERS:
            raise Unreadable("its header states no known format")
        # Text is parsed into doubles first, and then read like a binary file.
        return np.dtype(_ORDERS[form] + np.dtype(float if form == "ascii" else name).char)

    for line in header.splitlines():
        match line.split():
            case ["format", stated, *_]:
                form = stated
            case ["element", name, count]:
                properties = []
                elements[name] = whole_number(count), properties
            case ["property", "list", length, item, name]:
                properties.append(_Property(name, kind(item), kind(length)))
            case ["property", item, name]:
                properties.append(_Property(name, kind(item), None))
    return form, elements


def _read_element(
    data: bytes, start: int, count: int, properties: list[_Property]
) -> tuple[dict[str, Cells], int]:
    """Each property's values, and where the element ends."""
    if not (count and properties):
        return {item.name: Cells() for item in properties}, start
    if count < 0 or start + count * sum(
        (item.kind if item.length is None else item.length).itemsize for item in properties
    ) > len(data):
        raise Unreadable(CUT_SHORT)
    # Nearly always, every row is laid out like the first.
    first, end = _read_rows(data, start, 1, properties)
    if start + count * (end - start) <= len(data):
        rows = binary_values(data, start, np.uint8, count * (end - start)).reshape(count, -1)
        if values := _uniform_rows(rows, properties, first):
            return values, start + rows.size
    return _read_rows(data, start, count, properties)


def _uniform_rows(
    rows: Array, properties: list[_Property], first: dict[str, Cells]
) -> dict[str, Cells] | None:
    values, column = {}, 0
    for name, kind, length in properties:
        size = int(first[name].sizes[0])
        if length is not None:
            if (rows[:, column : column + length.itemsize].view(length) != size).any():
                return None
            column += length.itemsize
        items = rows[:, column : column + size * kind.itemsize].view(kind)
        values[name] = Cells(items.reshape(-1), np.broadcast_to(size, len(rows)))
        column += size * kind.itemsize
    return values


def _read_rows(
    data: bytes, position: int, count: int, properties: list[_Property]
) -> tuple[dict[str, Cells], int]:
    lists: dict[str, list[Array]] = {item.name: [] for item in properties}
    for _ in range(count):
        for name, kind, length in properties:
            size = 1
            if length is not None:
                size = int(np.nan_to_num(binary_values(data, position, length, 1)[0], nan=-1))
                position += length.itemsize
            lists[name].append(binary_values(data, position, kind, size))
            position += size * kind.itemsize
    return {
        name: Cells(np.concatenate(rows), np.array([len(row) for row in rows]))
        for name, rows in lists.items()
    }, position
