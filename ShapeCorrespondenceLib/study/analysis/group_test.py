"""Testing a finished run for a difference between groups, or a dependence on a covariate."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from pandas import DataFrame

from ...errors import ShapeCorrespondenceError
from ...geometry.arrays import Array
from ...io.names import file_stem, name_key
from ...io.shapes import write_shape
from ...io.tables import read_own_table, write_table
from ...stats.comparison import compare
from ...stats.permutation import PointTests, Shuffles
from ...stats.procrustes import align
from ...work.workers import Progress
from ..results import Results
from .design.covariates import EXCLUDED, Covariates, read_covariates
from .design.matrix import build_design
from .design.plan import SIZE, Plan, Request
from .design.summary import LEVEL, summarise
from .stored_test import MAP, OWN_TABLE, POINTS, GroupTest, all_tests, start_test


def run_test(
    results: Results,
    formula: str,
    term: str,
    *,
    name: str | None = None,
    block: str | None = None,
    space: str = "size-and-shape",
    permutations: int = 10_000,
    covariates: str | Path | None = None,
    categorical: Sequence[str] = (),
    reference: Mapping[str, str] | None = None,
    progress: Progress | None = None,
    draft: Path | None = None,
) -> GroupTest:
    """Test one term of a linear model, for the whole shape and at each point, into tests/NAME.

    Args:
        formula: Columns and `centroid_size`, joined by + * : and brackets.
        term: The term to test, such as "group" or "group:age". The others are adjusted for.
        name: The test's folder. By default it is made from the arguments.
        block: The column that says which scans are of one person.
        space: "size-and-shape", or "shape" to scale everyone to one size first.
        covariates: A table whose columns add to the study's, or replace those of the same name.
        categorical: Columns to read as categories though they hold numbers.
        reference: The level to compare with, by column. By default the first in sorted order.
        draft: The folder to write into, unless `results` are a draft themselves.
    """
    if results.command != "run":
        raise ShapeCorrespondenceError(
            f"{results.folder} was written by '{results.command}'. Test the folder of a run."
        )
    if name is not None and file_stem(name) != name:
        raise ShapeCorrespondenceError(
            f"'{name}' cannot name a test's folder. Use letters, digits, spaces and dashes."
        )
    named = [categorical] if isinstance(categorical, str) else list(categorical)
    levels = {column: str(level) for column, level in (reference or {}).items()}
    request = Request(formula, term, block, space, permutations, named, levels)
    everyone = [*results.ids, *results.left_out]
    added = read_covariates(Path(covariates), everyone) if covariates else {}
    return _run(results, request, added, name, progress, draft or results.folder)


def stored_tests(results: Results) -> list[GroupTest]:
    """The folder's finished tests, by name."""
    return [test for test in all_tests(results.folder) if "error" not in test.summary]


def rerun_tests(
    results: Results,
    progress: Progress | None = None,
    *,
    stored: Path | None = None,
    draft: Path | None = None,
) -> list[str]:
    """Compute the stored tests again, and say which can no longer be estimated.

    Those lose their results but keep their arguments, so that a later run can bring them back.
    Tests are read from `stored` and written into `draft`; each is by default the results' folder.
    """
    problems, draft = [], draft or results.folder
    for test in all_tests(stored or results.folder):
        arguments, added = test.summary["arguments"], _read_own_table(test.folder)
        try:
            _run(results, Request(**arguments), added, test.name, progress, draft)
        except ShapeCorrespondenceError as error:
            problems.append(f"The test {test.name} can no longer be computed. {error}")
            start_test(draft / "tests" / test.name, {"error": problems[-1], "arguments": arguments})
            _write_own_table(draft / "tests" / test.name, added)
    return problems


