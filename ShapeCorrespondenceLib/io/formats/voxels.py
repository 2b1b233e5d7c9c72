"""What the image parsers share: their result, and voxels of checked length."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from ...geometry.arrays import Array
from ...limits import check_limit
from .cells import CUT_SHORT

_CHUNK = 2**24
LONGEST_HEADER = 2**24
"""In bytes. A segmentation's header has about a kilobyte for each segment."""


@dataclass(frozen=True, eq=False)
class Volume:
    """An image file's content."""

    values: Array
    """Indexed k, j, i, then layer or colour."""
    to_world: Array
    """(4, 4): from (i, j, k, 1) to RAS, in the file's unit."""
    scale: float | None = 1.0
    """The size of that unit in mm; None for pixels."""
    fields: dict[str, str] = field(default_factory=dict)


def read_voxels(stream: Any, kind: np.dtype, sizes: Sequence[int]) -> Array:
    """An array whose first size varies fastest. Memory is taken only as the data arrives."""
    if min(sizes) < 1:
        raise ValueError(f"its header states the sizes {list(sizes)}")
    check_limit("voxels", prod(sizes))
    data, size = bytearray(), prod(sizes) * kind.itemsize
    while len(data) < size:
        if not (chunk := stream.read(min(_CHUNK, size - len(data)))):
            raise ValueError(CUT_SHORT)
        data += chunk
    stream.read(1)  # A compressed stream tests its checksum on reaching its end.
    values = np.frombuffer(data, kind).reshape(sizes[::-1])
    return values if kind.isnative else values.byteswap(inplace=True).view(kind.newbyteorder())


def placement(axes: Array, origin: Array, signs: Array) -> Array:
    """`to_world` from one row per axis and the origin, in 2D or 3D, in a frame with `signs`."""
    matrix = np.eye(4)
    matrix[: axes.shape[1], : len(axes)] = axes.T
    matrix[: len(origin), 3] = origin
    if len(axes) == 2:
        normal = np.cross(matrix[:3, 0], matrix[:3, 1])
        matrix[:3, 2] = normal / np.sqrt(np.linalg.norm(normal))
    matrix[:3] *= signs[:, None]
    return matrix


def data_file(header: Path, name: str) -> Path:
    """The file that holds the voxels of a detached header."""
    if not (path := header.parent / name).is_file():
        raise ValueError(f"its voxels should be in one file, '{name}', which is not there")
    return path
