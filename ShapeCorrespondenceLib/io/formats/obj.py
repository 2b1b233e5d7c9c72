"""Wavefront OBJ."""

import re

import numpy as np

from ...geometry.arrays import Array
from ...limits import check_limit
from .cells import Cells, Mesh, tagged_frame, text_values

_VERTEX = re.compile(rb"\n[ \t]*v[ \t]+(\S+[ \t]+\S+[ \t]+[^\s#]+|)")
_FACE = re.compile(rb"\n[ \t]*f[ \t]([^\n#]*)")
_OPENING_COMMENTS = re.compile(rb"(?:\s*+#[^\n]*+)*+")


def parse_obj(data: bytes) -> Mesh:
    data = data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    data = b"\n" + data.replace(b"\\\n", b" ")
    vertices, rows = _VERTEX.findall(data), _FACE.findall(data)
    check_limit("vertices", len(vertices))
    check_limit("faces", len(rows))
    points = text_values(b" ".join(vertices).replace(b",", b"."), 3 * len(vertices))
    # Indices count from 1, so a 0 can mark the end of each face.
    values = text_values(re.sub(rb"/\S*", b"", b" 0 ".join([*rows, b""])))
    sizes = np.diff(np.flatnonzero(values == 0), prepend=-1) - 1
    if len(sizes) != len(rows) or (sizes < 3).any():
        raise ValueError("a face is cut short, or counts its vertices from 0")
    corners = values[values != 0]
    if (corners < 0).any():
        corners = np.where(corners < 0, corners + 1 + _vertices_before(data).repeat(sizes), corners)
    comments = _OPENING_COMMENTS.match(data)
    frame = tagged_frame(comments[0] if comments else b"")
    return Mesh(points.reshape(-1, 3), Cells(corners - 1, sizes).triangles(), frame)


def _vertices_before(data: bytes) -> Array:
    """For each face, how many vertices precede it. Negative indices count back from there."""
    vertices, faces = (
        [match.start() for match in kind.finditer(data)] for kind in (_VERTEX, _FACE)
    )
    return np.searchsorted(vertices, faces)
