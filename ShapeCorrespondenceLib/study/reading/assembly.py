"""Checking the subjects of one structure against each other, and making them a cohort."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from ...core.acquisition import Acquisition
from ...core.issues import Issue, held_back
from ...core.scan import Scan
from ...core.scheme import Scheme
from ...core.text import name_key
from ...errors import ShapeCorrespondenceError
from ...geometry.arrays import Array
from ...geometry.contour import Contour
from ...geometry.landmarks import Landmarks
from ...geometry.shape import Shape
from ...io.shapes import ShapeFile
from ...settings import Settings
from ...wording import by_reason, some_of
from ...work.archive import Lazy, fingerprint
from ...work.workers import Workers
from .companions import Companions
from .comparison import common_kind, compare
from .curves import match_with_markups, place_curves
from .inspection import Inspection, inspect_step
from .landmark_names import Matching

_FAILURES_SHOWN = 10


@dataclass(frozen=True, eq=False)
class Cohort:
    """A study, read, repaired and checked. Those that could not be read are in `work.failures`."""

    kind: str
    """"contour", "surface", or "landmarks" if it has no shapes."""
    unit: str | None
    """"mm", or None if the files have no scale."""
    names: tuple[str, ...]
    """Of the landmarks."""
    subjects: list[Scan]
    """Those that can be fitted, sorted by ID."""
    issues: dict[str, tuple[Issue, ...]]
    study_notes: list[str]
    ids: list[str] = field(default_factory=list)
    """Everyone, whether fitted, failed or excluded."""
    scales: dict[str, float] = field(default_factory=dict)
    """What the column `units` multiplied each subject's coordinates by."""
    excluded: list[str] = field(default_factory=list)
    covariates: dict[str, dict[str, str]] = field(default_factory=dict)
    hashes: dict[str, dict[str, str]] = field(default_factory=dict)
    """The SHA-256 of each subject's files, by role."""
    segments: dict[str, str] = field(default_factory=dict)
    """What was chosen from each label image, if anything."""
    acquisitions: dict[str, Acquisition] = field(default_factory=dict)
    scheme: Scheme = field(default_factory=Scheme)
    y_up: bool = False
    """Whether its landmarks, if they are alone, were digitised with y running up."""
    structures: tuple[str, ...] = ()
    """The names of each subject's, sorted, if it has named ones."""
    align: str = "each"
    """How those are superimposed."""


def nobody_left(work: Workers) -> ShapeCorrespondenceError:
    """The refusal when every subject has failed, with the first few reasons."""
    # Reasons that differ only in the file's name have one cause.
    alike = by_reason({id: str(work.failures[id]).replace(id, "") for id in sorted(work.failures)})
    lines = ["No subject can be used."]
    for first, *others in list(alike.values())[:_FAILURES_SHOWN]:
        likewise = f" Likewise {some_of(others)}." if others else ""
        lines.append(f"{first}: {work.failures[first]}{likewise}")
    if not alike:
        lines.append("Give some shapes.")
    return ShapeCorrespondenceError("\n".join(lines))


def assemble(
    files: Mapping[str, Lazy[ShapeFile]],
    companions: Mapping[str, Companions],
    settings: Settings,
    work: Workers,
    names: Sequence[str] | None,
) -> Cohort:
    """The cohort of some shapes, by ID. `names` are landmark names to match theirs to."""
    matching = match_with_markups({id: item.landmarks for id, item in companions.items()}, names)
    placed = _placed_landmarks(matching, settings)
    steps = {
        id: (file, placed[id], companions[id].image, companions[id].planes, companions[id].accepted)
        for id, file in files.items()
    }
    results = work.map("Checking inputs", inspect_step, steps)
    kind, inspected = _of_one_kind({id: result.load() for id, result in results.items()}, work)
    compared = compare(inspected)
    curves, doubts = place_curves(files, {id: companions[id].curves for id in inspected}, work)
    issues = {
        id: (*companions[id].issues, *matching.issues.get(id, ()), *own, *doubts.get(id, ()))
        for id, own in compared.issues.items()
    }
    used, remarks = matching.names, compared.study_notes
    if names is None:
        used = placed_names(used, [item.landmarks for item in inspected.values()], remarks)
    subjects = [
        Scan(
            id,
            _shape_of(files[id], id in compared.overruled),
            inspected[id].landmarks.ordered(used),
            beside.image if inspected[id].image_fits else None,
            beside.planes,
            beside.side,
            trusted=not held_back(issues[id], beside.accepted),
            accepted=beside.accepted,
            person=beside.person,
            broken=beside.broken,
            curves=curves.get(id, ()),
            outer_wall=beside.outer_wall,
            labels=_member(files[id], "labels") if inspected[id].labelled else None,
            arrays=_member(files[id], "arrays") if settings.fields else None,
        )
        for id, beside in sorted(companions.items())
        if id in inspected
    ]
    if kind == "contour" and any(subject.planes for subject in subjects):
        remarks.append("Cutting planes bound only surfaces, and were not used.")
    unit = unit_of(inspected, subjects, issues, remarks)
    acquisitions = {id: item.acquisition for id, item in inspected.items()}
    return Cohort(kind, unit, used, subjects, issues, remarks, acquisitions=acquisitions)


