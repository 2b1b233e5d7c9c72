"""From a study's files, or from data in memory, to subjects that are ready to fit."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ...core.acquisition import Acquisition
from ...core.issues import Issue
from ...core.scan import Scan
from ...core.scheme import Scheme
from ...correspondence.structures import about
from ...errors import ShapeCorrespondenceError
from ...geometry.arrays import Array
from ...geometry.contour import Contour
from ...geometry.curve import Curve
from ...geometry.image import Image
from ...geometry.landmarks import Landmarks
from ...geometry.masks import HOLLOW
from ...geometry.plane import Plane
from ...geometry.shape import Shape
from ...io.files import file_hash, reading
from ...io.frames import extra_scale
from ...io.images import with_data_file
from ...io.landmarks import landmarks_of, parse_specimen
from ...io.names import COLLECTIONS, IMAGES, PICTURES, extension, name_key
from ...io.planes import read_planes
from ...io.shapes import ShapeFile
from ...limits import check_limit
from ...settings import Settings
from ...wording import some_of
from ...work.archive import Lazy, fingerprint
from ...work.workers import Workers
from ..study import Entry, Study
from .comparison import common_kind, compare
from .curves import match_with_markups, place_curves, read_drawing
from .fields import check_fields
from .inspection import Inspection, inspect_step, load_image, read_step, repair_step
from .landmark_names import Matching, match_names
from .on_pictures import in_pixels_of
from .scheme_files import read_scheme
from .segment_choice import check_one_structure
from .structures import Inputs, KnownNames, assemble_structures, by_structure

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
    ids: list[str]
    """Everyone, whether fitted, failed or excluded."""
    scales: dict[str, float]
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


def included(study: Study) -> dict[str, Entry]:
    """The subjects that are not left out, by ID."""
    if entries := {entry.id: entry for entry in study.entries if entry.include is not False}:
        return entries
    raise ShapeCorrespondenceError("Every subject has include = no. Include some of them.")


def load_cohort(
    study: Study, settings: Settings, work: Workers, names: KnownNames | None = None
) -> Cohort:
    """Read, repair and check a study. `names` are landmark names to match the study's to."""
    if study.landmarks_alone:
        from .configurations import load_configurations

        return load_configurations(study, settings, work, None if names is None else list(names))
    study = study.with_structures(settings.structures)
    entries = included(study)
    opened = partial(_open_files, segment=settings.segment, hash_of=cache(input_hash), work=work)
    hashes, subjects = opened(entries)
    inputs, segments = {}, dict[str, list[str]]()
    for name in study.structures or [""]:
        own = _entries_of(name, [entries[id] for id in subjects], work)
        with about(name, work):
            files = opened(own) if name else (hashes, subjects)
            inputs[name], chosen = _read(own, *files, study, settings, work)
        for id, segment in chosen.items():
            segments.setdefault(id, []).append(f"{name}={segment}" if name else segment)
    cohort = _assemble_all(inputs, subjects, settings, work, names)
    return replace(
        cohort,
        study_notes=study.notes + cohort.study_notes,
        ids=study.ids,
        scales={id: entry.scale or 1.0 for id, entry in entries.items()},
        excluded=[id for id in study.ids if id not in entries],
        covariates=study.covariates,
        hashes=hashes,
        segments={id: "; ".join(segments[id]) for id in entries if id in segments},
        acquisitions={
            id: replace(made, source=hashes[id]["shape"])
            if id in segments and made.voxel_size
            else made
            for id, made in cohort.acquisitions.items()
        },
        scheme=_scheme(study, subjects, cohort.names),
    )


def _scheme(study: Study, subjects: Mapping[str, Companions], used: Sequence[str]) -> Scheme:
    if not study.scheme_files:
        return Scheme()
    # A landmark that nobody has still has its place in the list.
    own = match_names({id: item.landmarks for id, item in subjects.items()}).names
    spelling = {name_key(name): name for name in used}
    listed = [spelling.get(name_key(name), name) for name in own]
    # A detector or the structures' own files may bring names that these lists lack.
    if study.structures or not set(used) <= set(listed):
        listed = list(used)
    return read_scheme(study.scheme_files, listed).among(used)


