"""Which way round an outline lies against a few others: its rotation, side and direction."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...core.parameters import ContourParameters
from ...geometry.arrays import Array
from ...work.archive import Record
from .elastic import Patterns
from .outline import Outline, apart, mean_arc

_TURNS = np.exp(2j * np.pi * np.arange(18) / 18)
_UNLIKELY = 20.0  # A rotation whose coarse match costs this much more than the best is not tried.
_NOISE = 0.1  # Outlines of one structure are rarely nearer, so smaller distances prove nothing.
_ITSELF = 1e-4  # In RMS radii.
_OVERTAKING = 0.02  # Neighbouring landmarks can truly pass each other by this share of the length.


@dataclass(frozen=True, eq=False)
class ContourPose(Record):
    """One way to lay an outline on the template."""

    mirrored: bool
    backwards: bool
    angle: float
    """From the template to the oriented outline, in radians."""
    ambiguity: Array | float = 0.0
    """(landmarks,): how far a nearly as good pose would move each along the outline."""

    def orient(self, outline: Outline) -> Outline:
        return outline.oriented(self.mirrored, self.backwards)

    def is_near(self, other: ContourPose, angle: float) -> bool:
        """Whether the two differ only by a turn of less than `angle`."""
        alike = (self.mirrored, self.backwards) == (other.mirrored, other.backwards)
        return alike and bool(np.cos(self.angle - other.angle) > np.cos(angle))

    def samples(self, outline: Outline) -> Array:
        """The samples of the outline, oriented and turned onto the template."""
        return self.orient(outline).samples * np.exp(-1j * self.angle)


@dataclass(frozen=True, eq=False)
class PoseCandidate:
    pose: ContourPose
    cost: float
    """The logarithm of the elastic distance."""
    misfit: float
    nodes: Array
    """The arcs at which the template's nodes land."""
    expected: Array
    """(landmarks,): roughly where the neighbours put them."""
    in_order: bool
    """Whether the outline's own landmarks come in that order."""


