"""Keeping results in step with the study that they came from."""

from __future__ import annotations

import json
import ntpath
import posixpath
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ..core.issues import Acceptance, Issue, held_back
from ..errors import ShapeCorrespondenceError
from ..io.files import write_json
from ..io.images import input_hash
from ..io.measurements import read_definitions
from ..measurements.definitions import as_tables
from ..wording import some_of
from .current import Inputs, first_change
from .entry import Entry
from .manifest import read_manifest
from .reading.columns import OPTIONS, Row, is_broken, match_rows, read_rows
from .reading.curve_files import place_of
from .reading.places import locate
from .result_files import MANIFEST, PRIVATE
from .results import Results
from .study import EmptyStudy, Study

# Not in run.json, which is shared: a path can name a person or a project.
POINTER = Path(PRIVATE, "study.json")


@dataclass(frozen=True)
class Update:
    """What has happened to a study that leaves its results current."""

    covariates: dict[str, dict[str, str]] | None = None
    """By ID, if any were edited."""
    notes: tuple[str, ...] = ()


def remember_study(folder: Path, study: Study, draft: Path | None = None) -> None:
    """Note, in `folder` or its `draft`, where the study is and how each subject was read."""
    options = {entry.id: _options_of(vars(entry), entry.covariates) for entry in study.entries}
    pointer = {"results": str(folder.resolve()), "study": str(study.path), "options": options}
    if study.places.keys() != {"path"}:
        pointer["places"] = {name: str(place) for name, place in study.places.items()}
    write_json((draft or folder) / POINTER, pointer)


def check_same_study(folder: Path, study: Study, hashes: Inputs) -> None:
    """Refuse to replace the results of another study.

    A study is the same if it has most of the same shapes, or some of the same IDs in the same
    place. IDs alone do not tell: many cohorts have an s01.
    """
    if not (folder / MANIFEST).is_file():
        return
    before, kind = (read_manifest(folder)[name] for name in ("inputs", "kind"))
    if study.landmarks_alone and kind != "landmarks":
        raise ShapeCorrespondenceError(
            f"{folder} holds the results of {kind}s, and the study now has only landmarks. Put "
            "its shapes back, or choose another folder."
        )
    shapes = {files["shape"] for files in hashes.values()}
    shared = sum(files.get("shape") in shapes for files in before.values())
    if 2 * shared > len(before):
        return
    with suppress(ShapeCorrespondenceError):
        here = any(study.path in places.values() for places in _read_pointer(folder)[0])
        if here and (shared or before.keys() & set(study.ids)):
            return
    raise ShapeCorrespondenceError(
        f"{folder} holds the results of another study ({some_of(before)}), which this one would "
        "replace. Choose another folder, or delete that one."
    )


def check_current(results: Results) -> Update:
    """Refuse results whose subjects, files or options have changed in their study.

    Results outlive their study, its table, and its shapes if all of those have been put away.
    """
    if not (results.folder / POINTER).is_file():
        return Update()
    candidates, options = _read_pointer(results.folder)
    places = next((one for one in candidates if all(map(Path.exists, one.values()))), None)
    if not places:
        gone = next(path for path in candidates[0].values() if not path.exists())
        note = (
            f"The study is no longer at {gone}, so the subjects and covariates are as they "
            "were at the run. To take up later edits, run again from where the study is now."
        )
        return Update(notes=(note,))
    stored = results.covariates.to_dict("index")
    table = locate(places)[1]
    rows = match_rows(list(stored), read_rows(table, list(stored)))[0] if table else {}
    study = _study(places, results)
    entries = {entry.id: entry for entry in study.entries} if study else {}
    if change := (
        _changed_options(results, options, rows)
        or _changed_files(results, entries)
        or _changed_scheme(results, study)
        or _changed_definitions(results, places)
    ):
        raise ShapeCorrespondenceError(
            f"{change} Run again first: only what the change affects is recomputed. To use these "
            f"results as they are, delete {results.folder / POINTER}."
        )
    later = [id for id, entry in entries.items() if id not in stored and entry.include is not False]
    notes = (f"The study also has {some_of(later)}, which this run lacks.",) if later else ()
    if not rows:
        return Update(notes=notes)
    blank = dict.fromkeys(next(iter(rows.values())).covariates, "")
    current = {id: rows[id].covariates if id in rows else blank for id in stored}
    return Update(None if current == stored else current, notes)


