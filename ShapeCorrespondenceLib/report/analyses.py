"""A stored analysis as a part of the report: its title, sentences, tables, maps and plot."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..core.covariates import as_text
from ..figures.cohort import readable_columns, who_of
from ..figures.effects import ShownTest
from ..figures.maps import Map, maps_of
from ..figures.plots import Plot, plot_of
from ..geometry.arrays import Array
from ..stats.description import LEVEL
from ..study.analysis.stored import OWN_TABLE, StoredAnalysis
from ..study.analysis.stored_test import StoredTest
from ..study.results import Results
from ..wording import counted
from .packing import Packer
from .tables import Table, analysis_tables, in_figures

_MAP_BUDGET = 600_000  # Values in the maps of one analysis, which may have one for each person.


@dataclass
class Section:
    key: str
    """The analysis's folder within the results."""
    title: str
    result: str
    """What was found, in a line."""
    people: str
    sentences: list[str]
    tables: list[Table]
    plot: Plot | None
    data: dict[str, Any] = field(default_factory=dict)
    """What assets/analyses.js draws."""


def analysis_sections(
    results: Results, analyses: Sequence[StoredAnalysis], parts: dict[str, Array], packer: Packer
) -> list[Section]:
    """`parts` are the points of each structure of the whole mean."""
    columns = {x.name: x for x in readable_columns(as_text(results.table.loc[results.ids]))}
    measured = results.measurements.loc[results.ids].to_dict()
    sections = []
    for analysis in analyses:
        # A table of its own may give a column other values than the study does.
        known = {} if (analysis.folder / OWN_TABLE).is_file() else columns
        sections.append(_section(analysis, plot_of(analysis, known, measured), parts, packer))
    alike = Counter(section.title for section in sections)
    for section in sections:
        if alike[section.title] > 1:
            section.title += f" ({section.key})"
        section.data |= {"key": section.key, "title": section.title}
    return sections


def overview(sections: Sequence[Section]) -> Table:
    rows = [[section.title, section.people, section.result] for section in sections]
    return Table(["Analysis", "Of", "Result"], rows, keys=[section.key for section in sections])


def _section(
    analysis: StoredAnalysis, plot: Plot | None, parts: dict[str, Array], packer: Packer
) -> Section:
    facts, folder = analysis.summary, analysis.folder
    test = ShownTest(analysis) if isinstance(analysis, StoredTest) else None
    within = facts["analysis"] != "symmetry" or folder.parent.name == "symmetry"
    section = Section(
        f"{folder.parent.name}/{folder.name}" if within else folder.name,
        facts["title"],
        _result(facts),
        who_of(facts),
        (test or analysis).describe(),
        analysis_tables(analysis.tables()),
        plot,
    )
    section.data = {"maps": [], "plot": plot and plot.plain()}
    if (mean := analysis.mean) is None:
        return section
    size, maps = len(mean.points), maps_of(analysis)
    if left_out := maps[max(_MAP_BUDGET // size, 10) :]:
        maps = maps[: -len(left_out)]
        section.sentences.append(
            f"To keep this file small, it lacks {counted(len(left_out), 'map')} that the "
            "analysis's own files hold."
        )
    whole = not facts["structure"] and size == sum(map(len, parts.values()))
    section.data |= {
        "shape": packer.shape(mean, parts if whole else None),
        "names": list(maps[0].names) if maps else [],
        "maps": [_map(one, packer) for one in maps],
        "threshold": maps[0].threshold if maps else None,
    }
    return section


def _map(one: Map, packer: Packer) -> dict[str, Any]:
    return {
        "name": one.name,
        "label": one.label,
        "unit": one.unit,
        "signed": one.signed,
        "note": one.note,
        "values": packer.rounded(one.values),
        "p": {name: packer.exact(np.nan_to_num(p, nan=1), "f4") for name, p in one.p.items()},
        "tested": bool(one.p),
        "arrows": None if one.arrows is None else packer.points(one.arrows),
    }


def _result(facts: dict[str, Any]) -> str:
    if facts["analysis"] == "test":
        things = "landmark" if facts.get("kind") == "landmarks" else "point"
        places = f"; {facts['significant_points']:,} of {counted(facts['points'], things)} differ"
        share = f"{facts['variance_explained']:.1%} of the variance"
        return f"p = {in_figures(facts['p'])}, {share}{places * facts['mapped']}"
    if facts["analysis"] == "classification":
        low, high = facts["accuracy_low"], facts["accuracy_high"]
        return f"{facts['accuracy']:.0%} correct ({1 - LEVEL:.0%} interval {low:.0%} to {high:.0%})"
    tested = (row for row in facts.get("terms", ()) if row.get("p") is not None)
    return "; ".join(f"{row['term']}: p = {in_figures(row['p'])}" for row in tested)