def _entries_of(structure: str, entries: Sequence[Entry], work: Workers) -> dict[str, Entry]:
    for entry in entries:
        if structure and structure not in entry.structures:
            work.failures[entry.id] = Issue.of("structure_missing", name=structure)
    return {x.id: x.structures.get(structure, x) for x in entries if x.id not in work.failures}


def _open_files(
    entries: Mapping[str, Entry], segment: str | None, hash_of: Callable[[Path], str], work: Workers
) -> tuple[dict[str, dict[str, str]], dict[str, Companions]]:
    """The hashes of each subject's files, and all that comes with its shape."""
    hashes, subjects = {}, {}
    for done, (id, entry) in enumerate(entries.items()):
        work.report("Opening files", done, len(entries))
        first = next(iter(entry.structures.values()), entry)
        try:
            hashes[id] = {role: hash_of(path) for role, path in entry.inputs.items()}
            subjects[id] = _beside_shape(entry, hashes[id], first.segment or segment)
        except ShapeCorrespondenceError as error:
            work.failures[id] = Issue.of_error(error)
    return hashes, subjects


def _read(
    entries: Mapping[str, Entry],
    hashes: Mapping[str, Mapping[str, str]],
    subjects: Mapping[str, Companions],
    study: Study,
    settings: Settings,
    work: Workers,
) -> tuple[Inputs, dict[str, str]]:
    """One structure's shapes, and the segments that were chosen for it."""
    check_one_structure(entries.values(), settings.segment)
    subjects, steps, segments = dict(subjects), {}, {}
    for id, entry in ((id, entries[id]) for id in subjects):
        # The key leaves out the folder, so that a study that has moved is not read again.
        path = Lazy(hashes[id]["shape"] + entry.shape.name, partial(Path, entry.shape))
        specimen = id if extension(entry.shape) in COLLECTIONS else None
        has_segments = extension(entry.shape) in (*IMAGES, ".tps", ".txt")
        segment = entry.segment or settings.segment if has_segments else None
        if segment:
            segments[id] = segment
        steps[id] = (
            path,
            segment,
            entry.closed,
            specimen,
            entry.scale,
            () if has_segments else settings.fields,
        )
    files, solid = _read_shapes(steps, work)
    subjects |= {id: replace(subjects[id], issues=(Issue.of("mask_not_hollow"),)) for id in solid}
    shared = Counter(
        path
        for entry in study.entries
        for path in {x.shape for x in (entry, *entry.structures.values())}
    )
    firsts: dict[tuple, str] = {}
    for id in sorted(files):
        # The same file is another shape if another segment or specimen is taken from it.
        path, segment, closed, specimen, scale, _ = steps[id]
        chosen = segment, closed, scale, specimen if shared[entries[id].shape] > 1 else None
        if (first := firsts.setdefault((hashes[id]["shape"], *chosen), id)) != id:
            subjects[id] = replace(subjects[id], issues=(Issue.of("identical_file", other=first),))
    return Inputs(files, subjects), segments


def _assemble_all(
    inputs: Mapping[str, Inputs],
    shared: Mapping[str, Companions],
    settings: Settings,
    work: Workers,
    names: KnownNames | None,
) -> Cohort:
    cohort = assemble_structures(inputs, shared, settings, work, names, _assemble)
    if not cohort.subjects:
        raise nobody_left(work)
    return check_fields(cohort, settings.fields, [own.files for own in inputs.values()])


