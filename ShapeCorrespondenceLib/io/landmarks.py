"""Landmark files."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from ..core.text import composed, name_key
from ..errors import ShapeCorrespondenceError
from ..geometry.landmarks import Landmarks
from ..limits import check_limit
from .files import read_text, reading
from .formats.columns import parse_columns, parse_pts, parse_rows
from .formats.digitisers import parse_avizo, parse_checkpoint, parse_scalismo, parse_stereomorph
from .formats.markups import json_document, parse_fcsv, parse_json, write_markups
from .formats.matrices import is_nts, parse_morphologika, parse_nts
from .formats.morphometric import parse_pp, parse_tps
from .formats.points import PointList, plain_rows
from .frames import to_lps, to_ras
from .marks import Marks, describe_point, parse_description
from .names import AVIZO, COLLECTIONS, MARKUPS, POINT_LISTS, extension, known_extension, subject_id
from .tables import sheet_rows

_PARSERS: dict[str, Callable[[str], list[PointList]]] = {
    ".mrk.json": parse_json,
    ".pp": parse_pp,
    ".tps": parse_tps,
    ".nts": parse_nts,
    ".dta": parse_nts,
    ".ckpt": parse_checkpoint,
    **dict.fromkeys(AVIZO, parse_avizo),
}
_ROW_PARSERS = {".fcsv": parse_fcsv, ".pts": parse_pts, ".particles": parse_columns}
# Several programs call their files .txt, and are known by how they start.
_SIGNATURES = (
    (re.compile(r"<shapes\b"), parse_stereomorph),
    (re.compile(r"(?i)\[individuals\]"), parse_morphologika),
    (re.compile(r"#\s*(Avizo|AmiraMesh|HyperMesh)"), parse_avizo),
    (re.compile(r"Stratovan Checkpoint \(TM\)"), parse_checkpoint),
    (re.compile(r"(?im)^\s*LM3?\s*="), parse_tps),
)
# Landmark Editor and Checkpoint write 9999 for a missing point, and morphometric programs -999.
_MISSING_CODES = (9999, -9999, -999)
_UNIT_NAMES = {"cm": "centimeter", "m": "meter"}


def read_landmarks(path: str | Path, *, specimen: str | int | None = None) -> Landmarks:
    """Named points in RAS, NaN where missing, converted to mm if the file states another unit.

    Points without a name are numbered from 1. `specimen` picks one from a file of many, by
    its ID or its place, counted from 0.
    """
    path = Path(path)
    with reading(path):
        landmarks = landmarks_of(parse_specimen(path, specimen))
    names = tuple(name or str(place) for place, name in enumerate(landmarks.names, 1))
    return replace(landmarks, names=names)


def write_landmarks(path: str | Path, landmarks: Landmarks, unit: str | None = "mm") -> None:
    """Write a .mrk.json file. `unit` is that of the coordinates; None leaves it unstated."""
    write_markups(path, [markup_of(landmarks, unit)])


def markup_of(landmarks: Landmarks, unit: str | None) -> dict[str, Any]:
    """A list of points, for `write_markups`."""
    markup: dict[str, Any] = {"type": "Fiducial"}
    if unit:
        # The schema has bare symbols only for mm and um.
        coded = unit in _UNIT_NAMES
        markup["coordinateUnits"] = [unit, "UCUM", _UNIT_NAMES[unit]] if coded else unit
    markup["controlPoints"] = []
    positions, present = to_lps(landmarks.points).tolist(), landmarks.present.tolist()
    descriptions = [""] * len(positions)
    for row in np.flatnonzero(landmarks.found | (landmarks.confidence != 1)).tolist():
        marks = Marks(landmarks.confidence[row], landmarks.found[row], landmarks.radius90[row])
        descriptions[row] = describe_point(landmarks.points[row], marks)
    for row, name in enumerate(landmarks.names):
        markup["controlPoints"].append(
            {
                "id": str(row + 1),
                "label": name,
                "description": descriptions[row],
                **({"position": positions[row]} if present[row] else {}),
                "positionStatus": "defined" if present[row] else "undefined",
            }
        )
    return markup


def parse_point_lists(path: Path, what: str = "landmarks") -> list[PointList]:
    """Every specimen in a file of `what`, a key of `LIMITS`. Call it within `reading`."""
    specimens = _parse(path, what)
    if extension(path) not in (*MARKUPS, ".fcsv"):
        for points in (own for one in specimens for own in (one.points, *one.outlines)):
            points[np.isin(points[:, 0], _MISSING_CODES) & (points[:, 0] == points[:, 1])] = np.nan
    # A specimen is often named after the file of its mesh or picture.
    return [replace(one, ids=tuple(map(_without_extension, one.ids))) for one in specimens]


def parse_specimen(path: Path, wanted: str | int | None, what: str = "landmarks") -> PointList:
    """A file's only specimen, or the one with an ID or at a place. Call it within `reading`."""
    if extension(path) not in COLLECTIONS:
        return parse_point_lists(path, what)[0]
    status = path.stat()
    specimens, named = _indexed(
        path, what, (status.st_mtime_ns, status.st_ctime_ns, status.st_size)
    )
    if len(specimens) == 1:
        return specimens[0]
    if isinstance(wanted, int):
        matches = specimens[wanted : wanted + 1]
    else:
        key = name_key(wanted or "")
        matches = named.get((key, True)) or named.get((key, False), [])
    if len(matches) != 1:
        ids = ", ".join(item.ids[0] for item in specimens[:3] if item.ids)
        cause = "none was chosen" if wanted is None else f"{len(matches)} are called '{wanted}'"
        raise ShapeCorrespondenceError(
            f"It holds {len(specimens)} specimens ({ids or 'unnamed'}, ...), and {cause}. "
            "Name one specimen as the file does; in a .tps file, by the text after its ID=."
        )
    return matches[0]


