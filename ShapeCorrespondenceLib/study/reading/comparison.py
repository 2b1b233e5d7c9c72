"""The checks that compare subjects with each other."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ...errors import ShapeCorrespondenceError
from ...geometry.landmarks import Landmarks
from ...geometry.repair import SEPARATE_PARTS
from ...geometry.subject import Note
from ...wording import some_of
from .inspection import Inspection
from .landmark_checks import without
from .swaps import find_disorder

Inspections = Mapping[str, Inspection]

# The smallest step between units is ten. Growth and species fill the range between two sizes.
_SIZE_GAP = 4.0
_OTHER_UNITS = 5.0
# In `Repaired.bulge`: a patch may be this flat and still bulge to the same side in everyone.
_SHALLOW = 0.15
_WAVERING = 0.3  # Of the median bulge.
_DISORDERS = {
    "swapped": "Its landmarks {} seem to be swapped, and were not used: each lies where other "
    "subjects have the other. Exchange their names.",
    "coincident": "Its landmarks {} lie on one spot, though other subjects have them apart, and "
    "were not used. Place them again.",
    "shuffled": "Its landmarks seem to be in another order than the other subjects', and were not "
    "used. Check their names and order.",
}


@dataclass(frozen=True)
class Comparison:
    notes: dict[str, list[Note]]
    landmarks: dict[str, Landmarks]
    """Those that may steer the fit."""
    overruled: set[str]
    """The subjects whose winding or closure, as judged alone, must be reversed to suit the rest."""
    study_notes: list[str]


def compare(subjects: Inspections) -> Comparison:
    """Hold each of some subjects of one kind against the others."""
    notes, study_notes = _own_notes(subjects), _scale_notes(subjects)
    landmarks = {id: item.landmarks for id, item in subjects.items()}
    for id, note, kept in _order_flags(subjects):
        notes[id].append(note)
        landmarks[id] = kept
    reclosed = dict(_closure_flags(subjects))
    for id, note in (*_size_flags(subjects), *reclosed.items()):
        notes[id].append(note)
    turned = {id for id, item in subjects.items() if item.bulge < 0}
    if _too_flat_to_orient(subjects):
        study_notes.append(
            "The surfaces are too flat to tell their outer side, so their files' winding was kept. "
            "Check that all face the same way."
        )
        return Comparison(notes, landmarks, turned, study_notes)
    for id in turned:
        notes[id].append(Note("Its triangles were wound inward, and were turned."))
    return Comparison(notes, landmarks, set(reclosed), study_notes)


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


def _own_notes(subjects: Inspections) -> dict[str, list[Note]]:
    """Each subject's own notes. Separate parts are no fault if most subjects have them."""
    usual = 2 * sum(SEPARATE_PARTS in item.notes for item in subjects.values()) > len(subjects) > 1
    return {
        id: [note for note in item.notes if not (usual and note == SEPARATE_PARTS)]
        for id, item in subjects.items()
    }


def _scale_notes(subjects: Inspections) -> list[str]:
    unscaled = [id for id, item in subjects.items() if not item.scale]
    if len(unscaled) in (0, len(subjects)):
        return []
    return [
        f"The files of {some_of(unscaled)} have no scale, while the others are in mm. Sizes are "
        "compared as they stand. Give the unit in the column 'units'."
    ]


def _size_flags(subjects: Inspections) -> Iterator[tuple[str, Note]]:
    """The subjects whose size sets them apart from the largest group."""
    radii = np.sort([item.radius for item in subjects.values()])
    groups = np.split(radii, np.flatnonzero(radii[1:] > _SIZE_GAP * radii[:-1]) + 1)
    usual = max(groups, key=len)
    for id, item in subjects.items():
        ratio = item.radius / np.median(usual)
        if not usual[0] <= item.radius <= usual[-1] and max(ratio, 1 / ratio) > _OTHER_UNITS:
            times, word = (ratio, "larger") if ratio > 1 else (1 / ratio, "smaller")
            text = (
                f"It is {float(f'{times:.3g}'):.10g} times {word} than the typical subject, so it "
                "is probably in other units. Give each subject's unit in the column 'units'."
            )
            yield id, Note(text, flag=True)


def _closure_flags(subjects: Inspections) -> Iterator[tuple[str, Note]]:
    """The contours that are open among closed ones, or closed among open ones."""
    closed = 2 * sum(item.closed for item in subjects.values()) >= len(subjects)
    own, usual = ("open", "closed") if closed else ("closed", "open")
    text = (
        f"Its outline is {own} while the others are {usual}, so it was taken as {usual} too. "
        "Check its ends, and say which it is in the column 'closed'."
    )
    return ((id, Note(text, flag=True)) for id, item in subjects.items() if item.closed != closed)


def _too_flat_to_orient(subjects: Inspections) -> bool:
    """Whether open patches bulge so little that only their files can say which side is out."""
    bulges = np.sort([abs(item.bulge) for item in subjects.values()])
    median = bulges[len(bulges) // 2]
    return bool(median < _SHALLOW and bulges[len(bulges) // 10] <= max(_WAVERING * median, 1e-6))


def _order_flags(subjects: Inspections) -> Iterator[tuple[str, Note, Landmarks]]:
    """The subjects whose landmarks are swapped or out of order, and those they can keep."""
    for id, disorder in find_disorder({id: item.layout for id, item in subjects.items()}).items():
        landmarks = subjects[id].landmarks
        names = landmarks.names
        pairs = some_of(f"{names[first]} and {names[second]}" for first, second in disorder.pairs)
        wrong = np.isin(np.arange(len(names)), disorder.pairs) | (not disorder.pairs)
        note = Note(_DISORDERS[disorder.kind].format(pairs), flag=True)
        yield id, note, without(landmarks, wrong)
