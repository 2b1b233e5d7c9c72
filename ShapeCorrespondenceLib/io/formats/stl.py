"""STL, text and binary."""

import re

import numpy as np

from ...geometry.topology import merge_points
from ...limits import check_limit
from .cells import CUT_SHORT, Mesh, binary_values, tagged_frame, text_values

_HEADER = 80
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])


def parse_stl(data: bytes) -> Mesh:
    # Many binary files start with "solid" too, but no text file has a zero byte.
    if b"\0" not in data[:1024] and re.search(rb"(?i)solid", data[:_HEADER]):
        if not re.search(rb"(?i)endsolid", data[-1024:]):
            raise ValueError("it is cut short, with no 'endsolid'")
        rows = re.findall(rb"(?i)[\r\n][ \t]*vertex[ \t]([^\r\n]*)", data)
        check_limit("faces", len(rows) // 3)
        corners = text_values(b" ".join(rows).replace(b",", b"."), 3 * len(rows))
        header = data[:1024].splitlines()[0]
    else:
        count = int(binary_values(data, _HEADER, "<u4", 1)[0])
        held, spare = divmod(len(data) - _HEADER - 4, _FACET.itemsize)
        if count > held:
            raise ValueError(CUT_SHORT)
        count = count if spare else held  # Some programs leave the count at zero.
        check_limit("faces", count)
        corners, header = binary_values(data, _HEADER + 4, _FACET, count)["corners"], data[:_HEADER]
    points, indices = merge_points(corners.reshape(-1, 3))
    return Mesh(points, indices.reshape(-1, 3), tagged_frame(header))
