"""Plots of subjects, as numbers that the report and the figures for print both draw."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..geometry.arrays import Array
from ..stats.analysis import Analysis
from ..stats.design.covariates import Column
from ..wording import with_unit

_SPREAD = 0.5  # Of a row's height, over which its subjects are scattered so that each is seen.


@dataclass(frozen=True, eq=False)
class Plot:
    """Subjects at `x` and `y`, on axes that are labelled `across` and `up`."""

    title: str
    across: str
    up: str
    ids: list[str]
    x: Array
    y: Array
    column: Column | None = None
    """What the subjects are coloured by."""
    rows: list[str] = field(default_factory=list)
    """If `y` only sets groups apart, their names at 0, 1 and so on."""
    fitted: Array | None = None
    """The `y` that a model expects."""
    log: bool = False

    def plain(self) -> dict[str, Any]:
        """For JSON."""
        own = {name: x.tolist() if isinstance(x, Array) else x for name, x in vars(self).items()}
        if column := self.column:
            own["column"] = {"name": column.name, "levels": column.levels, "values": column.values}
        return own


def plot_of(
    analysis: Analysis, columns: Mapping[str, Column], measured: Mapping[str, Mapping[str, float]]
) -> Plot | None:
    """The plot of a classification, of allometry, or of a tested measurement.

    `columns` are the study's, and `measured` is each measurement by ID.
    """
    facts, tables = analysis.summary, analysis.tables()
    if facts["analysis"] == "classification":
        return canonical_plot(analysis)
    used = [columns[name] for name in facts.get("columns", ()) if name in columns]
    if (table := tables.get("allometry")) is not None:
        x, y, fitted = table[["centroid_size", "score", "predicted"]].to_numpy().T
        column = next((column for column in used if column.levels), None)
        return allometry_plot(list(table["id"]), x, y, fitted, facts["length_unit"], column)
    if facts.get("on") in measured and facts.get("term") in columns:
        values = {id: x for id, x in measured[facts["on"]].items() if id not in facts["left_out"]}
        return measurement_plot(facts["on"], facts["unit"], values, columns[facts["term"]])
    return None


def allometry_plot(
    ids: list[str], sizes: Array, scores: Array, fitted: Array, unit: str | None, by: Column | None
) -> Plot:
    unit = unit or "file units"
    across, up = f"Centroid size ({unit}, on a log scale)", f"Regression score ({unit})"
    return Plot("Allometry", across, up, ids, sizes, scores, by, fitted=fitted, log=True)


def canonical_plot(classification: Analysis) -> Plot:
    """Each scan's scores from a rule that never saw its person, as fitted scores flatter."""
    facts, table = classification.summary, classification.tables()["subjects"]
    ids, title = list(table["id"]), f"{facts['title']}: cross-validated scores"
    column = Column(facts["by"], "category", dict(zip(ids, table["group"], strict=True)))
    x, across = table["canonical_1"].to_numpy(), "Canonical score 1"
    if "canonical_2" not in table:
        return _in_rows(title, across, ids, x, column)
    y = table["canonical_2"].to_numpy()
    return Plot(title, across, "Canonical score 2", ids, x, y, column)


def measurement_plot(
    name: str, unit: str | None, values: Mapping[str, float], by: Column | None
) -> Plot:
    """A measurement in a row for each group, or against a number."""
    ids = [id for id, x in values.items() if np.isfinite(x) and (not by or id in by.values)]
    name = name[:1].upper() + name[1:].replace("_", " ")
    own, label = np.array([values[id] for id in ids]), with_unit(name, unit)
    title = name + (f" by {by.name}" if by else "")
    if by and by.kind == "number":
        return Plot(title, by.name, label, ids, np.array([by.values[id] for id in ids]), own)
    return _in_rows(title, label, ids, own, by)


def _in_rows(title: str, across: str, ids: list[str], x: Array, column: Column | None) -> Plot:
    names = column.levels if column else [""]
    rows = np.array([names.index(column.values[id]) if column else 0 for id in ids], float)
    # Steps of the golden ratio put neighbours in x far apart in y.
    rows[x.argsort()] += _SPREAD * (np.arange(len(x)) * 0.618034 % 1 - 0.5)
    return Plot(title, across, column.name if column else "", ids, x, rows, column, names)
