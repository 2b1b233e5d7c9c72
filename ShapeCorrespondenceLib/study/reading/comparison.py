"""The checks that compare subjects with each other."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...core.issues import Issue
from ...errors import ShapeCorrespondenceError
from ...wording import some_of
from .inspection import Inspection

Inspections = Mapping[str, Inspection]

# The smallest step between units is ten. Growth and species fill the range between two sizes.
_SIZE_GAP = 4.0
_OTHER_UNITS = 5.0
# In `Repaired.bulge`: a patch may be this flat and still bulge to the same side in everyone.
_SHALLOW = 0.15
_OTHER_SCALE = 1.25  # Beyond the range of the others' sizes, where only one side has a scale.
_WAVERING = 0.3  # Of the median bulge.


@dataclass(frozen=True)
class Comparison:
    issues: dict[str, list[Issue]]
    overruled: set[str]
    """The subjects whose winding or closure, as judged alone, must be reversed to suit the rest."""
    study_notes: list[str]


def compare(subjects: Inspections) -> Comparison:
    """Hold each of some subjects of one kind against the others."""
    issues = _own_issues(subjects)
    missized = dict(_size_flags(subjects)) | _scale_flags(subjects)
    reclosed = dict(_closure_flags(subjects))
    for id, issue in (*missized.items(), *reclosed.items()):
        issues[id].append(issue)
    turned = {id for id, item in subjects.items() if item.bulge < 0}
    if _too_flat_to_orient(subjects):
        note = (
            "The surfaces are too flat to tell their outer side, so their files' winding was kept. "
            "Check that all face the same way."
        )
        return Comparison(issues, turned, [note])
    for id in turned:
        issues[id].append(Issue.of("mesh_turned"))
    return Comparison(issues, set(reclosed), [])


def common_kind(subjects: Inspections) -> str:
    """Whether the study is of contours or of surfaces."""
    (kind, most), *other = Counter(item.kind for item in subjects.values()).most_common()
    if other and other[0][1] == most:
        contours = some_of(id for id, item in subjects.items() if item.kind == "contour")
        raise ShapeCorrespondenceError(
            f"Half of the shapes are surfaces and half are contours ({contours}). "
            "Make a study of each kind."
        )
    return kind


def plausible_sizes(radii: ArrayLike) -> tuple[float, float]:
    """The RMS radii between which a shape of unknown unit may well be in the unit of these."""
    return float(np.min(radii)) / _OTHER_SCALE, float(np.max(radii)) * _OTHER_SCALE


def _own_issues(subjects: Inspections) -> dict[str, list[Issue]]:
    """Each subject's own issues. Separate parts are no fault if most subjects have them."""
    parts = Counter(_parts(issue) for item in subjects.values() for issue in item.issues)
    usual = {key for key, count in parts.items() if key and 2 * count > len(subjects) > 1}

    def revised(issues: tuple[Issue, ...]) -> Iterator[Issue]:
        for issue in issues:
            if _parts(issue) not in usual:
                yield issue
            elif issue.code == "mask_parts":
                yield Issue.of("mask_parts_usual", count=issue["count"])

    return {id: list(revised(item.issues)) for id, item in subjects.items()}


def _parts(issue: Issue) -> tuple[str, int] | None:
    """What subjects with the same separate parts have in common."""
    if issue.code in ("mesh_parts", "mask_parts"):
        return issue.code, dict(issue.values).get("count", 0)
    return None


def _scale_flags(subjects: Inspections) -> dict[str, Issue]:
    """The fewer of those with a scale and those without, unless both may well be in mm."""
    unscaled = {id: item for id, item in subjects.items() if not item.scale}
    scaled = {id: item for id, item in subjects.items() if item.scale}
    few, most = sorted((unscaled, scaled), key=len)
    radii = [item.radius for item in most.values()]
    low, high = plausible_sizes(radii)
    converted = any(item.scale not in (None, 1) for item in most.values())
    issue = Issue.of("no_scale" if few is unscaled else "lone_scale")
    return {id: issue for id, item in few.items() if converted or not low <= item.radius <= high}


def _size_flags(subjects: Inspections) -> Iterator[tuple[str, Issue]]:
    """The subjects whose size sets them apart from the largest group."""
    radii = np.sort([item.radius for item in subjects.values()])
    groups = np.split(radii, np.flatnonzero(radii[1:] > _SIZE_GAP * radii[:-1]) + 1)
    usual = max(groups, key=len)
    for id, item in subjects.items():
        ratio = item.radius / np.median(usual)
        if not usual[0] <= item.radius <= usual[-1] and max(ratio, 1 / ratio) > _OTHER_UNITS:
            times, word = (ratio, "larger") if ratio > 1 else (1 / ratio, "smaller")
            yield id, Issue.of("other_units", times=float(f"{times:.3g}"), way=word)


def _closure_flags(subjects: Inspections) -> Iterator[tuple[str, Issue]]:
    """The contours that are open among closed ones, or closed among open ones."""
    closed = 2 * sum(item.closed for item in subjects.values()) >= len(subjects)
    own, usual = ("open", "closed") if closed else ("closed", "open")
    issue = Issue.of("other_closure", own=own, usual=usual)
    return ((id, issue) for id, item in subjects.items() if item.closed != closed)


def _too_flat_to_orient(subjects: Inspections) -> bool:
    """Whether open patches bulge so little that only their files can say which side is out."""
    bulges = np.sort([abs(item.bulge) for item in subjects.values()])
    median = bulges[len(bulges) // 2]
    return bool(median < _SHALLOW and bulges[len(bulges) // 10] <= max(_WAVERING * median, 1e-6))
