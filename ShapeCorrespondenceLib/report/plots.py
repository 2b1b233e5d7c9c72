"""The numbers behind the report's figures, which report.js draws."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array
from ..geometry.contour import Contour
from ..geometry.point_set import PointSet
from ..stats.description import is_diffuse
from ..stats.design.covariates import read_column
from ..stats.displacement import outward_normals
from ..study.analysis.stored_test import StoredTest
from ..study.results import Results

_SLIDERS, _BARS = 5, 20
# The colour-blind-safe palette has no more colours than this.
_MOST_LEVELS = 8
# The values in all maps of new subjects together, which keeps them to about 8 MB.
_MAP_BUDGET = 3_000_000


def plot_data(results: Results, tests: Sequence[StoredTest]) -> dict[str, Any] | None:
    """Plain values for the page, or None if there is no model to draw."""
    if results.command == "run" and not results.ids:
        return None
    model = results.model
    scores = model.scores_[:, :_SLIDERS] / model.deviations_[:_SLIDERS]
    data = {
        "unit": results.unit or "file units",
        "shape": _shape(results),
        "shares": model.explained_variance_ratio_[:_BARS].tolist(),
        "quality": results.quality.to_dict("list"),
        "scores": scores.T.round(3).tolist(),
        "maps": [_test_maps(test) for test in tests if test.maps()],
    }
    if results.command == "apply":
        return data | _new_subjects(results)
    return data | {"ids": results.ids, "covariates": _covariates(results)}


def _shape(results: Results) -> dict[str, Any]:
    mean, model = results.mean, results.model
    spans = model.modes_[:_SLIDERS] * model.deviations_[:_SLIDERS, None, None]
    shape = {
        "mean": [_packed(axis) for axis in model.mean_.T],
        "modes": [[_packed(axis) for axis in span.T] for span in spans],
        "normals": [_packed(axis) for axis in outward_normals(mean).T],
    }
    if isinstance(mean, PointSet):
        names, y_up = results.info["landmark_names"], results.info["y_up"]
        return shape | {"links": mean.links.tolist(), "names": names, "yUp": y_up}
    if isinstance(mean, Contour):
        return shape | {"closed": mean.closed}
    return shape | {"triangles": [_encoded(corner.astype("<u4")) for corner in mean.triangles.T]}


def _test_maps(test: StoredTest) -> dict[str, Any]:
    maps, contrasts = test.maps(), test.summary["contrasts"]
    effects = {test.summary["effect_label"]: maps["effect"]}
    if len(contrasts) > 1:
        ending = test.summary["effect_label"].rpartition(" (")[2]
        effects |= {f"{name} ({ending}": maps[f"effect: {name}"] for name in contrasts}
    return {
        "name": test.name,
        "diffuse": is_diffuse(test.summary),
        "rates": _rate_maps(test),
        "effects": [{"label": label, "values": _packed(x)} for label, x in effects.items()],
        "p": {
            name: _encoded(np.nan_to_num(maps[name], nan=1).astype("<f4"))
            for name in ("p_fwe", "p_fdr", "p")
        },
    }


def _rate_maps(test: StoredTest) -> list[dict[str, Any]]:
    if not (rates := test.summary["rates"]):
        return []
    unit = f"{test.summary['unit'] or 'file units'} {rates['per']}"
    shown = list(test.rates().items())[: _MAP_BUDGET // 10 // test.summary["points"]]
    return [{"label": f"{name}'s own rate ({unit})", "values": _packed(x)} for name, x in shown]


def _covariates(results: Results) -> list[dict[str, Any]]:
    columns = []
    for name, cells in results.covariates.loc[results.ids].to_dict().items():
        try:
            column = read_column(name, cells)
        except ShapeCorrespondenceError:
            column = read_column(name, cells, categorical=True)
        if column.values and len(column.levels) <= _MOST_LEVELS:
            values = [column.values.get(subject) for subject in results.ids]
            columns.append({"name": name, "levels": column.levels, "values": values})
    return columns


def _new_subjects(results: Results) -> dict[str, Any]:
    table = results.subjects.loc[results.ids]
    modes = [f"mode_{mode + 1}" for mode in range(min(len(results.model.modes_), _SLIDERS))]
    new = {"ids": results.ids, "scores": table.reindex(columns=modes).T.round(3).values.tolist()}
    if results.ids and "distance" in table:
        furthest = table.nlargest(_MAP_BUDGET // len(results.model.mean_), "distance").index
        new["distances"], new["limits"] = list(table["distance"]), list(table["distance_limit"])
        new["maps"] = [
            {"id": subject, "values": _packed(results.scalars(subject)["standard_score"])}
            for subject in furthest
        ]
    return {"newcomers": new}


def _packed(values: Array) -> dict[str, Any]:
    """Numbers as 16-bit multiples of a step. NaN becomes zero."""
    values = np.nan_to_num(values)
    step = float(np.abs(values).max()) / np.iinfo(np.int16).max or 1.0
    return {"step": step, "counts": _encoded(np.round(values / step).astype("<i2"))}


def _encoded(values: Array) -> str:
    return base64.b64encode(values.tobytes()).decode()
