"""A test as it lies in a results folder."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...damage import decoding
from ...geometry.arrays import Array
from ...io.files import reading, write_json
from ...io.meshes import read_vtp
from ...work.atomic import DRAFT_PREFIX
from ..manifest import TEST_FILES

SUMMARY, POINTS, MAP, OWN_TABLE = TEST_FILES

_SPACES = {
    "size-and-shape": "size and shape: differences in size count",
    "shape": "shape alone: everyone is scaled to the mean size",
}
_EXCHANGED = {
    "subjects": "of the subjects",
    "within blocks": "within each {block}",
    "whole blocks": "of whole blocks, with each {block}'s scans averaged",
}


@dataclass(frozen=True)
class GroupTest:
    """A finished test, in `folder`, with the contents of its summary.json."""

    folder: Path
    summary: dict[str, Any]
    remarks: tuple[str, ...] = ()
    """What else happened in the results folder when it was made."""

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def p(self) -> float:
        """The p-value of the whole shape."""
        return self.summary["p"]

    def maps(self) -> dict[str, Array]:
        """The columns of points.csv, each (points,), and `effect_significant`."""
        return read_vtp(self.folder / MAP)[1]

    def describe(self) -> list[str]:
        """The result and how it was reached, in sentences."""
        facts = self.summary
        groups = (f"{name}: {x['n']} ({x['lost']} lost)" for name, x in facts["groups"].items())
        reasons: dict[str, list[str]] = {}
        for subject, reason in facts["left_out"].items():
            reasons.setdefault(reason, []).append(subject)
        return [
            f"Test of {facts['term']} in {facts['formula']}, on {_SPACES[facts['space']]}.",
            f"Whole shape: p = {facts['p']:.3g}, with {facts['variance_explained']:.1%} of the "
            "variance explained.",
            f"{facts['significant_points']:,} of {facts['points']:,} points have a family-wise p "
            "of 0.05 or less.",
            facts["effect"],
            f"{facts['permutations']:,} permutations "
            f"{_EXCHANGED[facts['exchanged']].format(block=facts['block'])}.",
            *(_describe_column(name, column) for name, column in facts["columns"].items()),
            f"Subjects used, {'; '.join(groups)}.",
            *(f"Left out, {reason}: {', '.join(who)}." for reason, who in reasons.items()),
            *facts["notes"],
            *self.remarks,
        ]


def all_tests(*folders: Path) -> list[GroupTest]:
    """The tests by name, with those whose summary holds only an `error` and the arguments.

    `folders` hold results. Of two tests with one name, the later folder's counts.
    """
    tests = {}
    for path in (path for folder in folders for path in folder.glob(f"tests/*/{SUMMARY}")):
        if not path.parent.name.startswith(DRAFT_PREFIX):
            with reading(path), decoding():
                summary = json.loads(path.read_bytes())
            tests[path.parent.name] = GroupTest(path.parent, summary)
    return [tests[name] for name in sorted(tests)]


def start_test(folder: Path, summary: dict[str, Any]) -> None:
    """Begin a test in a draft of the results, in the place of any earlier one there."""
    for name in TEST_FILES:
        (folder / name).unlink(missing_ok=True)
    write_json(folder / SUMMARY, summary)


def _describe_column(name: str, column: dict[str, Any]) -> str:
    if column["type"] == "number":
        return f"{name} is a number, from {column['min']:.4g} to {column['max']:.4g}."
    return (
        f"{name} is a category ({', '.join(column['levels'])}), "
        f"with {column['reference']} as the reference."
    )
