"""Whether a study is of landmarks alone, which the same files as outlines can hold."""

from __future__ import annotations

import os
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ...core.text import name_key, words_of
from ...errors import ShapeCorrespondenceError
from ...geometry.arrays import norms
from ...geometry.repair import repair_outline
from ...io.formats.morphometric import EXPORT_MARK
from ...io.formats.points import PointList
from ...io.names import POINT_LISTS, extension, format_of, subject_id
from ...io.tables import Table
from .columns import Row, rows_of
from .pairing import ROLES, Found, specimens_in
from .scheme_files import table_in

_LANDMARK_WORDS = {"landmark", "landmarks", "lm", "lms", "lmk", "semilandmarks"}
_NO_OUTLINE = {"outline_crosses_itself", "outline_not_planar"}
_LOOKED_AT = 9  # Files, and specimens.
_FEWEST_STEPS = 20  # Nobody traces an outline with fewer points, or with
_UNEVEN = 4.0  # one step this many times as long as the median.


def are_landmarks(paths: Sequence[Path], *, flat: bool, has_scheme: bool) -> bool:
    """Whether the files that were taken for a study's shapes are its landmarks.

    In a folder of shapes, that takes points which cannot be an outline. In a `flat` study, a file
    of many specimens is landmarks unless they look traced.
    """
    if not paths or any(extension(path) not in POINT_LISTS for path in paths):
        return False
    files = [specimens_in(path) for path in paths[:_LOOKED_AT]]
    specimens = [one for own in files for one in own]
    if not specimens or any(one.closed is not None for one in specimens):
        return False
    if flat and any(_LANDMARK_WORDS & set(words_of(path.name)) for path in paths):
        return True
    if any(one.outlines for one in specimens):
        return has_scheme and flat
    if flat and all(map(_is_named, specimens)):
        return True
    count = Counter(len(one.labels) for one in specimens).most_common(1)[0][1]
    if 4 * count < 3 * len(specimens) or len(specimens) < 2:
        return False
    many, specimens = flat and max(map(len, files)) > 1, specimens[:_LOOKED_AT]
    votes = sum(_is_no_outline(one) or (many and not _is_traced(one)) for one in specimens)
    return has_scheme or 2 * votes > len(specimens)


def without_strays(paths: Sequence[Path], landmarks: Sequence[Path]) -> list[Path]:
    """A flat folder's files, less the exports and tables that would pass for its outlines.

    `landmarks` are the study's files of them elsewhere.
    """
    lists = [path for path in paths if extension(path) in POINT_LISTS]
    if any(format_of(path) for path in set(paths) - set(lists)):
        return list(paths)
    strays = {path for path in lists if _is_beside_export(path)}
    exports = {path for path in lists if is_export(path)}
    tables = [path for path in lists if extension(path) == ".csv" and path not in strays | exports]
    if len(tables) <= _LOOKED_AT:
        tables = [path for path in tables if len(specimens_in(path)) < 2]
        own = [path for path in lists if path not in {*strays, *exports, *tables}]
        found = Found.of(
            [*landmarks, *filter(specimens_in, own[:_LOOKED_AT]), *own[_LOOKED_AT:]], alone=True
        )
        if len(found.sources) > len(tables) and not found.pair(list(map(subject_id, tables))):
            strays |= set(tables)
    if landmarks or any(map(specimens_in, set(lists) - strays - exports)):
        strays |= exports
    return [path for path in paths if path not in strays]


def is_export(path: Path) -> bool:
    """Whether it is a TPS file or a table that `export` wrote."""
    if extension(path) == ".tps":
        return os.access(path, os.R_OK) and EXPORT_MARK.encode() in path.read_bytes()
    header = _first_line(path)
    # Landmarks come with their names, and dense points are more than anyone places.
    named = os.access(path.with_name(f"{path.stem}_names.csv"), os.F_OK)
    return header.startswith(b"id,x1") and (named or b",x128," in header)


def own_rows(found: Found) -> list[Row]:
    """What one file of many specimens says of each, which stands for a table of subjects."""
    if len(found.sources) < 2 or len({source.path for source in found.sources}) > 1:
        return []
    specimens = specimens_in(path := found.sources[0].path)
    if not (specimens and specimens[0].facts):
        return []
    ids = [source.name for source in found.sources]
    columns = [name for name in specimens[0].facts if name_key(name) not in ("id", "", *ROLES)]
    cells = (
        [id, *map(one.facts.__getitem__, columns)] for id, one in zip(ids, specimens, strict=True)
    )
    return rows_of(Table(["id", *columns], dict(enumerate(cells, 2))), path, ids)


def _is_beside_export(path: Path) -> bool:
    return _first_line(path) == b"landmark,name" or bool(table_in(path, prefixed=True))


def _first_line(path: Path) -> bytes:
    if extension(path) == ".csv":
        with suppress(OSError), path.open("rb") as file:
            return file.readline().removeprefix(BOM_UTF8).strip()
    return b""


def _is_no_outline(listed: PointList) -> bool:
    try:
        return any(issue.code in _NO_OUTLINE for issue in repair_outline(listed.points).issues)
    except ShapeCorrespondenceError:
        return False


def _is_traced(listed: PointList) -> bool:
    steps = norms(np.diff(listed.points, axis=0))
    return len(steps) >= _FEWEST_STEPS and bool(steps.max() <= _UNEVEN * np.median(steps))


def _is_named(listed: PointList) -> bool:
    """Whether somebody named each point, as nobody does along an outline."""
    stems = {label.rstrip("0123456789") for label in listed.labels}
    return all(listed.labels) and 2 * len(stems) > len(listed.labels) > 2
