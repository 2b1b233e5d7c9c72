"""Slicer's markups: .mrk.json, and .fcsv from Slicer 3 on."""

from __future__ import annotations

import csv
import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...core.text import number
from ...damage import Unreadable, Unsupported, decoding
from ...limits import limited_rows
from ..files import write_bytes
from ..frames import millimetres
from .points import NOWHERE, PointList, point_array

SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups"
    "/Resources/Schema/markups-schema-v1.0.3.json#"
)
DRAWN = {"Curve": "curve", "ClosedCurve": "curve", "Line": "line", "Angle": "angle"}
_CLOSED = {"ClosedCurve": True, "Curve": False}
_FCSV_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
_FCSV_FRAMES = {"0": "RAS", "1": "LPS"}
_FCSV_STATUS = 14  # The column after those that the header names.
_FCSV_UNPLACED = ("0", "1", "3")  # Undefined, preview and missing.


def json_document(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise Unreadable(f"it is cut short or is not JSON ({error})") from error


def parse_markups(text: str) -> list[dict[str, Any]]:
    """The markups of a .mrk.json file."""
    document = json_document(text)
    if not (isinstance(document, dict) and document.get("markups")):
        raise Unsupported("it holds no Slicer markups")
    return _objects(document, "markups")


def write_markups(path: str | Path, markups: list[dict[str, Any]]) -> None:
    """Write a .mrk.json file of markups whose coordinates are LPS."""
    framed = [{"type": item["type"], "coordinateSystem": "LPS", **item} for item in markups]
    # Indenting is ten times slower. No letter follows the quote that ends a text.
    text = json.dumps({"@schema": SCHEMA, "markups": framed}, allow_nan=False)
    write_bytes(path, re.sub(r' ?\{"(?=[a-z])', '\n {"', text).encode(), b"\n")


def control_points(markup: dict[str, Any]) -> PointList:
    """The control points of one markup."""
    points = _objects(markup, "controlPoints")
    # A unit is a symbol, or a triple of symbol, coding scheme and name.
    unit = markup.get("coordinateUnits")
    return PointList(
        [str(point.get("label") or "") for point in points],
        point_array([_position(point) for point in points]),
        [str(point.get("description") or "") for point in points],
        frame=str(markup.get("coordinateSystem", "LPS")),
        scale=millimetres(str(unit[0] if isinstance(unit, list) else unit)) if unit else None,
        closed=_CLOSED.get(str(markup.get("type"))),
    )


def parse_json(text: str) -> list[PointList]:
    """The point lists of a .mrk.json file, or all its markups if it has none."""
    markups = parse_markups(text)
    lists = [item for item in markups if item.get("type") == "Fiducial"] or markups
    if len(lists) > 1:
        raise Unsupported(f"it holds {len(lists)} markups, where one list of points is needed")
    return [control_points(lists[0])]


def parse_fcsv(text: str, what: str) -> list[PointList]:
    """The points of a .fcsv file. `what` they are sets their limit."""
    # Slicer keeps the CR of a Windows line end inside the row when it saves the file again.
    lines = re.sub(r"\r(?=,)", "", text).splitlines()
    comments = [line.lstrip('"# ') for line in lines if line.lstrip('" ').startswith("#")]
    header = {
        key.strip().lower(): value.strip(' ",;\t')
        for key, _, value in (comment.partition("=") for comment in comments)
    }
    filled = limited_rows(what, ((n, line) for n, line in enumerate(lines, 1) if line.strip(",; ")))
    body = {n: line for n, line in filled if not line.lstrip('" ').startswith("#")}
    separator = _fcsv_separator(next(iter(body.values()), ""))
    with decoding():
        cells = {n: next(csv.reader([line], delimiter=separator), []) for n, line in body.items()}
    rows = {n: [cell.strip() for cell in row] for n, row in cells.items() if "".join(row).strip()}
    if not (rows or header):
        raise Unreadable("it holds no points")
    # Slicer 3 wrote the label, the position and two switches, always in RAS, and stated no version.
    versioned = "markups fiducial file version" in header
    old = not versioned and all(len(row) <= 6 for row in rows.values())
    frame = header.get("coordinatesystem", "RAS" if old else "LPS").upper()
    label = 0 if old else _FCSV_COLUMNS.split(",").index("label")
    if short := [n for n, row in rows.items() if len(row) <= max(label, 3)]:
        raise Unreadable(f"line {short[0]} is cut short")
    return [
        PointList(
            [row[label] for row in rows.values()],
            point_array([_fcsv_position(n, row) for n, row in rows.items()]),
            ["" if old else "".join(row[label + 1 : label + 2]) for row in rows.values()],
            frame=_FCSV_FRAMES.get(frame, frame),
        )
    ]


def coordinates(values: object, name: str) -> tuple[float, ...]:
    """The numbers in a list from JSON, with NaN for null."""
    if isinstance(values, list):
        with suppress(ValueError):
            return tuple(float("nan" if value is None else str(value)) for value in values)
    raise Unreadable(f"{name} is not a list of numbers")


def _objects(parent: dict[str, Any], key: str) -> list[dict[str, Any]]:
    items = parent.get(key, [])
    if not (isinstance(items, list) and all(isinstance(item, dict) for item in items)):
        raise Unreadable(f"its '{key}' are not a list as Slicer writes it")
    return items


def _position(point: dict[str, Any]) -> tuple[float, ...]:
    position = point.get("position")
    if not position or point.get("positionStatus", "defined") != "defined":
        return NOWHERE
    return coordinates(position, f"the position of '{point.get('label')}'")


def _fcsv_separator(row: str) -> str:
    """The one that has a position after the first cell. A description may hold any of them."""
    for separator in "\t;|,":
        cells = row.split(separator)[1:4]
        if len(cells) == 3 and all(number(cell.strip(' "')) is not None for cell in cells):
            return separator
    return ","


def _fcsv_position(line: int, row: list[str]) -> tuple[float, ...]:
    if len(row) > _FCSV_STATUS and row[_FCSV_STATUS] in _FCSV_UNPLACED:
        return NOWHERE
    position = tuple(value for value in map(number, row[1:4]) if value is not None)
    if len(position) < 3:
        raise Unreadable(f"line {line} has no x, y and z after its first cell")
    return position
