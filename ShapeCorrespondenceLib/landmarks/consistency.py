"""Checking each placed landmark against votes that do not depend on it.

A landmark is sound if any other example puts it nearby. So one mistaken example is named, and
does not cast doubt on the rest.
"""

from __future__ import annotations

import warnings
from collections.abc import Sequence

import numpy as np

from ..core.issues import Issue
from ..geometry.arrays import Array, norms
from ..geometry.landmarks import Landmarks
from ..registration.matcher import Match, Matcher, Votes

_LEAST_TOLERANCE = 36  # In `least_error`: nearer than this, people disagree among themselves.
_MOST = 0.85
_WIDEST = 2.5  # In typical distances. Otherwise two mistakes in one landmark would excuse both.
_CLEAR_SWAP = 3  # How many times nearer two landmarks must be to their votes once exchanged.


def usual_disagreement(examples: Sequence[tuple[Array, Votes]], matcher: Matcher) -> Array:
    """How far most examples have each landmark from its nearest vote, given positions and votes.

    The worst is never counted. A few can agree by luck, so none is under the typical landmark's.
    """
    distances = np.array([_distances(*example, matcher).diagonal() for example in examples])
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        most = np.nanquantile(distances, _MOST, axis=0, method="lower")
        typical = np.fmax(np.nanmedian(distances, axis=0), np.nanmedian(distances))
    return np.clip(np.fmax(most, typical), None, _WIDEST * typical)


def check_landmarks(
    match: Match, votes: Votes, usual: Array, tolerance: float, matcher: Matcher
) -> tuple[Issue, ...]:
    """The issues that name those of a subject's placed landmarks that disagree with the votes."""
    marks, positions = match.scan.landmarks, matcher.positions(match)
    distances = _distances(np.where(marks.found[:, None], np.nan, positions), votes, matcher)
    own, names = distances.diagonal(), np.array(marks.names)
    # More is allowed where the votes are unsure, and where the anatomy is unlike the examples'.
    expected = np.fmax(usual, np.where(votes.weights > 0, votes.errors, np.inf).min(axis=0))
    limits = tolerances(expected * np.fmax(votes.unlikeness, 1), tolerance, matcher)
    wrong, nearest = own > limits, np.nan_to_num(distances, nan=np.inf).argmin(axis=1)
    misnamed = (_CLEAR_SWAP * distances[np.arange(len(own)), nearest] < own) & (own > limits / 3)
    swapped = misnamed & misnamed[nearest] & (nearest[nearest] == np.arange(len(own)))
    if (misnamed & ~swapped).sum() > max(2, np.isfinite(own).sum() / 3):
        return (Issue.of("landmarks_shuffled"),)
    issues = []
    if pairs := [(names[a], names[b]) for a, b in enumerate(nearest) if swapped[a] and a < b]:
        issues.append(Issue.of("landmarks_swapped", pairs=pairs))
    if (slipped := wrong & ~swapped).any():
        distance = own[slipped].max() * matcher.in_world(match, positions)[1]
        issues.append(Issue.of("landmarks_disagree", names=names[slipped], distance=distance))
    return tuple(issues)


def doubted(landmarks: Landmarks, issues: Sequence[Issue]) -> Array:
    """Which placed landmarks these issues say were not used, (landmarks,)."""
    named = np.isin(landmarks.names, [name for issue in issues for name in issue.doubted])
    shuffled = any(issue.code == "landmarks_shuffled" for issue in issues)
    return landmarks.present & ~landmarks.found & (named | shuffled)


def tolerances(expected: Array | float, tolerance: float, matcher: Matcher) -> Array:
    """How far from the votes a point may lie, given how far is `expected`."""
    return np.fmax(tolerance * expected, _LEAST_TOLERANCE * matcher.least_error)


def _distances(positions: Array, votes: Votes, matcher: Matcher) -> Array:
    """From each position to the nearest vote for each landmark, (landmarks, landmarks), or NaN."""
    nearest = np.full((len(positions),) * 2, np.nan)
    for own, weights in zip(votes.positions, votes.weights, strict=True):
        gaps = norms(matcher.difference(positions[:, None], own))
        nearest = np.fmin(nearest, np.where(weights > 0, gaps, np.nan))
    return nearest
