"""The columns of a study's table, and what their values mean."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import ShapeCorrespondenceError
from ..io.delimited import BLANKS
from ..io.frames import millimetres
from ..io.names import name_key, subject_id
from ..io.tables import ID_HEADERS, read_cells
from .pairing import ROLES, some_of

_ANSWERS = dict.fromkeys(("yes", "y", "true", "1", "1.0"), True) | dict.fromkeys(
    ("no", "n", "false", "0", "0.0"), False
)
_CHOICES: dict[str, Mapping[str, Any]] = {
    "side": {"left": "left", "l": "left", "right": "right", "r": "right"},
    "closed": _ANSWERS,
    "include": _ANSWERS,
}
_WANTED = {
    "side": "left or right",
    "closed": "yes or no",
    "include": "yes or no",
    "units": "um, mm, cm or m",
}
_OPTIONS = (*_WANTED, "segment")


@dataclass(frozen=True)
class Row:
    """One subject's line of the table."""

    id: str
    files: dict[str, str] = field(default_factory=dict)
    """The cells that name a file, by role."""
    options: dict[str, Any] = field(default_factory=dict)
    """The values of side, units, segment, closed and include, where given."""
    covariates: dict[str, str] = field(default_factory=dict)


def read_rows(path: Path) -> list[Row]:
    """The rows of a study's table. Column names may be in any letter case."""
    table = read_cells(path)
    keys = [name_key(name) for name in table.header]
    id_key = next((name for name in ID_HEADERS if name in keys), None)
    if not id_key and "shape" not in keys:
        raise ShapeCorrespondenceError(
            f"{path.name} has no column 'id', only {some_of(table.header)}. Add or rename one."
        )
    rows: dict[str, tuple[int, Row]] = {}
    for line, cells in table.rows.items():
        where, values = f"Line {line} of {path.name}", dict(zip(keys, cells, strict=True))
        id = values[id_key] if id_key else subject_id(as_path(values["shape"]))
        if not id:
            raise ShapeCorrespondenceError(f"{where} has no ID. Give it one, or remove the line.")
        if earlier := rows.get(name_key(id)):
            raise ShapeCorrespondenceError(
                f"One ID is used twice in {path.name}: '{earlier[1].id}' in line {earlier[0]} and "
                f"'{id}' in line {line}. IDs must differ in more than letter case. Rename one."
            )
        given = {key: value for key, value in values.items() if value.lower() not in BLANKS}
        files = {role: given[role] for role in ROLES if role in given}
        options = {key: _option(key, given[key], where) for key in _OPTIONS if key in given}
        covariates = {
            name: values[key]
            for name, key in zip(table.header, keys, strict=True)
            if key not in (id_key, *ROLES, *_OPTIONS)
        }
        rows[name_key(id)] = line, Row(id, files, options, covariates)
    return [row for _, row in rows.values()]


def as_path(cell: str) -> Path:
    """A path as it is typed on any system."""
    return Path(cell.replace("\\", "/").replace("\0", ""))


def _option(column: str, text: str, where: str) -> Any:
    try:
        if column in _CHOICES:
            return _CHOICES[column][name_key(text)]
        return millimetres(text) if column == "units" else text
    except (KeyError, ValueError) as error:
        raise ShapeCorrespondenceError(
            f"{where} has '{text}' under '{column}'. Write {_WANTED[column]}, or leave it blank."
        ) from error
