"""Finding a study's files in its folder, by ID."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...errors import ShapeCorrespondenceError
from ...io import names
from ...io.files import reading
from ...io.formats.morphometric import EXPORT_MARK
from ...io.landmarks import parse_point_lists
from ...io.names import extension, name_key, subject_id
from ...wording import some_of

# A role -> its folder, and the extensions that belong there.
ROLES = {
    "shape": ("shapes", names.SHAPES),
    "image": ("images", names.IMAGES),
    "landmarks": ("landmarks", names.POINT_LISTS),
    "planes": ("planes", names.MARKUPS),
}
_SEGMENTATIONS = (".seg.nrrd", ".seg.nhdr")
# The shapes in a folder are its files of the first of these kinds that it has.
_IN_SHAPES = ((*names.MESHES, *names.IMAGES, ".mrk.json", ".csv", ".tps"), names.SHAPES)
_IN_FLAT_FOLDER = (
    (*names.MESHES, *_SEGMENTATIONS),
    names.VOLUMES,
    names.PICTURES,
    (".csv",),
    (".tps",),
)


@dataclass
class Found:
    """The files of one role."""

    paths: dict[str, Path] = field(default_factory=dict)
    """By the `name_key` of the ID. A specimen of a .tps file may be there under several."""
    ids: dict[str, str] = field(default_factory=dict)
    """Each subject's ID as it is spelled, by its `name_key`."""

    def add(self, path: Path, ids: Sequence[str]) -> None:
        if other := self.ids.get(key := name_key(ids[0])):
            raise ShapeCorrespondenceError(
                f"One ID is used twice: '{other}' in {self.paths[key].name} and '{ids[0]}' in "
                f"{path.name}. IDs must differ in more than letter case. Rename or remove one."
            )
        self.paths[key], self.ids[key] = path, ids[0]
        for alias in ids[1:]:
            self.paths.setdefault(name_key(alias), path)


def find_table(folder: Path) -> Path | None:
    """A folder's subjects.csv, or the same in another format."""
    tables = [path for path in _files(folder, names.TABLES) if _is_table(path)]
    if len(tables) > 1 and extension(tables[0]) != ".csv":
        raise ShapeCorrespondenceError(
            f"{folder} has both {tables[0].name} and {tables[1].name}. Keep one of them."
        )
    return tables[0] if tables else None


def find_files(folder: Path) -> tuple[dict[str, Found], list[str]]:
    """The files of each role, in their own folders or side by side, and notes on the rest."""
    inner = {path.name.lower(): path for path in _contents(folder) if path.is_dir()}
    files = {
        role: _files(inner[name], known) if name in inner else []
        for role, (name, known) in ROLES.items()
    }
    flat = "shapes" not in inner
    candidates = _files(folder, names.SHAPES) if flat else files["shape"]
    candidates = [path for path in candidates if not _is_table(path)]
    files["shape"] = _shapes_among(candidates, _IN_FLAT_FOLDER if flat else _IN_SHAPES)
    rest = sorted(set(candidates) - set(files["shape"]))
    if flat and "landmarks" not in inner:
        keys = {name_key(subject_id(path)) for path in files["shape"]}
        files["landmarks"] = [path for path in rest if _holds_landmarks(path, keys)]
    ignored = [path.name for path in sorted(set(rest) - set(files["landmarks"]))]
    found = {role: _by_id(paths) for role, paths in files.items()}
    return found, [f"Ignored {some_of(ignored)}."] if ignored else []


def _contents(folder: Path) -> list[Path]:
    try:
        # Dots start the files that systems hide, and ~$ those that mark a spreadsheet as open.
        return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    except OSError as error:
        raise ShapeCorrespondenceError(
            f"Cannot list {folder}: {error.strerror}. Check the path and its permissions."
        ) from error


def _files(folder: Path, known: Collection[str]) -> list[Path]:
    return [path for path in _contents(folder) if extension(path) in known and not path.is_dir()]


def _is_table(path: Path) -> bool:
    return extension(path) in names.TABLES and name_key(subject_id(path)) == "subjects"


def _shapes_among(paths: list[Path], kinds: Sequence[Collection[str]]) -> list[Path]:
    textured = {subject_id(path) for path in paths if extension(path) in (".obj", ".ply")}
    paths = [
        path
        for path in paths
        if not (extension(path) in names.PICTURES and subject_id(path) in textured)
    ]
    groups = ([path for path in paths if extension(path) in kind] for kind in kinds)
    return next(filter(None, groups), [])


def _holds_landmarks(path: Path, keys: Collection[str]) -> bool:
    if extension(path) in (*names.COLUMNS, ".json"):
        return name_key(subject_id(path)) in keys
    if extension(path) == ".tps" and os.access(path, os.R_OK):
        return EXPORT_MARK.encode() not in path.read_bytes()
    return extension(path) in names.POINT_LISTS


def _by_id(paths: list[Path]) -> Found:
    found = Found()
    for path in paths:
        for ids in _specimen_ids(path):
            found.add(path, ids)
    return found


def _specimen_ids(path: Path) -> list[tuple[str, ...]]:
    """What each specimen in a file is called: by the file's name, unless there are many."""
    if extension(path) != ".tps":
        return [(subject_id(path),)]
    try:
        with reading(path):
            specimens = parse_point_lists(path)
    except ShapeCorrespondenceError:
        specimens = []  # Reading it for its subject will say what is wrong.
    if len(specimens) < 2:
        return [(subject_id(path),)]
    if not all(specimen.ids for specimen in specimens):
        raise ShapeCorrespondenceError(
            f"{path.name} holds {len(specimens)} specimens, and not all have a name. "
            "Add a line ID=, with the subject's ID, to each."
        )
    return [specimen.ids for specimen in specimens]
