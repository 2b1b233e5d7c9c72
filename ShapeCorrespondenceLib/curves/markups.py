"""Giving a line or an angle one direction, from whichever end it was drawn on each example."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..core.parameters import LandmarkParameters
from ..geometry.arrays import norms
from ..geometry.landmarks import Landmarks
from ..landmarks.atlases import learn_atlases
from ..measurements.definitions import markup_ends
from ..registration.matcher import Match, Matcher, Votes
from ..work.workers import Workers


def of_one_direction(
    matcher: Matcher, matches: Mapping[str, Match], work: Workers
) -> dict[str, Match]:
    """The matches, with each line and angle running as on the first subject that has it."""
    names = next(iter(matches.values())).scan.landmarks.names
    ends, firsts = markup_ends(names), {}
    wanted = np.isin(np.arange(len(names)), ends)
    for id, match in sorted(matches.items()):
        marks = match.scan.landmarks
        if marks.present[ends].any():
            firsts[id] = _with(match, marks.without(~wanted))
            wanted &= ~marks.present
    if len(firsts) < 2:
        return dict(matches)
    votes = learn_atlases(matcher, firsts, LandmarkParameters(), work)[2]
    return {id: as_voted(x, votes[id], matcher) if id in votes else x for id, x in matches.items()}


def as_voted(match: Match, votes: Votes, matcher: Matcher) -> Match:
    """The match, with the ends of a line or an angle exchanged if the votes have them so."""
    marks = match.scan.landmarks
    if not marks.present[ends := markup_ends(marks.names)].any():
        return match
    positions, names = matcher.positions(match), np.array(marks.names)
    for pair in ends:
        voted = votes.positions[(votes.weights[:, pair] > 0).all(axis=1)][:, pair]
        kept, turned = (
            norms(matcher.difference(voted, positions[x])).sum() for x in (pair, pair[::-1])
        )
        if turned < kept:
            names[pair] = names[pair[::-1]]
    return _with(match, replace(marks, names=tuple(names.tolist())).ordered(marks.names))


def _with(match: Match, landmarks: Landmarks) -> Match:
    return replace(match, scan=replace(match.scan, landmarks=landmarks))
