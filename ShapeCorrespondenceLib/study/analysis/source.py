"""Keeping a run in step with the study that it came from."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...errors import ShapeCorrespondenceError
from ...io.files import write_json
from ...wording import some_of
from ..manifest import PRIVATE
from ..reading.cohort import input_hash
from ..reading.columns import OPTIONS, Row, match_rows, read_rows
from ..reading.pairing import find_table
from ..results import Results
from ..study import Study

# Not in run.json, which is shared: a path can name a person or a project.
_POINTER = Path(PRIVATE, "study.json")


def remember_study(
    folder: Path, study: Study, hashes: Mapping[str, Mapping[str, str]] | None = None
) -> None:
    """Note where the study is, what its files held, and how its table had each subject read."""
    options = {entry.id: _reading(vars(entry)) for entry in study.entries}
    pointer = {"results": str(folder.resolve()), "study": str(study.path), "options": options}
    files = {
        str(entry.paths[role]): digest
        for entry in study.entries
        for role, digest in (hashes or {}).get(entry.id, {}).items()
    }
    write_json(folder / _POINTER, pointer | {"files": files})


def changed_covariates(results: Results) -> dict[str, dict[str, str]] | None:
    """The study's covariates, if they were edited after the run.

    An edit to a file or any other column is refused, since the model would have to change with it.
    Results that have moved, or whose study has, stand on their own.
    """
    if not (results.folder / _POINTER).is_file():
        return None
    pointer = json.loads((results.folder / _POINTER).read_bytes())
    stored = results.covariates.to_dict("index")
    if pointer["results"] != str(results.folder.resolve()):
        return None
    for name, digest in pointer["files"].items():
        if (path := Path(name)).is_file() and input_hash(path) != digest:
            raise _outdated(f"{path.parent.name}/{path.name} has changed")
    if not (rows := _rows(Path(pointer["study"]), list(stored))):
        return None
    for id, row in rows.items():
        before, now = pointer["options"].get(id, {}), _reading(row.options)
        changed = [name for name in now if before.get(name) != now[name]]
        if _standing_changed(id, row.options.get("include"), results):
            changed.append("include")
        if changed:
            raise _outdated(f"'{some_of(changed)}' has changed for {id}")
    blank = dict.fromkeys(next(iter(rows.values())).covariates, "")
    current = {id: rows[id].covariates if id in rows else blank for id in stored}
    return None if current == stored else current


def _outdated(change: str) -> ShapeCorrespondenceError:
    return ShapeCorrespondenceError(
        f"The study's {change} since this run. "
        "Run again first: only what the change affects is recomputed."
    )


def _rows(study: Path, ids: list[str]) -> dict[str, Row]:
    table = find_table(study) if study.is_dir() else study
    return match_rows(ids, read_rows(table))[0] if table and table.is_file() else {}


def _reading(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: values.get(name) for name in OPTIONS if name != "include"}


def _standing_changed(subject: str, include: bool | None, results: Results) -> bool:
    standing = results.left_out.get(subject, "ok")
    if standing == "ok":
        return include is False or (not include and subject in results.info["accepted"])
    return include is not False if standing == "excluded" else standing == "check" and bool(include)
