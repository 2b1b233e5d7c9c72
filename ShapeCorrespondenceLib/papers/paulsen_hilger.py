"""Paulsen and Hilger (IPMI 2003): a thin-plate spline, projection, and MRF restoration.

The registration lends these methods only the subject's pose and extent.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import ClassVar

from ..correspondence.surface.method import Fitted
from ..correspondence.surface.projection import Start, draw_onto, unfolded
from ..correspondence.surface.sites import Sites
from ..geometry.arrays import Array
from ..geometry.sides import reflected_if
from ..geometry.similarity import Similarity
from ..geometry.spline import Spline
from ..geometry.surface import Surface
from ..registration.surface.constraints import Constraints
from ..settings import Restoration
from .restoration import restore

_SWEEPS_AFTER_FIT = 40


@dataclass(frozen=True)
class Projection(Fitted):
    """The paper's baseline: the closest points to the template under the landmarks' spline."""

    groupwise: bool = False
    follows_labels: ClassVar[bool] = False
    # Nothing mends their folds, so sound fits have more.
    usual_folds: ClassVar[float] = 0.03

    def project(self, start: Start) -> tuple[Surface, Array, Array | None]:
        warped = _splined(start)
        return warped, _projected(warped, start.sites), None


@dataclass(frozen=True)
class Mrf(Projection):
    """The paper's method."""

    restoration: Restoration = field(default_factory=Restoration)

    def project(self, start: Start) -> tuple[Surface, Array, Array | None]:
        warped, sites = _splined(start), start.sites
        before = _projected(warped, sites)
        sites.project(warped.points, warped.normals)
        restore(warped, start.template.graph, sites, self.restoration)
        return warped, sites.points, before


@dataclass(frozen=True)
class RestoredFit(Fitted):
    """`fitted`, with the restoration that the user's options ask for."""

    restoration: Restoration = field(default_factory=Restoration)

    def project(self, start: Start) -> tuple[Surface, Array, Array | None]:
        near = draw_onto(start)
        restore(near, start.template.graph, start.sites, self.restoration, _SWEEPS_AFTER_FIT)
        return start.warped, unfolded(start), None


def _splined(start: Start) -> Surface:
    """The template under the landmarks' spline. The fit's pose settles what they leave open."""
    points = reflected_if(start.template.mesh.points, start.mirrored)
    pose = Similarity.fit(points, start.warped.points)
    pairs = Constraints.between(start.template.landmarks, start.landmarks)
    if not len(pairs):
        return start.warped.with_points(pose(points))
    source = pose(reflected_if(pairs.source, start.mirrored))
    return start.warped.with_points(
        Spline.fit(source, pairs.target, pairs.confidence)(pose(points))
    )


def _projected(warped: Surface, sites: Sites) -> Array:
    sites.on_boundary &= sites.locator.closest(warped.points).on_boundary
    sites.project(warped.points)
    return sites.points
