"""Selecting the examples that serve as atlases, and collecting their votes."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core.parameters import LandmarkParameters
from ..geometry.arrays import Array
from ..geometry.medoids import medoids
from ..registration.matcher import Match, Matcher, Votes
from ..stats.procrustes import pairwise_distances
from ..work.archive import Record
from ..work.workers import Workers
from .consistency import usual_disagreement

_STAGE = "Matching examples"


@dataclass(frozen=True, eq=False)
class AtlasSet(Record):
    """What is kept of the examples. It holds no IDs and no images."""

    names: tuple[str, ...]
    atlases: tuple[Any, ...]
    disagreement: Array
    """(landmarks,): how far each usually lies from the other examples' nearest vote, or NaN."""
    parameters: LandmarkParameters
    misfit: Array | float = np.nan
    """(landmarks,): the median `Votes.misfit` on the examples, or NaN."""

    def votes(
        self, matcher: Matcher, matches: Mapping[str, Match], work: Workers
    ) -> dict[str, Votes]:
        items = {id: (match,) for id, match in matches.items()}
        found = work.map(_STAGE, _votes, items, matcher, self.atlases)
        return {id: self.compared(votes.load(), matcher) for id, votes in found.items()}

    def compared(self, votes: Votes, matcher: Matcher) -> Votes:
        """The votes with their `unlikeness`. A misfit alone says little: a sharp tip has more."""
        ratios = votes.misfit(matcher.least_error) / self.misfit
        return replace(votes, unlikeness=np.nan_to_num(ratios, nan=1))


def learn_atlases(
    matcher: Matcher, matches: Mapping[str, Match], parameters: LandmarkParameters, work: Workers
) -> tuple[AtlasSet, dict[str, Match], dict[str, Votes]]:
    """The atlas set, its examples by ID, and its votes on everyone. No atlas votes on itself."""
    examples = [match for match in matches.values() if match.scan.landmarks.present.any()]
    selected = {match.scan.id: match for match in select_atlases(examples, parameters.atlases)}
    items = {id: (match,) for id, match in selected.items()}
    atlases = work.map(_STAGE, _atlas, items, matcher, strict=True).values()
    names = examples[0].scan.landmarks.names
    found = AtlasSet(names, tuple(x.load() for x in atlases), np.empty(0), parameters)
    votes = found.votes(matcher, matches, work)
    for row, id in enumerate(selected):
        votes[id].weights[row] = 0
    tested = [(matcher.positions(x), votes[x.scan.id]) for x in examples if x.scan.id in votes]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        misfit = np.nanmedian([votes[id].misfit(matcher.least_error) for id in selected], axis=0)
    found = replace(found, disagreement=usual_disagreement(tested, matcher), misfit=misfit)
    return found, selected, {id: found.compared(own, matcher) for id, own in votes.items()}


def select_atlases(examples: Sequence[Match], count: int) -> list[Match]:
    """Examples that cover the others' shapes, until each landmark has `count` or all there are."""
    distances = pairwise_distances(
        np.array([x.registration.points for x in examples]), scaling=True
    )
    order = dict.fromkeys(medoids(distances, count) + medoids(distances, len(examples)))
    known = np.array([match.scan.landmarks.present for match in examples])
    rows: list[int] = []
    for row in sorted(order, key=lambda row: -known[row].sum()):
        if (known[row] & (known[rows].sum(axis=0) < count)).any():
            rows.append(row)
    return [examples[row] for row in rows]


def _atlas(match: Match, matcher: Matcher) -> Any:
    return matcher.atlas(match)


def _votes(match: Match, matcher: Matcher, atlases: Sequence[Any]) -> Votes:
    return matcher.votes(atlases, match)