def _read_pointer(folder: Path) -> tuple[list[dict[str, Path]], Inputs]:
    """Where the study's parts may be, first as if moved with the results; and its options."""
    pointer = None
    with suppress(OSError, ValueError):
        pointer = json.loads((folder / POINTER).read_bytes())
    match pointer:
        case {"study": str(study), "results": str(results), "options": dict(options)}:
            places = dict(pointer or {}).get("places", {"path": study})
            candidates = [{name: Path(place) for name, place in places.items()}]
            with suppress(ValueError):  # No relative path leads to another drive.
                moved = {
                    name: (folder.resolve() / _relative(place, results)).resolve()
                    for name, place in places.items()
                }
                candidates.insert(0, moved)
            return candidates, options
    raise ShapeCorrespondenceError(f"{folder / POINTER} is damaged. Run again to mend it.")


def _relative(place: str, start: str) -> Path:
    """The way between two absolute paths, which another system may have written."""
    system = ntpath if ntpath.splitdrive(start)[0] else posixpath
    return Path(*system.relpath(place, start).split(system.sep))


def _study(places: Mapping[str, Path], results: Results) -> Study | None:
    """The study, unless its shapes have been put away."""
    try:
        study = Study(**places).with_structures(results.settings.structures)
    except EmptyStudy:
        return None
    return None if study.landmarks_alone and results.kind != "landmarks" else study


def _changed_scheme(results: Results, study: Study | None) -> str | None:
    if not study or results.command != "run" or "scheme_files" not in results.info:
        return None
    now = {path.name: input_hash(path) for path in study.scheme_files.values()}
    return first_change({"": results.info["scheme_files"]}, {"": now})


def _changed_options(results: Results, before: Inputs, rows: Mapping[str, Row]) -> str | None:
    if not rows:
        return None
    for id in results.covariates.index:
        if id not in rows and id in results.left_out:
            continue
        row = rows.get(id, Row(id))
        include = {"include": _inclusion_changed(id, row.options.get("include"), results) or None}
        now = _options_of(row.options, row.covariates) | include
        if change := first_change({id: before.get(id, {})}, {id: now}):
            return change
    return None


def _changed_files(results: Results, entries: Mapping[str, Entry]) -> str | None:
    at_hand = [id for id in results.subjects.index if id in entries and entries[id].shape.is_file()]
    if not at_hand:
        return None
    hash_of = cache(input_hash)
    now: dict[str, dict[str, str]] = {id: {} for id in at_hand}
    for id in at_hand:
        with suppress(ShapeCorrespondenceError):  # A run has no hashes of such a subject either.
            now[id] = {role: hash_of(path) for role, path in entries[id].inputs.items()}
    # Deleting a subject that the model left out changes nothing.
    before = {id: results.info["inputs"].get(id, {}) for id in (*results.ids, *at_hand)}
    return first_change(before, now)


def _changed_definitions(results: Results, places: Mapping[str, Path]) -> str | None:
    path = place_of("measurements", places)
    # A file that is put away with the shapes leaves its measurements as they were.
    if not path or as_tables(read_definitions(path)) == results.info.get("own_definitions", {}):
        return None
    return "The definitions of the measurements have changed since this run."


def _options_of(values: Mapping[str, Any], covariates: Mapping[str, str]) -> dict[str, Any]:
    options = {name: values.get(name) for name in OPTIONS if name != "include"}
    return options | {"broken": is_broken(covariates)}


def _inclusion_changed(subject: str, include: Acceptance | None, results: Results) -> bool:
    status = results.left_out.get(subject, "ok")
    if status == "excluded":
        return include is not False
    accepted = include is True
    if include == "landmarks":
        codes = results.subjects.get("issues", {}).get(subject, "").split()
        accepted = bool(codes) and not held_back(map(Issue.of, codes), include)
    if status == "ok":
        return include is False or (not accepted and subject in results.info["accepted"])
    # `apply` flags a subject of the wrong size even if it is accepted.
    return status == "check" and accepted and results.command == "run"
