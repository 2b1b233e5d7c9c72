"""The plot of subjects that an analysis has, for the report and for print."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..geometry.arrays import Array
from ..stats.analysis import Analysis


@dataclass(frozen=True, eq=False)
class Plot:
    """Subjects at `x` and `y`, on axes that are labelled `across` and `up`."""

    title: str
    across: str
    up: str
    ids: list[str]
    x: Array
    y: Array
    by: str | None = None
    """The column to colour by."""
    fitted: Array | None = None
    """The `y` that a model expects."""
    log: bool = False

    def plain(self) -> dict[str, Any]:
        return {name: getattr(x, "tolist", lambda x=x: x)() for name, x in vars(self).items()}


def plot_of(analysis: Analysis) -> Plot | None:
    facts, tables = analysis.summary, analysis.tables()
    if (table := tables.get("allometry")) is not None:
        by = (name for name, column in facts["columns"].items() if column["type"] == "category")
        x, y, fitted = table[["centroid_size", "score", "predicted"]].to_numpy().T
        return allometry_plot(list(table["id"]), x, y, fitted, facts["length_unit"], next(by, None))
    return None


def allometry_plot(
    ids: list[str],
    sizes: Array,
    scores: Array,
    fitted: Array,
    unit: str | None,
    by: str | None,
    of: str = "",
) -> Plot:
    unit = unit or "file units"
    across, up = f"Centroid size ({unit}, on a log scale)", f"Regression score ({unit})"
    return Plot(
        f"Allometry: shape{of} against size", across, up, ids, sizes, scores, by, fitted, True
    )
