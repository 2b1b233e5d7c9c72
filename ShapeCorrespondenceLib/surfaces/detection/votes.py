"""Where the jurors' fits agree that each landmark is, in the subject's own frame."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from ...geometry.arrays import Array, norms, unit
from ...geometry.landmarks import Landmarks
from ...geometry.similarity import Similarity
from ..matching import Deformable, Description, Registration
from ..matching.pose import nearest_rotations
from .jury import Jury, Matches
from .patches import slid

# A vote's weight falls with these powers of its fit's gap within these widths, in girths.
WINDOWS = ((0.15, 2), (0.35, 3))
# The surroundings, in girths, against which a landmark's direction is judged.
SURROUNDINGS = 0.7
# One vote's RMS error is about this share of how far its fit had to deform, but no less than this.
DRIFT, LEAST_ERROR = 0.8, 0.015
# A subject with this share of a juror is whole: its open edge merely runs a little differently.
WHOLE = 0.95


@dataclass(frozen=True, eq=False)
class Consensus:
    """One row for each landmark. One with no votes is NaN."""

    points: Array
    """(landmarks, 3)."""
    facing: Array
    """(landmarks, 3): the normal that the votes carry."""
    turns: Array
    """(landmarks, 2, 3, 3): into the common frame, by the whole shape and by the surroundings."""
    doubts: Array
    """(landmarks,): a guess at the RMS error."""
    present: Array
    """(landmarks,): false where the subject is broken."""


def consensus(
    target: Description, matches: Matches, jury: Jury, marks: Sequence[Landmarks]
) -> Consensus:
    """Combine the votes of fitted jurors, whose landmarks are `marks`."""
    ballots = [
        _ballot(jury.models[juror], jury.poses[juror], marks[juror], fit, target)
        for juror, fit in matches.fits.items()
    ]
    votes, weights, facing, moments, present, guesses = map(np.array, zip(*ballots, strict=True))
    cast = weights > 0
    voted = cast.sum(axis=0) > 0
    counts = np.maximum(cast.sum(axis=0), 1)
    weights = weights / np.where(voted, weights.sum(axis=0), 1)
    points = _soft_median(votes, weights, cast)
    squares = np.where(cast, norms(votes - points) ** 2, 0)
    # Close votes count for more than far ones, but a single heavy vote must not hide the rest.
    scatter = (np.sqrt(weights) * squares).sum(0) / np.maximum(np.sqrt(weights).sum(0), 1e-9)
    variances = scatter + (weights * guesses**2).sum(axis=0) / (2 * counts)
    facing = unit((weights[..., None] * facing).sum(axis=0))
    hand = np.sign(np.linalg.det(target.frame.rotation)) * (-1 if matches.mirrored else 1)
    return Consensus(
        np.where(voted[:, None], points, np.nan),
        facing,
        nearest_rotations(moments.sum(axis=0), hand),
        np.where(voted, np.sqrt(variances * (1 + 1 / counts)), np.nan),
        (cast & present).sum(axis=0) * 2 >= counts,
    )


def _ballot(
    model: Deformable, pose: Similarity, marks: Landmarks, fit: Registration, target: Description
) -> tuple[Array, Array, Array, Array, Array, Array]:
    """One juror's votes, weights, normals, rotations' moments, presence and guessed errors."""
    template, into_own = model.description, target.frame.inverse()
    given = np.where(marks.present[:, None], marks.points, template.frame.shift)
    own = fit.inward(given)
    squares = cdist(own, fit.samples, "sqeuclidean") / template.girth**2
    # Measured from the nearest sample, so that a landmark off the surface still has neighbours.
    squares -= squares.min(axis=1, keepdims=True)
    weights = marks.present * marks.confidence / (fit.strain + 1)
    for width, power in WINDOWS:
        window = np.exp(-squares / (2 * width**2))
        weights = weights * (window @ fit.gaps / window.sum(axis=1)) ** -power
    closest = cdist(own, template.samples.points, "sqeuclidean").argmin(axis=1)
    facing = template.samples.normals[closest] @ (into_own.rotation @ fit.outward.rotation).T
    every = len(fit.samples) // 250
    starts = fit.samples[::every].astype(float)
    ends = into_own(fit.warp(template.frame(starts)))
    local = np.exp(-squares[:, ::every] / (2 * SURROUNDINGS**2))
    windows = np.stack([np.ones_like(local), local], axis=1) * (fit.present[::every] + 1e-6)
    windows /= windows.sum(axis=-1, keepdims=True)
    centred = pose(starts) - (windows @ pose(starts))[..., None, :]
    moments = (centred * windows[..., None]).mT @ ends
    moved = np.sqrt(windows[:, 1] @ norms(ends - into_own(fit.outward(starts))) ** 2)
    guesses = np.hypot(DRIFT * moved, LEAST_ERROR * template.girth)
    present = fit.matched(given) | (fit.present.mean() > WHOLE)
    return slid(template, fit, target, given), weights, facing, moments, present, guesses


def _soft_median(votes: Array, weights: Array, cast: Array) -> Array:
    """A weighted mean that turns into the geometric median where a vote is far from the rest."""
    shares = weights
    for _ in range(6):
        points = (shares[..., None] * votes).sum(axis=0) / (shares.sum(axis=0)[:, None] + 1e-300)
        distances = norms(votes - points)
        usual = np.median(distances[cast]) if cast.any() else 0
        shares = weights / np.hypot(distances, 2.5 * usual + 1e-9)
    return points
