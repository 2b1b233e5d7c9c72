"""From the points placed on a subject to its `Fit`: pruned to the region, measured and judged."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...core.field import Field
from ...core.fit import Fit, Placement
from ...core.issues import Issue
from ...geometry.arrays import Array
from ...geometry.surface import Surface
from ...work.archive import Lazy, Record
from .measures import SurfaceGaps, edge_variation
from .template import SurfaceTemplate

_COMPLETE = 0.99  # A fit with more of its points valid lacks nothing worth telling.
_GUESSED = 0.3  # With more of an `extent_error`, a specimen owes its size to the guess.


@dataclass(frozen=True, eq=False)
class SurfacePoints(Record):
    """All the template's points on one subject, in its coordinates, before any pruning."""

    points: Array
    mirrored: bool
    """Whether the subject is of the other side than the template."""
    extent_error: float
    valid: Array
    inside: Array
    """(points,): whether each is within this subject's cutting planes."""
    folds: Array
    """(triangles,)."""
    gaps: SurfaceGaps
    displacement: Array
    """(points,): the distance from the warped template."""
    projection: tuple[Array, SurfaceGaps] | None
    """For `mrf`, the points and gaps before restoration."""


@dataclass(frozen=True, eq=False)
class SurfaceModel(Record):
    """A cohort's template, and what it settled about the fits."""

    template: SurfaceTemplate
    region: Array
    """(triangles,): which of the template's are in the region of interest."""
    most_folds: float
    """The share of folded triangles above which a fit is flagged."""

    def fit(self, stored: Lazy[SurfacePoints], placement: Placement) -> Fit:
        placed, triangles = stored.load(), self.template.mesh.triangles[self.region]
        used = np.bincount(triangles.ravel(), minlength=len(placed.points)) > 0
        mesh = Surface(placed.points[used], (used.cumsum() - 1)[triangles])
        mesh = mesh.turned_inside_out() if placed.mirrored else mesh
        valid, gaps, folds = (
            (placed.valid & placed.inside)[used],
            placed.gaps[used],
            placed.folds[self.region],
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
            points, before = placed.projection
            fields["projection"] = Field(points[used] - mesh.points, "vector")
            measures["projection_error"] = before[used].mean
            measures["projection_edge_variation"] = edge_variation(mesh.with_points(points[used]))
        # A flag from an earlier step already names the cause of whatever went wrong after it.
        issues = () if placement.flagged else self._issues(placed, 1 - valid.mean(), folds.mean())
        placement = replace(placement, measures=measures, issues=placement.issues + issues)
        return Fit(mesh, valid, placement, fields)

    def _issues(self, placed: SurfacePoints, missing: float, folds: float) -> tuple[Issue, ...]:
        broken = missing >= 1 - _COMPLETE
        if broken and placed.extent_error > _GUESSED:
            return (Issue.of("extent_unknown", share=missing),)
        if folds > self.most_folds:
            return (Issue.of("mesh_folds", share=folds),)
        return (Issue.of("part_missing", share=missing),) if broken else ()
