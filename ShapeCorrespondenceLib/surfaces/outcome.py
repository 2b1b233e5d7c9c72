"""From the points placed on a subject to its `Fit`: pruned, measured and judged."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..core.field import Field
from ..core.fit import Fit
from ..geometry.arrays import Array
from ..geometry.sides import REFLECTED
from ..geometry.surface import Surface
from ..work.archive import Lazy, Record, fingerprint
from .flags import FitLimits, remarks
from .guides import SurfaceGuide
from .measures import edge_variation
from .placing import PlacedPoints
from .template import SurfaceTemplate


@dataclass(frozen=True, eq=False)
class SurfaceReference(Record):
    """What a finished run keeps, so that later subjects are fitted and judged as its own were."""

    guide: SurfaceGuide
    template: SurfaceTemplate
    region: Array
    """(triangles,): which of the template's are in the region of interest."""
    limits: FitLimits
    other_side: bool
    """Whether results are stated for the side opposite to the template's, as most subjects are."""


def fits_of(
    placed: dict[str, Lazy[PlacedPoints]], reference: SurfaceReference
) -> dict[str, Lazy[Fit]]:
    """The fits, made as they are loaded: a change in the cohort's limits then refits nobody."""
    region = reference.region
    shared = (
        reference.template.mesh.triangles[region],
        region,
        reference.limits,
        reference.other_side,
    )
    key = fingerprint(shared)
    return {
        name: Lazy(fingerprint((key, points)), partial(_fit, points, *shared))
        for name, points in placed.items()
    }


def _fit(
    stored: Lazy[PlacedPoints], triangles: Array, region: Array, limits: FitLimits, other_side: bool
) -> Fit:
    placed = stored.load()
    placement = placed.placement
    used = np.bincount(triangles.ravel(), minlength=len(placed.points)) > 0
    mesh = Surface(placed.points[used], (used.cumsum() - 1)[triangles])
    mesh = mesh.turned_inside_out() if placement.mirrored else mesh
    valid, gaps, folds = (
        (placed.valid & placed.inside)[used],
        placed.gaps[used],
        placed.folds[region],
    )
    measures = placement.measures | {
        "reconstruction_error": gaps.mean,
        "reconstruction_rms": gaps.rms,
        "edge_variation": edge_variation(mesh),
        "folds": int(folds.sum()),
    }
    fields = {
        "error": Field(gaps.at_points(mesh), "length"),
        "displacement": Field(placed.displacement[used], "length"),
    }
    if placed.projection:
        points, projection_gaps = placed.projection
        fields["projection"] = Field(points[used] - mesh.points, "vector")
        measures["projection_error"] = projection_gaps[used].mean
        measures["projection_edge_variation"] = edge_variation(mesh.with_points(points[used]))
    mirrored, issues = placement.mirrored != other_side, placement.issues
    # A flag from an earlier step already names the cause of whatever went wrong after it.
    if not placement.flagged:
        capped = placed.capped[used].mean()
        issues += remarks(measures["misfit"], folds.mean(), valid.mean(), capped, limits)
    issues += (REFLECTED,) * (mirrored and not placed.declared)
    placement = replace(placement, mirrored=mirrored, measures=measures, issues=issues)
    return Fit(mesh, valid, placement, fields)
