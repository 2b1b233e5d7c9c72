"""From a smooth fit near the subject to a mesh on it, with its landmarks met and no folds."""

from __future__ import annotations

import numpy as np

from ..geometry.arrays import Array, dots, unit
from ..geometry.surface import Surface
from .graph import Graph
from .pins import Pins
from .sites import Sites
from .template import SurfaceTemplate

# The gap to the subject closes in steps: over how many edges each is blurred, and whether the
# landmarks then pull.
_STEPS = ((3, False), (3, False), (3, True), (1, False), (1, True), (1, False))
# The rings of neighbours round a fold that each attempt evens out.
_RINGS = (0, 1, 1, 2, 2, 3)
# With more of its triangles folded, a mesh is too coarse for the anatomy or lies on the wrong one.
_CURABLE = 0.03
# A triangle that agrees this well with the target at its corners is not looked at further.
_FLAT = 0.7
# A triangle with less than the first share of the mean area has no normal to speak of. Its corners
# go back by the second share of their way from the smooth fit.
_COLLAPSED, _RELEASE = 1e-6, 0.02


def tighten(warped: Surface, template: SurfaceTemplate, sites: Sites, pins: Pins) -> Surface:
    """Draw `warped` smoothly onto the target, and leave `sites` at its projection.

    Projecting at once would crowd points in hollows and leave bumps bare.
    """
    points, every = warped.points, np.arange(len(warped.points))
    graph, description = template.graph, template.model.description
    for edges, pinned in _STEPS:
        # On a convoluted surface, neighbours are on different walls and pull different ways.
        reach = edges * description.grain / description.girth
        # A rim is a line among areas, so it must pull harder to be heard.
        weights = np.where(sites.loose, 1e-6, 1 + 4 * reach * sites.held)[:, None]
        pulls = graph.smooth(np.hstack([weights * (sites.points - points), weights]), reach)
        points = points + pulls[:, :3] / pulls[:, 3:]
        points = pins.pull(points) if pinned else points
        sites.move(every, *sites.reach(every, points))
    return warped.with_points(points)


def folded(triangles: Array, sites: Sites) -> Array:
    """Which of these triangles face against the target under their centres."""
    target, facing = sites.locator.surface, unit(Surface(sites.points, triangles).area_vectors)
    under = unit(target.area_vectors.take(sites.triangles, axis=0))
    agreement = np.min([dots(facing, under.take(corner, axis=0)) for corner in triangles.T], axis=0)
    rows = np.flatnonzero(agreement < _FLAT)
    rows = rows[~sites.loose[triangles[rows]].any(axis=1)]
    corners = triangles[rows]
    found = sites.locator.walk(sites.points[corners].mean(axis=1), sites.triangles[corners[:, 0]])
    folds = np.zeros(len(triangles), bool)
    folds[rows] = dots(facing[rows], target.area_vectors[found.triangles]) <= 0
    return folds


def unfold(triangles: Array, graph: Graph, sites: Sites) -> None:
    """Even out the sites round each fold, over a widening patch, unless that makes more folds."""
    folds = folded(triangles, sites)
    for rings in _RINGS:
        if not 0 < folds.sum() < _CURABLE * len(folds):
            return
        corners = np.bincount(triangles[folds].ravel(), minlength=len(sites.points)) > 0
        chosen = graph.grow(corners, rings)
        rows, touched = np.flatnonzero(chosen), np.flatnonzero(chosen[triangles].any(axis=1))
        points, places, around = sites.points[rows], sites.triangles[rows], graph.adjacency[rows]
        for _ in range(2 + rings):
            sites.move(rows, *sites.reach(rows, around @ sites.points / graph.degrees[rows, None]))
        after = folded(triangles[touched], sites)
        patches = graph.patches(graph.grow(chosen))
        owners = patches[triangles[touched, 0]]
        worse = np.bincount(owners, after * 1.0 - folds[touched], len(patches)) > 0
        undone = worse[patches[rows]]
        sites.move(rows[undone], points[undone], places[undone])
        folds[touched] = np.where(worse[owners], folds[touched], after)


def opened(mesh: Surface, warped: Surface) -> Surface:
    """`mesh`, with a little area for each triangle that fell onto a target's edge or corner."""
    corners = mesh.gather(mesh.areas < _COLLAPSED * mesh.areas.mean()) > 0
    return mesh.with_points(
        mesh.points + _RELEASE * corners[:, None] * (warped.points - mesh.points)
    )
