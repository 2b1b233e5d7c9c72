"""Subjects whose structures do not lie together as the others' do."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ..core.fit import Fit
from ..core.sample import ShapeSample, sample_axes
from ..stats.pose import MeanPose
from ..work.archive import Lazy, fingerprint
from .method import Fits

_SURVEYED = 60
_FEW = 0.25  # If more are in doubt, the structures were scanned apart and have no usual pose.


def with_pose_issues(fits: Fits) -> Fits:
    """A cohort's fits, with a flag on each whose pose no joint could take."""
    some = dict(list(fits.items())[:_SURVEYED])
    if len(some) < 1 / _FEW or len((sample := ShapeSample.from_fits(some)).structures) < 2:
        return fits
    mean = MeanPose.of(sample)
    if sum(bool(mean.issues(points)) for points in sample.points) > _FEW * len(sample):
        return fits
    key = fingerprint(mean)
    return {
        id: Lazy(fingerprint((key, fit)), partial(_checked, fit, mean)) for id, fit in fits.items()
    }


def _checked(stored: Lazy[Fit], mean: MeanPose) -> Fit:
    fit = stored.load()
    if fit.placement.flagged:
        return fit
    issues = mean.issues(fit.shape.points @ sample_axes(fit.shape, fit.placement.mirrored).T)
    return replace(fit, placement=replace(fit.placement, issues=fit.placement.issues + issues))
