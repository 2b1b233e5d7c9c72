"""The report's tables, as rows of text."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ..study.results import TEXT_COLUMNS, Results

_HEADINGS = {
    "reconstruction_error": "Reconstruction error ({unit})",
    "projection_error": "Error by projection ({unit})",
    "centroid_size": "Centroid size ({unit})",
    "distance_limit": "95% limit",
    "distance_p": "p",
}
_MODES_SHOWN = ("mode_1", "mode_2", "mode_3")
_DISTANCES = ("distance", "distance_limit", "distance_p")


@dataclass(frozen=True)
class Row:
    id: str
    status: str
    message: str
    side: str
    numbers: list[str]
    unusual: bool


def subject_table(results: Results) -> tuple[list[str], list[Row]]:
    """The headings of the numbers, and a row for each subject, worst first."""
    table, unit = results.subjects, results.unit or "file units"
    if "distance" in table:
        table = table.assign(ok=table["status"] == "ok")
        table = table.sort_values(["ok", "distance"], ascending=[True, False], na_position="first")
    hidden = {*TEXT_COLUMNS, *_DISTANCES, "beyond_limit", "reconstruction_rms", "ok"}
    columns = [name for name in _DISTANCES if name in table] + [
        name
        for name in table.columns
        if name not in hidden and (name in _MODES_SHOWN or not name.startswith("mode_"))
    ]
    headings = [
        _HEADINGS.get(name, name.replace("_", " ").capitalize()).format(unit=unit)
        + " (SD)" * (name in _MODES_SHOWN)
        for name in columns
    ]
    return headings, [
        Row(
            str(subject),
            row["status"],
            row["message"].removeprefix(f"{subject}: "),
            row["side"],
            [_rounded(row[name]) for name in columns],
            row.get("beyond_limit") == 1,
        )
        for subject, row in table.to_dict("index").items()
    ]


def landmark_rows(results: Results) -> list[tuple[str, int, int, str, str]]:
    """Each landmark's name, times placed, times found, expected error and features."""
    table = results.landmark_table
    counts = table.value_counts(["landmark", "origin"]).to_dict()
    learned = {summary.name: summary for summary in results.summaries}
    rows = []
    for name in results.info["landmark_names"]:
        placed, found = (counts.get((name, origin), 0) for origin in ("placed", "found"))
        error, features = "", "nothing had to be learned"
        if summary := learned.get(name):
            error = _rounded(summary.radius90)
            features = "; ".join(summary.features) or "the match of the whole shape alone"
        rows.append((name, placed, found, error, features))
    return rows


def _rounded(value: float | None) -> str:
    if value is None or math.isnan(value):
        return ""
    return f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:.3g}"
