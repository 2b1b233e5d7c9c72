"""Whether a study is of landmarks alone, which the same files as outlines can hold."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import ShapeCorrespondenceError
from ...geometry.arrays import norms
from ...geometry.repair import repair_outline
from ...io.formats.points import PointList
from ...io.formats.specimen_tables import wide_columns
from ...io.names import POINT_LISTS, TABLES, extension, words_of
from ...io.tables import read_cells
from .columns import Row, read_rows
from .pairing import Found, specimens_in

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
    count = Counter(len(one.labels) for one in specimens).most_common(1)[0][1]
    if 4 * count < 3 * len(specimens) or len(specimens) < 2:
        return False
    many, specimens = flat and max(map(len, files)) > 1, specimens[:_LOOKED_AT]
    votes = sum(_is_no_outline(one) or (many and not _is_traced(one)) for one in specimens)
    return has_scheme or 2 * votes > len(specimens)


def own_rows(found: Found) -> list[Row]:
    """The other columns of one wide table of landmarks, which stand for a table of subjects."""
    path, *others = {source.path for source in found.sources} or {Path()}
    if others or extension(path) not in TABLES or len(found.sources) < 2:
        return []
    try:
        header = read_cells(path).header
    except ShapeCorrespondenceError:
        return []  # It is another program's text.
    if not (axes := {header[place] for own in wide_columns(header).values() for place in own}):
        return []
    return [
        replace(row, covariates={k: x for k, x in row.covariates.items() if k not in axes})
        for row in read_rows(path, [source.name for source in found.sources])
    ]


def _is_no_outline(listed: PointList) -> bool:
    try:
        return any(issue.code in _NO_OUTLINE for issue in repair_outline(listed.points).issues)
    except ShapeCorrespondenceError:
        return False


def _is_traced(listed: PointList) -> bool:
    steps = norms(np.diff(listed.points, axis=0))
    return len(steps) >= _FEWEST_STEPS and bool(steps.max() <= _UNEVEN * np.median(steps))