def _read_shapes(
    steps: Mapping[str, tuple[Any, ...]], work: Workers
) -> tuple[dict[str, Lazy[ShapeFile]], list[str]]:
    """Everyone's shape, and the solid masks among hollow ones.

    Cavities are kept or filled alike in all masks, as most of them suggest.
    """
    files = work.map("Reading shapes", read_step, steps)
    masks = (id for id in files if extension(steps[id][0].load()) in IMAGES)
    cavities = {id: files[id].load().repaired.cavity for id in masks}
    hollow = 2 * sum(share >= HOLLOW for share in cavities.values()) > len(cavities)
    others = [id for id, share in cavities.items() if (share >= HOLLOW) != hollow]
    if again := {id: (*steps[id], hollow) for id in others if cavities[id]}:
        files |= work.map("Reading shapes", read_step, again)
    return files, [id for id in others if not cavities[id]]


def cohort_of(
    shapes: Mapping[str, Shape | Mapping[str, Shape]],
    landmarks: Mapping[str, Landmarks] | None,
    images: Mapping[str, Image] | None,
    planes: Mapping[str, Sequence[Plane]] | None,
    settings: Settings,
    work: Workers,
    names: KnownNames | None = None,
    curves: Mapping[str, Sequence[Curve]] | None = None,
) -> Cohort:
    """`load_cohort` for data in memory, by ID, in RAS and mm. Structures are in dicts by name."""
    landmarks, images, planes = landmarks or {}, images or {}, planes or {}
    check_limit("subjects", len(shapes))
    if strangers := sorted({*landmarks, *images, *planes} - shapes.keys()):
        raise ShapeCorrespondenceError(
            f"There is no shape for {some_of(strangers)}. Use the same IDs for everything."
        )
    companions = {
        id: Companions(
            landmarks.get(id, Landmarks.missing()),
            Lazy.of(images[id]) if id in images else None,
            tuple(planes.get(id, ())),
            curves=tuple(curve for curve in (curves or {}).get(id, ()) if not curve.found),
        )
        for id in shapes
    }
    inputs = {}
    for name, own in by_structure(shapes).items():
        with about(name, work):
            files = work.map(
                "Repairing shapes", repair_step, {id: (own[id],) for id in sorted(own)}
            )
        bare = {id: x.unannotated() for id, x in companions.items()}
        inputs[name] = Inputs(files, bare if name else companions)
    cohort = _assemble_all(inputs, companions, settings, work, names)
    return replace(cohort, covariates={id: {} for id in sorted(shapes)})


def nobody_left(work: Workers) -> ShapeCorrespondenceError:
    """The refusal when every subject has failed, with the first few reasons."""
    alike: dict[str, list[str]] = {}
    for id in sorted(work.failures):
        # Reasons that differ only in the file's name have one cause.
        alike.setdefault(str(work.failures[id]).replace(id, ""), []).append(id)
    lines = ["No subject can be used."]
    for first, *others in list(alike.values())[:_FAILURES_SHOWN]:
        likewise = f" Likewise {some_of(others)}." if others else ""
        lines.append(f"{first}: {work.failures[first]}{likewise}")
    if not alike:
        lines.append("Give some shapes.")
    return ShapeCorrespondenceError("\n".join(lines))


@dataclass(frozen=True, eq=False)
class Companions:
    """What comes with a subject's shape."""

    landmarks: Landmarks
    image: Lazy[Image] | None
    planes: tuple[Plane, ...]
    side: str | None = None
    accepted: bool = False
    person: str | None = None
    broken: bool | None = None
    issues: tuple[Issue, ...] = ()
    curves: tuple[Curve, ...] = ()
    outer_wall: str | None = None

    def unannotated(self) -> Companions:
        return replace(self, landmarks=Landmarks.missing(), curves=())


def input_hash(path: Path) -> str:
    """The SHA-256 of a file, together with its detached data if it is an image's header."""
    with reading(path):
        return file_hash(*with_data_file(path))


