"""Testing a finished run for group differences."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..report.page import write_report
from ..study.analysis.group_test import rerun_tests, run_test
from ..study.analysis.stored_test import GroupTest
from ..study.results import Results
from ..study.source import check_current
from ..study.writing.folder import reopen
from ..study.writing.subjects import covariate_table, write_covariates


def group_test(results: Results | str | Path, formula: str, term: str, **design: Any) -> GroupTest:
    """Test one term of a linear model at every point, store the test and update the report.

    Covariates that were edited in the study since the run are taken up, by stored tests too.
    `design` takes `name`, `block`, `space`, `permutations`, `covariates`, `categorical`,
    `reference` and `progress`.
    """
    path = results.folder if isinstance(results, Results) else Path(results)
    with reopen(path) as folder, folder.replacing(whole=False) as draft:
        current = Results(path)
        update = check_current(current)
        notes = list(update.notes)
        if update.covariates:
            current.covariates = covariate_table(update.covariates).set_index("id")
            write_covariates(draft, update.covariates)
            notes += rerun_tests(current, design.get("progress"), draft=draft)
        test = run_test(current, formula, term, draft=draft, **design)
        write_report(current, draft)
        notes += folder.keep_edits(whole=False)
    return replace(test, folder=path / "tests" / test.name, remarks=tuple(notes))
