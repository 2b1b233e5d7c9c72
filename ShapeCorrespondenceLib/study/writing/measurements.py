"""Measuring every subject, and writing measurements.csv and the regions' points."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pandas import DataFrame

from ...core.fit import Fit, Placement
from ...core.scan import Scan
from ...core.structures import structure_rows
from ...geometry.arrays import Array
from ...io.tables import write_table
from ...measurements.anatomy import SubjectShapes
from ...measurements.definitions import as_tables
from ...measurements.evaluation import MODELLED, Value, evaluate
from ...measurements.sizes import POWERS, sizes
from ...settings import OUTER
from ...work.archive import Lazy
from ..job import Job
from ..reading.definitions import Protocol
from ..result_files import MEASUREMENTS, REGIONS

_BROKEN = ("part_missing", "extent_unknown")
_WHOLE = 0.9  # A scan with this share of the template may merely have another open edge.


def write_measurements(
    draft: Path,
    job: Job,
    placements: Mapping[str, Placement],
    rows: list[dict[str, Any]],
    fits: Mapping[str, Lazy[Fit]],
) -> dict[str, Any]:
    """Write the table, given the `rows` of subjects.csv; and give what run.json says of it."""
    scans, by_id = {x.id: x for x in job.cohort.subjects}, {row["id"]: row for row in rows}
    modelled = _modelled_sizes(job) if fits and job.cohort.kind == "surface" else ()
    bounded = modelled or any(placement.curves for placement in placements.values())
    columns = evaluate(job.protocol.blank(), job.protocol.definitions)
    items = {
        id: (
            scans[id],
            placement,
            by_id[id]["side"] in ("left", "mirrored"),
            fits.get(id) if bounded else None,
        )
        for id, placement in placements.items()
        if columns
    }
    shared = job.protocol, modelled, not fits or bool(job.settings.region)
    taken = job.work.map("Measuring", _measure, items, *shared, strict=True)
    values, votes = {}, dict[str, list[Array]]()
    for id, each in taken.items():
        own, regions = each.load()
        values[id] = {name: x.value for name, x in own.items()}
        for name, inside in regions.items() if by_id[id]["status"] == "ok" else ():
            votes.setdefault(name, []).append(inside)
    columns |= {f"{MODELLED}_{size}": Value(np.nan, POWERS[size]) for size in modelled}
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


def _modelled_sizes(job: Job) -> tuple[str, ...]:
    """What is measured of the corresponding mesh, where it is a part that no curve bounds."""
    if job.settings.region == OUTER:
        return ("area",)
    return ("volume", "area") if any(scan.planes for scan in job.cohort.subjects) else ()


def _write_regions(draft: Path, votes: Mapping[str, list[Array]]) -> None:
    """A corresponding point is in a region if it is so on most subjects."""
    rows = [
        (name, point)
        for name, own in votes.items()
        for point in np.flatnonzero(2 * np.sum(own, axis=0) > len(own))
    ]
    write_table(draft / REGIONS, DataFrame(rows, columns=["region", "point"]))


def _measure(
    scan: Scan,
    placement: Placement,
    left: bool,
    fit: Fit | None,
    protocol: Protocol,
    modelled: tuple[str, ...],
    partly_fitted: bool,
) -> tuple[dict[str, Value], dict[str, Array]]:
    """One subject's columns, and which of its corresponding points lie in each region."""
    issues, marks, alone = placement.issues, placement.landmarks, protocol.kind == "landmarks"
    estimated = [name for x in issues if x.code == "landmarks_estimated" for name in x["names"]]
    # With no shape to find it on, a landmark that was not placed is a mere estimate.
    marks = marks.without(marks.found if alone else np.isin(marks.names, estimated))
    structures = {name: own.shape for name, own in scan.structures.items()} or {"": scan.shape}
    shapes = {name: replace(x.load()) for name, x in structures.items() if not alone}
    broken = {dict(x.values).get("in_structure", "") for x in issues if x.code in _BROKEN}
    # Where only a region is fitted, or nothing, no issue tells of a part that is missing elsewhere.
    if not broken and (scan.broken or (partly_fitted and placement.present < _WHOLE)):
        broken = set(shapes)
    holes = [name for name, own in scan.structures.items() if own.outer_wall]
    subject = SubjectShapes(shapes, placement.curves, holes)
    own = subject.anatomy(marks.ordered(protocol.landmarks), broken)
    own = replace(own, curves={**protocol.blank().curves, **own.curves})
    values = evaluate(own, protocol.definitions, left=left)
    if fit is None:
        return values, {}
    for size in modelled:
        value = np.nan if broken else sizes(fit.shape, cut=True)[size]
        values[f"{MODELLED}_{size}"] = Value(value, POWERS[size])
    return values, subject.regions_of(fit.shape.points, structure_rows(fit))
