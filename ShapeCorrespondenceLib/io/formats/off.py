"""Geomview's Object File Format, as text."""

from __future__ import annotations

import re

import numpy as np

from ...damage import Unreadable, Unsupported
from ...limits import check_limit
from ..delimited import whole_number
from .cells import CUT_SHORT, Cells, Mesh, tagged_frame, text_values

# The letters before OFF announce texture, colour and normals, which follow a vertex's position.
_HEADER = re.compile(r"\s*(?:(?:ST)?C?N?OFF)?\s*(\d+)\s+(\d+)[^\n]*\n")


def parse_off(data: bytes) -> Mesh:
    text = re.sub(r"#.*", "", "\n".join(data.decode("utf-8-sig", "replace").splitlines())) + "\n"
    if re.match(r"\s*\w*(OFF\s+BINARY|[4n]OFF)", text):
        raise Unsupported("it is an OFF file in binary, or in more than three dimensions")
    if not (header := _HEADER.match(text)):
        raise Unreadable("it does not start with OFF and its counts of vertices and faces")
    vertices, faces = whole_number(header[1]), whole_number(header[2])
    check_limit("vertices", vertices)
    check_limit("faces", faces)
    lines = [line for line in text[header.end() :].split("\n") if line.strip()]
    if len(lines) < vertices + faces:
        raise Unreadable(CUT_SHORT)
    if len(lines) > vertices + faces:
        raise Unreadable("it has more vertices or faces than it states")
    positions = " ".join(" ".join(line.split(maxsplit=3)[:3]) for line in lines[:vertices])
    points = text_values(positions.encode(), 3 * vertices).reshape(-1, 3)
    # A colour may follow the corners of a face.
    rows = (line.split() for line in lines[vertices:])
    polygons = " ".join(" ".join(row[: whole_number(row[0]) + 1]) for row in rows)
    cells = Cells.counted(np.nan_to_num(text_values(polygons.encode()), nan=-1), faces)
    return Mesh(points, cells.triangles(), tagged_frame(data[:1024]))
