"""Testing a finished run for group differences."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..report.page import write_report
from ..study.folder import reopen
from ..study.group_test import rerun_tests, run_test
from ..study.results import Results
from ..study.source import changed_covariates
from ..study.stored_test import GroupTest
from ..study.writing import write_covariates


def group_test(results: Results | str | Path, formula: str, term: str, **design: Any) -> GroupTest:
    """Test one term of a linear model at every point, store the test and update the report.

    Covariates that were edited in the study since the run are taken up, and stored tests with them.
    `design` takes `name`, `block`, `space`, `permutations`, `covariates`, `categorical`,
    `reference` and `progress`.
    """
    folder = results.folder if isinstance(results, Results) else Path(results)
    with reopen(folder):
        edited = changed_covariates(Results(folder))
        try:
            if edited:
                write_covariates(folder, edited)
                rerun_tests(Results(folder))
            test = run_test(Results(folder), formula, term, **design)
        except BaseException:
            if edited:
                write_report(Results(folder))
            raise
        write_report(Results(folder))
    return test
