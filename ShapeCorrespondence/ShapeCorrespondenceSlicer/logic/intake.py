"""Filling a study from the scene, a folder or a table."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

import slicer

from ShapeCorrespondenceLib import ShapeCorrespondenceError, Study, host

from ..translation import _
from .conversion import SHAPE_CLASSES
from .jobs import Job, Progress
from .nodes import Node, isMade, nodesOfClass, plainName
from .placed import PlacedLandmarks
from .state import State, Subject
from .study import SceneStudy, copyName
from .units import unitOf

MOST_COPIED_BYTES = 128 * 2**20
"""A study's files travel in the scene up to this size. The copy stays in memory."""

_VOLUME, _POINTS = "vtkMRMLScalarVolumeNode", "vtkMRMLMarkupsFiducialNode"


def addNode(
    study: SceneStudy,
    shape: Node,
    id: str | None,
    image: Node | None,
    landmarks: Node | None,
    planes: Sequence[Node],
    columns: Mapping[str, object],
) -> str:
    """Add one subject, and give its ID."""
    wanted = [(shape, SHAPE_CLASSES), (image, [_VOLUME]), (landmarks, [_POINTS])]
    for node, classes in wanted + [(plane, ["vtkMRMLMarkupsPlaneNode"]) for plane in planes]:
        if node is not None and (isMade(node) or not any(map(node.IsA, classes))):
            raise ShapeCorrespondenceError(
                _("Cannot use '{name}' here. Give a node of your own, of class {classes}.").format(
                    name=node.GetName(), classes=", ".join(classes)
                )
            )
    with study.editing() as state:
        subject = _newSubject(state, id or plainName(shape))
        for column, value in (
            host.as_cells({"units": unitOf(shape, image)}) | dict(columns)
        ).items():
            state.setCell(subject, column, value)
    roles = [("shape", shape), ("image", image), ("landmarks", landmarks)]
    for role, node in roles + [("planes", plane) for plane in planes]:
        study.setNode(subject, role, node)
    return subject.id


def addScene(study: SceneStudy) -> list[str]:
    """Add the scene's shapes that this study lacks, each with the nodes that share its name."""
    used = {study.nodeOf(subject, "shape") for subject in study.subjects}
    shapes = [node for kind in SHAPE_CLASSES for node in _usersNodes(kind) if node not in used]
    if not shapes:
        raise ShapeCorrespondenceError(
            _("The scene has no further segmentations, models or curves. Load some first.")
        )
    volumes = [node for node in _usersNodes(_VOLUME) if not node.IsA("vtkMRMLLabelMapVolumeNode")]
    lists, ids = _usersNodes(_POINTS), []
    role = slicer.vtkMRMLSegmentationNode.GetReferenceImageGeometryReferenceRole()
    images, points = (_namesakes(shapes, nodes) for nodes in (volumes, lists))
    for shape in sorted(shapes, key=lambda node: node.GetName()):
        drawnOn = shape.GetNodeReference(role)
        image = drawnOn if drawnOn in volumes else images.get(shape)
        id = _freeId(study, plainName(shape))
        ids.append(addNode(study, shape, id, image, points.get(shape), (), {}))
    return ids


def addFiles(study: SceneStudy, path: Path, notes: list[str]) -> Job:
    """Add a folder or a table, and put what the user should know of it in `notes`."""
    if path.is_file() and not host.lists_shapes(path):
        notes += _addCovariates(study, path)
        return
    found = Study(path)
    with study.editing() as state:
        known = {host.name_key(subject.id): subject for subject in state.subjects}
        new = []  # Those whose landmarks have yet to be matched by name.
        for entry in found.entries:
            if subject := known.get(host.name_key(entry.id)):
                _checkSame(subject, entry)
            else:
                subject = state.append(entry.id)
            if not study.source(subject, "landmarks"):
                new.append(subject)
            _takeEntry(study, state, subject, entry)
    placed = PlacedLandmarks(study)
    for done, subject in enumerate(new):
        yield Progress(_("Reading landmarks"), done, len(new))
        placed.readable(subject)
    notes += found.notes + matchLandmarks(study, [subject.id for subject in new])
    yield from copyIntoScene(study)


def matchLandmarks(study: SceneStudy, ids: Sequence[str]) -> list[str]:
    """Take up the names of these subjects' landmarks, or match default ones by position."""
    placed, lists, notes = PlacedLandmarks(study), {}, []
    wanted = set(ids)
    for subject in (one for one in study.subjects if one.id in wanted):
        try:
            lists[subject.id] = placed.raw(subject).names
        except ShapeCorrespondenceError as error:
            notes.append(f"{subject.id}: {error}")
    matched = host.match_labels(lists, study.names)
    with study.editing() as state:
        state.names += matched.names
        for subject in (one for one in state.subjects if one.id in matched.aliases):
            subject.aliases = matched.aliases[subject.id]
    return notes + matched.notes


