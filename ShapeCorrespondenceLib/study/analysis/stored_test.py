"""A test as it lies in a results folder."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import numpy as np
from pandas import DataFrame

from ...damage import decoding
from ...geometry.arrays import Array
from ...geometry.shape import Shape
from ...io.files import reading, write_json
from ...io.meshes import read_vtp
from ...io.shapes import write_shape
from ...io.tables import write_table
from ...stats.group_test import GroupTest
from ...work.atomic import DRAFT_PREFIX
from ..manifest import TEST_FILES

SUMMARY, POINTS, MAP, OWN_TABLE = TEST_FILES
PATCHES, RATES, RATE_MAPS = "patches.csv", "rates.csv", "rates.vtp"

_OF_FORMAT_1: dict[str, Any] = {
    "method": "permutation",
    "alignment": "robust",
    "acquisition": {},
    "patches": [],
    "rates": None,
}


class StoredTest(GroupTest):
    """A finished test, in `folder`, with the contents of its summary.json."""

    def __init__(self, folder: Path, summary: dict[str, Any]) -> None:
        super().__init__(_OF_FORMAT_1 | summary, {})
        self.folder = folder

    @property
    def name(self) -> str:
        return self.folder.name

    def maps(self) -> dict[str, Array]:
        return read_vtp(self.folder / MAP)[1]

    def rates(self) -> dict[str, Array]:
        if not self.summary["rates"]:
            return {}
        people = (row["person"] for row in self.summary["rates"]["people"])
        return dict(zip(people, read_vtp(self.folder / RATE_MAPS)[1].values(), strict=True))


def write_test(folder: Path, test: GroupTest, mean: Shape) -> StoredTest:
    """Write a test into a draft of the results, with its maps on the model's `mean`."""
    summary, maps = test.summary, test.maps()
    start_test(folder, summary)
    shown = {"effect_significant": maps.pop("effect_significant")}
    rows = {"point": np.arange(len(mean.points)), **maps, "space": summary["space"]}
    write_table(folder / POINTS, DataFrame(rows))
    write_shape(folder / MAP, mean, shown | maps)
    if patches := summary["patches"]:
        table = DataFrame(patches, range(1, len(patches) + 1))
        write_table(folder / PATCHES, table.reset_index(names="patch"))
    if rates := summary["rates"]:
        unit = f"{summary['unit'] or 'file units'} {rates['per']}"
        write_table(folder / RATES, DataFrame(rates["people"]).assign(unit=unit))
        write_shape(
            folder / RATE_MAPS, mean, {f"rate: {x}": own for x, own in test.rates().items()}
        )
    return StoredTest(folder, summary)


def all_tests(*folders: Path) -> list[StoredTest]:
    """The tests by name, with those whose summary holds only an `error` and the arguments.

    `folders` hold results. Of two tests with one name, the later folder's counts.
    """
    tests = {}
    for path in (path for folder in folders for path in folder.glob(f"tests/*/{SUMMARY}")):
        if not path.parent.name.startswith(DRAFT_PREFIX):
            with reading(path), decoding():
                summary = json.loads(path.read_bytes())
            tests[path.parent.name] = StoredTest(path.parent, summary)
    return [tests[name] for name in sorted(tests)]


def start_test(folder: Path, summary: dict[str, Any]) -> None:
    """Begin a test in a draft of the results, in the place of any earlier one there."""
    for name in (*TEST_FILES, PATCHES, RATES, RATE_MAPS):
        (folder / name).unlink(missing_ok=True)
    write_json(folder / SUMMARY, summary)
