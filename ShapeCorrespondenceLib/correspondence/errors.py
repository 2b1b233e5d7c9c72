"""A fit's errors, once its points have been moved along the subject."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..core.field import Field
from ..core.fit import Fit
from ..geometry.arrays import Array
from ..geometry.closest import Locator, scattered
from ..geometry.contour import Contour
from ..geometry.curve import Curve
from ..geometry.distances import closest_places
from ..geometry.shape import Shape
from .surface.measures import SurfaceGaps, edge_variation

_SAMPLES_FOR_AN_EDGE = 4


def remeasured(fit: Fit, points: Array, subject: Shape) -> Fit:
    """The fit with other `points`. What lies past its open edge is outside the model."""
    mesh, fields = fit.shape.with_points(points), fit.fields
    if isinstance(subject, Contour) or isinstance(mesh, Contour):
        line = Curve("", subject.points, isinstance(subject, Contour) and subject.closed)
        found = closest_places(mesh, line.evenly(_SAMPLES_FOR_AN_EDGE * len(points)).points)
        ends = np.bincount(mesh.edges.ravel()) < 2
        gaps = found.distances[found.interpolate(ends * 1.0) < 1]
        mean, rms, measures = gaps.mean(), np.sqrt(np.mean(gaps**2)), {}
    else:
        samples = scattered(subject, len(points))
        if mesh.boundary.any():
            samples = samples[~Locator(mesh).closest(samples).on_boundary]
        sums = SurfaceGaps.between(samples, mesh)
        mean, rms, measures = sums.mean, sums.rms, {"edge_variation": edge_variation(mesh)}
        fields = fields | {"error": Field(sums.at_points(mesh), "length")}
    measures |= {"reconstruction_error": float(mean), "reconstruction_rms": float(rms)}
    placement = replace(fit.placement, measures=fit.placement.measures | measures)
    return replace(fit, shape=mesh, placement=placement, fields=fields)
