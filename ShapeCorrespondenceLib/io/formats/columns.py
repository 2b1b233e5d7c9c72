"""Points as columns of text: CSV, tab- or space-separated, and both kinds of .pts file."""

from __future__ import annotations

import re
from collections import Counter
from itertools import pairwise

import numpy as np

from ...damage import Unreadable
from ...geometry.arrays import Array
from ..delimited import Rows, find_separator, number, split_rows, whole_number, with_decimal_points
from ..frames import millimetres
from .points import PointList, point_array

_AXES = (("xyz", "LPS"), ("lps", "LPS"), ("ras", "RAS"), ("xy", "LPS"))
_LABELS = ("label", "name", "landmark", "lm", "point", "id", "index", "")
_PLAIN = re.compile(r"[-+.\deE]*")
_HEADING = re.compile(r"(.*?)[ _]*(?:[(\[](.*)[)\]]|(?<=[ _])(um|mm|cm|px))?", re.DOTALL)
# Landmark Editor and Checkpoint write 9999 for a missing point, and morphometric programs -999.
_MISSING_CODES = (9999, -9999, -999)


def parse_columns(text: str, what: str) -> list[PointList]:
    """Points from rows of coordinates, with or without a header and a column of names.

    `what` they are, "landmarks" or "outline points", sets their limit.
    """
    spaced_commas = re.search(r"(?m)^[^,;\t\n]*\d,\d+ +-?\d+,\d+( +-?\d+,\d+)?\s*$", text)
    rows = split_rows(text, " " if spaced_commas else find_separator(text) or " ", what)
    rows = {line: cells for line, cells in rows.items() if not _is_comment(cells)}
    start = next((line for line, cells in rows.items() if _axes(cells)), None)
    points = _without_header(rows) if start is None else _under_header(rows, start)
    for code in _MISSING_CODES:
        points.points[(points.points[:, :2] == code).all(axis=1)] = np.nan
    return [points]


def parse_pts(text: str, what: str) -> list[PointList]:
    """A .pts file of Landmark Editor (a count, then named rows) or ibug (rows in braces)."""
    text = "\n".join(text.splitlines())
    stated = re.search(r"(?im)^[ \t]*(?:n_points: *)?(\d+)[ \t]*$", text)
    (points,) = parse_columns(re.sub(r"(?im)^[ \t]*(version|n_points|[{}]).*", "", text), what)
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


def _under_header(rows: Rows, start: int) -> PointList:
    header = rows[start]
    body = {line: cells for line, cells in rows.items() if line > start and cells != header}
    if body and all(len(cells) == len(header) + 1 and cells[-1] for cells in body.values()):
        if not header[0] or len({cells[0] for cells in body.values()}) < len(body):
            raise Unreadable("its rows have more cells than its header")
        header = ["", *header]  # R leaves the column of row names out of the header.
    if longer := [line for line, cells in body.items() if any(cells[len(header) :])]:
        raise Unreadable(f"line {longer[0]} has more cells than the header")
    columns, frame = _axes(header) or ([], "")
    names, units = zip(*_headings(header), strict=True)

    def column(*wanted: str) -> list[str]:
        index = next((names.index(name) for name in wanted if name in names), len(header))
        return ["".join(cells[index : index + 1]) for cells in body.values()]

    positions = _positions(body, columns)
    positions[[defined == "0" for defined in column("defined")]] = np.nan
    descriptions = [
        f"confidence={confidence}" if confidence else description
        for confidence, description in zip(column("confidence"), column("description"), strict=True)
    ]
    unit = units[columns[0]]
    scale = None if not unit or unit.startswith(("px", "pixel")) else millimetres(unit)
    return PointList(column(*_LABELS), positions, descriptions, frame, scale)


def _without_header(rows: Rows) -> PointList:
    first = next((line for line, cells in rows.items() if _is_point(cells)), None)
    if first is None:
        raise Unreadable("no line holds the x and y of a point")
    body = {line: cells for line, cells in rows.items() if line >= first}
    used = sorted({index for cells in body.values() for index, cell in enumerate(cells) if cell})
    width = Counter(map(len, body.values())).most_common(1)[0][0]
    if longer := [line for line, cells in body.items() if any(cells[width:])]:
        raise Unreadable(f"line {longer[0]} has more cells than the others")
    leading = ["".join(cells[used[0] : used[0] + 1]) for cells in body.values()]
    values = [number(cell) for cell in leading]
    counting = values[0] in (0, 1) and all(
        before is not None and after == before + 1 for before, after in pairwise(values)
    )
    named = 2 * values.count(None) > len(values) or (counting and len(used) > 2 and len(body) > 2)
    columns = used[named:]
    if len(columns) not in (2, 3):
        raise Unreadable(f"it has {len(used)} columns, and no header calls them x, y and z")
    return PointList(leading if named else [""] * len(body), _positions(body, columns))


def _is_point(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return len(filled) > 1 and all(number(cell) is not None for cell in filled[-2:])


def _positions(body: Rows, columns: list[int]) -> Array:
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
    return point_array(np.reshape(np.array(values, float), (-1, len(columns))))
