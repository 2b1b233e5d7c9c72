"""From a study's files to subjects that are ready to fit."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from ...core.issues import Issue
from ...core.scheme import Scheme
from ...core.text import name_key
from ...correspondence.structures import about
from ...errors import ShapeCorrespondenceError
from ...geometry.masks import HOLLOW
from ...io.images import input_hash
from ...io.names import COLLECTIONS, IMAGES, WITH_SEGMENTS, extension
from ...io.shapes import ShapeFile
from ...settings import Settings
from ...work.archive import Lazy
from ...work.workers import Workers
from ..entry import Entry, included
from ..study import Study
from .assembly import Cohort
from .companions import Companions, read_companions
from .configurations import load_configurations
from .inspection import read_step
from .landmark_names import match_names
from .scheme_files import read_scheme
from .segment_choice import check_one_structure
from .structures import Inputs, KnownNames, assemble_cohort


def load_cohort(
    study: Study, settings: Settings, work: Workers, names: KnownNames | None = None
) -> Cohort:
    """Read, repair and check a study. `names` are landmark names to match the study's to."""
    if study.landmarks_alone:
        cohort = load_configurations(study, settings, work, None if names is None else list(names))
    else:
        study = study.with_structures(settings.structures)
        cohort = _load_shapes(study, settings, work, names)
    entries = included(study.entries)
    return replace(
        cohort,
        study_notes=study.notes + cohort.study_notes,
        ids=study.ids,
        scales={id: entry.scale or 1.0 for id, entry in entries.items()},
        excluded=[id for id in study.ids if id not in entries],
        covariates=study.covariates,
    )


def _load_shapes(
    study: Study, settings: Settings, work: Workers, names: KnownNames | None
) -> Cohort:
    entries = included(study.entries)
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
    cohort = assemble_cohort(inputs, subjects, settings, work, names)
    return replace(
        cohort,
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
            subjects[id] = read_companions(entry, hashes[id], first.segment or segment)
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
    for id in subjects:
        entry = entries[id]
        # The key leaves out the folder, so that a study that has moved is not read again.
        path = Lazy(hashes[id]["shape"] + entry.shape.name, partial(Path, entry.shape))
        specimen = id if extension(entry.shape) in COLLECTIONS else None
        has_segments = extension(entry.shape) in WITH_SEGMENTS
        segment = entry.segment or settings.segment if has_segments else None
        if segment:
            segments[id] = segment
        arrays = () if has_segments else settings.fields
        steps[id] = path, segment, entry.closed, specimen, entry.scale, arrays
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
            issues = *subjects[id].issues, Issue.of("identical_file", other=first)
            subjects[id] = replace(subjects[id], issues=issues)
    return Inputs(files, subjects), segments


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
