"""Owning a results folder, and replacing its contents all at once.

New files are drafted out of sight, and the old ones are moved aside. Renaming the draft then
commits it. Whoever next opens the folder finishes an exchange that broke off after that point, and
undoes one that broke off before it. The user's own files never move.
"""

from __future__ import annotations

import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from filelock import FileLock, Timeout

from ...errors import ShapeCorrespondenceError
from ...io.files import file_hash
from ...work.atomic import move, patiently
from ..manifest import read_manifest, write_manifest
from ..overwrite import check_empty, is_users, keep_aside
from ..result_files import ANALYSIS_FOLDERS, MANIFEST, PRIVATE, REPORT, TEST_FILES

_WRITTEN = ("correspondence", "landmarks", "curves", "model", *ANALYSIS_FOLDERS, PRIVATE)


class ResultsFolder:
    """A folder that this process has locked. Get one from `claim` or `reopen`."""

    def __init__(self, path: Path, inputs: Collection[Path] = ()) -> None:
        self.path, self._inputs = path, inputs
        self.cache = path / PRIVATE / "cache"
        self._draft, self._outgoing, self._incoming = (
            path / PRIVATE / name for name in ("draft", "outgoing", "incoming")
        )

    @contextmanager
    def replacing(self, *, whole: bool = True) -> Iterator[Path]:
        """Give an empty folder, whose contents replace the results once the block succeeds.

        Unless `whole`, they replace only the files and the analyses of the same names.
        """
        shutil.rmtree(self._draft, ignore_errors=True)
        self._draft.mkdir()
        try:
            yield self._draft
            old = self._replaced(whole)
            self.keep_edits(whole=whole)
            kept = {name: digest for name, digest in self._written().items() if name not in old}
            new = {name: file_hash(self._draft / name) for name in self._drafted()}
            files = {"files": dict(sorted((kept | new).items())), "tests_recorded": True}
            write_manifest(self._draft, read_manifest(self._draft if whole else self.path) | files)
            for name in (MANIFEST, *old):
                if (self.path / name).is_file():
                    move(self.path / name, self._outgoing / name)
            move(self._draft, self._incoming)
        finally:
            shutil.rmtree(self._draft, ignore_errors=True)
            self.finish_exchange()

    def finish_exchange(self) -> None:
        """Move committed files in, or else the old ones back, with run.json last."""
        source = self._incoming if self._incoming.is_dir() else self._outgoing
        for name in sorted(list_files(source, "."), key=lambda name: name == MANIFEST):
            move(source / name, self.path / name)
        for folder in filter(Path.is_dir, (self._outgoing, self._incoming)):
            patiently(shutil.rmtree, folder)

    def keep_edits(self, *, whole: bool = True) -> list[str]:
        """Copy aside the user's work among the files that are to be replaced, and say so.

        Edited landmarks are refused instead, unless the study has them: they were meant to count.
        """
        written = set(self._written().values())
        edited = [name for name in self._replaced(whole) if is_users(self.path / name, written)]
        if marks := [name for name in edited if name.startswith(("landmarks/", "curves/"))]:
            copied = {file_hash(path) for path in self._inputs if path.suffix == ".json"}
            if at_risk := [name for name in marks if is_users(self.path / name, copied)]:
                raise ShapeCorrespondenceError(
                    f"In {self.path}, you have edited {', '.join(at_risk)}, which this run would "
                    "replace. To use your edits, move each file to the study's folder of the same "
                    "name; to drop them, delete it. Then run again."
                )
        return [
            f"Your edits to the results' {name} were not used, and are kept in "
            f"{keep_aside(self.path / name).name}. To use them, make them in the study's table "
            "or files."
            for name in edited
            if name not in marks
        ]

    def _drafted(self) -> list[str]:
        names = list_files(self._draft, ".")
        return [name for name in names if name != MANIFEST and not name.startswith(PRIVATE)]

    def _replaced(self, whole: bool) -> list[str]:
        """The files that are there now, and that the draft will put an end to."""
        drafted = set(self._drafted())
        anew = {PurePosixPath(x).parent for x in drafted if x.split("/")[0] in ANALYSIS_FOLDERS}
        ended = {name for name in self._written() if whole or PurePosixPath(name).parent in anew}
        # A name in run.json counts only if it is found here, so it cannot lead out of the folder.
        present = {path.name for path in self.path.iterdir()}
        present.update(list_files(self.path, *_WRITTEN[:-1]))
        return sorted(name for name in drafted | ended & present if (self.path / name).exists())

    def _written(self) -> dict[str, str]:
        """The hash of each file as the product wrote it."""
        if not (self.path / MANIFEST).is_file():
            return {}
        manifest = read_manifest(self.path)
        if manifest.get("tests_recorded"):
            return manifest["files"]
        # Release 0.1.0 recorded nothing that a test wrote, and listed users' files among the tests.
        tests = [x for x in list_files(self.path, "tests") if x.split("/", 2)[-1] in TEST_FILES]
        later = [name for name in (REPORT, *tests) if (self.path / name).is_file()]
        return {
            name: digest
            for name, digest in manifest["files"].items()
            if name != MANIFEST and not name.startswith("tests/")
        } | {name: file_hash(self.path / name) for name in later}


@contextmanager
def claim(
    path: Path, command: str, study: Path, inputs: Collection[Path]
) -> Iterator[ResultsFolder]:
    """Lock a new or empty folder, or one that the same command wrote before."""
    check_claim(path, command, study, inputs)
    with _locked(ResultsFolder(path, inputs)) as folder:
        check_claim(path, command, study, inputs)  # An unfinished exchange hides run.json.
        yield folder


def check_claim(path: Path, command: str, study: Path, inputs: Collection[Path]) -> None:
    """Refuse a folder in which results would replace anything but their own kind."""
    _check_apart(path, study, inputs)
    if (path / MANIFEST).is_file():
        if (earlier := read_manifest(path)["command"]) != command:
            raise ShapeCorrespondenceError(
                f"{path} holds the results of '{earlier}', which '{command}' would destroy. "
                "Choose another folder."
            )
    elif not (path / PRIVATE).is_dir():
        check_empty(path, study)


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
