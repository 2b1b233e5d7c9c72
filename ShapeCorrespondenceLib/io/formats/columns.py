"""Points as columns of text: CSV, tab- or space-separated, and both kinds of .pts file."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, pairwise
from statistics import mode

import numpy as np

from ...core.text import BLANKS, number
from ...damage import Unreadable, Unsupported
from ...geometry.arrays import Array, norms
from ..delimited import Rows, find_separator, split_rows, whole_number, with_decimal_points
from ..frames import MILLIMETRES, stated_size, to_ras
from ..marks import Marks, describe_point
from .points import PointList, point_array
from .specimen_tables import (
    UNIT_SUFFIX,
    filled_down,
    is_in_runs,
    name_column,
    specimen_column,
    wide_columns,
)

_AXES = (("xyz", "LPS"), ("lps", "LPS"), ("ras", "RAS"), ("xy", "LPS"))
_LABELS = ("label", "name", "landmark", "lm", "point", "id", "index", "")
_UNITS = {*MILLIMETRES, "\N{MICRO SIGN}m", "\N{GREEK SMALL LETTER MU}m", "px", "pixels"}
_TOTALS = {"total", "totals", "sum", "mean", "average"}
_OF_POINTS = ("frame", "origin", "radius90", "defined", "confidence", "description")
_LATEST_HEADER = 1000  # Rows.
_FEWEST_STEPS = 16
_SPIKE = 1.5  # Of the longest other step.
_PLAIN = re.compile(r"[-+.\deE]*")
_HEADING = re.compile(r"(.*?)[ _]*(?:[(\[](.*)[)\]]|(?<=[ _])(um|mm|cm|px))?", re.DOTALL)


def parse_columns(text: str, what: str) -> list[PointList]:
    """Points from rows of coordinates, with or without a header and a column of names.

    `what` they are, "landmarks" or "outline points", sets their limit.
    """
    return parse_rows(_rows(text, what))


def _rows(text: str, what: str) -> Rows:
    spaced_commas = re.search(r"(?m)^[^,;\t\n]*\d,\d+ +-?\d+,\d+( +-?\d+,\d+)?\s*$", text)
    separator = " " if spaced_commas else find_separator(text) or " "
    return split_rows(text, separator, what)


def parse_rows(rows: Rows, *, single: bool = False) -> list[PointList]:
    """The specimens in a table's cells: one, or those of a long or a wide table."""
    rows = {line: cells for line, cells in rows.items() if not _is_comment(cells)}
    for line, cells in islice(rows.items(), _LATEST_HEADER):
        if _axes(cells):
            return _long(*_under_header(rows, line))
        if wide_columns(cells):
            return _wide(*_under_header(rows, line))
    listed = _without_header(rows)
    if not single and is_in_runs(listed.labels):
        return _by_specimen(replace(listed, labels=[""] * len(listed.labels)), listed.labels)
    return [listed]


def parse_pts(text: str, what: str) -> list[PointList]:
    """A .pts file of Landmark Editor (a count, then named rows) or ibug (rows in braces)."""
    text = "\n".join(text.splitlines())
    stated = re.search(r"(?im)^[ \t]*(?:n_points: *)?(\d+)[ \t]*$", text)
    rows = _rows(re.sub(r"(?im)^[ \t]*(version|n_points|[{}]).*", "", text), what)
    points, *_ = parse_rows(rows, single=True)
    if stated and whole_number(stated[1]) != len(points.labels):
        raise Unreadable(f"it states {stated[1]} points and holds {len(points.labels)}")
    return [points]


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and not (cells[0][1:].isdigit() or _axes(cells))


def _headings(cells: list[str]) -> list[tuple[str, str]]:
    """Each heading's name and unit, as in "X (mm)"."""
    matches = (_HEADING.fullmatch(cell.lower().lstrip("# ")) for cell in cells)
    return [(match[1], match[2] or match[3] or "") for match in matches if match]


def _axes(cells: list[str]) -> tuple[list[int], str] | None:
    """Where a header row has its coordinates, and their frame."""
    if number(cells[-1] or "x") is not None:
        return None
    names = [name for name, _ in _headings(cells)]
    for letters, frame in _AXES:
        if set(letters) <= set(names):
            return [names.index(letter) for letter in letters], frame
    return None


