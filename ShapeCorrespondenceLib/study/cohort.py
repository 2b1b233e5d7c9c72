"""From a study's files, or from data in memory, to subjects that are ready to fit."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from ..errors import ShapeCorrespondenceError
from ..geometry.contour import Contour
from ..geometry.image import Image
from ..geometry.landmarks import Landmarks
from ..geometry.plane import Plane
from ..geometry.subject import Note, Shape, Subject
from ..io.files import reading
from ..io.formats.points import PointList
from ..io.frames import extra_scale
from ..io.images import with_data_file
from ..io.landmarks import landmarks_of, parse_point_lists, pick_specimen
from ..io.names import extension, name_key
from ..io.planes import read_planes
from ..io.shapes import ShapeFile
from ..limits import check_limit
from ..settings import Settings
from ..work.archive import Lazy, fingerprint
from ..work.workers import Workers
from . import comparison
from .inspection import Inspection, inspect_step, load_image, read_step, repair_step
from .landmark_checks import without
from .landmark_names import match_names
from .pairing import some_of
from .study import Entry, Study


@dataclass(frozen=True, eq=False)
class Cohort:
    """A study, read, repaired and checked. Those that could not be read are in `work.failures`."""

    kind: str
    """"contour" or "surface"."""
    unit: str | None
    """"mm", or None if the files have no scale."""
    names: tuple[str, ...]
    """Of the landmarks."""
    subjects: list[Subject]
    """Those that can be fitted, sorted by ID."""
    notes: dict[str, tuple[Note, ...]]
    study_notes: list[str]
    ids: list[str]
    """Everyone, whether fitted, failed or excluded."""
    scales: dict[str, float]
    """What the column `units` multiplied each subject's coordinates by."""
    excluded: list[str] = field(default_factory=list)
    covariates: dict[str, dict[str, str]] = field(default_factory=dict)
    hashes: dict[str, dict[str, str]] = field(default_factory=dict)
    """The SHA-256 of each subject's files, by role."""


def load_cohort(
    study: Study, settings: Settings, work: Workers, names: Sequence[str] | None = None
) -> Cohort:
    """Read, repair and check a study. `names` are landmark names to match the study's to."""
    entries = {entry.id: entry for entry in study.entries if entry.include is not False}
    if not entries:
        raise ShapeCorrespondenceError("Every subject has include = no. Include some of them.")
    hashes, subjects, steps = {}, {}, {}
    hash_of, specimens_in = cache(_hash), cache(parse_point_lists)
    for done, (id, entry) in enumerate(entries.items()):
        work.report("Opening files", done, len(entries))
        try:
            hashes[id] = {role: hash_of(path) for role, path in entry.paths.items()}
            subjects[id] = _beside_shape(entry, hashes[id], specimens_in)
        except ShapeCorrespondenceError as error:
            work.failures[id] = str(error)
            continue
        # The key leaves out the folder, so that a study that has moved is not read again.
        path = Lazy(hashes[id]["shape"] + entry.shape.name, partial(Path, entry.shape))
        specimen = id if extension(entry.shape) == ".tps" else None
        steps[id] = (path, entry.segment or settings.segment, entry.closed, specimen, entry.units)
    files = work.map("Reading shapes", read_step, steps)
    cohort = _assemble(files, subjects, settings, work, names)
    return replace(
        cohort,
        study_notes=study.notes + cohort.study_notes,
        ids=study.ids,
        scales={id: entry.units or 1.0 for id, entry in entries.items()},
        excluded=[id for id in study.ids if id not in entries],
        covariates=study.covariates,
        hashes=hashes,
    )


def cohort_of(
    shapes: Mapping[str, Shape],
    landmarks: Mapping[str, Landmarks] | None,
    images: Mapping[str, Image] | None,
    planes: Mapping[str, Sequence[Plane]] | None,
    settings: Settings,
    work: Workers,
    names: Sequence[str] | None = None,
) -> Cohort:
    """`load_cohort` for data in memory, by ID, in RAS and mm."""
    landmarks, images, planes = landmarks or {}, images or {}, planes or {}
    check_limit("subjects", len(shapes))
    if strangers := sorted({*landmarks, *images, *planes} - shapes.keys()):
        raise ShapeCorrespondenceError(
            f"There is no shape for {some_of(strangers)}. Use the same IDs for everything."
        )
    companions = {
        id: _Companions(
            landmarks.get(id, Landmarks.missing()),
            Lazy.of(images[id]) if id in images else None,
            tuple(planes.get(id, ())),
        )
        for id in shapes
    }
    files = work.map("Repairing shapes", repair_step, {id: (shapes[id],) for id in sorted(shapes)})
    cohort = _assemble(files, companions, settings, work, names)
    return replace(cohort, ids=sorted(shapes), covariates={id: {} for id in sorted(shapes)})


@dataclass(frozen=True, eq=False)
class _Companions:
    """What comes with a subject's shape."""

    landmarks: Landmarks
    image: Lazy[Image] | None
    planes: tuple[Plane, ...]
    side: str | None = None
    accepted: bool = False


def _hash(path: Path) -> str:
    with reading(path):
        digest = hashlib.sha256()
        for part in with_data_file(path):
            with part.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
        return digest.hexdigest()


