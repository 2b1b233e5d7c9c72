"""Owning a results folder, and replacing its contents as a whole.

New results are drafted out of sight. Renaming the draft commits them, and the exchange that follows
can be repeated from any point, so whoever next opens the folder finishes it.
"""

from __future__ import annotations

import json
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from ...errors import ShapeCorrespondenceError
from ...io.files import file_hash
from ..manifest import MANIFEST, PRIVATE, read_manifest, write_manifest

_WRITTEN = ("correspondence", "landmarks", "model", "tests", PRIVATE)
_TABLES = ("subjects.csv", "covariates.csv")
_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


class ResultsFolder:
    """A folder that this process has locked. Get one from `claim` or `reopen`."""

    def __init__(self, path: Path, inputs: Collection[Path] = ()) -> None:
        self.path, self._inputs = path, inputs
        self.cache = path / PRIVATE / "cache"
        self._draft, self._ready, self._incoming = (
            path / PRIVATE / name for name in ("draft", "ready", "incoming")
        )

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """Give an empty folder, whose contents replace the results once the block succeeds."""
        shutil.rmtree(self._draft, ignore_errors=True)
        self._draft.mkdir()
        try:
            yield self._draft
            self.check_edits()
            files = {name: file_hash(self._draft / name) for name in list_files(self._draft, ".")}
            write_manifest(self._draft, read_manifest(self._draft) | {"files": files})
            self._draft.rename(self._ready)
        finally:
            shutil.rmtree(self._draft, ignore_errors=True)
        self.finish_exchange()

    def finish_exchange(self) -> None:
        """Take the old results out, then move committed ones in, with run.json last."""
        outgoing = self.path / PRIVATE / "outgoing.json"
        if self._ready.is_dir():
            if (self.path / MANIFEST).is_file():
                (self.path / MANIFEST).replace(outgoing)
            if outgoing.is_file():
                # Only what a run wrote: anything that the user saved here stays.
                old = json.loads(outgoing.read_bytes())["files"]
                for name in list_files(self.path, *_WRITTEN[:-1]):
                    if name in old:
                        (self.path / name).unlink()
                for path in self.path.iterdir():
                    if path.name in old:
                        path.unlink()
                # Tests come later than run.json's list. A run carries the whole folder over.
                if (self._ready / "tests").is_dir():
                    shutil.rmtree(self.path / "tests", ignore_errors=True)
                outgoing.unlink()
            self._ready.rename(self._incoming)
        if self._incoming.is_dir():
            for name in sorted(list_files(self._incoming, "."), key=lambda name: name == MANIFEST):
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                (self._incoming / name).replace(self.path / name)
            shutil.rmtree(self._incoming)

    def check_edits(self) -> None:
        """Refuse to go on if the only copy of a user's landmarks would be replaced."""
        written = self._written()
        edited = {
            name: digest
            for name in list_files(self.path, "landmarks")
            if (name in written or (self._draft / name).exists())
            and (digest := file_hash(self.path / name)) != written.get(name)
        }
        if edited:
            copied = {file_hash(path) for path in self._inputs if path.suffix == ".json"}
            if at_risk := [name for name, digest in edited.items() if digest not in copied]:
                raise ShapeCorrespondenceError(
                    f"In {self.path}, you have edited {', '.join(at_risk)}, which this run would "
                    "replace. To use your edits, move each file to the study's landmarks folder; "
                    "to drop them, delete it. Then run again."
                )

    def keep_edited_tables(self) -> list[str]:
        """Copy aside the tables that the user has edited here, and say so."""
        notes, written = [], self._written()
        for table in (self.path / name for name in _TABLES if name in written):
            if table.is_file() and (digest := file_hash(table)) != written[table.name]:
                copy = shutil.copyfile(table, table.with_stem(f"{table.stem}-edited-{digest[:6]}"))
                notes.append(
                    f"Your edits to the results' {table.name} were not used, and are kept in "
                    f"{copy.name}. To use them, make them in the study's table."
                )
        return notes

    def record(self, name: str) -> None:
        """Note in run.json that a file, as it is now, is no edit of the user's."""
        manifest = read_manifest(self.path)
        manifest["files"][name] = file_hash(self.path / name)
        write_manifest(self.path, manifest)

    def _written(self) -> dict[str, str]:
        return read_manifest(self.path)["files"] if (self.path / MANIFEST).is_file() else {}


@contextmanager
def claim(
    path: Path, command: str, study: Path, inputs: Collection[Path]
) -> Iterator[ResultsFolder]:
    """Lock a new or empty folder, or one that the same command wrote before."""
    check_claim(path, command, study, inputs)
    with _locked(ResultsFolder(path, inputs)) as folder:
        folder.check_edits()
        yield folder


def check_claim(path: Path, command: str, study: Path, inputs: Collection[Path]) -> None:
    """Refuse a folder in which results would replace anything but their own kind."""
    _check_apart(path, study, inputs)
    if file := next((part for part in (path, *path.parents) if part.is_file()), None):
        raise ShapeCorrespondenceError(f"{file} is a file. Choose a folder for the results.")
    if (path / MANIFEST).is_file():
        _check_command(path, command)
    elif path.exists() and not (path / PRIVATE).is_dir():
        _check_empty(path, study)


@contextmanager
def reopen(path: Path) -> Iterator[ResultsFolder]:
    """Lock a finished folder, to add to it."""
    if not (path / PRIVATE).is_dir():
        read_manifest(path)
    with _locked(ResultsFolder(path)) as folder:
        yield folder


def list_files(root: Path, *folders: str) -> list[str]:
    """The files under some of `root`'s folders, as sorted relative paths with forward slashes."""
    paths = (path for folder in folders for path in (root / folder).rglob("*"))
    return sorted(path.relative_to(root).as_posix() for path in paths if path.is_file())


@contextmanager
def _locked(folder: ResultsFolder) -> Iterator[ResultsFolder]:
    (folder.path / PRIVATE).mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder.path / PRIVATE / "lock").acquire(timeout=0)
    except Timeout as error:
        raise ShapeCorrespondenceError(
            f"Another run is using {folder.path}. Wait for it to end, or choose another folder."
        ) from error
    with lock:
        folder.finish_exchange()
        yield folder


def _check_apart(path: Path, study: Path, inputs: Collection[Path]) -> None:
    root = path.resolve()
    written = [root / name for name in _WRITTEN]
    for source in (study.resolve(), *(file.resolve() for file in inputs)):
        inside = source.is_file() and source.parent == root
        if inside or source == root or any(source.is_relative_to(folder) for folder in written):
            raise ShapeCorrespondenceError(
                f"The results would be written over the input {source}. Choose another folder "
                "for the results."
            )


def _check_command(path: Path, command: str) -> None:
    earlier = read_manifest(path)["command"]
    if earlier != command:
        raise ShapeCorrespondenceError(
            f"{path} holds the results of '{earlier}', which '{command}' would destroy. "
            "Choose another folder."
        )


def _check_empty(path: Path, study: Path) -> None:
    if any(
        item.name not in _LITTER and not study.resolve().is_relative_to(item.resolve())
        for item in path.iterdir()
    ):
        raise ShapeCorrespondenceError(
            f"{path} already holds files that are not results. Choose a new or an empty folder."
        )
