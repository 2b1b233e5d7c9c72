"""How much of the template a subject has: where it is broken, and where their rims meet."""

from __future__ import annotations

import numpy as np

from ..geometry.arrays import Array, norms
from ..geometry.closest import Closest, Locator
from ..geometry.surface import Surface
from .graph import Graph

# Rims that the smooth fit leaves farther apart than this, in girths, are different edges.
_SAME_RIM = 0.3
# A gap in the subject is a break once the template is this far from it, in girths.
_BREAK = 0.15


def missing_sites(
    warped: Surface, graph: Graph, found: Closest, matched: Array, girth: float
) -> Array:
    """Which points of the smoothly fitted template lie where the subject has nothing.

    `found` is their projection. `matched` is the fit's own, coarser, judgement. `girth` is the
    length that the anatomy's details scale with.
    """
    edge = np.sqrt(warped.weights.mean())
    past_rim = found.on_rim & (found.distances > 0.3 * edge)
    if matched.all() and not past_rim.any():
        return past_rim
    usual = np.quantile(found.distances[matched], 0.75) if matched.any() else 0.0
    away = past_rim | (graph.grow(~matched, 2) & (found.distances > 3 * usual))
    patches = graph.patches(away)
    # Where the template merely overhangs a rim that it shares, it is drawn back instead.
    inner = ~np.isin(patches, patches[graph.grow(graph.rim)])
    broken = ~matched & (found.distances > np.where(inner, _BREAK, _SAME_RIM) * girth)
    return away & np.isin(patches, patches[broken | (past_rim & inner)])


def rim_sites(warped: Surface, graph: Graph, locator: Locator, girth: float) -> Array:
    """Which points of the template's rim belong on the subject's."""
    held = np.zeros_like(graph.rim)
    if graph.rim.any() and locator.surface.rim.any():
        points = warped.points[graph.rim]
        gaps = norms(locator.closest_on_rim(points) - points)
        held[graph.rim] = gaps < _SAME_RIM * girth
    return held
