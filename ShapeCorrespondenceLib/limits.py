"""The largest inputs that are accepted. Each is well above what a study needs."""

from .errors import ShapeCorrespondenceError

# What is counted -> the most of it, and what to do about more.
LIMITS = {
    "vertices": (20_000_000, "Decimate the mesh"),
    "faces": (40_000_000, "Decimate the mesh"),
    "outline points": (1_000_000, "Resample the outline"),
    "voxels": (2**31, "Crop or resample the image"),
    "pixels": (80_000_000, "Crop or resample the picture"),
    "landmarks": (10_000, "Keep the anatomical landmarks only; the run makes the dense points"),
    "subjects": (100_000, "Run a part of the study, and apply the result to the rest"),
    "bytes of text": (64 * 2**20, "Check that this is the right file"),
    "bytes of mesh": (2**32, "Decimate the mesh, or save it as binary PLY"),
}


def check_limit(what: str, count: int) -> None:
    """Refuse a count of `what`, a key of `LIMITS`, that is over its limit."""
    limit, remedy = LIMITS[what]
    if count > limit:
        raise ShapeCorrespondenceError(
            f"There are {count:,} {what}, and the limit is {limit:,}. {remedy}."
        )
