"""From a smooth fit near the subject to a mesh on it, with its landmarks met and no folds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from ...geometry.arrays import Array, dots, unit
from ...geometry.closest import Locator
from ...geometry.curve import Curve
from ...geometry.landmarks import Landmarks
from ...geometry.plane import Plane
from ...geometry.surface import Surface
from ...registration.surface.deformation import Warp
from ...registration.surface.description import Description
from ...registration.surface.gaussian_process import MorphableModel
from .graph import Graph
from .missing import breaks, missing_points, shared_boundary
from .region import inside
from .sites import Sites
from .template import SurfaceTemplate

# With more of its triangles folded, a mesh is too coarse for the anatomy or lies on the wrong one.
_CURABLE = 0.03
_FLAT = 0.7  # A triangle that agrees this well with the target at its corners is not folded.
# A triangle with less than the first share of the mean area has no normal to speak of. Its corners
# go back by the second share of their way from the smooth fit.
_COLLAPSED, _RELEASE = 1e-6, 0.02


@dataclass(frozen=True, eq=False)
class Start:
    """The template's mesh, warped smoothly onto one subject, with its `sites` on that subject."""

    warped: Surface
    sites: Sites
    cuts: Array
    """The subject's triangles that close a break."""
    mirrored: bool
    landmarks: Landmarks
    template: SurfaceTemplate
    description: Description
    """The template's."""
    guides: tuple[Curve, ...] = ()
    """The subject's curves that the template's are drawn onto."""

    @classmethod
    def of(
        cls,
        surface: Surface,
        broken: bool | None,
        warp: Warp,
        landmarks: Landmarks,
        planes: tuple[Plane, ...],
        model: MorphableModel,
        template: SurfaceTemplate,
    ) -> Start:
        locator, into_own = Locator(surface), model.description.frame.inverse()
        own, mirrored = into_own(template.mesh.points), into_own.then(warp.outward).reflects
        warped = template.mesh.with_points(warp.forward(model, own))
        warped = warped.turned_inside_out() if mirrored else warped
        found = locator.closest(warped.points, warped.normals)
        cuts, scale = (
            breaks(warped, found) & (broken is not False),
            model.description.length_scale * warped.radius,
        )
        at_edge = (found.on_boundary | cuts[found.triangles]) & (broken is not False)
        matched = warp.has(model, own) | (not (broken or at_edge.any()))
        missing = missing_points(warped, found, at_edge, matched, template, scale)
        shared = shared_boundary(warped, locator, template, scale) & inside(planes, warped.points)
        sites = Sites(locator, warped.points, found.triangles, missing, shared & ~missing)
        return cls(warped, sites, cuts, mirrored, landmarks, template, model.description)

    @property
    def valid(self) -> Array:
        """Whether each site now lies on anatomy."""
        return ~self.sites.missing & ~self.cuts[self.sites.triangles]


def draw_onto(start: Start) -> Surface:
    """Draw the warped mesh smoothly onto the subject, and leave the sites at its projection.

    Projecting at once would crowd points in hollows and leave bumps bare.
    """
    points, sites, every = start.warped.points, start.sites, np.arange(len(start.warped.points))
    constrain = _landmark_constraints(start)
    for edges, constrained in start.template.parameters.steps:
        # On a folded surface, neighbours are on different walls and pull different ways.
        reach = edges * start.description.feature_scale / start.description.length_scale
        # An open edge is a line among areas, so it needs more weight to have its say.
        weights = np.where(sites.missing, 1e-6, 1 + 4 * reach * sites.on_boundary)[:, None]
        moves = start.template.graph.smooth(
            np.hstack([weights * (sites.points - points), weights]), reach
        )
        points = points + moves[:, :3] / moves[:, 3:]
        points = constrain(points) if constrained else points
        sites.move(every, *sites.reach(every, points))
    return start.warped.with_points(points)


