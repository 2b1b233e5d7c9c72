"""The largest inputs that are accepted. Each is well above what a study needs."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from .errors import ShapeCorrespondenceError

T = TypeVar("T")

_SPARE_ROWS = 1000  # For titles, headers and comments.

# What is counted -> the most of it, and what to do about more.
LIMITS = {
    "vertices": (20_000_000, "Decimate the mesh"),
    "faces": (40_000_000, "Decimate the mesh"),
    "outline points": (1_000_000, "Resample the outline"),
    "voxels": (2**31, "Crop or resample the image"),
    "pixels": (80_000_000, "Crop or resample the picture"),
    "landmarks": (10_000, "Keep the anatomical landmarks only; the run makes the dense points"),
    "landmarks where some slide": (3000, "Keep fewer semilandmarks, or remove the sliders"),
    "curves": (200, "Keep the curves, lines and angles that the study needs"),
    "measurements": (1000, "Keep those that the study needs"),
    "subjects": (100_000, "Run a part of the study, and apply the result to the rest"),
    "bytes of text": (64 * 2**20, "Check that this is the right file"),
    "bytes in a workbook": (2**29, "Save the sheet of subjects alone, or as CSV"),
    "bytes of mesh": (2**32, "Decimate the mesh, or save it as binary PLY"),
}


def check_limit(what: str, count: int) -> None:
    """Refuse a count of `what`, a key of `LIMITS`, that is over its limit."""
    limit, remedy = LIMITS[what]
    if count > limit:
        raise ShapeCorrespondenceError(
            f"There are {count:,} {what}, and the limit is {limit:,}. {remedy}."
        )


def limited_rows(what: str, rows: Iterable[T]) -> Iterator[T]:
    """Rows that hold one of `what` each, refused as soon as they are plainly too many."""
    limit, remedy = LIMITS[what]
    for count, row in enumerate(rows):
        if count > limit + _SPARE_ROWS:
            raise ShapeCorrespondenceError(
                f"There are more {what} than the limit of {limit:,}. {remedy}."
            )
        yield row
