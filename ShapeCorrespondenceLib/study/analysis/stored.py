"""An analysis as it lies in a results folder."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from pandas import DataFrame, to_numeric

from ...damage import decoding
from ...geometry.arrays import Array
from ...geometry.shape import Shape
from ...io.files import reading, write_json
from ...io.meshes import read_vtp
from ...io.shapes import write_shape
from ...io.tables import read_own_table, write_table
from ...stats.analysis import Analysis
from ...work.atomic import DRAFT_PREFIX
from ..result_files import ANALYSIS_FOLDERS, TEST_FILES

SUMMARY, POINTS, MAP, OWN_TABLE = TEST_FILES
PATCHES, RATES, RATE_MAPS = "patches.csv", "rates.csv", "rates.vtp"

# Each table that an analysis may have, with its columns of text.
_TABLES = {
    "anova": ("term",),
    "pairwise": ("term", "first", "second"),
    "disparity": ("term", "group"),
    "allometry": ("id",),
    "landmarks": ("landmark", "contrast"),
    "subjects": ("id", "person", "group", "predicted"),
    "confusion": ("group",),
    "people": ("person",),
}
_SHAPES = re.compile(r"axis_\d+_(low|high)\.vtp")


class StoredAnalysis(Analysis):
    """A finished analysis, in `folder`, with the contents of its summary.json."""

    def __init__(self, folder: Path, summary: dict[str, Any]) -> None:
        super().__init__(summary)
        self.folder = folder

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def mean(self) -> Shape | None:
        return read_vtp(self.folder / MAP)[0] if (self.folder / MAP).is_file() else None

    def maps(self) -> dict[str, Array]:
        return read_vtp(self.folder / MAP)[1] if (self.folder / MAP).is_file() else {}

    def tables(self) -> dict[str, DataFrame]:
        tables = {}
        for name, text in _TABLES.items():
            if (path := self.folder / f"{name}.csv").is_file():
                table = tables[name] = read_own_table(path)
                with reading(path), decoding():
                    for column in table.columns.difference(text):
                        table[column] = to_numeric(table[column])
        return tables

    def shapes(self) -> dict[str, Shape]:
        return {path.stem: read_vtp(path)[0] for path in _shape_files(self.folder)}


def write_analysis(folder: Path, analysis: Analysis, mean: Shape | None) -> None:
    """Write an analysis into a draft of the results, with its maps on `mean`."""
    start_analysis(folder, analysis.summary)
    for name, table in analysis.tables().items():
        write_table(folder / f"{name}.csv", table)
    if patches := analysis.summary.get("patches"):
        table = DataFrame(patches, range(1, len(patches) + 1))
        write_table(folder / PATCHES, table.reset_index(names="patch"))
    for name, shape in analysis.shapes().items():
        write_shape(folder / f"{name}.vtp", shape)
    if mean is not None and (maps := analysis.maps()):
        # A viewer opens with the first array.
        first = {name: maps[name] for name in maps.keys() & {"effect_significant"}}
        write_shape(folder / MAP, mean, first | maps)


def start_analysis(folder: Path, summary: dict[str, Any]) -> None:
    """Begin an analysis in a draft of the results, in the place of any earlier one there."""
    names = (*TEST_FILES, PATCHES, RATES, RATE_MAPS, *(f"{name}.csv" for name in _TABLES))
    for path in (*(folder / name for name in names), *_shape_files(folder)):
        path.unlink(missing_ok=True)
    write_json(folder / SUMMARY, summary)


def all_analyses(*folders: Path) -> list[StoredAnalysis]:
    """Every analysis, with those whose summary holds only an `error` and the arguments.

    `folders` hold results. Of two analyses in one place, the later folder's counts.
    """
    found = {}
    for folder in folders:
        patterns = [f"{name}/*/{SUMMARY}" for name in ANALYSIS_FOLDERS] + [f"symmetry/{SUMMARY}"]
        for path in (path for pattern in patterns for path in folder.glob(pattern)):
            if not path.parent.name.startswith(DRAFT_PREFIX):
                with reading(path), decoding():
                    summary = {"analysis": "test"} | json.loads(path.read_bytes())
                found[path.parent.relative_to(folder).parts] = StoredAnalysis(path.parent, summary)
    return [found[place] for place in sorted(found)]


def _shape_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*.vtp") if _SHAPES.fullmatch(path.name))