def _landmark_constraints(start: Start) -> Callable[[Array], Array]:
    """What shifts the template's points round each landmark and drawn curve, to meet it."""
    template, ours = start.template, start.template.landmarks
    theirs = start.landmarks.ordered(ours.names)
    rows = ours.present & theirs.present
    lost = start.sites.missing[template.locator.closest(ours.points[rows]).corners].any(axis=1)
    rows[rows] = ~(lost & theirs.found[rows])
    sure = (
        ours.confidence
        * theirs.confidence
        * np.where(theirs.found, template.parameters.found_confidence, 1)
    )
    curves = {curve.name: curve.points for curve in template.curves}
    sources = [ours.points[rows], *(curves[guide.name] for guide in start.guides)]
    anchors, bounds = template.locator.closest(np.vstack(sources)), np.cumsum([*map(len, sources)])
    wanted = start.sites.locator.closest(theirs.points[rows]).points
    # Distances on the template keep apart what a bad start has brought together.
    reach = (
        template.parameters.landmark_reach * start.description.feature_scale * template.mesh.radius
    )
    scaled = cdist(template.mesh.points, anchors.points) * 3**0.5 / reach
    influence = (1 + scaled) * np.exp(-scaled)
    confidence = np.ones(bounds[-1])
    confidence[: bounds[0]] = sure[rows]
    slack = template.parameters.landmark_slack + 1 / confidence - 1
    system = anchors.interpolate(influence) + np.diag(slack)

    def constrain(points: Array) -> Array:
        now = anchors.interpolate(points)
        # A curve's samples go straight across to it, wherever they have slid to.
        on_curves = map(Curve.nearest, start.guides, np.split(now, bounds)[1:])
        return points + influence @ np.linalg.solve(system, np.vstack([wanted, *on_curves]) - now)

    return constrain


def folded(triangles: Array, sites: Sites) -> Array:
    """Which of these triangles face against the target under their centres."""
    target, facing = sites.locator.surface, unit(Surface(sites.points, triangles).area_vectors)
    under = unit(target.area_vectors.take(sites.triangles, axis=0))
    agreement = np.min([dots(facing, under.take(corner, axis=0)) for corner in triangles.T], axis=0)
    rows = np.flatnonzero(agreement < _FLAT)
    rows = rows[~sites.missing[triangles[rows]].any(axis=1)]
    corners = triangles[rows]
    found = sites.locator.walk(sites.points[corners].mean(axis=1), sites.triangles[corners[:, 0]])
    folds = np.zeros(len(triangles), bool)
    folds[rows] = dots(facing[rows], target.area_vectors[found.triangles]) <= 0
    return folds


def unfolded(start: Start) -> Array:
    """The sites' points, once folds and collapsed triangles are mended as far as they can be."""
    template, sites = start.template, start.sites
    triangles = start.warped.triangles[~template.rough]
    unfold(triangles, template.graph, sites, template.parameters.unfolding_rings)
    return opened(start.warped.with_points(sites.points), start.warped)


def unfold(triangles: Array, graph: Graph, sites: Sites, attempts: tuple[int, ...]) -> None:
    """Even out the sites round each fold, over widening rings, unless that makes more folds."""
    folds = folded(triangles, sites)
    for rings in attempts:
        if not 0 < folds.sum() < _CURABLE * len(folds):
            break
        corners = np.bincount(triangles[folds].ravel(), minlength=len(sites.points)) > 0
        chosen = graph.grow(corners, rings)
        rows, touched = np.flatnonzero(chosen), np.flatnonzero(chosen[triangles].any(axis=1))
        points, under, around = sites.points[rows], sites.triangles[rows], graph.adjacency[rows]
        for _ in range(2 + rings):
            sites.move(rows, *sites.reach(rows, around @ sites.points / graph.degrees[rows, None]))
        after = folded(triangles[touched], sites)
        patches = graph.patches(graph.grow(chosen))
        owners = patches[triangles[touched, 0]]
        worse = np.bincount(owners, after * 1.0 - folds[touched], len(patches)) > 0
        undone = worse[patches[rows]]
        sites.move(rows[undone], points[undone], under[undone])
        folds[touched] = np.where(worse[owners], folds[touched], after)


def opened(mesh: Surface, warped: Surface) -> Array:
    """The mesh's points, with some area for each triangle that fell onto an edge or a corner."""
    corners = mesh.gather(mesh.areas < _COLLAPSED * mesh.areas.mean()) > 0
    return mesh.points + _RELEASE * corners[:, None] * (warped.points - mesh.points)