def _under_header(rows: Rows, start: int) -> tuple[list[str], Rows]:
    header = rows[start]
    body = {line: cells for line, cells in rows.items() if line > start and cells != header}
    if body and all(len(cells) == len(header) + 1 and cells[-1] for cells in body.values()):
        if not header[0] or len({cells[0] for cells in body.values()}) < len(body):
            raise Unreadable("its rows have more cells than its header")
        header = ["", *header]  # R leaves the column of row names out of the header.
    if longer := [line for line, cells in body.items() if any(cells[len(header) :])]:
        raise Unreadable(f"line {longer[0]} has more cells than the header")
    return header, body


def _long(header: list[str], body: Rows) -> list[PointList]:
    axes, frame = _axes(header) or ([], "")
    names, units = zip(*_headings(header), strict=True)
    body, unit = _measured(body, axes)
    others = _other_columns(names, body, axes)
    whose = specimen_column(filled := filled_down(others))
    specimens = None if whose is None else filled[whose]
    others = {name: cells for name, cells in others.items() if name != whose}

    def column(*wanted: str) -> list[str]:
        return next((others[name] for name in wanted if name in others), [""] * len(body))

    positions = _positions(body, axes)
    positions[[defined == "0" for defined in column("defined")]] = np.nan
    descriptions = [
        f"confidence={confidence}" if confidence else description
        for confidence, description in zip(column("confidence"), column("description"), strict=True)
    ]
    # The table of landmarks in a results folder says which were found.
    for row, origin in enumerate(column("origin")):
        if origin in ("found", "estimated"):
            descriptions[row] = describe_point(to_ras(positions[row], frame), Marks(found=True))
    labels = column(*(_LABELS if specimens is None else ("landmark", "lm", "point", *_LABELS[:-1])))
    listed = PointList(labels, positions, descriptions, frame, stated_size(units[axes[0]] or unit))
    if specimens is None:
        return [listed]
    spelling, count = dict(zip(names, header, strict=True)), len(set(specimens))
    facts = {
        spelling[name]: dict(zip(specimens, cells, strict=True))
        for name, cells in others.items()
        if name not in _OF_POINTS and len(set(zip(specimens, cells, strict=True))) == count
    }
    return [
        replace(one, facts={name: own[one.ids[0]] for name, own in facts.items()})
        for one in _by_specimen(listed, specimens)
    ]


