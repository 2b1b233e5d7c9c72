"""What a measurement is made from, as measurements.toml and Slicer's lines and angles say it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ..core.issues import Issue
from ..core.text import composed, name_key
from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array
from ..limits import check_limit
from ..work.archive import Record

Operand: TypeAlias = str | tuple[str, ...]
"""A name; or the names of points, of which two make a line and more a plane."""

FIGURES = ("point", "line", "plane", "sphere", "circle")
# Each kind -> the key that may come with it.
KINDS = {"distance": "along", "angle": "about"} | dict.fromkeys(
    (*FIGURES, "length", "area", "ratio"), ""
)
MARKUP_POINTS = {"line": ("start", "end"), "angle": ("start", "vertex", "end")}
_MARKUP_POINT = re.compile(r"(.+): (line|angle) (start|vertex|end)")


@dataclass(frozen=True)
class Definition(Record):
    """One measurement, or a figure that others are made from."""

    name: str
    kind: str
    """A key of `KINDS`."""
    of: tuple[Operand, ...]
    axis: Operand | None = None
    """What a distance is taken along, or an angle about."""

    def __str__(self) -> str:
        """As in the file, on one line."""
        axis = f", {KINDS[self.kind]} = {_written(self.axis)}" if self.axis else ""
        return f"{self.kind} = {_written(self.of)}{axis}"

    def refusal(self, cause: str) -> ShapeCorrespondenceError:
        return _refusal(self.name, cause)


def parse_definitions(tables: Mapping[str, Any]) -> tuple[Definition, ...]:
    """Definitions from plain values, as in measurements.toml: a table for each name."""
    check_limit("measurements", len(tables))
    found: dict[str, Definition] = {}
    for name, table in tables.items():
        name = " ".join(composed(name).split())
        if not name or name_key(name) in found:
            raise _refusal(name, "needs a name that differs from the others in more than case")
        found[name_key(name)] = _definition(name, table)
    return tuple(found.values())


def as_tables(definitions: Iterable[Definition]) -> dict[str, Any]:
    """The plain values from which `parse_definitions` gives these."""

    def plain(value: Any) -> Any:
        return value if isinstance(value, str) else list(map(plain, value))

    return {
        x.name: {x.kind: plain(x.of)} | ({KINDS[x.kind]: plain(x.axis)} if x.axis else {})
        for x in definitions
    }


def merged(*groups: Iterable[Definition]) -> tuple[Definition, ...]:
    """Every name once. A later definition takes the place of an earlier one."""
    return tuple({name_key(each.name): each for group in groups for each in group}.values())


def markup_names(name: str, kind: str) -> tuple[str, ...]:
    """The landmarks that stand for the points of a "line" or an "angle" drawn in Slicer."""
    return tuple(f"{name}: {kind} {point}" for point in MARKUP_POINTS[kind])


def is_markup_point(landmark: str) -> bool:
    return bool(_MARKUP_POINT.fullmatch(landmark))


def markup_ends(landmarks: Sequence[str]) -> Array:
    """The rows of the two ends of each line and angle among these landmarks, (k, 2)."""
    ends = [
        [row for row, name in enumerate(landmarks) if name in (x.of[0], x.of[-1])]
        for x in drawn_definitions(landmarks)
    ]
    return np.array(ends, np.intp).reshape(-1, 2)


def drawn_definitions(landmarks: Iterable[str]) -> tuple[Definition, ...]:
    """The distances and angles whose `markup_names` are among these landmarks."""
    names = list(landmarks)
    drawn = dict.fromkeys(x.group(1, 2) for x in map(_MARKUP_POINT.fullmatch, names) if x)
    return tuple(
        Definition(name, "distance" if kind == "line" else "angle", markup_names(name, kind))
        for name, kind in drawn
        if set(markup_names(name, kind)) <= set(names)
    )


def _definition(name: str, table: Any) -> Definition:
    if not isinstance(table, Mapping):
        raise _refusal(name, f'must be a heading, [{name}], over a line like distance = ["a", "b"]')
    values = {name_key(key): value for key, value in table.items()}
    kinds = [key for key in values if key in KINDS]
    if len(kinds) != 1:
        has = ", ".join(values) or "nothing"
        raise _refusal(name, f"has {has}, where it needs exactly one of {', '.join(KINDS)}")
    (kind,) = kinds
    if extra := sorted(values.keys() - {kind, KINDS[kind] or kind}):
        allowed = f"only '{KINDS[kind]}'" if KINDS[kind] else "nothing"
        raise _refusal(name, f"has '{extra[0]}', but {allowed} can come with '{kind}'")
    listed = values[kind] if isinstance(values[kind], list | tuple) else [values[kind]]
    axis = _operand(name, values[KINDS[kind]]) if KINDS[kind] in values else None
    return Definition(name, kind, tuple(_operand(name, each) for each in listed), axis)


def _operand(name: str, value: Any) -> Operand:
    nested = isinstance(value, list | tuple)
    for each in value if nested else [value]:
        if type(each) not in (str, int):
            raise _refusal(name, f"has {str(each)[:40]} where a name in quotes belongs")
    return tuple(map(str, value)) if nested else str(value)


def _written(value: Any) -> str:
    return f'"{value}"' if isinstance(value, str) else f"[{', '.join(map(_written, value))}]"


def _refusal(name: str, cause: str) -> ShapeCorrespondenceError:
    return ShapeCorrespondenceError(Issue.of("measurement_undefined", name=name, cause=cause))
