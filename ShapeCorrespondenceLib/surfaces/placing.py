"""Putting the template's points on one subject, by each of the three methods."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..geometry.arrays import Array, norms
from ..geometry.closest import Locator, scattered
from ..geometry.correspondence import Placement
from ..geometry.landmarks import Landmarks
from ..geometry.plane import Plane
from ..geometry.similarity import Similarity
from ..geometry.spline import Spline
from ..geometry.surface import Surface
from ..settings import Restoration
from ..work.archive import Record
from .extent import missing_sites, rim_sites
from .guides import Start
from .matching import Pairs, Registration
from .measures import Gaps
from .pins import Pins
from .region import facing_inward, inside
from .restoration import restore
from .sites import Sites
from .template import Template
from .tightening import folded, tighten, unfold
from .variation import unmirrored

# After the feature-aware fit, more sweeps than this would slide points off their anatomy.
_FITTED_SWEEPS = 2


@dataclass(frozen=True, eq=False)
class Placed(Record):
    """All the template's points on one subject, in its coordinates, before any pruning."""

    points: Array
    placement: Placement
    declared: bool
    """Whether a declared side decided the reflection."""
    valid: Array
    inside: Array
    """(points,): whether each is within this subject's cutting planes."""
    folds: Array
    """(triangles,)."""
    gaps: Gaps
    displacement: Array
    """(points,): the distance from the warped template."""
    projection: Array | None
    """(points, 3): the offset to where the spline and projection alone would put each."""
    projection_gaps: Gaps | None


def place_points(
    surface: Surface,
    start: Start,
    planes: tuple[Plane, ...],
    template: Template,
    method: str,
    options: Restoration,
) -> Placed:
    """Finish one subject. The papers' methods take only its pose and extent from `start`."""
    registration, landmarks = start.registration, start.placement.landmarks
    locator, graph = Locator(surface), template.graph
    planes = facing_inward(planes, surface, landmarks)
    samples = scattered(surface, len(template.mesh.points))
    samples = samples[inside(planes, samples)]
    warped, sites = _start(locator, registration, landmarks, planes, template)
    splined = _splined(template, warped, landmarks, registration.mirrored)
    projected = splined.with_points(
        np.where(sites.loose[:, None], splined.points, locator.closest(splined.points).points)
    )
    if method == "fitted":
        tight = tighten(warped, graph, sites, Pins(template, landmarks, locator))
        restore(tight, graph, sites, options, _FITTED_SWEEPS)
        unfold(warped.triangles[~template.rough], graph, sites)
    elif method == "mrf":
        warped = splined
        sites.project(warped.points, warped.normals)
        restore(warped, graph, sites, options)
    else:
        warped, sites.held[:] = splined, False
        sites.project(warped.points)
    mesh = warped.with_points(sites.points)
    return Placed(
        mesh.points,
        start.placement,
        start.declared,
        ~sites.loose,
        inside(planes, mesh.points),
        folded(mesh.triangles, sites) & ~template.rough,
        Gaps.between(samples, mesh),
        norms(mesh.points - warped.points),
        None if method == "projection" else projected.points - mesh.points,
        Gaps.between(samples, projected) if method == "mrf" else None,
    )


def sketch(surface: Surface, start: Start, template: Template) -> tuple[Array, Array]:
    """The points of a fit without its restoration, on the template's side, and which are valid."""
    registration, landmarks = start.registration, start.placement.landmarks
    locator = Locator(surface)
    warped, sites = _start(locator, registration, landmarks, (), template)
    tighten(warped, template.graph, sites, Pins(template, landmarks, locator))
    return unmirrored(sites.points, registration.mirrored), ~sites.loose


def _start(
    locator: Locator,
    registration: Registration,
    landmarks: Landmarks,
    planes: tuple[Plane, ...],
    template: Template,
) -> tuple[Surface, Sites]:
    """The smoothly fitted template and its projection."""
    mesh, graph = template.mesh, template.graph
    warped = mesh.with_points(registration.warp(mesh.points))
    warped = warped.turned_inside_out() if registration.mirrored else warped
    if template.variation:
        warped = template.variation.slide(mesh, warped, registration.mirrored)
    found = locator.closest(warped.points, warped.normals)
    loose = missing_sites(warped, graph, found, registration.matched(mesh.points))
    held = rim_sites(warped, graph, locator) & ~loose & inside(planes, warped.points)
    return warped, Sites(locator, warped.points, found.triangles, loose, held)


def _splined(template: Template, warped: Surface, landmarks: Landmarks, mirrored: bool) -> Surface:
    """The template under the landmarks' spline. The fit's pose settles what they leave open."""
    points = unmirrored(template.mesh.points, mirrored)
    pose = Similarity.fit(points, warped.points)
    pairs = Pairs.between(template.landmarks, landmarks)
    rows = landmarks.present & template.landmarks.present
    if not rows.any():
        return warped.with_points(pose(points))
    source = pose(unmirrored(pairs.source[rows], mirrored))
    spline = Spline.fit(source, pairs.target[rows], pairs.confidence[rows])
    return warped.with_points(spline(pose(points)))
