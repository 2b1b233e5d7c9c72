"""Landmarks from the tps programs (.tps) and from MeshLab (.pp)."""

from __future__ import annotations

import re
from math import nan
from pathlib import PureWindowsPath
from xml.etree import ElementTree

import numpy as np

from ...damage import Unreadable, decoding
from ...geometry.arrays import Array
from ..delimited import real_number, whole_number
from .points import NOWHERE, PointList, point_array, point_rows

EXPORT_MARK = "COMMENT=ShapeCorrespondence"
"""What tells our own exports from a user's landmarks."""
_KEYWORD = re.compile(r"(?m)^[ \t]*([A-Za-z][A-Za-z0-9]*)[ \t]*=(.*)$")


def parse_tps(text: str) -> list[PointList]:
    """Every specimen of a .tps file."""
    _, *parts = _KEYWORD.split("\n".join(text.splitlines()))
    records: list[list[tuple[str, str, str]]] = []
    for keyword, value, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        if keyword.upper() in ("LM", "LM3"):
            records.append([])
        if records:
            records[-1].append((keyword.upper(), value.strip(), body))
    if not records:
        raise Unreadable("no line starts with LM=")
    return [_specimen(record) for record in records]


def parse_pp(text: str) -> list[PointList]:
    """MeshLab's picked points. An inactive one is missing."""
    with decoding():
        root = ElementTree.fromstring(text.strip())
    if root.tag != "PickedPoints":
        raise Unreadable("it holds no picked points")
    points = [element.attrib for element in root.iter("point")]
    positions = [
        NOWHERE
        if point.get("active") == "0"
        else [real_number(point.get(axis, "nothing")) for axis in "xyz"]
        for point in points
    ]
    return [PointList([point.get("name", "") for point in points], point_array(positions))]


def _specimen(record: list[tuple[str, str, str]]) -> PointList:
    values = {keyword: value for keyword, value, _ in record}
    _, first, body = record[0]
    lines = (f"{key}={value}" for key, value, _ in record)
    exported = next((line for line in lines if line.startswith(EXPORT_MARK)), "")
    count, *name = first.split(maxsplit=1) or [""]
    points = _block(count, body)
    # tpsDig writes a missing landmark as -1 -1.
    points[(points[:, :2] == -1).all(axis=1) & np.isin(points[:, 2], (0, -1))] = nan
    scale = real_number(values["SCALE"]) if values.get("SCALE") else None
    if scale is not None and not 0 < scale < np.inf:
        raise Unreadable(f"SCALE={values['SCALE']} is not a positive number")
    ids = [values.get("ID", ""), PureWindowsPath(values.get("IMAGE", "")).stem, *name]
    if ids[0].isdigit():
        ids.append(ids.pop(0))  # tpsDig only counts the specimens there; the picture names them.
    return PointList(
        [""] * len(points),
        points,
        scale=None if "; no unit" in exported else scale,
        closed=True if "OUTLINES" in values else None,
        y_up=record[0][0] == "LM" and not exported,
        ids=tuple(filter(None, ids)),
        outlines=tuple(_block(value, rows) for key, value, rows in record if key == "POINTS"),
    )


def _block(count: str, body: str) -> Array:
    return point_rows(body.splitlines(), whole_number(count))