def copyIntoScene(study: SceneStudy) -> Job:
    """Keep a copy of the study's files in the scene; of a large study, only the points placed."""
    files: dict[str, Path] = {}
    needed: dict[str, Path] = {}
    for role, original in {pair for subject in study.subjects for pair in subject.files.items()}:
        path = study.reachable(original)
        folder = copyName(original).partition("/")[0]
        parts = {
            f"{folder}/{part.name}": part for part in host.with_data_file(path) if part.is_file()
        }
        files |= parts
        if role in ("landmarks", "planes") or path != Path(original):
            needed |= parts
    whole = sum(path.stat().st_size for path in files.values()) <= MOST_COPIED_BYTES
    if kept := files if whole else needed:
        yield from study.filesArchive.store(kept)
    else:
        study.filesArchive.clear()
    with study.editing() as state:
        state.filesLeftOut = not whole


def _newSubject(state: State, id: str) -> Subject:
    id = id.strip()
    if not id or any(host.name_key(id) == host.name_key(one.id) for one in state.subjects):
        raise ShapeCorrespondenceError(
            _("Cannot call a subject '{id}'. Give each an ID of its own.").format(id=id)
        )
    return state.append(id)


def _takeEntry(study: SceneStudy, state: State, subject: Subject, entry: host.Entry) -> None:
    """Take up what is new or has changed in a subject's folder. The user's other edits stay."""
    cells = host.cells_of(entry)
    for column in dict.fromkeys(
        [*cells, *(name for name in host.OPTIONS if name in subject.listed)]
    ):
        if cells.get(column) != subject.listed.get(column):
            state.setCell(subject, column, cells.get(column))
    paths = {role: path.as_posix() for role, path in entry.paths.items()}
    for role, path in paths.items():
        if role in subject.files or not (role in subject.listed or study.nodeOf(subject, role)):
            subject.files[role] = path
    subject.listed = cells | dict.fromkeys(paths, "")
    if entry.specimen:
        subject.listed["landmarks"] = entry.specimen


def _checkSame(subject: Subject, entry: host.Entry) -> None:
    """Refuse another subject under a known ID. The same one may have moved."""
    old = subject.files.get("shape", "")
    moved = Path(old).name == entry.shape.name and not Path(old).is_file()
    if not (moved or Path(old) == entry.shape):
        raise ShapeCorrespondenceError(
            _(
                "The study already has another subject called '{id}'. Rename one, or add these "
                "files to a new study."
            ).format(id=entry.id)
        )


def _addCovariates(study: SceneStudy, path: Path) -> list[str]:
    if not study.ids:
        raise ShapeCorrespondenceError(
            _("{name} has no column 'shape'. Add the subjects first.").format(name=path.name)
        )
    rows, notes = host.read_covariates(path, study.ids)
    with study.editing() as state:
        for subject in (one for one in state.subjects if one.id in rows):
            for column, cell in rows[subject.id].items():
                state.setCell(subject, column, cell)
    text = _("{count} of {total} subjects have a row in {name}.")
    return [text.format(count=len(rows), total=len(study.ids), name=path.name), *notes]


def _usersNodes(className: str) -> list[Node]:
    return [n for n in nodesOfClass(className) if not (n.GetHideFromEditors() or isMade(n))]


def _namesakes(shapes: Sequence[Node], nodes: Sequence[Node]) -> dict[Node, Node]:
    """Each shape's node: by its name or, if none has that, less a shared prefix or suffix."""
    if whole := {shape: node for shape in shapes if (node := _namesake(shape, nodes))}:
        return whole
    ours, theirs = ({plainName(node): node for node in group} for group in (shapes, nodes))
    # A lone node may be anybody's: nothing shows that a part of its name is an affix.
    pairs = host.pair_by_affix(ours, theirs) if 1 < len(theirs) == len(nodes) else {}
    return {ours[name]: theirs[other] for name, other in pairs.items()}


def _namesake(shape: Node, nodes: Sequence[Node]) -> Node | None:
    """The one node with the shape's name, which Slicer may have numbered to keep them apart."""
    name = plainName(shape)
    spellings = {name, f"{name}_1", f"{name}_2", f"{name} landmarks", f"{name} image"}
    # Where another shape has the numbered name, as with rat and rat_1, the node is that one's.
    spellings -= {plainName(n) for kind in SHAPE_CLASSES for n in nodesOfClass(kind)} - {name}
    matches = [node for node in nodes if plainName(node) in spellings]
    return matches[0] if len(matches) == 1 else None


def _freeId(study: SceneStudy, name: str) -> str:
    taken = set(map(host.name_key, study.ids))
    numbered = (f"{name} ({number})" for number in range(2, len(taken) + 3))
    return next(id for id in (name, *numbered) if host.name_key(id) not in taken)
