"""Putting the template's points on one subject, by each of the three methods."""

from __future__ import annotations

from dataclasses import dataclass

from ..core.fit import Placement
from ..geometry.arrays import Array, norms
from ..geometry.closest import Locator, scattered
from ..geometry.landmarks import Landmarks
from ..geometry.plane import Plane
from ..geometry.sides import reflected_if
from ..geometry.similarity import Similarity
from ..geometry.spline import Spline
from ..geometry.surface import Surface
from ..settings import Restoration
from ..work.archive import Record
from .caps import capped_sites
from .extent import missing_sites, rim_sites
from .matching import Pairs, Registration
from .measures import SurfaceGaps
from .pins import Pins
from .region import facing_inward, inside
from .restoration import restore
from .sites import Sites
from .starts import SmoothFit
from .template import SurfaceTemplate
from .tightening import folded, opened, tighten, unfold

# Tightening leaves the default prior little to do, but any other has its own optimum to reach.
_FEW_SWEEPS, _MORE_SWEEPS = 1, 40


@dataclass(frozen=True, eq=False)
class PlacedPoints(Record):
    """All the template's points on one subject, in its coordinates, before any pruning."""

    points: Array
    placement: Placement
    declared: bool
    """Whether a declared side decided the reflection."""
    valid: Array
    capped: Array
    """(points,): whether each lies on a flat cut. Those are not valid either."""
    inside: Array
    """(points,): whether each is within this subject's cutting planes."""
    folds: Array
    """(triangles,)."""
    gaps: SurfaceGaps
    displacement: Array
    """(points,): the distance from the warped template."""
    projection: tuple[Array, SurfaceGaps] | None
    """For `mrf`, the points and gaps before restoration."""


def place_points(
    surface: Surface,
    start: SmoothFit,
    planes: tuple[Plane, ...],
    template: SurfaceTemplate,
    method: str,
    options: Restoration,
) -> PlacedPoints:
    """Finish one subject. The papers' methods take only its pose and extent from `start`."""
    locator, graph, landmarks = Locator(surface), template.graph, start.placement.landmarks
    planes = facing_inward(planes, surface, landmarks)
    samples = scattered(surface, len(template.mesh.points))
    samples = samples[inside(planes, samples)]
    warped, sites = _smooth_fit(locator, start.registration, planes, template)
    projection = None
    if method == "fitted":
        tight = tighten(warped, template, sites, Pins(template, landmarks, locator))
        sweeps = _FEW_SWEEPS if options == Restoration() else _MORE_SWEEPS
        restore(tight, graph, sites, options, sweeps)
        unfold(warped.triangles[~template.rough], graph, sites)
    else:
        warped = _splined(template, warped, landmarks, start.registration.mirrored)
        sites.held &= locator.closest(warped.points).on_rim
        sites.project(warped.points)
    if method == "mrf":
        projection = sites.points, SurfaceGaps.between(samples, warped.with_points(sites.points))
        sites.project(warped.points, warped.normals)
        restore(warped, graph, sites, options)
    mesh = warped.with_points(sites.points)
    mesh = opened(mesh, warped) if method == "fitted" else mesh
    capped = capped_sites(template.mesh, sites)
    return PlacedPoints(
        mesh.points,
        start.placement,
        start.declared,
        ~sites.loose & ~capped,
        capped,
        inside(planes, mesh.points),
        folded(mesh.triangles, sites) & ~template.rough,
        SurfaceGaps.between(samples, mesh),
        norms(mesh.points - warped.points),
        projection,
    )


def sketch(surface: Surface, start: SmoothFit, template: SurfaceTemplate) -> tuple[Array, Array]:
    """The points of a fit without its restoration, on the template's side, and which are valid."""
    registration, landmarks = start.registration, start.placement.landmarks
    locator = Locator(surface)
    warped, sites = _smooth_fit(locator, registration, (), template)
    tighten(warped, template, sites, Pins(template, landmarks, locator))
    return reflected_if(sites.points, registration.mirrored), ~sites.loose


def _smooth_fit(
    locator: Locator,
    registration: Registration,
    planes: tuple[Plane, ...],
    template: SurfaceTemplate,
) -> tuple[Surface, Sites]:
    """The smoothly fitted template and its projection."""
    mesh, graph = template.mesh, template.graph
    warped = mesh.with_points(registration.warp(mesh.points))
    warped = warped.turned_inside_out() if registration.mirrored else warped
    if template.variation:
        warped = template.variation.slide(mesh, warped, registration.mirrored)
    found = locator.closest(warped.points, warped.normals)
    girth = template.model.description.girth * warped.radius
    loose = missing_sites(warped, graph, found, registration.matched(mesh.points), girth)
    held = rim_sites(warped, graph, locator, girth) & ~loose & inside(planes, warped.points)
    return warped, Sites(locator, warped.points, found.triangles, loose, held)


def _splined(
    template: SurfaceTemplate, warped: Surface, landmarks: Landmarks, mirrored: bool
) -> Surface:
    """The template under the landmarks' spline. The fit's pose settles what they leave open."""
    points = reflected_if(template.mesh.points, mirrored)
    pose = Similarity.fit(points, warped.points)
    pairs = Pairs.between(template.landmarks, landmarks)
    rows = landmarks.present & template.landmarks.present
    if not rows.any():
        return warped.with_points(pose(points))
    source = pose(reflected_if(pairs.source[rows], mirrored))
    spline = Spline.fit(source, pairs.target[rows], pairs.confidence[rows])
    return warped.with_points(spline(pose(points)))
