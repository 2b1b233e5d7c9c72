"""Landmarks of one specimen from StereoMorph, Avizo or Amira, Checkpoint and scalismo."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from ...core.text import number
from ...damage import Unreadable, Unsupported
from ...geometry.arrays import Array
from ...limits import check_limit
from ..delimited import whole_number
from ..frames import stated_size
from .cells import binary_values
from .markups import coordinates
from .points import NOWHERE, PointList, cells_of, point_array, point_rows

_CHECKPOINT_ROW = re.compile(r'\s*(\d+):\s+\S+\s+(\w)\s+\S+\s+(\S+\s+\S+\s+\S+)[^"]*(?:"(.*)")?.*')


def parse_stereomorph(text: str) -> list[PointList]:
    """A shapes file: its 3D landmarks and curves, or else those of its picture."""
    if "</shapes>" not in text:
        raise Unreadable("it is cut short, with no </shapes>")
    stage = next((end for end in ("", ".scaled", ".pixel") if _has_points(text, end)), None)
    if stage is None:
        raise Unreadable("it holds no landmarks and no curves")
    attributes, landmarks = _element(text, f"landmarks{stage}")
    if "type=array" in attributes:
        raise Unsupported("it holds StereoMorph's landmarks in several views")
    labels, points = _matrix(attributes, landmarks)
    _, curves = _element(text, f"curves{stage}")
    outlines = [_matrix(*found)[1] for found in re.findall(r"<[^/>]([^<>]*)>([^<]*)</", curves)]
    _, unit = _element(text, "scaling.units")
    scale = stated_size("" if stage == ".pixel" else unit)
    # Scaled points are pixels with y negated. As pixels with a scale, they can go on the picture.
    pixel = number(_element(text, "scaling")[1].strip()) if stage == ".scaled" else None
    if not (scale and pixel and 0 < pixel < np.inf):
        return [PointList(labels, points, scale=scale, outlines=tuple(outlines))]
    in_pixels = tuple(outline / pixel for outline in outlines)
    return [PointList(labels, points / pixel, scale=scale * pixel, outlines=in_pixels, y_up=True)]


def parse_avizo(text: str, data: bytes | None = None) -> list[PointList]:
    """A landmark set. If it is binary, `data` is the file, and `text` has a letter to a byte."""
    count = re.search(r"(?:define\s+|\bn)Markers\s+(\d+)", text)
    sets = re.findall(
        r"Markers\s*\{\s*(float|double)\s*\[3\]\s*Coordinates\d*\s*\}[\s=]*(@\d+)", text
    )
    if not (count and sets):
        raise Unsupported("it is an Avizo or Amira file, but not of landmarks")
    if len(sets) > 1:
        raise Unsupported(f"it holds {len(sets)} sets of landmarks, where one is needed")
    (kind, mark), size = sets[0], whole_number(count[1])
    if not (start := re.search(rf"(?m)^{mark}\b[ \t]*\r?\n?", text)):
        raise Unreadable("it is cut short, with no coordinates")
    if data is None:
        points = point_rows(text[start.end() :].partition("@")[0].splitlines(), size)
    else:
        order = "<" if b"LITTLE-ENDIAN" in data[:80] else ">"
        values = binary_values(data, start.end(), order + kind[0], 3 * size)
        points = point_array(values.astype(float).reshape(-1, 3))
    unit = re.search(r'Units\s*\{[^}]*?Coordinates\s+"([^"]*)"', text)
    return [PointList([""] * size, points, scale=stated_size(unit[1] if unit else ""))]


def parse_checkpoint(text: str) -> list[PointList]:
    """The landmarks of a .ckpt file. One marked M is missing."""
    section = re.search(r"(?ms)^\s*\[Landmarks\](.*?)(^\[|\Z)", text)
    if not (section and (count := re.search(r"NumberOfPoints:\s*(\d+)", section[1]))):
        raise Unreadable("it has no [Landmarks] as Checkpoint writes them")
    rows = list(filter(None, map(_CHECKPOINT_ROW.fullmatch, section[1].splitlines())))
    size, places = whole_number(count[1]), [whole_number(row[1]) for row in rows]
    check_limit("landmarks", size)
    if len(rows) != len(re.findall(r"(?m)^\s*\d+:", section[1])) or not section[2]:
        raise Unreadable("its [Landmarks] are damaged or cut short")
    if places != sorted(set(places)) or max(places, default=0) >= size:
        raise Unreadable(
            f"its landmarks are not numbered in order, up to the {size} that it states"
        )
    # Some files skip numbers. Only points without names need those places kept.
    if all(row[4] for row in rows):
        size, places = len(rows), list(range(len(rows)))
    labels, points = dict.fromkeys(range(size), ""), np.full((size, 3), np.nan)
    for place, row in zip(places, rows, strict=True):
        labels[place] = row[4] or ""
        points[place] = NOWHERE if row[2] == "M" else point_rows([row[3]], 1)[0]
    unit = re.search(r"Units:(.*)", section[1])
    return [PointList(list(labels.values()), points, scale=stated_size(unit[1] if unit else ""))]


def parse_scalismo(items: list[Any]) -> list[PointList]:
    """The JSON list that scalismo writes."""
    if not all(isinstance(item, dict) and "coordinates" in item for item in items):
        raise Unsupported("it is JSON, but neither Slicer's markups nor scalismo's landmarks")
    labels = [str(item.get("id") or "") for item in items]
    rows = [
        coordinates(item["coordinates"] or list(NOWHERE), f"the position of '{label}'")
        for label, item in zip(labels, items, strict=True)
    ]
    return [PointList(labels, point_array(rows), [str(i.get("description") or "") for i in items])]


def _element(text: str, tag: str) -> tuple[str, str]:
    """The attributes and content of a tag, if any. StereoMorph's look like XML, and are not."""
    start = re.search(rf"<{re.escape(tag)}(\s[^<>]*)?>", text)
    if not start:
        return "", ""
    content, closed, _ = text[start.end() :].partition(f"</{tag}>")
    if not closed:
        raise Unreadable(f"its <{tag}> does not end")
    return start[1] or "", content


def _has_points(text: str, stage: str) -> bool:
    found = (_element(text, kind + stage) for kind in ("landmarks", "curves"))
    return any(re.search(r"\d", content) for _, content in found)


def _matrix(attributes: str, content: str) -> tuple[list[str], Array]:
    lines = [line.strip() for line in content.splitlines() if cells_of(line)]
    lines = lines[1:] if "colnames=TRUE" in attributes else lines
    named = "rownames=TRUE" in attributes
    rows = [
        [*line.split("\t" if "\t" in line else None, 1), ""] if named else ["", line]
        for line in lines
    ]
    stated = re.search(r"nrow=(\d+)", attributes)
    if stated and whole_number(stated[1]) != len(rows):
        raise Unreadable(f"it states {stated[1]} points and holds {len(rows)}")
    return [row[0] for row in rows], point_rows([row[1] for row in rows], len(rows))
