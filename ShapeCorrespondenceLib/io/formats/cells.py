"""What the mesh parsers share: their result, arrays of checked length, and polygons."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import DTypeLike

from ...damage import Unreadable
from ...geometry.arrays import Array
from ...limits import check_limit

CUT_SHORT = "it is cut short, with less data than its header states"
_NOT_A_NUMBER = re.compile(rb"(?i)-?1\.#[a-z]+\d*|-?nan\(\w*\)")  # As Windows prints it.


@dataclass(frozen=True, eq=False)
class Cells:
    """Lists of point indices, end to end."""

    corners: Array = field(default_factory=lambda: np.empty(0, np.intp))
    sizes: Array = field(default_factory=lambda: np.empty(0, np.intp))

    def __post_init__(self) -> None:
        possible = (self.sizes >= 0) & (self.sizes <= len(self.corners))
        if not possible.all() or self.sizes.sum() != len(self.corners):
            raise Unreadable("its cells do not add up to their stated size")

    @classmethod
    def counted(cls, values: Array, count: int) -> Cells:
        """From `count` lists that each start with their own length."""
        values = values.astype(np.intp)
        if not count:
            return cls()
        if count > len(values):
            raise Unreadable(CUT_SHORT)
        width = int(values[0]) + 1
        if len(values) == count * width and (values[::width] == width - 1).all():
            return cls(values.reshape(count, width)[:, 1:].ravel(), values[::width].copy())
        starts = [0]
        for _ in range(count - 1):
            starts.append(starts[-1] + max(values.item(starts[-1]), 0) + 1)
            if starts[-1] >= len(values):
                raise Unreadable(CUT_SHORT)
        return cls(np.delete(values, starts), values[starts])

    def triangles(self, *, strips: bool = False) -> Array:
        """Polygons cut into fans of triangles, or strips into theirs, (m, 3)."""
        if (self.sizes == 3).all():
            return self.corners.reshape(-1, 3)
        counts = np.maximum(self.sizes - 2, 0)
        check_limit("faces", int(counts.sum()))
        first = np.repeat(np.cumsum(self.sizes) - self.sizes, counts)
        step = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        if strips:
            places = [step + step % 2, step + 1 - step % 2, step + 2]
        else:
            places = [0 * step, step + 1, step + 2]
        return self.corners[first[:, None] + np.column_stack(places)]


@dataclass(frozen=True, eq=False)
class Mesh:
    """A mesh file's content, in its own frame."""

    points: Array
    triangles: Array
    frame: str
    lines: Cells = field(default_factory=Cells)
    scalars: dict[str, Array] = field(default_factory=dict)
    scale: float | None = 1.0
    """The size in mm of the file's unit; None if that is not known."""
    landmarks: bool = False
    """Whether it is one of our files of landmarks, whose lines only join them in a drawing."""


def tagged_frame(header: bytes) -> str:
    """The frame that Slicer's tag names. A file without one is LPS."""
    return "RAS" if re.search(rb"SPACE=RAS", header) else "LPS"


def binary_values(data: bytes, start: int, kind: DTypeLike, count: int) -> Array:
    """`count` values from an offset, without copying them."""
    if count < 0 or start + count * np.dtype(kind).itemsize > len(data):
        raise Unreadable(CUT_SHORT)
    return np.frombuffer(data, kind, count, start)


def text_values(text: bytes, count: int | None = None) -> Array:
    """Numbers separated by white space. With `count`, there must be that many."""
    text = _NOT_A_NUMBER.sub(b"nan", text) if b"#" in text or b"(" in text else text
    try:
        values = np.fromstring(text.strip(), sep=" ")
    except (ValueError, DeprecationWarning) as error:  # Older numpy warns, and stops there.
        raise Unreadable("it has text where numbers belong") from error
    if count is not None and len(values) != count:
        raise Unreadable(CUT_SHORT if len(values) < count else "it has more numbers than it states")
    return values