def _wide(header: list[str], body: Rows) -> list[PointList]:
    landmarks = wide_columns(header)
    axes = [column for columns in landmarks.values() for column in columns]
    body, unit = _measured(body, axes)
    others = _other_columns(header, body, axes)
    names = others[whose] if (whose := name_column(others)) is not None else [""] * len(body)
    if not body:
        raise Unreadable("it has a header and no rows")
    points = _positions(body, axes, len(axes) // len(landmarks)).reshape(len(body), -1, 3)
    stated = UNIT_SUFFIX.search(header[axes[0]])
    return [
        PointList(
            list(landmarks),
            own,
            scale=stated_size(stated[1] if stated else unit),
            ids=(name,) if name else (),
            facts={column: cells[row] for column, cells in others.items() if column != whose},
        )
        for row, (name, own) in enumerate(zip(names, points, strict=True))
    ]


def _measured(body: Rows, axes: list[int]) -> tuple[Rows, str]:
    """The rows without a first one of units or a last one of totals; and that unit."""
    if len(body) < 3 or any(len(cells) <= max(axes) for cells in body.values()):
        return body, ""
    (first, top), *_, (last, bottom) = body.items()
    taken = set(axes)
    marks = {top[column].strip("()[] ").lower() for column in axes}
    # A row of blanks is a missing point, unless it alone has no name either.
    named = [any(x for at, x in enumerate(row) if at not in taken) for row in body.values()]
    unit = next(iter(marks & _UNITS), "") if len(marks) == 1 else ""
    if unit or (marks <= BLANKS and not named[0] and all(named[1:])):
        body = {line: cells for line, cells in body.items() if line != first}
    if _TOTALS.intersection(cell.lower().rstrip(":") for cell in bottom):
        *rows, total = np.nan_to_num(_numbers(body, axes))
        if any(np.allclose(total, whole(rows, axis=0), atol=0.01) for whole in (np.sum, np.mean)):
            body = {line: cells for line, cells in body.items() if line != last}
    return body, unit


def _other_columns(names: Sequence[str], body: Rows, axes: list[int]) -> dict[str, list[str]]:
    places = {name: names.index(name) for name in names}
    return {
        name: ["".join(cells[place : place + 1]) for cells in body.values()]
        for name, place in places.items()
        if place not in axes
    }


def _by_specimen(listed: PointList, specimens: list[str]) -> list[PointList]:
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(specimens):
        rows.setdefault(name, []).append(row)
    labels, descriptions = listed.labels, listed.descriptions
    return [
        replace(
            listed,
            labels=[labels[row] for row in own],
            points=listed.points[own],
            descriptions=[descriptions[row] for row in own if descriptions],
            ids=(name,),
        )
        for name, own in rows.items()
    ]


def _without_header(rows: Rows) -> PointList:
    first = next((line for line, cells in rows.items() if _is_point(cells)), None)
    if first is None:
        raise Unreadable("no line holds the x and y of a point")
    body = {line: cells for line, cells in rows.items() if line >= first}
    if _numbers_the_columns(list(body.values())):
        del body[first]
    used = sorted({index for cells in body.values() for index, cell in enumerate(cells) if cell})
    width = mode(map(len, body.values()))
    if longer := [line for line, cells in body.items() if any(cells[width:])]:
        raise Unreadable(f"line {longer[0]} has more cells than the others")
    leading = ["".join(cells[used[0] : used[0] + 1]) for cells in body.values()]
    values = [number(cell) for cell in leading]
    counting = values[0] in (0, 1) and all(
        before is not None and after == before + 1 for before, after in pairwise(values)
    )
    in_runs = len(used) == 4 and is_in_runs(leading)
    named = (
        2 * values.count(None) > len(values)
        or in_runs
        or (counting and len(used) > 2 and len(body) > 2)
    )
    columns = used[1:] if named else used
    if len(columns) not in (2, 3):
        raise Unsupported(f"it has {len(used)} columns, and no header calls them x, y and z")
    return PointList(leading if named else [""] * len(body), _positions(body, columns))


def _numbers_the_columns(rows: list[list[str]]) -> bool:
    """Whether the first row is the header 0,1 that pandas writes, and not the point (0, 1)."""
    first, *rest = rows
    filled = [cell for cell in first if cell]
    counted = list(map(number, filled))
    # R and spreadsheets count from 1. Only a long outline can show that to be no point.
    from_one = counted in ([1, 2], [1, 2, 3]) and (not first[0] or len(rest) >= _FEWEST_STEPS)
    if not (counted in ([0, 1], [0, 1, 2]) or from_one) or len(rest) < 2:
        return False
    cells = [row[: len(filled)] for row in rows]
    values = np.array(
        [[number(cell) for cell in row] for row in cells if len(row) == len(filled)], float
    )
    # Either the rows are numbered too, or pandas wrote every coordinate with a decimal point.
    whole = any(cell.lstrip("-").isdigit() for row in rest for cell in row)
    if not first[0] or (not (whole or from_one) and (filled[0] == "0" or len(filled) == 3)):
        return True
    steps = norms(np.diff(values, axis=0))
    return len(steps) > 1 and bool(steps[0] > _SPIKE * np.nan_to_num(steps[1:]).max())


def _is_point(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return len(filled) > 1 and all(number(cell) is not None for cell in filled[-2:])


def _positions(body: Rows, columns: list[int], axes: int | None = None) -> Array:
    return point_array(_numbers(body, columns).reshape(-1, axes or len(columns)))


def _numbers(body: Rows, columns: list[int]) -> Array:
    if short := [line for line, cells in body.items() if len(cells) <= max(columns)]:
        raise Unreadable(f"line {short[0]} is cut short")
    cells = [row[column] for row in body.values() for column in columns]
    if not _PLAIN.fullmatch("".join(cells)):
        readings = with_decimal_points(cells)
        # Coordinates have decimals far more often than they have marks between thousands.
        commas = any("," in cell for cell in cells)
        cells = readings.get("," if commas else ".") or readings.get(".") or cells
    values = [number(cell) for cell in cells]
    if None in values:
        line, cell = list(body)[values.index(None) // len(columns)], cells[values.index(None)]
        raise Unreadable(f"line {line} has '{cell}' where a coordinate belongs")
    return np.array(values, float).reshape(-1, len(columns))
