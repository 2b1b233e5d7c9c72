"""Label fusion: one estimate of each landmark from the atlases' votes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.issues import Issue
from ..core.parameters import LandmarkParameters
from ..geometry.arrays import Array, dots, norms
from ..registration.matcher import Matcher, Votes


@dataclass(frozen=True, eq=False)
class Estimate:
    """One subject's landmarks, in the matcher's coordinates. One with no votes is NaN."""

    positions: Array
    """(landmarks, d)."""
    uncertainty: Array
    """(landmarks,): a guess at the RMS error, which `Calibration` turns into a radius."""
    further_radius: Array | float = 0.0
    """What no example could show, such as an ambiguous pose."""
    issues: tuple[Issue, ...] = ()


def fuse(votes: Votes, matcher: Matcher, parameters: LandmarkParameters) -> Estimate:
    """A weighted mean in which a vote far from the rest counts for little."""
    cast, columns = votes.weights > 0, np.arange(votes.weights.shape[1])
    weights = votes.relative_weights
    gaps = np.nan_to_num(matcher.difference(votes.positions[:, None], votes.positions))
    # Start from the vote nearest to the rest, so that a stray one is seen as such.
    central = np.where(cast, np.einsum("abl,bl->al", norms(gaps), weights), np.inf).argmin(axis=0)
    offsets = gaps[:, central, columns]
    variances = votes.misfit(matcher.least_error) ** 2
    shares = weights / (1 + dots(offsets, offsets) / (parameters.outlying_vote**2 * variances))
    shift = np.sum(shares[..., None] * offsets, axis=0) / shares.sum(axis=0)[:, None]
    # Near atlases count for more than far ones, but one heavy vote must not hide the scatter.
    even = cast / np.maximum(cast.sum(axis=0), 1)
    scatter = np.sum((weights + even) / 2 * norms(offsets - shift) ** 2, axis=0)
    return Estimate(votes.positions[central, columns] + shift, np.sqrt(scatter + variances))
