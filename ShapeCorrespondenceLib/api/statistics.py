"""Testing a finished run for group differences."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..report.page import write_report
from ..study.analysis.group_test import rerun_tests, run_test
from ..study.analysis.source import changed_covariates
from ..study.analysis.stored_test import GroupTest
from ..study.results import Results
from ..study.writing.folder import reopen
from ..study.writing.subjects import covariate_table, write_covariates


def group_test(results: Results | str | Path, formula: str, term: str, **design: Any) -> GroupTest:
    """Test one term of a linear model at every point, store the test and update the report.

    Covariates that were edited in the study since the run are taken up, by stored tests too.
    `design` takes `name`, `block`, `space`, `permutations`, `covariates`, `categorical`,
    `reference` and `progress`.
    """
    path = results.folder if isinstance(results, Results) else Path(results)
    with reopen(path) as folder:
        current, notes = Results(path), []
        if edited := changed_covariates(current):
            notes = folder.keep_edited_tables()
            current.covariates = covariate_table(edited).set_index("id")
            notes += rerun_tests(current, design.get("progress"))
            write_report(current)
            # Last, so that an interrupted update is noticed and repeated.
            write_covariates(path, edited)
            folder.record("covariates.csv")
        test = run_test(current, formula, term, **design)
        write_report(current)
    return replace(test, remarks=tuple(notes))
