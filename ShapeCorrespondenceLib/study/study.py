"""A study: which files and which values belong to which subject."""

from __future__ import annotations

import copy
import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..errors import ShapeCorrespondenceError
from ..io.files import reading
from ..io.images import with_data_file
from ..io.landmarks import parse_point_lists
from ..io.names import TABLES, extension, name_key, subject_id
from ..limits import check_limit
from ..wording import some_of
from .reading.columns import Row, as_path, file_key, is_broken, match_rows, person_of, read_rows
from .reading.pairing import ROLES, Found, find_files, find_table


class EmptyStudy(ShapeCorrespondenceError):
    """A study has no shapes."""


@dataclass(frozen=True)
class Entry:
    """One subject's files, and its line of the table."""

    id: str
    shape: Path
    image: Path | None = None
    landmarks: Path | None = None
    planes: Path | None = None
    side: str | None = None
    """"left" or "right"."""
    units: float | None = None
    """The size in mm of the unit that its files are in."""
    segment: str | None = None
    closed: bool | None = None
    include: bool | None = None
    covariates: dict[str, str] = field(default_factory=dict)

    @property
    def person(self) -> str | None:
        return person_of(self.covariates)

    @property
    def broken(self) -> bool | None:
        return is_broken(self.covariates)

    @property
    def paths(self) -> dict[str, Path]:
        """The files that it has, by role."""
        return {role: path for role in ROLES if (path := getattr(self, role))}


class Study:
    """The subjects in a folder or a table. Files are paired here, and read later.

    `path` is a folder with `shapes/` and optionally `images/`, `landmarks/`, `planes/` and
    `subjects.csv`; a folder of meshes with their landmark files; or a CSV or xlsx table with the
    columns `id`, `shape`, `image`, `landmarks` and `planes`.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).resolve()
        self.notes: list[str] = []
        """Sentences about files and rows that were not paired."""
        if not self.path.exists():
            raise ShapeCorrespondenceError(f"There is no study at {self.path}. Check the path.")
        if self.path.is_dir():
            self._table = find_table(self.path)
            entries = self._in_folder(self.path, read_rows(self._table) if self._table else [])
        elif extension(self.path) in TABLES:
            self._table = self.path
            entries = _in_table(self.path)
        else:
            raise ShapeCorrespondenceError(
                f"{self.path.name} is not a study. Give its folder, or a CSV or xlsx table."
            )
        if not entries:
            raise EmptyStudy(
                f"There are no shapes in {self.path}. Put a mesh, label image or outline for each "
                "subject in a folder called 'shapes', or list them in a table's column 'shape'."
            )
        check_limit("subjects", len(entries))
        self.entries = sorted(entries, key=lambda entry: entry.id)

    @property
    def ids(self) -> list[str]:
        return [entry.id for entry in self.entries]

    @property
    def covariates(self) -> dict[str, dict[str, str]]:
        """Each subject's other columns, as text. Everyone has every column."""
        return {entry.id: entry.covariates for entry in self.entries}

    @property
    def files(self) -> list[Path]:
        """Every input file."""
        paths = {path for entry in self.entries for path in entry.paths.values()}
        files = {file for path in paths for file in with_data_file(path)}
        return sorted(files | {self._table} if self._table else files)

    def only(self, ids: Iterable[str]) -> Study:
        """The same study with some of its subjects."""
        wanted = {name_key(id): id for id in ids}
        if unknown := sorted(wanted.keys() - set(map(name_key, self.ids))):
            raise ShapeCorrespondenceError(
                f"The study has no subject '{wanted[unknown[0]]}'. Use one of {some_of(self.ids)}."
            )
        subset = copy.copy(self)
        subset.entries = [entry for entry in self.entries if name_key(entry.id) in wanted]
        return subset

    def _in_folder(self, folder: Path, rows: list[Row]) -> list[Entry]:
        found, self.notes = find_files(folder)
        entries = [_paired(row, folder, found) for row in rows if "shape" in row.files]
        taken = {entry.shape for entry in entries}
        keys = {name_key(entry.id) for entry in entries}
        shapes = found["shape"]
        ids = [
            id
            for key, id in shapes.ids.items()
            if key not in keys and shapes.paths[key] not in taken
        ]
        matched, notes = match_rows(ids, [row for row in rows if "shape" not in row.files])
        self.notes += notes
        blank = Row("", covariates=dict.fromkeys(rows[0].covariates if rows else (), ""))
        entries += [_paired(replace(matched.get(id, blank), id=id), folder, found) for id in ids]
        if rows and (absent := [id for id in ids if id not in matched]):
            self.notes.append(f"The table has no row for {some_of(absent)}.")
        if entries:
            self._note_unpaired(found, entries)
        return entries

    def _note_unpaired(self, found: dict[str, Found], entries: list[Entry]) -> None:
        for role in ("image", "landmarks", "planes"):
            used = {entry.paths.get(role) for entry in entries}
            unused = sorted(set(found[role].paths.values()) - used)
            if not unused:
                continue
            sentence = f"No shape has the ID of {some_of(path.name for path in unused)}."
            if role != "image" and used == {None}:
                if extension(unused[0]) == ".tps":
                    with reading(unused[0]):
                        parse_point_lists(unused[0])  # Damage would hide its specimens' IDs.
                raise ShapeCorrespondenceError(
                    f"{sentence} Name each file of {role} after its subject, such as "
                    f"{entries[0].id}{extension(unused[0])}; in a .tps file, set ID=."
                )
            self.notes.append(f"{sentence} Rename such files after their subjects to use them.")


def _in_table(path: Path) -> list[Entry]:
    rows = read_rows(path)
    if bare := [row.id for row in rows if "shape" not in row.files]:
        raise ShapeCorrespondenceError(
            f"{path.name} names no shape for {some_of(bare)}. Give each file in a column 'shape', "
            "or give the study's folder instead."
        )
    return [_paired(row, path.parent, {role: Found() for role in ROLES}) for row in rows]


def _paired(row: Row, folder: Path, found: dict[str, Found]) -> Entry:
    """A row with the files that it names, and otherwise those that have its ID."""
    paths = {role: files.paths.get(name_key(row.id)) for role, files in found.items()}
    for role, cell in row.files.items():
        path = folder / as_path(cell)
        # Within a study's folder, a file's name or its ID is enough.
        known = None if os.access(path, os.F_OK) else found[role].paths.get(file_key(cell))
        paths[role] = known or path
    shape, image, landmarks, planes = (paths[role] for role in ROLES)
    assert shape is not None
    # Subjects that share a label map share its grey image.
    image = image or found["image"].paths.get(name_key(subject_id(shape)))
    landmarks = landmarks or (shape if extension(shape) == ".tps" else None)
    return Entry(row.id, shape, image, landmarks, planes, **row.options, covariates=row.covariates)
