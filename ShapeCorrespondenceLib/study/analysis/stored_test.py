"""A test as it lies in a results folder."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...geometry.arrays import Array
from ...io.files import reading, write_json
from ...io.meshes import read_vtp
from ...work.atomic import DRAFT_PREFIX
from ..results import Results

SUMMARY, POINTS, MAP, OWN_TABLE = _FILES = (
    "summary.json",
    "points.csv",
    "map.vtp",
    "covariates.csv",
)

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


def all_tests(results: Results) -> list[GroupTest]:
    """The tests by name, with those whose summary holds only an `error` and the arguments."""
    tests = []
    for path in sorted(results.folder.glob(f"tests/*/{SUMMARY}")):
        if not path.parent.name.startswith(DRAFT_PREFIX):
            with reading(path):
                tests.append(GroupTest(path.parent, json.loads(path.read_bytes())))
    return tests


@contextmanager
def replacing_test(folder: Path, summary: dict[str, Any]) -> Iterator[Path]:
    """Give a folder with `summary` in it, which takes the place of `folder` once it is filled."""
    draft, old = (folder.with_name(DRAFT_PREFIX + state) for state in ("new", "old"))
    try:
        for leftover in (draft, old):
            shutil.rmtree(leftover, ignore_errors=True)
        write_json(draft / SUMMARY, summary)
        yield draft
        if folder.exists():
            # Whatever else is there, the user saved.
            shutil.copytree(
                folder,
                draft,
                symlinks=True,
                ignore=lambda parent, _: _FILES if Path(parent) == folder else (),
                dirs_exist_ok=True,
            )
            folder.rename(old)
        draft.rename(folder)
    finally:
        for leftover in (draft, old):
            shutil.rmtree(leftover, ignore_errors=True)


def _describe_column(name: str, column: dict[str, Any]) -> str:
    if column["type"] == "number":
        return f"{name} is a number, from {column['min']:.4g} to {column['max']:.4g}."
    return (
        f"{name} is a category ({', '.join(column['levels'])}), "
        f"with {column['reference']} as the reference."
    )
