"""A test of one term as it lies in a results folder."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from pandas import DataFrame

from ...geometry.arrays import Array
from ...geometry.shape import Shape
from ...io.meshes import read_vtp
from ...io.shapes import write_shape
from ...io.tables import write_table
from ...stats.description import unit_of
from ...stats.group_test import GroupTest
from ..results import Results
from .stored import POINTS, RATE_MAPS, RATES, StoredAnalysis, all_analyses, write_analysis

_OF_FORMAT_1: dict[str, Any] = {
    "analysis": "test",
    "on": "points",
    "structure": None,
    "of_values": False,
    "mapped": True,
    "method": "permutation",
    "alignment": "robust",
    "acquisition": {},
    "findings": [],
    "patches": [],
    "rates": None,
}


class StoredTest(StoredAnalysis, GroupTest):
    """A finished test, in `folder`, with the contents of its summary.json."""

    def __init__(self, folder: Path, summary: dict[str, Any]) -> None:
        if "error" not in summary:
            summary = _OF_FORMAT_1 | {"title": f"The effect of {summary.get('term')}"} | summary
        super().__init__(folder, summary)

    def rates(self) -> dict[str, Array]:
        if not (self.summary["rates"] and self.summary["mapped"]):
            return {}
        people = (row["person"] for row in self.summary["rates"]["people"])
        return dict(zip(people, read_vtp(self.folder / RATE_MAPS)[1].values(), strict=True))


def write_test(folder: Path, test: GroupTest, mean: Shape | None) -> None:
    """Write a test into a draft of the results, with its maps on `mean`."""
    summary, maps = test.summary, test.maps()
    write_analysis(folder, test, mean)
    if maps.pop("effect_significant", None) is not None:
        rows = {"point": np.arange(summary["points"]), **maps, "space": summary["space"]}
        write_table(folder / POINTS, DataFrame(rows))
    if rates := summary["rates"]:
        unit = f"{unit_of(summary)} {rates['per']}".strip()
        write_table(folder / RATES, DataFrame(rates["people"]).assign(unit=unit))
    if rates and mean is not None:
        each = {f"rate: {person}": own for person, own in test.rates().items()}
        write_shape(folder / RATE_MAPS, mean, each)


def stored_analyses(results: Results, kind: str, draft: Path | None = None) -> list[StoredAnalysis]:
    """The finished analyses of a kind: "test", "anova", "classification" or "symmetry".

    Those in a `draft` replace the results' own. A test of one term is a `StoredTest`.
    """
    stored_as = StoredTest if kind == "test" else StoredAnalysis
    return [
        stored_as(one.folder, one.summary)
        for one in all_analyses(results.folder, *filter(None, [draft]))
        if one.summary["analysis"] == kind and "error" not in one.summary
    ]
