"""Where an analysis is stored."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from ...core.text import name_key
from ...errors import ShapeCorrespondenceError
from ...io.names import file_stem
from ...settings import ALIGNMENTS
from ...stats.classification import ClassificationRequest
from ...stats.design.covariates import Covariates
from ...stats.design.plan import Plan
from ...stats.response import POINTS
from ...stats.symmetry import SymmetryRequest
from .own_table import load_own_table
from .stored import StoredAnalysis, all_analyses


def place_of(plan: Plan, own: Covariates, name: str | None, *folders: Path) -> Path:
    """An analysis's folder within the results, which lie in `folders`."""
    if name is not None and file_stem(name) != name:
        raise ShapeCorrespondenceError(
            f"'{name}' cannot name an analysis's folder. Use letters, digits, spaces and dashes."
        )
    if isinstance(plan.request, SymmetryRequest):
        data = _data(plan)
        return Path("symmetry", name or (file_stem("_".join(data)) if data else ""))
    if isinstance(plan.request, ClassificationRequest):
        parts = [plan.tested[0], *_data(plan)]
        if others := [column for column in plan.columns if column != plan.tested[0]]:
            parts.append("-".join(["adjusted-for", *others]))
        return Path("classifications", name or file_stem("_".join(parts)))
    tests = [one for one in all_analyses(*folders) if one.folder.parent.name == "tests"]
    return Path("tests", name or _free_name(plan, own, tests))


def _free_name(plan: Plan, own: Covariates, tests: Sequence[StoredAnalysis]) -> str:
    """The default name, with a number if a test of another design or table has it."""
    ours = {name: plan.levels[name][0] if name in plan.levels else None for name in plan.columns}

    def differs(test: StoredAnalysis) -> bool:
        columns = test.summary.get("columns")  # One that can no longer be computed has none.
        references = {name: x.get("reference") for name, x in columns.items()} if columns else ours
        return references != ours or _cells(load_own_table(test.folder)) != _cells(own)

    stem, taken = _default_name(plan), {name_key(test.name) for test in tests if differs(test)}
    names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if name_key(name) not in taken)


def _cells(columns: Covariates) -> set[tuple[str, str, str]]:
    return {(name, id, x) for name, cells in columns.items() for id, x in cells.items() if x}


def _default_name(plan: Plan) -> str:
    def slug(*terms: Sequence[str]) -> str:
        return re.sub(r"\W+", "-", "-".join(map("-by-".join, terms))).strip("-")

    request = plan.request
    parts = [slug(*plan.terms), slug(plan.tested) if plan.tested else "anova", request.space]
    if plan.block and request.block:
        parts.append(f"block-{slug([plan.block.name])}")
    if request.alignment != ALIGNMENTS[0]:
        parts.append(request.alignment)
    return file_stem("_".join(parts + _data(plan)))


def _data(plan: Plan) -> list[str]:
    """What a name must say of the data, if they are not all the points."""
    request = plan.request
    return [name_key(x) for x in (request.structure, request.on) if x and x != POINTS]
