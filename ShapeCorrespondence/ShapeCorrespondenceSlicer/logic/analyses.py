"""Running analyses on a study's results, and the maps that they give."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ShapeCorrespondenceLib import Results, host

from ..translation import _
from . import colours, workspace
from .arrays import Array
from .export import exportCovariates
from .folders import copyResults, resultFiles
from .jobs import Command, Job, Progress
from .study import SceneStudy

MAPS = ("fwe", "fdr", "effect", "p_fwe")
"""The effect where the family-wise p or the FDR allows, the effect everywhere, the p-value."""
RATE = "rate: "
"""Before a person's name: the map of their own rate of change."""


class Map(NamedTuple):
    values: Array
    colourMap: str
    limits: tuple[float, float]
    title: str


def analyse(
    study: SceneStudy, results: Results, command: str, options: list[str]
) -> Generator[Progress | Command, None, str]:
    """Run a command that adds to the results, store them, and give the analysis's key."""
    linked = study.resultsArchive.linked
    with workspace.scratch() as folder:
        output = linked or folder / "results"
        if not linked:
            yield from copyResults(results.folder, output)
        with _withCovariates(study, output):
            yield Command(command, output, *options)
        newest = host.RunFolder(output).newest_analysis()
        if linked:
            study.resultsArchive.link(linked)
        else:
            yield from study.resultsArchive.store(resultFiles(output))
    return newest


def writeOut(study: SceneStudy, results: Results, command: str, *options: str | Path) -> Job:
    """Run a command that writes a file of the user's from the results."""
    # The study keeps the record of exports, since each run and test gives it a new folder.
    folder = host.RunFolder(results.folder)
    folder.add_exports(study.state.exported)
    with _withCovariates(study, results.folder):
        yield Command(command, results.folder, *options)
    with study.editing() as state:
        state.exported = folder.exports()


@contextmanager
def _withCovariates(study: SceneStudy, output: Path) -> Iterator[None]:
    """Have a command take up the covariates that were edited since the run."""
    with workspace.scratch() as folder, host.RunFolder(output).keeping_study():
        if study.ids:
            host.RunFolder(output).point_to(exportCovariates(study, folder))
        yield


@lru_cache(maxsize=8)
def mapTitles(analysis: host.StoredAnalysis) -> dict[str, str]:
    """The maps that `mapOf` takes, with the one to open first."""
    summary, maps, titles = analysis.summary, analysis.maps(), {}
    if "p_fwe" in maps:
        effects = _("Effect, family-wise p ≤ 0.05"), _("Effect, FDR ≤ 0.05"), _("Effect everywhere")
        titles = dict(zip(MAPS, (*effects, _("Family-wise p")), strict=True))
        if "p_fdr" not in maps:
            del titles["fdr"]
        if not (maps["p_fwe"] <= host.LEVEL).any() and _differs(analysis):
            titles = {"effect": titles["effect"]} | titles
    if isinstance(analysis, host.StoredTest):
        people = (summary["rates"] or {}).get("people", ()) if maps else ()
        text = _("Rate of change of {person}")
        return titles | {RATE + row["person"]: text.format(**row) for row in people}
    for name in maps:
        if name.startswith("axis_"):
            titles[name] = _("Discriminating axis {number}").format(number=name[len("axis_") :])
        elif name == "fluctuating":
            titles[name] = _("Fluctuating asymmetry")
        elif name.startswith("person: "):
            titles[name] = _("Asymmetry of {person}").format(person=name[len("person: ") :])
    return titles


def mapOf(analysis: host.StoredAnalysis, which: str) -> Map:
    summary, maps = analysis.summary, analysis.maps()
    unit = host.unit_of(summary)
    if which.startswith(RATE) and isinstance(analysis, host.StoredTest):
        rates = analysis.rates()
        # One scale for everyone, so that people can be compared.
        title = f"{unit} {summary['rates']['per']}"
        return _signed(rates[which.removeprefix(RATE)], [*rates.values()], title)
    if which == "p_fwe":
        values = -np.log10(np.nan_to_num(maps["p_fwe"], nan=1.0))
        limits = 0.0, max(values.max(), -np.log10(host.LEVEL))
        return Map(values, colours.HEAT, limits, _("-log10 of the family-wise p"))
    if which in MAPS:
        shown = True if which == "effect" else maps[f"p_{which}"] <= host.LEVEL
        title = summary.get("effect_label") or _("outward ({unit})").format(unit=unit)
        return _signed(np.where(shown, maps["effect"], 0), [maps["effect"]], title)
    if which == "fluctuating":
        values, title = np.nan_to_num(maps[which]), _("standard deviation ({unit})")
        return Map(values, colours.HEAT, (0, values.max()), title.format(unit=unit))
    if which.startswith("axis_"):
        title = _("outward {unit} for each unit of score").format(unit=unit)
        return _signed(maps[which], [maps[which]], title)
    people = [values for name, values in maps.items() if name.startswith("person: ")]
    return _signed(maps[which], people, _("outward ({unit})").format(unit=unit))


def _differs(analysis: host.StoredAnalysis) -> bool:
    return not isinstance(analysis, host.StoredTest) or host.is_diffuse(analysis.summary)


def _signed(values: Array, alike: list[Array], title: str) -> Map:
    reach = float(np.abs(np.nan_to_num(alike)).max())
    return Map(np.nan_to_num(values), colours.DIVERGING, (-reach, reach), title)