@dataclass(frozen=True, eq=False)
class Neighbours(Record):
    """A few outlines, posed alike, that others are posed against. The template is the first."""

    samples: Array
    """(outlines, SAMPLES), complex."""
    landmarks: Array
    """(outlines, landmarks): their arcs, or NaN."""
    closed: bool
    parameters: ContourParameters
    frame_cost: float = 0.0
    """The cost of not lying the same way up as they do. 0 if the subjects share no frame."""

    @cached_property
    def patterns(self) -> list[Patterns]:
        """Coarse, to find rotations; medium, to choose a pose; and the template's fine one."""
        coarse, medium, fine = (
            Patterns.of(self.samples[:n], self.landmarks[:n], level, self.closed, self.parameters)
            for level, n in enumerate((3, len(self.samples), 1))
        )
        return [coarse.turned(_TURNS), medium, fine]

    def __getitem__(self, rows: Array) -> Neighbours:
        return replace(self, samples=self.samples[rows], landmarks=self.landmarks[rows])

    def others(self, outline: Outline) -> Array:
        """Which of them are not this outline itself, however it is posed."""
        gaps = np.sort(np.abs(self.samples)) - np.sort(np.abs(outline.samples))
        return np.abs(gaps).max(axis=1) > _ITSELF

    def upright(self, pose: ContourPose) -> bool:
        return abs(pose.angle) < self.parameters.frame_angle

    def cost(self, candidate: PoseCandidate) -> float:
        """A candidate's cost, with that of how far it is turned."""
        turned = min((candidate.pose.angle / self.parameters.frame_angle) ** 2, 1)
        return candidate.cost + self.frame_cost * turned

    def mirror_gain(self, candidates: list[PoseCandidate]) -> float:
        """The lead of the best pose that reflects over the best that does not."""
        plain, reflected = (
            min(self.cost(each) for each in candidates if each.pose.mirrored == side)
            for side in (False, True)
        )
        return plain - reflected

    def candidates(self, outline: Outline, landmarks: Array | None = None) -> list[PoseCandidate]:
        """The likely poses of both sides, of an outline with `landmarks` in RAS, if given."""
        found, nothing = [], np.full(self.landmarks.shape[1], np.nan)
        # A neighbour's own rotation is judged by the rest, as anyone else's is.
        say = self.others(outline) + 1e-9
        for mirrored in (False, True):
            for backwards in (False,) if self.closed else (False, True):
                oriented = outline.oriented(mirrored, backwards)
                given = nothing if landmarks is None else oriented.locate(landmarks)
                turns = self._likely_turns(oriented.samples, given)
                matches = self.patterns[1].turned(turns).match(oriented.samples, given)
                rows_by_turn = np.arange(len(matches.turns)).reshape(len(turns), -1)
                for turn, rows in zip(turns, rows_by_turn, strict=True):
                    nearness = 1 / np.hypot(matches.distances[rows], _NOISE)
                    angle = float(np.angle(turn * (matches.turns[rows] @ (say * nearness**2))))
                    # The second best, since the outline may itself be a neighbour.
                    misfit = float(np.sort(matches.misfits[rows])[:2].max())
                    expected = mean_arc(matches.votes[rows], self.closed)
                    in_order = _in_order(given, expected, self.closed)
                    cost = 0.0 if in_order else self.parameters.decisions.decisive
                    cost -= np.log(nearness.mean())
                    pose, nodes = ContourPose(mirrored, backwards, angle), matches.arcs[rows[0]]
                    found.append(PoseCandidate(pose, cost, misfit, nodes, expected, in_order))
        return found

    def best(self, candidates: list[PoseCandidate], mirrored: bool) -> PoseCandidate:
        """The best candidate of one side, with the ambiguity that its rivals leave."""
        limits, gaps = self.parameters.decisions, []
        best = min((each for each in candidates if each.pose.mirrored == mirrored), key=self.cost)
        for rival in candidates:
            # A reflection that is refused although it fits clearly better remains a rival.
            margin = limits.tie if rival.pose.mirrored == mirrored else -limits.clear
            if self.cost(rival) < self.cost(best) + margin:
                ways = [each.pose.mirrored != each.pose.backwards for each in (rival, best)]
                theirs = rival.expected if ways[0] == ways[1] else 1 - rival.expected
                gaps.append(np.nan_to_num(np.abs(apart(theirs, best.expected, self.closed))))
        # In a shared frame, about half of a small rotation is really a difference of shape.
        angle = best.pose.angle
        if self.frame_cost:
            angle *= 1 - np.exp(-((1.6 * angle / self.parameters.frame_angle) ** 2)) / 2
        return replace(best, pose=replace(best.pose, angle=angle, ambiguity=np.max(gaps, axis=0)))

    def _likely_turns(self, samples: Array, given: Array) -> Array:
        """The two best rotations by a coarse match, and the best near the files' own frame."""
        costs = self.patterns[0].costs(samples, given).reshape(len(_TURNS), -1).mean(axis=1)
        before, after = np.roll(costs, 1), np.roll(costs, -1)
        dips = np.flatnonzero((costs <= before) & (costs <= after))
        dips = dips[np.argsort(costs[dips], kind="stable")]
        # A parabola through each dip finds its bottom, between the rotations tried.
        between = (before - after)[dips] / np.maximum(2 * (before + after - 2 * costs)[dips], 1e-9)
        turns = _TURNS[dips] * _TURNS[1] ** between
        upright = np.flatnonzero(np.abs(np.angle(turns)) < self.parameters.frame_angle)
        likely = np.flatnonzero(costs[dips] < costs.min() + _UNLIKELY)
        return turns[np.union1d(likely[:2], upright[:1])]


def _in_order(given: Array, expected: Array, closed: bool) -> bool:
    present = np.isfinite(given + expected)
    given, expected = given[present], expected[present]
    reached = (expected + apart(given, expected, closed))[np.argsort(expected)]
    steps = np.diff(np.r_[reached, reached[:1] + 1] if closed else reached)
    return bool(np.all(steps > -_OVERTAKING))
