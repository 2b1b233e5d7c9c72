"""The analyses of a finished run, or of a sample in memory."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict, Unpack, cast, overload

from ..core.sample import ShapeSample
from ..core.text import name_key
from ..report.page import write_report
from ..settings import ALIGNMENTS, SPACES
from ..stats.analysis import Analysis
from ..stats.classification import ClassificationRequest
from ..stats.design.plan import Request
from ..stats.group_test import GroupTest
from ..stats.response import LANDMARKS, POINTS
from ..stats.symmetry import SymmetryRequest
from ..study.analysis.group_test import analyse, prepare, rerun_tests, run_test
from ..study.analysis.own_table import read_covariates
from ..study.analysis.stored import StoredAnalysis
from ..study.analysis.stored_test import StoredTest
from ..study.results import Results, as_results
from ..study.source import check_current
from ..study.writing.folder import reopen
from ..study.writing.subjects import covariate_table, write_covariates
from ..work.workers import Progress


class _Shared(TypedDict, total=False):
    name: str | None
    on: str
    structure: str | None
    covariates: str | Path | None
    ignore_acquisition: bool
    random_state: int
    progress: Progress | None


class _Testing(_Shared, total=False):
    block: str | None
    space: str
    permutations: int
    categorical: Sequence[str]
    reference: Mapping[str, object] | None
    alignment: str


class _Classifying(_Shared, total=False):
    space: str | None
    adjust: str | None
    components: int | None


class _Mirroring(_Shared, total=False):
    space: str | None
    kind: str | None
    permutations: int


@overload
def group_test(
    results: ShapeSample, formula: str, term: str, **options: Unpack[_Testing]
) -> GroupTest: ...
@overload
def group_test(
    results: Results | str | Path, formula: str, term: str, **options: Unpack[_Testing]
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
    on: str = "points",
    structure: str | None = None,
    progress: Progress | None = None,
) -> GroupTest:
    """Test one term of a linear model, for the whole shape and at each point.

    A test of a sample writes nothing. One of a run is stored there, and updates its report;
    covariates that were edited in the study since the run are taken up, by stored tests too.

    Args:
        formula: Columns, `centroid_size` and `log()` of either, joined by + * : and brackets.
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
        on: What is tested: "points", "landmarks", or the name of a field or a measurement.
        structure: Test only this one of the study's structures.
    """
    request = Request(
        formula,
        term,
        block,
        space,
        permutations,
        *_categories(categorical, reference),
        alignment,
        ignore_acquisition,
        random_state,
        on,
        structure,
    )
    return cast(GroupTest, _carry_out(results, request, name, covariates, progress))


@overload
def anova(results: ShapeSample, formula: str, **options: Unpack[_Testing]) -> Analysis: ...
@overload
def anova(
    results: Results | str | Path, formula: str, **options: Unpack[_Testing]
) -> StoredAnalysis: ...
def anova(
    results: ShapeSample | Results | str | Path, formula: str, **options: Unpack[_Testing]
) -> Analysis:
    """Procrustes ANOVA: test every term, each adjusted for all that do not contain it.

    The options are those of `group_test`. `tables()` of the result has "anova"; for categories
    also "pairwise" and "disparity"; and for `log(centroid_size)`, "allometry".
    """
    given, others = _split(results, {"space": SPACES[0], **options})
    named, levels = _categories(given.pop("categorical", ()), given.pop("reference", None))
    request = Request(formula, categorical=named, reference=levels, **given)
    return _carry_out(results, request, *others)


@overload
def classify(results: ShapeSample, by: str, **options: Unpack[_Classifying]) -> Analysis: ...
@overload
def classify(
    results: Results | str | Path, by: str, **options: Unpack[_Classifying]
) -> StoredAnalysis: ...
def classify(
    results: ShapeSample | Results | str | Path, by: str, **options: Unpack[_Classifying]
) -> Analysis:
    """How well shape tells the groups of the column `by` apart, in people who were held out.

    `summary["accuracy"]` of the result is the share that was right. `tables()` has "subjects" and
    "confusion", and `shapes()` the ends of the discriminating axes.

    Keyword Args:
        adjust: A formula of covariates, which are regressed out within each fold.
        components: Use this many principal components. By default all are used, with shrinkage.
        space: By default the run's, or "size-and-shape" for a sample.

    The other options are those of `group_test`.
    """
    given, others = _split(results, options)
    column, adjust = f"`{by}`", given.pop("adjust", None)
    formula = f"{column} + {adjust}" if adjust else column
    request = ClassificationRequest(formula, column, categorical=[by], **given)
    return _carry_out(results, request, *others)


@overload
def symmetry(results: ShapeSample, **options: Unpack[_Mirroring]) -> Analysis: ...
@overload
def symmetry(results: Results | str | Path, **options: Unpack[_Mirroring]) -> StoredAnalysis: ...
def symmetry(
    results: ShapeSample | Results | str | Path, **options: Unpack[_Mirroring]
) -> Analysis:
    """Directional and fluctuating asymmetry, and the error of measurement if scans are repeated.

    `tables()` of the result has "anova" and "people". `maps()` has the directional asymmetry as
    "effect", and each person's own as "person: NAME".

    Keyword Args:
        kind: "paired" compares each `person`'s two values of `side`. "object" compares each scan
            with its own mirror image. By default it is "paired" if there are two sides.
        space: By default the run's, or "size-and-shape" for a sample.

    The other options are those of `group_test`.
    """
    given, others = _split(results, options)
    return _carry_out(results, SymmetryRequest(**given), *others)


def _split(
    results: ShapeSample | Results | str | Path, options: Mapping[str, Any]
) -> tuple[dict[str, Any], list[Any]]:
    """The options of a request, with its space filled in, and the others."""
    given = dict(options)
    if given.get("space") is None:
        given["space"] = SPACES[0]
        of_shape = name_key(given.get("on", POINTS)) in (POINTS, LANDMARKS)
        if of_shape and not isinstance(results, ShapeSample):
            given["space"] = as_results(results).settings.space
    return given, [given.pop(key, None) for key in ("name", "covariates", "progress")]


def _categories(
    categorical: Sequence[str], reference: Mapping[str, object] | None
) -> tuple[list[str], dict[str, str]]:
    named = [categorical] if isinstance(categorical, str) else list(categorical)
    return named, {column: str(level) for column, level in (reference or {}).items()}


def _carry_out(
    results: ShapeSample | Results | str | Path,
    request: Request,
    name: str | None,
    covariates: str | Path | None,
    progress: Progress | None,
) -> Analysis:
    if isinstance(results, ShapeSample):
        added = read_covariates(Path(covariates), results.ids) if covariates else {}
        return analyse(prepare(results, request, results.table, added, progress=progress))
    if isinstance(results, Results) and results.part_name:
        request = replace(request, structure=request.structure or results.part_name)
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
    test.folder, test.remarks = path / test.folder.relative_to(draft), tuple(notes)
    return test
