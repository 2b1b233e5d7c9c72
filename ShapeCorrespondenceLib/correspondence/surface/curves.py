"""Curves in the fit of a surface: they guide it where they are drawn, and bound its region."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from ...core.issues import Issue
from ...core.text import name_key
from ...curves.samples import in_order
from ...errors import ShapeCorrespondenceError
from ...geometry.arrays import Array
from ...geometry.closest import Locator
from ...geometry.curve import Curve
from ...geometry.landmarks import Landmarks
from ...geometry.plane import Plane
from ...geometry.regions import Division
from ...geometry.surface import Surface
from ...geometry.visibility import outer_surface
from ...registration.surface.constraints import Constraints
from ...registration.surface.deformation import Warp
from ...registration.surface.gaussian_process import MorphableModel
from ...registration.surface.matcher import SurfaceMatch
from ...settings import OUTER
from .missing import shared_boundary
from .projection import Start
from .region import inside
from .sites import Sites
from .template import SurfaceTemplate, make_template

_PULL = 8  # A whole curve pulls as hard as this many landmarks.
# The share of its sky that is open to an outer point. The template stays well within what a subject
# shows, since points at the edge of a foramen would otherwise fold round onto the inner wall.
_EXPOSED, _TEMPLATE_EXPOSED = 0.25, 0.35
_ON_REGION = 0.05  # In RMS radii of the template: a landmark this near a region belongs to it.


def sliding_constraints(
    template: SurfaceTemplate, guides: Sequence[Curve], model: MorphableModel, warp: Warp
) -> Constraints:
    """The template's curves, each drawn straight across to the subject's from where `warp` is."""
    ours = {curve.name: curve.points for curve in template.curves}
    into_own, parts = model.description.frame.inverse(), []
    for curve in guides:
        source = ours[curve.name]
        target = in_order(curve, warp.forward(model, into_own(source)))[1]
        parts.append((source, target, np.full(len(source), _PULL / len(source))))
    return Constraints(*map(np.concatenate, zip(*parts, strict=True)))


def region_of(
    surface: Surface, curves: Sequence[Curve], region: str, exposed: float = _EXPOSED
) -> Surface:
    """The part of a subject that is modelled."""
    if region == OUTER:
        return outer_surface(surface, exposed)
    curve = next(curve for curve in curves if name_key(curve.name) == name_key(region))
    if not len((part := Division(surface, curve).part(curve.hand)).triangles):
        raise ShapeCorrespondenceError(Issue.of("region_empty", name=curve.name))
    return part


def region_template(
    match: SurfaceMatch,
    curves: Sequence[Curve],
    whole: SurfaceTemplate,
    model: MorphableModel,
    region: str,
    size: int,
) -> SurfaceTemplate:
    """A template with all its points in the region: one subject's, carried onto the `whole`."""
    surface = region_of(cast(Surface, match.scan.shape.load()), curves, region, _TEMPLATE_EXPOSED)
    own, warp = make_template(surface, size), match.registration.transform
    mesh = own.mesh.with_points(model.description.frame(warp.backward(model, own.mesh.points)))
    mesh = mesh.turned_inside_out() if match.registration.mirrored else mesh
    return replace(whole, mesh=mesh, rough=own.rough)


def confined(start: Start, part: Surface, region: str, planes: Sequence[Plane]) -> Start:
    """A start on a whole scan, with its sites moved to the `part` that is modelled.

    Only the whole scan tells a break from the edge of a region.
    """
    locator, warped, sites = Locator(part), start.warped, start.sites
    under, cuts = (
        locator.closest(warped.points, warped.normals).triangles,
        np.zeros(len(part.areas), bool),
    )
    if start.cuts.any():
        cuts = start.cuts[sites.locator.closest(part.points[part.triangles].mean(axis=1)).triangles]
    held = sites.on_boundary
    # The edge of what can be seen is ragged and moves with the shape, so nothing is held to it.
    if region != OUTER:
        scale = start.description.length_scale * warped.radius
        held = shared_boundary(warped, locator, start.template, scale) & ~sites.missing
        held &= inside(planes, warped.points)
    return replace(
        start, sites=Sites(locator, warped.points, under, sites.missing, held), cuts=cuts
    )


def within_region(
    template: SurfaceTemplate, landmarks: Landmarks, guides: Sequence[Curve], radius: float
) -> tuple[Landmarks, tuple[Curve, ...]]:
    """A subject's landmarks and curves, less those that leave the region of the template."""

    def beyond(points: Array) -> Array:
        return template.locator.closest(np.nan_to_num(points)).distances > _ON_REGION * radius

    ours = template.landmarks
    left = {curve.name for curve in template.curves if beyond(curve.points).any()}
    kept = landmarks.ordered(ours.names).without(beyond(ours.points))
    return kept, tuple(curve for curve in guides if curve.name not in left)
