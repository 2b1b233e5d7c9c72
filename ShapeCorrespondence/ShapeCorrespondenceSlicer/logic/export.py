"""Writing a study as the files and the table that the command line reads."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from ShapeCorrespondenceLib import (
    Landmarks,
    Plane,
    Shape,
    ShapeCorrespondenceError,
    host,
    write_image,
    write_landmarks,
    write_planes,
)

from ..translation import _
from . import workspace
from .conversion import planeOf, sliceOf, writeShapeNode, writeVolumeNode
from .jobs import Progress
from .nodes import Node, plainName
from .placed import PlacedLandmarks
from .state import Subject
from .study import SceneStudy

Cells = dict[str, Any]
_SURE_OF_KIND = 3  # Subjects of the other kind, before it cannot be one stray file.


def exportStudy(
    study: SceneStudy, folder: Path, only: Mapping[str, Landmarks] | None = None
) -> Generator[Progress, None, Path]:
    """Write the study and give its table. `only` names some subjects, with landmarks for them."""
    PlacedLandmarks(study).adoptMoved()
    subjects = study.subjects if only is None else [study.subject(id) for id in sorted(only)]
    if not subjects:
        raise ShapeCorrespondenceError(_("The study has no subjects. Add some first."))
    rows = []
    for done, subject in enumerate(subjects):
        yield Progress(_("Preparing subjects"), done, len(subjects))
        row = _bareRow(study, subject)
        if subject.included is not False:
            with naming(subject.id):
                row |= _fileCells(study, subject, folder, only[subject.id] if only else None)
        rows.append(row)
    return host.write_rows(folder, rows)


def exportCovariates(study: SceneStudy, folder: Path) -> Path:
    """The study's table alone, without its files."""
    return host.write_rows(folder, [_bareRow(study, subject) for subject in study.subjects])


def exportPatient(
    folder: Path, shape: Node | Path, image: Node | None, plane: Plane | None, cells: Cells
) -> Path:
    """Write a study of one, and give its table."""
    id = host.subject_id(shape) if isinstance(shape, Path) else plainName(shape)
    row = {"id": id, **cells, **_shapeCells(shape, folder, id, cells.get("segment"), plane)}
    if image:
        row["image"] = writeVolumeNode(image, folder / "images" / host.file_stem(id))
    return host.write_rows(folder, [row])


def readShape(study: SceneStudy, subject: Subject) -> Shape:
    """A subject's shape as a run reads it, in its own coordinates."""
    closed = subject.answer("closed")
    with workspace.scratch() as folder, naming(subject.id):
        cells = _ownShapeCells(study, subject, folder)
        return host.read_subject(cells["shape"], subject.id, cells["segment"], closed)


def checkKind(study: SceneStudy, kind: str) -> None:
    """Refuse a study of contours where surfaces are wanted, and the reverse."""
    others = 0
    for subject in study.subjects[:_SURE_OF_KIND]:
        with suppress(ShapeCorrespondenceError):  # The run reports those that cannot be read.
            if readShape(study, subject).kind == kind:
                return
            others += 1
    if others and kind == "contour":
        raise ShapeCorrespondenceError(
            _(
                "These subjects are surfaces. Use Surface Correspondence or, to cut segments into "
                "contours, choose a slice under Subjects."
            )
        )
    if others:
        raise ShapeCorrespondenceError(
            _("These subjects are contours. Use Contour Correspondence.")
        )


@contextmanager
def naming(id: str) -> Iterator[None]:
    """Put a subject's ID before what goes wrong."""
    try:
        yield
    except ShapeCorrespondenceError as error:
        raise ShapeCorrespondenceError(f"{id}: {error}") from error


def _bareRow(study: SceneStudy, subject: Subject) -> Cells:
    # The table must name a shape for everyone, even where it will not be read.
    blanks = dict.fromkeys(study.state.covariates, "")
    return {"id": subject.id, "shape": "unread", **blanks, **subject.columns}


def _fileCells(
    study: SceneStudy, subject: Subject, folder: Path, landmarks: Landmarks | None
) -> Cells:
    stem = host.file_stem(subject.id)
    cells = _ownShapeCells(study, subject, folder)
    cells |= {role: study.file(subject, role) for role in ("image", "landmarks", "planes")}
    if image := study.nodeOf(subject, "image"):
        cells["image"] = writeVolumeNode(image, folder / "images" / stem)
    if planes := [plane for node in study.planeNodes(subject) if (plane := planeOf(node))]:
        cells["planes"] = folder / "planes" / f"{stem}.mrk.json"
        write_planes(cells["planes"], planes)
    try:
        landmarks = PlacedLandmarks(study).of(subject) if landmarks is None else landmarks
    except ShapeCorrespondenceError:
        if study.nodeOf(subject, "landmarks"):
            raise
        return cells  # The run reads the damaged file too, and fails this subject alone.
    cells["landmarks"] = None
    if landmarks.present.any():
        cells["landmarks"] = folder / "landmarks" / f"{stem}.mrk.json"
        write_landmarks(cells["landmarks"], landmarks, unit=None)
    return cells


def _ownShapeCells(study: SceneStudy, subject: Subject, folder: Path) -> Cells:
    source = study.source(subject, "shape")
    if source is None:
        raise ShapeCorrespondenceError(
            _("Its node has been deleted from the scene. Remove the subject, or add it again.")
        )
    segment = subject.columns.get("segment") or study.settings.segment
    plane = Plane(*np.array(subject.slice)) if subject.slice else None
    return _shapeCells(source, folder, subject.id, segment, plane)


def _shapeCells(
    source: Node | Path, folder: Path, id: str, segment: str | None, plane: Plane | None
) -> Cells:
    stem, path = folder / "shapes" / host.file_stem(id), source
    if not isinstance(source, Path):
        path = writeShapeNode(source, stem, segment, voxels=plane is not None)
    if plane is None or (mask := host.read_segment(path, segment)) is None:
        return {"shape": path, "segment": segment}
    cut = sliceOf(mask, plane)
    if not cut.values.any():
        raise ShapeCorrespondenceError(
            _("Its segment does not reach the chosen slice. Choose another slice for it.")
        )
    path = folder / "slices" / f"{host.file_stem(id)}.nrrd"
    write_image(path, cut)
    return {"shape": path, "segment": "1"}