def _beside_shape(entry: Entry, hashes: Mapping[str, str], segment: str | None) -> Companions:
    landmarks, image, drawing = Landmarks.missing(), None, read_drawing(entry)
    if entry.landmarks and drawing.has_landmarks:
        with reading(entry.landmarks):
            listed = parse_specimen(entry.landmarks, entry.specimen or entry.id)
            listed = in_pixels_of(listed, entry.shape, segment)
            # In a shape's own file, points are landmarks only if an outline comes with them.
            if entry.landmarks != entry.shape or listed.outlines:
                landmarks = landmarks_of(listed)
        landmarks = landmarks.with_points(landmarks.points * extra_scale(listed.scale, entry.scale))
    if entry.image:
        options = entry.scale, *_digitised_on(entry)
        key = fingerprint((hashes["image"], options))
        image = Lazy(key, partial(load_image, entry.image, *options))
    planes = read_planes(entry.planes, entry.scale) if entry.planes else ()
    return Companions(
        landmarks.joined(drawing.points),
        image,
        planes,
        entry.side,
        bool(entry.include),
        entry.person,
        entry.broken,
        curves=drawing.curves,
    )


def _digitised_on(entry: Entry) -> tuple[bool, float | None]:
    """Whether an outline counts the rows of its picture from the bottom, and its pixels' size."""
    if not (
        entry.image and extension(entry.image) in PICTURES and extension(entry.shape) == ".tps"
    ):
        return False, None
    with reading(entry.shape):
        listed = parse_specimen(entry.shape, entry.id, "outline points")
    return (True, listed.scale) if listed.y_up else (False, None)


def _assemble(
    files: Mapping[str, Lazy[ShapeFile]],
    companions: Mapping[str, Companions],
    settings: Settings,
    work: Workers,
    names: Sequence[str] | None,
) -> Cohort:
    matching = match_with_markups({id: item.landmarks for id, item in companions.items()}, names)
    placed = _placed_landmarks(matching, files, settings)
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
    used = _placed_names(matching.names, compared.landmarks) if names is None else matching.names
    subjects = [
        Scan(
            id,
            _shape_of(files[id], id in compared.overruled),
            compared.landmarks[id].ordered(used),
            beside.image if inspected[id].image_fits else None,
            beside.planes,
            beside.side,
            trusted=beside.accepted or not any(issue.flag for issue in issues[id]),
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
    remarks = compared.study_notes
    if unplaced := [name for name in matching.names if name not in used]:
        remarks.append(f"No subject has a usable point for {some_of(unplaced)}; they are left out.")
    if kind == "contour" and any(subject.planes for subject in subjects):
        remarks.append("Cutting planes bound only surfaces, and were not used.")
    unit, ids = unit_of(inspected, subjects, issues, remarks), sorted(companions)
    cohort = Cohort(kind, unit, used, subjects, issues, remarks, ids, dict.fromkeys(ids, 1.0))
    return replace(cohort, acquisitions={id: item.acquisition for id, item in inspected.items()})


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


def _placed_landmarks(
    matching: Matching, ids: Iterable[str], settings: Settings
) -> dict[str, Landmarks]:
    """What a person placed, with its confidence. What the product found before is no evidence."""
    _check_confidence(matching.names, settings)
    weights = confidence_by_name(matching.names, settings)
    nothing = Landmarks.missing(matching.names)
    given = {id: matching.landmarks.get(id, nothing) for id in ids}
    return {
        id: replace(own, confidence=own.confidence * weights).without(own.found)
        for id, own in given.items()
    }


def confidence_by_name(names: Sequence[str], settings: Settings) -> Array:
    """What the settings multiply each landmark's own confidence by."""
    weights = {name_key(name): weight for name, weight in settings.confidence.items()}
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


def _placed_names(names: Sequence[str], landmarks: Mapping[str, Landmarks]) -> tuple[str, ...]:
    placed = np.any([item.present for item in landmarks.values()], axis=0)
    return tuple(name for name, somewhere in zip(names, placed, strict=True) if somewhere)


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
