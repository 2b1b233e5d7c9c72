"""Ring-shaped masks in one slice, whose two walls become two structures."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from functools import partial

from ...core.issues import Issue
from ...io.shapes import ShapeFile
from ...work.archive import Lazy

INNER, OUTER = "inner", "outer"
_NOT_OUTLINED = "mask_ring_not_outlined"


def wall_names(structure: str) -> tuple[str, str]:
    """What the inner and the outer wall of a structure are called."""
    start = f"{structure}_" if structure else ""
    return start + INNER, start + OUTER


def is_ring(files: Collection[Lazy[ShapeFile]]) -> bool:
    """Whether most subjects have two walls."""
    rings = 0
    for stored in files:
        if (repaired := stored.load().repaired).shape.kind != "contour" and not rings:
            return False
        rings += repaired.inner is not None
    return 2 * rings > len(files)


def wall_file(ring: Lazy[ShapeFile], *, inner: bool) -> Lazy[ShapeFile]:
    return Lazy(f"{ring.key}-{INNER if inner else OUTER}", partial(_wall, ring, inner))


def lacking_wall(file: ShapeFile) -> Issue | None:
    """Why a subject among rings has no inner wall, if it has none."""
    if file.repaired.inner is not None:
        return None
    holes = any(issue.code == _NOT_OUTLINED for issue in file.repaired.issues)
    return Issue.of("ring_with_holes" if holes else "ring_without_hole")


def _wall(ring: Lazy[ShapeFile], inner: bool) -> ShapeFile:
    file = ring.load()
    issues = tuple(issue for issue in file.repaired.issues if issue.code != _NOT_OUTLINED)
    shape = file.repaired.inner if inner and file.repaired.inner else file.repaired.shape
    return replace(file, repaired=replace(file.repaired, shape=shape, issues=issues, inner=None))