def landmarks_of(listed: PointList) -> Landmarks:
    """A specimen's points as landmarks. Those without a label are called ""."""
    check_limit("landmarks", len(listed.labels))
    names = tuple(label and " ".join(composed(label).split()) for label in listed.labels)
    points, scale = to_ras(listed.points, listed.frame), listed.scale or 1.0
    if not any(listed.descriptions):
        return Landmarks(names, points * scale)
    marks = list(map(parse_description, listed.descriptions, points.tolist()))
    for name, mark in zip(names, marks, strict=True):
        if not 0 < mark.confidence <= 1:
            raise ShapeCorrespondenceError(
                f"The confidence of '{name}' is {mark.confidence:g}. Give over 0, up to 1."
            )
    confidence, found, radius90 = np.array(marks, float).reshape(-1, 3).T
    return Landmarks(names, points * scale, confidence, found, radius90 * scale)


def _parse(path: Path, what: str) -> list[PointList]:
    end = known_extension(path, POINT_LISTS)
    if end == ".xlsx":
        rows = sheet_rows(path)
        width = max(map(len, rows.values()), default=0)
        return parse_rows({n: cells + [""] * (width - len(cells)) for n, cells in rows.items()})
    with path.open("rb") as file:
        binary = re.match(rb"#\s*(Avizo|AmiraMesh).*BINARY", file.read(80))
    if binary:
        check_limit("bytes of text", path.stat().st_size)
        data = path.read_bytes()
        return parse_avizo(data.decode("latin-1"), data)
    text = read_text(path)
    text = text if end == ".fcsv" else re.sub(r"\r\n?", "\n", text)
    if end == ".json":
        listed = text.lstrip().startswith("[")
        return parse_scalismo(json_document(text)) if listed else parse_json(text)
    if end in _PARSERS and not (end in AVIZO and re.match(r"\s*-?\d", text)):
        return _PARSERS[end](text)
    if end == ".particles" and (points := plain_rows(text.splitlines())) is not None:
        return [PointList([""] * len(points), points)]
    if end in _ROW_PARSERS:
        return _ROW_PARSERS[end](text, what)
    if parse := next((parse for start, parse in _SIGNATURES if start.search(text[:4096])), None):
        return parse(text)
    return parse_nts(text) if is_nts(text) else parse_columns(text, "outline points")


def _without_extension(name: str) -> str:
    path = PureWindowsPath(name)
    return subject_id(Path(path.name)) or name if extension(Path(path.name)) else composed(name)


@lru_cache(maxsize=2)
def _indexed(
    path: Path, what: str, _version: tuple[int, ...]
) -> tuple[list[PointList], dict[tuple[str, bool], list[PointList]]]:
    """A file's specimens, also by name and whether it is their first. Each subject asks again."""
    specimens, named = parse_point_lists(path, what), defaultdict(list)
    numbered = not any(specimen.ids for specimen in specimens)
    for number, specimen in enumerate(specimens, 1):
        for place, id in enumerate([str(number)] if numbered else specimen.ids):
            named[name_key(id), place == 0].append(specimen)
    return specimens, named