def _run(
    results: Results,
    request: Request,
    added: Covariates,
    name: str | None,
    progress: Progress | None,
    draft: Path,
) -> GroupTest:
    mean, weights = results.mean, results.model.weights_
    excluded = {subject: "excluded" for subject, no in added.get(EXCLUDED, {}).items() if no}
    ids = [subject for subject in results.ids if subject not in excluded]
    plan = Plan(request, _columns(results, added), ids, results.left_out | excluded)
    used = {*plan.columns, plan.block and plan.block.name, *plan.categorical, EXCLUDED}
    own = {column: cells for column, cells in added.items() if column in used}
    name = name or _free_name(plan, own, all_tests(results.folder, draft))

    points, valid = results.points(plan.ids)
    alignment = align(points, weights, scaling=request.space == "shape", valid=valid)
    del points
    if SIZE in plan.columns and not plan.columns[SIZE].values:
        plan.columns[SIZE].values.update(zip(plan.ids, alignment.sizes.tolist(), strict=True))
    design = build_design(
        plan.terms, plan.tested, plan.columns, plan.levels, plan.ids, plan.block, within=plan.within
    )
    on_batch = partial(progress, f"Testing {name}") if progress else None
    shuffles = Shuffles(design.strata, request.permutations, on_batch)
    found = compare(alignment, valid, mean, weights, design, shuffles)

    summary = summarise(plan, design, found, results.unit)
    summary["arguments"] = asdict(request)
    maps = _maps(found.points, summary["contrasts"], valid)
    shown = np.where(maps["p_fwe"] <= LEVEL, maps["effect"], 0)
    folder = draft / "tests" / name
    start_test(folder, summary)
    rows = {"point": np.arange(len(shown)), **maps, "space": request.space}
    write_table(folder / POINTS, DataFrame(rows))
    write_shape(folder / MAP, mean, {"effect_significant": shown} | maps)
    _write_own_table(folder, own)
    return GroupTest(folder, summary)


def _columns(results: Results, added: Covariates) -> Covariates:
    own, sides = results.covariates.to_dict(), results.subjects["side"]
    if sides.isin(("left", "right")).any():
        own["side"] = sides.to_dict()
    replaced = set(map(name_key, added))
    return {name: cells for name, cells in own.items() if name_key(name) not in replaced} | added


def _maps(tests: PointTests, labels: Sequence[str], valid: Array) -> dict[str, Array]:
    largest = np.abs(tests.effects).argmax(axis=0), np.arange(valid.shape[1])
    each = {f"effect: {label}": row for label, row in zip(labels, tests.effects, strict=True)}
    return {
        "effect": tests.effects[largest],
        "p": tests.p,
        "p_fdr": tests.p_fdr,
        "p_fwe": tests.p_fwe,
        "n": valid.sum(axis=0),
        "standard_error": tests.errors[largest],
        "F": tests.f,
    } | (each if len(labels) > 1 else {})


def _free_name(plan: Plan, own: Covariates, tests: Sequence[GroupTest]) -> str:
    """The default name, with a number if a test of another design or table has it."""
    ours = {name: plan.levels[name][0] if name in plan.levels else None for name in plan.columns}

    def differs(test: GroupTest) -> bool:
        columns = test.summary.get("columns")  # One that can no longer be computed has none.
        references = {name: x.get("reference") for name, x in columns.items()} if columns else ours
        return references != ours or _cells(_read_own_table(test.folder)) != _cells(own)

    stem, taken = _default_name(plan), {name_key(test.name) for test in tests if differs(test)}
    names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if name_key(name) not in taken)


def _cells(columns: Covariates) -> set[tuple[str, str, str]]:
    return {(name, id, x) for name, cells in columns.items() for id, x in cells.items() if x}


def _default_name(plan: Plan) -> str:
    def slug(*terms: Sequence[str]) -> str:
        return re.sub(r"\W+", "-", "-".join(map("-by-".join, terms))).strip("-")

    block = [f"block-{slug([plan.block.name])}"] if plan.block else []
    return file_stem("_".join([slug(*plan.terms), slug(plan.tested), plan.request.space, *block]))


def _read_own_table(folder: Path) -> Covariates:
    table = folder / OWN_TABLE
    return read_own_table(table).set_index("id").to_dict() if table.is_file() else {}


def _write_own_table(folder: Path, columns: Covariates) -> None:
    """Keep what the test took from a table of its own, which may be gone by the next run."""
    if columns:
        write_table(folder / OWN_TABLE, DataFrame(columns).sort_index().reset_index(names="id"))