def unit_of(
    inspected: Mapping[str, Inspection],
    subjects: Sequence[Scan],
    issues: Mapping[str, tuple[Issue, ...]],
    remarks: list[str],
) -> str | None:
    """A cohort's unit. If only some have one, a sentence is added to `remarks`."""
    # A subject that is flagged for its lack of a scale is in no model.
    apart = {
        one.id for one in subjects if not one.trusted and Issue.of("no_scale") in issues[one.id]
    }
    unscaled = [id for id, item in inspected.items() if not item.scale and id not in apart]
    if 0 < len(unscaled) < len(inspected):
        remarks.append(
            f"The files of {some_of(unscaled)} have no scale, while the others are in mm. Sizes "
            "are compared as they stand. Give the unit in the column 'units'."
        )
    return None if unscaled else "mm"


def _placed_landmarks(matching: Matching, settings: Settings) -> dict[str, Landmarks]:
    """What a person placed, with its confidence. What the product found before is no evidence."""
    _check_confidence(matching.names, settings)
    weights = confidence_by_name(matching.names, settings)
    return {
        id: replace(own, confidence=own.confidence * weights).without(own.found)
        for id, own in matching.landmarks.items()
    }


def confidence_by_name(names: Sequence[str], settings: Settings) -> Array:
    """What the settings multiply each landmark's own confidence by."""
    weights = {name_key(name): weight for name, weight in settings.confidence.items()}
    if not weights:
        return np.ones(len(names))
    return np.array([weights.get(name_key(name), 1.0) for name in names])


def _check_confidence(names: Sequence[str], settings: Settings) -> None:
    for name in settings.confidence:
        if name_key(name) not in map(name_key, names):
            raise ShapeCorrespondenceError(
                f"The setting 'confidence' names '{name}', which is not one of the landmarks "
                f"({some_of(names) or 'there are none'}). Correct or remove it."
            )


def _of_one_kind(
    inspected: dict[str, Inspection], work: Workers
) -> tuple[str, dict[str, Inspection]]:
    if not inspected:
        raise nobody_left(work)
    kind = common_kind(inspected)
    for id, item in inspected.items():
        if item.kind != kind:
            work.failures[id] = Issue.of("other_kind", own=item.kind, usual=kind)
    return kind, {id: item for id, item in inspected.items() if item.kind == kind}


def placed_names(
    names: Sequence[str], landmarks: Iterable[Landmarks], remarks: list[str]
) -> tuple[str, ...]:
    """The names that some subject has a point for. A sentence on the rest is added to `remarks`."""
    placed = np.any([item.present for item in landmarks], axis=0)
    if unplaced := list(compress(names, ~placed)):
        remarks.append(f"No subject has a usable point for {some_of(unplaced)}; they are left out.")
    return tuple(compress(names, placed))


def _member(file: Lazy[ShapeFile], name: str) -> Lazy[Any]:
    return Lazy(f"{file.key}-{name}", partial(_load_member, file, name))


def _load_member(file: Lazy[ShapeFile], name: str) -> Any:
    return getattr(file.load(), name)


def _shape_of(file: Lazy[ShapeFile], overruled: bool) -> Lazy[Shape]:
    return Lazy(fingerprint((file.key, overruled)), partial(_load_shape, file, overruled))


def _load_shape(file: Lazy[ShapeFile], overruled: bool) -> Shape:
    shape = file.load().repaired.shape
    if not overruled:
        return shape
    if isinstance(shape, Contour):
        return Contour(shape.points, not shape.closed)
    return shape.turned_inside_out()
