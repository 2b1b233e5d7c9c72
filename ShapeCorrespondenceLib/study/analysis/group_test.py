"""Testing a finished run for a difference between groups, or a dependence on a covariate."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import count
from pathlib import Path

from pandas import DataFrame

from ...core.sample import as_text, person_column
from ...core.text import name_key
from ...errors import ShapeCorrespondenceError
from ...io.names import file_stem
from ...io.tables import read_own_table, write_table
from ...settings import ALIGNMENTS
from ...stats.design.covariates import Covariates
from ...stats.design.plan import Plan, Request
from ...stats.group_test import run_plan
from ...work.workers import Progress
from ..reading.columns import match_rows, read_rows
from ..results import Results
from .stored_test import OWN_TABLE, StoredTest, all_tests, start_test, write_test

_EXCLUDED = "include"
"""The column in which a test's own table has "no" for those that it leaves out."""


def run_test(
    results: Results,
    request: Request,
    *,
    name: str | None = None,
    covariates: str | Path | None = None,
    progress: Progress | None = None,
    draft: Path | None = None,
) -> StoredTest:
    """Carry out a test, into tests/NAME of `draft`, or of `results` if they are a draft."""
    if results.command != "run":
        raise ShapeCorrespondenceError(
            f"{results.folder} was written by '{results.command}'. Test the folder of a run."
        )
    if name is not None and file_stem(name) != name:
        raise ShapeCorrespondenceError(
            f"'{name}' cannot name a test's folder. Use letters, digits, spaces and dashes."
        )
    everyone = [*results.ids, *results.left_out]
    added = read_covariates(Path(covariates), everyone) if covariates else {}
    return _run(results, request, added, name, progress, draft or results.folder)


def read_covariates(path: Path, ids: list[str]) -> Covariates:
    """A user's table, joined to `ids` as a study's own table is."""
    rows, _ = match_rows(ids, read_rows(path, ids))
    if not rows:
        raise ShapeCorrespondenceError(
            f"No ID in {path.name} is a subject's. Write them as in subjects.csv, such as "
            f"{min(ids)}."
        )
    columns: Covariates = {}
    for subject, row in rows.items():
        sides = {"side": row.options["side"]} if "side" in row.options else {}
        excluded = {_EXCLUDED: "no"} if row.options.get("include") is False else {}
        for name, text in (row.covariates | sides | excluded).items():
            columns.setdefault(name, {})[subject] = text
    return columns


def make_plan(
    request: Request,
    table: DataFrame,
    added: Covariates,
    ids: Sequence[str],
    left_out: Mapping[str, str] = {},
) -> Plan:
    """A plan for `ids`, in which the columns of a test's own table replace those of `table`."""
    excluded = {subject: "excluded" for subject, no in added.get(_EXCLUDED, {}).items() if no}
    replaced = set(map(name_key, added))
    kept = {name: x for name, x in as_text(table).items() if name_key(name) not in replaced}
    included = [subject for subject in ids if subject not in excluded]
    return Plan(request, kept | added, included, {**left_out, **excluded})


def stored_tests(results: Results) -> list[StoredTest]:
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
) -> StoredTest:
    sample = results.sample
    plan = make_plan(request, results.table, added, sample.ids, results.left_out)
    block = plan.block and plan.block.name
    used = {*plan.columns, block, person_column(added), *plan.categorical, _EXCLUDED}
    own = {column: cells for column, cells in added.items() if column in used}
    name = name or _free_name(plan, own, all_tests(results.folder, draft))
    test = run_plan(sample, plan, partial(progress, f"Testing {name}") if progress else None)
    stored = write_test(draft / "tests" / name, test, results.mean)
    _write_own_table(stored.folder, own)
    return stored


def _free_name(plan: Plan, own: Covariates, tests: Sequence[StoredTest]) -> str:
    """The default name, with a number if a test of another design or table has it."""
    ours = {name: plan.levels[name][0] if name in plan.levels else None for name in plan.columns}

    def differs(test: StoredTest) -> bool:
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

    request = plan.request
    parts = [slug(*plan.terms), slug(plan.tested), request.space]
    parts += [f"block-{slug([plan.block.name])}"] if plan.block and request.block else []
    parts += [request.alignment] * (request.alignment != ALIGNMENTS[0])
    return file_stem("_".join(parts))


def _read_own_table(folder: Path) -> Covariates:
    table = folder / OWN_TABLE
    return read_own_table(table).set_index("id").to_dict() if table.is_file() else {}


def _write_own_table(folder: Path, columns: Covariates) -> None:
    """Keep what the test took from a table of its own, which may be gone by the next run."""
    if columns:
        write_table(folder / OWN_TABLE, DataFrame(columns).sort_index().reset_index(names="id"))
