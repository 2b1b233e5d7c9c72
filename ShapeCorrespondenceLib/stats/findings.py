"""What a test found: its maps, patches, landmark moves, and each person's rate of change."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from pandas import DataFrame
from scipy.sparse.csgraph import connected_components

from ..core.sample import ShapeSample
from ..geometry.arrays import Array, norms
from .aligned import Aligned
from .comparison import Comparison
from .description import LEVEL
from .design.plan import Plan
from .regression import membership
from .scales import edge_graph

_IN_A_YEAR = {"day": 365.25, "week": 365.25 / 7, "month": 12, "year": 1, "age": 1, "date": 1}


def point_maps(found: Comparison, labels: Sequence[str], valid: Array) -> dict[str, Array]:
    """The columns of points.csv, then `effect_significant`."""
    tests = found.points
    largest = np.abs(tests.effects).argmax(axis=0), np.arange(valid.shape[1])
    each = {f"effect: {label}": row for label, row in zip(labels, tests.effects, strict=True)}
    return {
        "effect": tests.effects[largest],
        "p": tests.p,
        "p_fdr": found.p_fdr,
        "p_fwe": tests.p_fwe,
        "n": valid.sum(axis=0),
        "standard_error": tests.errors[largest],
        "F": tests.f,
        "scale": found.widths,
        **(each if len(labels) > 1 else {}),
        "effect_significant": np.where(tests.p_fwe <= LEVEL, tests.effects[largest], 0),
    }


def find_patches(
    found: Comparison, labels: Sequence[str], shapes: Aligned, sample: ShapeSample
) -> list[dict[str, Any]]:
    """Each connected set of significant points that move one way, the largest first."""
    tests, patches = found.points, []
    contrasts = np.abs(tests.effects).argmax(axis=0)
    effects = tests.effects[contrasts, np.arange(len(contrasts))]
    graph = edge_graph(shapes.cells) if shapes.cells else None
    names, marks = [*sample.landmarks], shapes.mean[[*sample.landmarks.values()]]
    margins = tests.margins
    for way in (effects > 0, effects < 0):
        points = np.flatnonzero(way & (tests.p_fwe <= LEVEL))
        codes = points if graph is None else connected_components(graph[points][:, points])[1]
        for members in (points[codes == code] for code in np.unique(codes)):
            peak = int(members[np.abs(effects[members]).argmax()])
            reach, away = margins[contrasts[peak], peak], norms(marks - shapes.mean[peak])
            patches.append(
                {
                    "points": len(members),
                    "area": shapes.cells and float(shapes.cells.weights[members].sum()),
                    "contrast": labels[contrasts[peak]],
                    "peak": float(effects[peak]),
                    "peak_low": float(effects[peak] - reach),
                    "peak_high": float(effects[peak] + reach),
                    "peak_point": peak,
                    "p_fwe": float(tests.p_fwe[members].min()),
                    "landmark": names[away.argmin()] if names else None,
                    "landmark_distance": float(away.min()) if names else None,
                    "part": next((name for name, x in sample.parts.items() if peak in x), None),
                }
            )
    return sorted(patches, key=lambda patch: (-(patch["area"] or 0), -abs(patch["peak"])))


def estimates(found: Comparison, labels: Sequence[str]) -> list[dict[str, Any]]:
    """Each contrast of a single measurement, with its 95% confidence interval."""
    tests = found.points
    return [
        {"contrast": label, "effect": effect, "low": effect - half, "high": effect + half}
        for label, effect, half in zip(
            labels, tests.effects[:, 0], tests.margins[:, 0], strict=True
        )
    ]


def movement_table(
    found: Comparison, labels: Sequence[str], shapes: Aligned, sample: ShapeSample
) -> dict[str, DataFrame]:
    """The table "landmarks", if the points are: each one's move for each contrast, in LPS."""
    if found.moves is None:
        return {}
    tests, moves = found.points, found.moves @ shapes.turn
    reach = tests.margins
    lps = dict(zip("xyz", (moves * [-1, -1, 1][: moves.shape[2]]).transpose(2, 0, 1), strict=False))
    columns = {
        "landmark": np.array(sample.point_names, object),
        "contrast": np.array(labels, object)[:, None],
        "distance": tests.effects,
        "low": np.maximum(tests.effects - reach, 0),
        "high": tests.effects + reach,
        **lps,
        "p": tests.p,
        "p_fwe": tests.p_fwe,
    }
    rows = {name: np.broadcast_to(x, reach.shape).T.ravel() for name, x in columns.items()}
    return {"landmarks": DataFrame(rows)}


def rates_of_change(
    found: Comparison, shapes: Aligned, plan: Plan
) -> tuple[dict[str, Array], dict[str, Any] | None]:
    """Each person's own slope of outward displacement, (p,), and what summary.json says of them.

    There are none unless the term has a column that changes between a person's scans. Slopes are
    for a year if its name shows that it is a time, and NaN where under two scans have the point.
    """
    if not (column := plan.time()):
        return {}, None
    words = re.findall(r"[a-z]+", column.lower())
    steps = [steps for name, steps in _IN_A_YEAR.items() if {name, f"{name}s"} & set(words)]
    persons, valid = plan.persons, shapes.valid
    sums, times = membership(persons), plan.values(column) / (steps[0] if steps else 1)
    means = sums @ (valid * times[:, None]) / np.maximum(sums @ valid.astype(float), 1)
    centred = (times[:, None] - means[persons]) * valid
    spreads = sums @ centred**2
    spreads[spreads <= 1e-12 * times.var()] = np.nan
    slopes = sums @ (centred * found.heights) / spreads

    rates, people = {}, []
    for (name, scans), own in zip(plan.people(), slopes, strict=True):
        if np.isfinite(own).any():
            known = np.isfinite(own) * shapes.weights
            rates[name], mean = own, float(np.nansum(own * known) / known.sum())
            people.append({"person": name, "scans": scans, "mean_rate": mean})
    per = "a year" if steps else f"per unit of {column}"
    return rates, {"column": column, "per": per, "people": people}
