"""Subjects whose structures do not lie together as the others' do."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from ..core.fit import Fit
from ..core.issues import Issue
from ..core.sample import ShapeSample, sample_axes
from ..core.structures import structure_rows
from ..geometry.sampling import evenly
from ..stats.pose import MeanPose
from ..work.archive import Lazy, fingerprint
from .method import Fits

_POINTS = 100  # Of each structure, which are enough for its pose.
_FEW = 0.25  # If more are in doubt, the structures were scanned apart and have no usual pose.


def with_pose_issues(fits: Fits) -> Fits:
    """A cohort's fits, with a flag on each whose pose no joint could take."""
    if len(fits) < 1 / _FEW or len(rows := structure_rows(next(iter(fits.values())).load())) < 2:
        return fits
    chosen = {name: np.array(evenly(own.tolist(), _POINTS)) for name, own in rows.items()}
    index, points, weights = np.concatenate(list(chosen.values())), [], np.zeros(0)
    for fit in (stored.load() for stored in fits.values()):
        points.append(fit.shape.points[index] @ sample_axes(fit.shape, fit.placement.mirrored).T)
        weights = weights if len(weights) else fit.shape.weights[index]
    parts = {name: np.flatnonzero(np.isin(index, own)) for name, own in chosen.items()}
    mean = MeanPose.of(ShapeSample(points, weights=weights, parts=parts, structures=list(parts)))
    issues = {id: own for id, x in zip(fits, points, strict=True) if (own := mean.issues(x))}
    if len(issues) > _FEW * len(fits):
        return fits
    return fits | {
        id: Lazy(fingerprint((fits[id], own)), partial(_flagged, fits[id], own))
        for id, own in issues.items()
    }


def _flagged(stored: Lazy[Fit], issues: tuple[Issue, ...]) -> Fit:
    fit = stored.load()
    # An earlier flag already names the cause.
    issues = fit.placement.issues + (() if fit.placement.flagged else issues)
    return replace(fit, placement=replace(fit.placement, issues=issues))