def _beside_shape(
    entry: Entry, hashes: Mapping[str, str], specimens_in: Callable[[Path], list[PointList]]
) -> _Companions:
    landmarks, image = Landmarks.missing(), None
    if entry.landmarks:
        with reading(entry.landmarks):
            listed = pick_specimen(specimens_in(entry.landmarks), entry.id)
            # In a shape's own file, points are landmarks only if an outline comes with them.
            if entry.landmarks != entry.shape or listed.outlines:
                landmarks = landmarks_of(listed)
        landmarks = landmarks.with_points(landmarks.points * extra_scale(listed.scale, entry.units))
    if entry.image:
        key = fingerprint((hashes["image"], entry.units))
        image = Lazy(key, partial(load_image, entry.image, entry.units))
    planes = read_planes(entry.planes, entry.units) if entry.planes else ()
    return _Companions(landmarks, image, planes, entry.side, bool(entry.include))


def _assemble(
    files: Mapping[str, Lazy[ShapeFile]],
    companions: Mapping[str, _Companions],
    settings: Settings,
    work: Workers,
    names: Sequence[str] | None,
) -> Cohort:
    matching = match_names({id: item.landmarks for id, item in companions.items()}, names)
    weights = _confidence(matching.names, settings)
    steps = {}
    for id, file in files.items():
        given, beside = (
            matching.landmarks.get(id, Landmarks.missing(matching.names)),
            companions[id],
        )
        # What the product found earlier is no evidence: only a person's points are.
        placed = without(replace(given, confidence=given.confidence * weights), given.found)
        steps[id] = (file, placed, beside.image, beside.planes, beside.accepted)
    inspected = {id: x.load() for id, x in work.map("Checking inputs", inspect_step, steps).items()}
    kind, inspected = _of_one_kind(inspected, work)

    notes = comparison.own_notes(inspected)
    landmarks = {id: item.landmarks for id, item in inspected.items()}
    for id, note, landmarks[id] in comparison.order_flags(inspected):
        notes[id].append(note)
    reclosed = dict(comparison.closure_flags(inspected))
    for id, note in (*comparison.size_flags(inspected), *reclosed.items()):
        notes[id].append(note)
    flat = comparison.too_flat_to_orient(inspected)
    placed_names = _placed_names(matching.names, landmarks) if names is None else matching.names

    subjects = []
    for id, item in inspected.items():
        beside, notes[id] = companions[id], matching.notes.get(id, []) + notes[id]
        if item.bulge < 0 and not flat:
            notes[id].append(Note("Its triangles were wound inward, and were turned."))
        reverse = id in reclosed or (flat and item.bulge < 0)
        subject = Subject(
            id,
            Lazy(f"{files[id].key}{reverse:d}", partial(_shape_in, files[id], reverse)),
            landmarks[id].ordered(placed_names),
            beside.image if item.image_fits else None,
            beside.planes,
            beside.side,
            trusted=beside.accepted or not any(note.flag for note in notes[id]),
            accepted=beside.accepted,
        )
        subjects.append(subject)
    return Cohort(
        kind,
        "mm" if all(item.scale for item in inspected.values()) else None,
        placed_names,
        subjects,
        {id: tuple(own) for id, own in notes.items()},
        _study_notes(inspected, [n for n in matching.names if n not in placed_names], flat),
        list(inspected),
        dict.fromkeys(companions, 1.0),
    )


def _confidence(names: Sequence[str], settings: Settings) -> np.ndarray:
    weights = dict.fromkeys(map(name_key, names), 1.0)
    for name, weight in settings.confidence.items():
        if name_key(name) not in weights:
            raise ShapeCorrespondenceError(
                f"The setting 'confidence' names '{name}', which is not one of the landmarks "
                f"({some_of(names) or 'there are none'}). Correct or remove it."
            )
        weights[name_key(name)] = weight
    return np.array(list(weights.values()))


def _of_one_kind(
    inspected: dict[str, Inspection], work: Workers
) -> tuple[str, dict[str, Inspection]]:
    if not inspected:
        causes = " ".join(f"{id}: {work.failures[id]}" for id in sorted(work.failures)[:3])
        raise ShapeCorrespondenceError(f"No subject could be read. {causes or 'Give some shapes.'}")
    kind = comparison.common_kind(inspected)
    for id, item in inspected.items():
        if item.kind != kind:
            work.failures[id] = (
                f"Its shape is a {item.kind}, among {kind}s. Replace it, or leave it out."
            )
    return kind, {id: item for id, item in inspected.items() if item.kind == kind}


def _placed_names(names: Sequence[str], landmarks: Mapping[str, Landmarks]) -> tuple[str, ...]:
    placed = np.any([item.present for item in landmarks.values()], axis=0)
    return tuple(name for name, somewhere in zip(names, placed, strict=True) if somewhere)


def _shape_in(file: Lazy[ShapeFile], reverse: bool) -> Shape:
    """A file's shape. `reverse` undoes what was decided on it alone: its winding or closure."""
    shape = file.load().repaired.shape
    if not reverse:
        return shape
    if isinstance(shape, Contour):
        return Contour(shape.points, not shape.closed)
    return shape.turned_inside_out()


def _study_notes(inspected: Mapping[str, Inspection], unplaced: list[str], flat: bool) -> list[str]:
    notes = []
    if unplaced:
        notes.append(
            f"No subject has a usable point for {some_of(unplaced)}, so they are left out."
        )
    unscaled = [id for id, item in inspected.items() if not item.scale]
    if 0 < len(unscaled) < len(inspected):
        notes.append(
            f"The files of {some_of(unscaled)} have no scale, while the others are in mm. Sizes "
            "are compared as they stand. Give the unit in the column 'units'."
        )
    if flat:
        notes.append(
            "The surfaces are too flat to tell their outer side, so their files' winding was kept. "
            "Check that all face the same way."
        )
    return notes
