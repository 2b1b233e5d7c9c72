"""Landmarks of many specimens as Morphologika and NTSYS keep them."""

from __future__ import annotations

import re

import numpy as np

from ...damage import Unreadable, Unsupported
from ..delimited import real_number, whole_number
from .points import PointList, cells_of, point_array, point_rows

# The kind of matrix, its rows and columns with where their labels are, and whether any is missing.
_NTS_HEADER = re.compile(r"(?i)1 (\d+)([LBE]?) (\d+)([LBE]?) ([01])\b(.*)")
_NTS_DIMENSIONS = re.compile(r"(?i)dim ?= ?([23])\b")


def parse_morphologika(text: str) -> list[PointList]:
    _, *parts = re.split(r"(?m)^[ \t\"]*\[([^\]\n]+)\].*$", "\n".join(text.splitlines()))
    sections = {
        name.lower(): [line.strip(' \t;,"') for line in body.split("\n") if cells_of(line)]
        for name, body in zip(parts[::2], parts[1::2], strict=True)
    }

    def lines(name: str) -> list[str]:
        return [line for line in sections.get(name, []) if not line.startswith(("'", "#"))]

    def stated(name: str) -> int:
        if not lines(name):
            raise Unreadable(f"it has no [{name}]")
        return whole_number(lines(name)[0])

    specimens, count = stated("individuals"), stated("landmarks")
    points = point_rows(lines("rawpoints"), specimens * count, stated("dimensions"))
    comments = [line[1:].strip() for line in sections.get("rawpoints", []) if line.startswith("'")]
    names = lines("names") or (comments if len(comments) == specimens else [])
    if min(specimens, count) < 1:
        raise Unreadable("it holds no landmarks")
    if names and len(names) != specimens:
        raise Unreadable(f"it states {specimens} individuals and names {len(names)}")
    columns, values = " ".join(lines("labels")).split(), list(map(str.split, lines("labelvalues")))
    sound = len(values) == specimens and all(len(row) == len(columns) for row in values)
    facts = [dict(zip(columns, row, strict=True)) for row in values] if sound else [{}] * specimens
    return [
        PointList([""] * count, own, ids=tuple(names[place : place + 1]), facts=facts[place])
        for place, own in enumerate(points.reshape(specimens, count, 3))
    ]


def is_nts(text: str) -> bool:
    """Whether a text under another extension has an NTS header, as no table of numbers can."""
    first = next(iter(_nts_lines(text[:4096])), "")
    return bool(_NTS_HEADER.match(" ".join(cells_of(first))) and _NTS_DIMENSIONS.search(first))


def parse_nts(text: str) -> list[PointList]:
    """A matrix with a row for each specimen, or for each landmark of one."""
    first, *lines = _nts_lines(text) or [""]
    if not (header := _NTS_HEADER.match(" ".join(cells_of(first)))):
        raise Unreadable("it does not start as an NTS matrix does, such as with 1 5L 30 0 dim=3")
    rows, columns = whole_number(header[1]), whole_number(header[3])
    stated = _NTS_DIMENSIONS.search(header[6])
    possible = [int(stated[1])] if stated else [size for size in (2, 3) if columns % size == 0]
    if len(possible) != 1 or columns % possible[0] or not rows * columns:
        raise Unsupported(
            f"its header does not say how its {columns} columns make points. Add dim=2 or dim=3"
        )
    labels, cells = _nts_cells(lines, rows, columns, header[2].upper(), bool(header[4]))
    values = np.array(list(map(real_number, cells)))
    if header[5] == "1" and (code := _NTS_DIMENSIONS.sub("", header[6]).split()):
        values[values == real_number(code[0])] = np.nan
    points = point_array(values.reshape(-1, possible[0]))
    if columns == possible[0]:
        return [PointList(labels or [""] * rows, points)]
    return [
        PointList([""] * len(own), own, ids=tuple(labels[place : place + 1]))
        for place, own in enumerate(points.reshape(rows, -1, 3))
    ]


def _nts_lines(text: str) -> list[str]:
    lines = (line.strip() for line in text.splitlines())
    return [line for line in lines if cells_of(line) and not line.startswith(('"', "'", "#"))]


def _nts_cells(
    lines: list[str], rows: int, columns: int, where: str, column_labels: bool
) -> tuple[list[str], list[str]]:
    """The rows' labels and numbers. Labels are `where`: L first, B or E in each row."""
    cells = [cell for line in lines for cell in cells_of(line)]
    width = columns + (where in ("B", "E"))
    wanted = rows * width + columns * column_labels
    labels = cells[:rows] if where == "L" else []
    if where == "L" and len(cells) != wanted + rows:
        # Landmark Editor gives each name a line, and allows spaces in it.
        labels = lines[:rows]
        cells = labels + [cell for line in lines[rows:] for cell in cells_of(line)]
    if len(cells) != wanted + len(labels):
        raise Unreadable(f"it states {rows} rows of {columns} numbers, and holds more or fewer")
    cells = cells[-rows * width :]
    if where in ("B", "E"):
        place = slice(0 if where == "B" else columns, None, width)
        labels = cells[place]
        del cells[place]
    return labels, cells
