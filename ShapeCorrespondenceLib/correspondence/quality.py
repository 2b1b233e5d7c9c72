"""Which registrations are in doubt.

Doubt comes from a bad fit or from standing alone, never from being far from the mean. Several
unusual shapes that resemble each other are variation.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from ..core.issues import Issue
from ..core.parameters import DecisionParameters
from ..core.sample import person_codes
from ..geometry.arrays import Array
from ..registration.matcher import Match, Registration
from ..stats.misfits import misfit_limit
from ..stats.procrustes import pairwise_distances

Issues = dict[str, tuple[Issue, ...]]
"""By ID."""

_FEWEST = 6  # People, for there to be a usual distance between neighbours, or a usual misfit.
_LEAST_PRESENT = 0.5  # With less of the template, a specimen's pose and identity are guesses.
_LEAST_DISTANCE = 0.08  # In RMS radii. No subject this near to two others stands alone.
_ALIKE = 1.5  # Misfits within this ratio are of one kind.


def cohort_issues(matches: Mapping[str, Match], limits: DecisionParameters) -> Issues:
    """Each subject's issues, when it is held against the rest of its own cohort."""
    registrations = [match.registration for match in matches.values()]
    misfits = np.array([each.misfit for each in registrations])
    limit = np.full(
        len(misfits), misfit_limit(misfits, floor=limits.good_misfit, ceiling=limits.bad_misfit)
    )
    ratios, alone = np.zeros(len(misfits)), np.zeros(len(misfits), bool)
    persons = person_codes(match.scan.person or "" for match in matches.values())
    if persons.max() + 1 >= _FEWEST:
        points = np.array([each.points for each in registrations])
        neighbours, ratios, alone = isolation(points, persons, limits.isolation)
        limit = np.clip(_ALIKE * misfits[neighbours].min(axis=1), limit, limits.bad_misfit)
    return {
        id: _issues(
            own, limit[row], Issue.of("stands_alone", ratio=ratios[row]) if alone[row] else None
        )
        for row, (id, own) in enumerate(zip(matches, registrations, strict=True))
    }


def newcomer_issues(
    matches: Mapping[str, Match], misfits: Sequence[float], limits: DecisionParameters
) -> Issues:
    """Each new subject's issues. One that is unusual may be the finding, so only its fit counts."""
    if len(misfits) < _FEWEST:
        # A few examples may be more like each other than anyone else is like them.
        misfits = [*misfits, *(match.registration.misfit for match in matches.values())]
    limit = misfit_limit(misfits, floor=_ALIKE * limits.good_misfit, ceiling=limits.bad_misfit)
    return {id: _issues(match.registration, limit, None) for id, match in matches.items()}


def isolation(points: Array, persons: Array, least_ratio: float) -> tuple[Array, Array, Array]:
    """Each subject's two nearest other people in size and shape, from points, (n, p, d).

    Also the second one's distance over the usual one, and whether that sets the subject apart.
    """
    distances = pairwise_distances(points, scaling=False)
    distances[persons[:, None] == persons] = np.inf
    neighbours = np.argpartition(distances, 1, axis=1)[:, :2]
    second = np.take_along_axis(distances, neighbours, axis=1)[:, 1]
    radius = np.median(np.sqrt(points.var(axis=1).sum(axis=1)))
    # Where one mode holds most of the variation, neighbours are close, and its ends are not alone.
    floor = max(np.median(distances[np.isfinite(distances)]), _LEAST_DISTANCE * radius)
    usual = np.median(second)
    return neighbours, second / max(usual, 1e-9 * radius), second > max(least_ratio * usual, floor)


def _issues(registration: Registration, limit: float, alone: Issue | None) -> tuple[Issue, ...]:
    """The registration's own issues, after the gravest flag on it."""
    flag = alone
    if registration.misfit > limit:
        flag = Issue.of("poor_fit", misfit=registration.misfit, limit=limit)
    elif registration.present < _LEAST_PRESENT:
        flag = Issue.of("barely_present", share=registration.present)
    # A wrong side explains a poor fit, but an ambiguous pose of another structure says nothing.
    if flag and "wrong_side" not in (issue.code for issue in registration.issues):
        return (flag, *(issue for issue in registration.issues if alone is flag and issue.flag))
    return registration.issues
