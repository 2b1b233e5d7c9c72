"""Carrying out the analyses of a finished run, and repeating them when it changes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pandas import DataFrame

from ...core.sample import ShapeSample
from ...errors import ShapeCorrespondenceError
from ...stats.analysis import Analysis
from ...stats.anova import run_anova
from ...stats.classification import ClassificationRequest, run_classification
from ...stats.design.covariates import Covariates
from ...stats.design.plan import Request
from ...stats.group_test import GroupTest, run_plan
from ...stats.prepared import Prepared
from ...stats.response import POINTS, choose_response
from ...stats.symmetry import SymmetryRequest, run_symmetry
from ...work.workers import Progress
from ..results import Results
from .naming import place_of
from .own_table import load_own_table, make_plan, read_covariates, save_own_table, used_by
from .sensitivity import standing_alone, with_outliers
from .stored import StoredAnalysis, all_analyses, start_analysis, write_analysis
from .stored_test import StoredTest, write_test

_REQUESTS = {"classification": ClassificationRequest, "symmetry": SymmetryRequest}


def prepare(
    sample: ShapeSample,
    request: Request,
    table: DataFrame,
    added: Covariates,
    left_out: Mapping[str, str] = {},
    progress: Progress | None = None,
) -> Prepared:
    """The scans and the data that a request chooses."""
    response = choose_response(sample, request.on, request.structure)
    plan = make_plan(request, response, table, added, left_out)
    stage = f"Testing {request.term or request.formula or 'symmetry'}".replace("`", "")
    return Prepared(response, plan, partial(progress, stage) if progress else None)


def analyse(prepared: Prepared) -> Analysis:
    """The analysis that the plan's request asks for."""
    if isinstance(prepared.plan.request, ClassificationRequest):
        return run_classification(prepared)
    if isinstance(prepared.plan.request, SymmetryRequest):
        return run_symmetry(prepared)
    return run_plan(prepared) if prepared.plan.tested else run_anova(prepared)


def run_test(
    results: Results,
    request: Request,
    *,
    name: str | None = None,
    covariates: str | Path | None = None,
    progress: Progress | None = None,
    draft: Path | None = None,
) -> StoredAnalysis:
    """Carry out an analysis, into `draft`, or into `results` if they are a draft."""
    if results.command != "run":
        raise ShapeCorrespondenceError(
            f"{results.folder} was written by '{results.command}'. Test the folder of a run."
        )
    everyone, draft = [*results.ids, *results.left_out], draft or results.folder
    added = read_covariates(Path(covariates), everyone) if covariates else {}
    prepared = prepare(results.sample, request, results.table, added, results.left_out, progress)
    own = used_by(prepared.plan, added)
    place = place_of(prepared.plan, own, name, results.folder, draft)
    return _store(results, prepared, own, draft / place, progress)


def rerun_tests(
    results: Results,
    progress: Progress | None = None,
    *,
    stored: Path | None = None,
    draft: Path | None = None,
) -> list[str]:
    """Compute the stored analyses again, and say which can no longer be estimated.

    Those lose their results but keep their arguments, so that a later run can bring them back.
    They are read from `stored` and written into `draft`; each is by default the results' folder.
    """
    problems, stored = [], stored or results.folder
    for old in all_analyses(stored):
        kind, arguments = old.summary["analysis"], old.summary["arguments"]
        folder = (draft or results.folder) / old.folder.relative_to(stored)
        own, left_out = load_own_table(old.folder), results.left_out
        try:
            request = _REQUESTS.get(kind, Request)(**arguments)
            prepared = prepare(results.sample, request, results.table, own, left_out, progress)
            _store(results, prepared, own, folder, progress)
        except ShapeCorrespondenceError as error:
            what = "test" if kind == "test" else "analysis"
            problems.append(f"The {what} {old.name} can no longer be computed. {error}")
            start_analysis(
                folder, {"analysis": kind, "error": problems[-1], "arguments": arguments}
            )
            save_own_table(folder, own)
    return problems


def _store(
    results: Results, prepared: Prepared, own: Covariates, folder: Path, progress: Progress | None
) -> StoredAnalysis:
    analysis, request = analyse(prepared), prepared.plan.request

    def keeping(ids: Sequence[str]) -> dict[str, Any]:
        sample = results.sample_of(sorted([*results.ids, *ids]))
        return analyse(prepare(sample, request, results.table, own, progress=progress)).summary

    analysis.summary |= with_outliers(analysis.summary, standing_alone(results), keeping)
    stored: StoredAnalysis
    if isinstance(analysis, GroupTest):
        on_model = prepared.response.name == POINTS and request.structure is None
        write_test(folder, analysis, results.mean if on_model else analysis.mean)
        stored = StoredTest(folder, analysis.summary)
    else:
        write_analysis(folder, analysis, analysis.mean)
        stored = StoredAnalysis(folder, analysis.summary)
    save_own_table(folder, own)
    return stored
