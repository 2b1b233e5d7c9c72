"""Testing a finished run, or a sample in memory, for group differences."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TypedDict, Unpack, overload

from ..core.sample import ShapeSample
from ..report.page import write_report
from ..settings import ALIGNMENTS, SPACES
from ..stats.design.plan import Request
from ..stats.group_test import GroupTest, run_plan
from ..study.analysis.group_test import make_plan, read_covariates, rerun_tests, run_test
from ..study.analysis.stored_test import StoredTest
from ..study.results import Results
from ..study.source import check_current
from ..study.writing.folder import reopen
from ..study.writing.subjects import covariate_table, write_covariates
from ..work.workers import Progress


class _Options(TypedDict, total=False):
    name: str | None
    block: str | None
    space: str
    permutations: int
    covariates: str | Path | None
    categorical: Sequence[str]
    reference: Mapping[str, object] | None
    alignment: str
    ignore_acquisition: bool
    random_state: int
    progress: Progress | None


@overload
def group_test(
    results: ShapeSample, formula: str, term: str, **options: Unpack[_Options]
) -> GroupTest: ...
@overload
def group_test(
    results: Results | str | Path, formula: str, term: str, **options: Unpack[_Options]
) -> StoredTest: ...
def group_test(
    results: ShapeSample | Results | str | Path,
    formula: str,
    term: str,
    *,
    name: str | None = None,
    block: str | None = None,
    space: str = SPACES[0],
    permutations: int = 10_000,
    covariates: str | Path | None = None,
    categorical: Sequence[str] = (),
    reference: Mapping[str, object] | None = None,
    alignment: str = ALIGNMENTS[0],
    ignore_acquisition: bool = False,
    random_state: int = 0,
    progress: Progress | None = None,
) -> GroupTest:
    """Test one term of a linear model, for the whole shape and at each point.

    A test of a sample writes nothing. One of a run is stored there, and updates its report;
    covariates that were edited in the study since the run are taken up, by stored tests too.

    Args:
        formula: Columns and `centroid_size`, joined by + * : and brackets.
        term: The term to test, such as "group" or "group:age". The others are adjusted for.
        name: The stored test's folder. By default it is made from the arguments.
        block: The column that says whose each scan is, if it is not called `person`.
        space: "size-and-shape", or "shape" to scale everyone to one size first.
        permutations: How many draws the p-values rest on, which `random_state` seeds.
        covariates: A table whose columns add to the study's, or replace those of the same name.
        categorical: Columns to read as categories though they hold numbers.
        reference: The level to compare with, by column. By default the first in sorted order.
        alignment: "robust" keeps a local change local; "procrustes" is least squares alone.
        ignore_acquisition: Test even if the term goes with how the scans were made.
    """
    named = [categorical] if isinstance(categorical, str) else list(categorical)
    levels = {column: str(level) for column, level in (reference or {}).items()}
    request = Request(
        formula,
        term,
        block,
        space,
        permutations,
        named,
        levels,
        alignment,
        ignore_acquisition,
        random_state,
    )
    if isinstance(results, ShapeSample):
        added = read_covariates(Path(covariates), results.ids) if covariates else {}
        plan = make_plan(request, results.table, added, results.ids)
        return run_plan(results, plan, partial(progress, "Testing") if progress else None)
    path = results.folder if isinstance(results, Results) else Path(results)
    with reopen(path) as folder, folder.replacing(whole=False) as draft:
        current = Results(path)
        update = check_current(current)
        notes = list(update.notes)
        if update.covariates:
            current.covariates = covariate_table(update.covariates).set_index("id")
            write_covariates(draft, update.covariates)
            notes += rerun_tests(current, progress, draft=draft)
        test = run_test(
            current, request, name=name, covariates=covariates, progress=progress, draft=draft
        )
        write_report(current, draft)
        notes += folder.keep_edits(whole=False)
    test.folder, test.remarks = path / "tests" / test.name, tuple(notes)
    return test
