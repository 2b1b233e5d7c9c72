"""Measuring every subject, and writing measurements.csv and the regions' points."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pandas import DataFrame

from ...core.fit import Fit, Placement
from ...geometry.arrays import Array
from ...geometry.shape import Shape
from ...io.tables import write_table
from ...measurements.anatomy import Anatomy, Dissection
from ...measurements.definitions import as_tables
from ...measurements.evaluation import Value, evaluate
from ...work.archive import Lazy
from ..job import Job
from ..reading.definitions import Protocol
from ..results import MEASUREMENTS, REGIONS

_BROKEN = ("part_missing", "extent_unknown")


def write_measurements(
    draft: Path,
    job: Job,
    placements: Mapping[str, Placement],
    rows: list[dict[str, Any]],
    fits: Mapping[str, Lazy[Fit]],
) -> dict[str, Any]:
    """Write the table, given the `rows` of subjects.csv; and give what run.json says of it."""
    scans, by_id = {x.id: x for x in job.cohort.subjects}, {row["id"]: row for row in rows}
    bounded = any(placement.curves for placement in placements.values())
    items = {
        id: (
            None if job.study.landmarks_alone else scans[id].shape,
            placement,
            scans[id].broken,
            by_id[id]["side"] in ("left", "mirrored"),
            fits.get(id) if bounded else None,
        )
        for id, placement in placements.items()
    }
    taken = job.work.map("Measuring", _measure, items, job.protocol, strict=True)
    values, votes = {}, dict[str, list[Array]]()
    for id, each in taken.items():
        own, regions = each.load()
        values[id] = {name: x.value for name, x in own.items()}
        for name, inside in regions.items() if by_id[id]["status"] == "ok" else ():
            votes.setdefault(name, []).append(inside)
    columns = evaluate({"": job.protocol.blank()}, job.protocol.definitions)
    table = DataFrame.from_dict(values, "index").reindex(index=sorted(by_id), columns=list(columns))
    described = {"id": table.index, "status": [by_id[id]["status"] for id in table.index]}
    head = DataFrame(described | {"unit": job.cohort.unit or ""}, table.index)
    write_table(draft / MEASUREMENTS, head.join(table))
    if votes and job.command == "run":
        _write_regions(draft, votes)
    listed = [
        {"name": name, "unit": x.unit(job.cohort.unit), "definition": x.definition}
        for name, x in columns.items()
    ]
    return {
        "measurements": listed,
        "definitions": as_tables(job.protocol.definitions),
        "own_definitions": as_tables(job.study.definitions),
    }


def _write_regions(draft: Path, votes: Mapping[str, list[Array]]) -> None:
    """A corresponding point is in a region if it is so on most subjects."""
    rows = [
        (name, point)
        for name, own in votes.items()
        for point in np.flatnonzero(2 * np.sum(own, axis=0) > len(own))
    ]
    write_table(draft / REGIONS, DataFrame(rows, columns=["region", "point"]))


def _measure(
    shape: Shape | None,
    placement: Placement,
    broken: bool | None,
    left: bool,
    fit: Fit | None,
    protocol: Protocol,
) -> tuple[dict[str, Value], dict[str, Array]]:
    """One subject's columns, and which of its corresponding points lie in each region."""
    issues, marks = placement.issues, placement.landmarks
    estimated = [name for x in issues if x.code == "landmarks_estimated" for name in x["names"]]
    # With no shape to find it on, a landmark that was not placed is a mere estimate.
    marks = marks.without(marks.found if shape is None else np.isin(marks.names, estimated))
    marks = marks.ordered(protocol.landmarks)
    if shape is None:
        alone = Anatomy(None, dict(zip(marks.names, marks.points, strict=True)), {})
        return evaluate({"": alone}, protocol.definitions, left=left), {}
    dissection = Dissection(replace(shape), placement.curves)
    own = dissection.anatomy(marks, broken=broken or any(x.code in _BROKEN for x in issues))
    own = replace(own, curves={**protocol.blank().curves, **own.curves})
    values = evaluate({"": own}, protocol.definitions, left=left)
    return values, dissection.regions_of(fit.shape.points) if fit else {}
