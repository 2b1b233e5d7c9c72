"""A cohort of several structures, from each one's inputs."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from ...core.issues import Issue
from ...core.structures import joined_scan
from ...correspondence.structures import about
from ...errors import ShapeCorrespondenceError
from ...geometry.landmarks import Landmarks
from ...geometry.shape import Shape
from ...io.names import name_key
from ...io.shapes import ShapeFile
from ...settings import Settings, check_structure_names
from ...wording import counted, some_of
from ...work.archive import Lazy
from ...work.workers import Workers
from .structure_landmarks import Lists, landmarks_by_structure

if TYPE_CHECKING:
    from .cohort import Cohort, Companions

T = TypeVar("T")
KnownNames = Sequence[str] | Mapping[str, Sequence[str]]
"""The landmarks of a stored detector or run: by structure, if it has named ones."""

_OUT_OF_PLANE = 0.05  # In RMS radii.


@dataclass(frozen=True)
class Inputs:
    """One structure of each subject, by ID."""

    files: Mapping[str, Lazy[ShapeFile]]
    companions: Mapping[str, Companions]


def assemble_structures(
    inputs: Mapping[str, Inputs],
    shared: Lists,
    settings: Settings,
    work: Workers,
    known: KnownNames | None,
    assemble: Callable[..., Cohort],
) -> Cohort:
    """`assemble` each structure, and join them. `shared` landmarks may lie on any of them.

    A study of one shape has a single structure, called "".
    """
    _check_known(known, [name for name in inputs if name])
    if "" in inputs:
        _alignment(settings.align, ())
        return assemble(inputs[""].files, inputs[""].companions, settings, work, known)
    align, names = _alignment(settings.align, list(inputs)), dict(known or {})  # type: ignore[arg-type]
    matched, whole = landmarks_by_structure(
        {
            name: {id: x.landmarks for id, x in own.companions.items()}
            for name, own in inputs.items()
        },
        shared,
        {name: own.files for name, own in inputs.items()},
        names,
    )
    cohorts, unused = {}, dict(settings.confidence)
    for name, own in sorted(inputs.items()):
        matching, keys = matched[name], set(map(name_key, matched[name].names))
        companions = {
            id: replace(
                x,
                landmarks=matching.landmarks.get(id, Landmarks.missing()),
                issues=(*x.issues, *whole.issues.get(id, ()), *matching.issues.get(id, ())),
            )
            for id, x in own.companions.items()
        }
        # The last structure refuses the names that none has.
        ours = [x for x in unused if name_key(x) in keys or name == max(inputs)]
        chosen = replace(settings, confidence={x: unused.pop(x) for x in ours})
        with about(name, work):
            cohorts[name] = assemble(own.files, companions, chosen, work, names.get(name))
    return replace(_joined(cohorts, work), align=align)


def by_structure(shapes: Mapping[str, Shape | Mapping[str, Shape]]) -> dict[str, dict[str, Shape]]:
    """Shapes in memory by structure, then by ID."""
    named = {id: own if isinstance(own, Mapping) else {"": own} for id, own in shapes.items()}
    names = sorted({name for own in named.values() for name in own}) or [""]
    if names != [""]:
        check_structure_names([name for name in names if name])
    for id, own in named.items():
        if own.keys() != set(names) or not all(isinstance(x, Shape) for x in own.values()):
            raise ShapeCorrespondenceError(
                f"Item {id} of the shapes is not like the others. Give every subject a dict with a "
                f"Contour or a Surface under each of {some_of(filter(None, names))}."
            )
    return {name: {id: own[name] for id, own in named.items()} for name in names}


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


def _alignment(align: str | None, structures: Sequence[str]) -> str:
    choices = {name_key(name): name for name in ("each", "together", *structures)}
    if name_key(align or "each") not in choices:
        raise ShapeCorrespondenceError(
            f"The setting 'align' is '{align}', and the study has no such structure. Give one of "
            f"{', '.join(choices.values())}."
        )
    return choices[name_key(align or "each")]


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
    for scan in subjects if first.kind == "contour" else ():
        if _is_bent(scan.shape.load()):
            issues[scan.id] += (Issue.of("structures_in_planes"),)
    notes = {name: cohort.study_notes for name, cohort in cohorts.items()}
    return replace(
        first,
        unit="mm" if all(cohort.unit for cohort in cohorts.values()) else None,
        names=tuple(name for cohort in cohorts.values() for name in cohort.names),
        subjects=subjects,
        issues=issues,
        study_notes=list(_once(notes, lambda note, name: f"[{name}] {note}")),
        ids=sorted({id for cohort in cohorts.values() for id in cohort.ids}),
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
