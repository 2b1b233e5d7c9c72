"""A cohort of several structures, from each one's inputs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from ...core.issues import Issue
from ...core.structures import joined_scan
from ...core.text import name_key
from ...correspondence.structures import about
from ...errors import ShapeCorrespondenceError
from ...geometry.shape import Shape
from ...io.shapes import ShapeFile
from ...settings import Settings
from ...wording import counted, some_of
from ...work.archive import Lazy
from ...work.workers import Workers
from .assembly import Cohort, assemble, nobody_left
from .companions import Companions
from .fields import check_fields
from .rings import is_ring, lacking_wall, wall_file, wall_names
from .structure_annotations import Annotations, NamesByStructure, share_out

T = TypeVar("T")
KnownNames = Sequence[str] | NamesByStructure
"""The landmarks of a stored detector or run: by structure, if it has named ones."""

_OUT_OF_PLANE = 0.05  # In RMS radii.


@dataclass(frozen=True)
class Inputs:
    """One structure of each subject, by ID."""

    files: Mapping[str, Lazy[ShapeFile]]
    companions: Mapping[str, Companions]


def assemble_cohort(
    inputs: Mapping[str, Inputs],
    shared: Mapping[str, Companions],
    settings: Settings,
    work: Workers,
    known: KnownNames | None,
) -> Cohort:
    """`assemble` each structure, and join them. `shared` annotations may lie on any of them.

    A study of one shape has a single structure, called "".
    """
    files = [own.files for own in inputs.values()]
    # One ring is one body, whose thickness would be lost if its walls were aligned apart.
    usual = "together" if "" in inputs else "each"
    names = known if isinstance(known, Mapping) else {}
    if known is None or names:
        inputs = dict(sorted(x for item in inputs.items() for x in _walls(*item, names, work)))
    structures = [name for name in inputs if name]
    _check_known(known, structures)
    align = _alignment(settings.align or usual, structures)
    if "" in inputs:
        listed = None if known is None else list(known)
        cohort = assemble(inputs[""].files, inputs[""].companions, settings, work, listed)
    else:
        cohort = replace(_assemble_each(inputs, shared, settings, work, names), align=align)
    if not cohort.subjects:
        raise nobody_left(work)
    return check_fields(cohort, settings.fields, files)


def _assemble_each(
    inputs: Mapping[str, Inputs],
    shared: Annotations,
    settings: Settings,
    work: Workers,
    names: NamesByStructure,
) -> Cohort:
    files = {name: own.files for name, own in inputs.items()}
    annotated = {name: own.companions for name, own in inputs.items()}
    cohorts, unused = {}, dict(settings.confidence)
    for name, companions in share_out(annotated, shared, files, names).items():
        keys = {name_key(x) for own in companions.values() for x in own.landmarks.names}
        # The last structure refuses the names that none has.
        ours = [x for x in unused if name_key(x) in keys or name == max(inputs)]
        chosen = replace(settings, confidence={x: unused.pop(x) for x in ours})
        with about(name, work):
            cohorts[name] = assemble(files[name], companions, chosen, work, names.get(name))
    return _joined(cohorts, work)


def _walls(
    name: str, inputs: Inputs, known: Collection[str], work: Workers
) -> list[tuple[str, Inputs]]:
    """A structure as it is, or as two if it is a ring."""
    if name in known or not is_ring(inputs.files.values()):
        return [(name, inputs)]
    for id, file in inputs.files.items():
        if issue := lacking_wall(file.load()):
            work.failures.setdefault(id, issue.in_structure(name))
    rings, (inner, outer) = [id for id in inputs.files if id not in work.failures], wall_names(name)
    files = {
        wall: {id: wall_file(inputs.files[id], inner=wall == inner) for id in rings}
        for wall in (inner, outer)
    }
    bare = {id: own.unannotated() for id, own in inputs.companions.items()}
    within = {id: replace(own, outer_wall=outer) for id, own in bare.items()}
    companions: dict[str, Annotations] = {inner: within, outer: bare}
    if name:  # Otherwise these are the subject's, and are shared out with the rest.
        companions = share_out(companions, inputs.companions, files, {})
    return [(wall, Inputs(files[wall], companions[wall])) for wall in files]


def _check_known(known: KnownNames | None, given: Sequence[str]) -> None:
    wanted = list(known) if isinstance(known, Mapping) else []
    if known is not None and (bool(given) != bool(wanted) or not set(wanted) <= set(given)):
        wording = [
            f"{counted(len(names), 'structure')} ({some_of(names, 20)})" if names else "one shape"
            for names in (sorted(wanted), given)
        ]
        raise ShapeCorrespondenceError(
            Issue.of("structures_unlike_source", wanted=wording[0], given=wording[1])
        )


def _alignment(align: str, structures: Sequence[str]) -> str:
    choices = {name_key(name): name for name in ("each", "together", *structures)}
    if name_key(align) not in choices:
        raise ShapeCorrespondenceError(
            f"The setting 'align' is '{align}', and the study has no such structure. Give one of "
            f"{', '.join(choices.values())}."
        )
    return choices[name_key(align)]


def _joined(cohorts: Mapping[str, Cohort], work: Workers) -> Cohort:
    kinds = {cohort.kind: name for name, cohort in cohorts.items()}
    if len(kinds) > 1:
        raise ShapeCorrespondenceError(Issue.of("structures_of_two_kinds", **kinds))
    scans = {name: {scan.id: scan for scan in x.subjects} for name, x in cohorts.items()}
    first = next(iter(cohorts.values()))
    ids = [scan.id for scan in first.subjects if scan.id not in work.failures]
    subjects = [joined_scan({name: own[id] for name, own in scans.items()}) for id in ids]
    issues = {
        id: tuple(_once({name: x.issues[id] for name, x in cohorts.items()}, Issue.in_structure))
        for id in ids
    }
    for scan in subjects:
        if first.kind == "contour" and _is_bent(scan.shape.load()):
            issues[scan.id] += (Issue.of("structures_in_planes"),)
    notes = {name: cohort.study_notes for name, cohort in cohorts.items()}
    return replace(
        first,
        unit="mm" if all(cohort.unit for cohort in cohorts.values()) else None,
        names=tuple(name for cohort in cohorts.values() for name in cohort.names),
        subjects=subjects,
        issues=issues,
        study_notes=list(_once(notes, lambda note, name: f"[{name}] {note}")),
        structures=tuple(cohorts),
    )


def _once(remarks: Mapping[str, Sequence[T]], named: Callable[[T, str], T]) -> Iterator[T]:
    """What holds for every structure is said once, and the rest with its structure's name."""
    first = next(iter(remarks.values()))
    common = [remark for remark in first if all(remark in own for own in remarks.values())]
    yield from common
    for name, own in remarks.items():
        yield from (named(remark, name) for remark in own if remark not in common)


def _is_bent(outlines: Shape) -> bool:
    spreads = np.linalg.eigvalsh(np.cov(outlines.points.T, aweights=outlines.weights))
    return bool(spreads[0] > (_OUT_OF_PLANE * outlines.radius) ** 2)
