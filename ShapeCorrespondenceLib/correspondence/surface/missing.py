"""Which of the template's points a broken subject lacks, and where their open edges meet."""

from __future__ import annotations

import numpy as np

from ...geometry.arrays import Array, dots, norms, unit
from ...geometry.closest import Closest, Locator
from ...geometry.cuts import flat_cuts
from ...geometry.surface import Surface
from .template import SurfaceTemplate

# The template is flat too where this share of its normals are within 10 degrees of the face's.
# The rest may be of the walls, which the fit draws over the edge.
_FLAT_SHARE, _ALIKE = 0.4, 0.985


def breaks(warped: Surface, found: Closest) -> Array:
    """The subject's flat cuts, by triangle, unless the template has such faces too."""
    cuts = flat_cuts(found.surface)
    on_cut = cuts[found.triangles]
    facing = dots(warped.normals[on_cut], unit(found.surface.area_vectors[found.triangles[on_cut]]))
    return cuts & (np.sum(facing > _ALIKE) < _FLAT_SHARE * on_cut.sum())


def missing_points(
    warped: Surface,
    found: Closest,
    at_edge: Array,
    matched: Array,
    template: SurfaceTemplate,
    scale: float,
) -> Array:
    """Which points of the smoothly fitted template lie where the subject has nothing.

    `found` is their projection, which is `at_edge` on an open edge or a cut. `matched` is the
    registration's own, coarser, judgement. `scale` is the length scale, in the subject's units.
    """
    graph, parameters = template.graph, template.parameters
    past_edge = at_edge & (found.distances > 0.3 * np.sqrt(warped.weights.mean()))
    if matched.all() and not past_edge.any():
        return past_edge
    usual = np.quantile(found.distances[matched], 0.75) if matched.any() else 0.0
    away = past_edge | (graph.grow(~matched, 2) & (found.distances > 3 * usual))
    patches = graph.patches(away)
    # Where the template merely overhangs an open edge that it shares, it is drawn back instead.
    inner = ~np.isin(patches, patches[graph.grow(graph.boundary)])
    least = np.where(inner, parameters.least_gap, parameters.same_boundary) * scale
    broken = (~matched & (found.distances > least)) | (past_edge & inner)
    return away & np.isin(patches, patches[broken])


def shared_boundary(
    warped: Surface, locator: Locator, template: SurfaceTemplate, scale: float
) -> Array:
    """Which points of the template's open edge belong on the subject's."""
    boundary = template.graph.boundary
    shared = np.zeros_like(boundary)
    if boundary.any() and locator.surface.boundary.any():
        gaps = norms(locator.closest_on_boundary(warped.points[boundary]) - warped.points[boundary])
        shared[boundary] = gaps < template.parameters.same_boundary * scale
    return shared
