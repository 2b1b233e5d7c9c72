"""Which way round an outline lies against a few others: its rotation, side and direction."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from ..core.issues import Issue
from ..geometry.arrays import Array
from ..geometry.landmarks import Landmarks
from ..geometry.sides import WRONG_SIDE
from ..work.archive import Record
from .elastic import Patterns
from .outline import Outline, apart, mean_place

PANEL = 5
"""The first so many members of an atlas decide a pose."""
TURNS = np.exp(2j * np.pi * np.arange(18) / 18)
HOPELESS = 20.0
"""A rotation whose coarse match costs this much more than the best is not tried."""
NOISE = 0.1
"""Outlines of one structure are rarely nearer than this, so smaller distances prove nothing."""
FRAME_ANGLE = np.radians(40)
"""An outline turned by less than this from the atlas lies the same way up."""
SMALL_ANGLE = np.radians(25)
"""Rotations well under this may be no more than differences of shape."""
DECISIVE = np.log(2)
"""The gain that reflects any outline. Costs and gains are logs of elastic distances."""
CLEAR = np.log(1.2)
"""The gain that reflects an outline of a structure whose sides clearly differ."""
CLOSE = 0.05
"""A pose that loses by less than this could well be the right one."""
SLIP = 0.02
"""Landmarks may pass each other by this share of the length: neighbours can truly trade places."""


@dataclass(frozen=True, eq=False)
class ContourAtlas(Record):
    """A few outlines, posed alike, with their landmarks."""

    samples: Array
    """(members, SAMPLES), complex."""
    landmarks: Array
    """(members, landmarks): their places, or NaN."""
    closed: bool
    side: str | None = None
    frame_cost: float = 0.0
    """The cost of not lying the same way up as the members. 0 if subjects share no frame."""
    mirror_cost: float = DECISIVE
    """The cost of a reflection that was not declared."""
    template: int = 0
    """The member that dense correspondence starts from."""
    mirrored: bool = False
    """Whether that member was reflected to match the others."""

    @cached_property
    def coarse(self) -> Patterns:
        return Patterns.of(self.samples[:3], self.landmarks[:3], 24, self.closed).turned(TURNS)

    @cached_property
    def medium(self) -> Patterns:
        return Patterns.of(self.samples[:PANEL], self.landmarks[:PANEL], 48, self.closed)

    @cached_property
    def fine(self) -> Patterns:
        return Patterns.of(self.samples, self.landmarks, 96, self.closed)

    def without(self, member: int) -> ContourAtlas:
        others = np.arange(len(self.samples)) != member
        return replace(self, samples=self.samples[others], landmarks=self.landmarks[others])

    def joined(self, samples: Array, landmarks: Array) -> ContourAtlas:
        samples, landmarks = np.r_[self.samples, [samples]], np.r_[self.landmarks, [landmarks]]
        return replace(self, samples=samples, landmarks=landmarks)


@dataclass(frozen=True, eq=False)
class ContourPose(Record):
    """One way to lay an outline on an atlas."""

    mirrored: bool
    backwards: bool
    angle: float
    """From the atlas to the oriented outline, in radians."""
    cost: float
    misfit: float
    given: Array
    """(landmarks,): the places, on the oriented outline, of those given and not in doubt."""
    expected: Array
    """(landmarks,): roughly where the atlas puts them."""
    issues: tuple[Issue, ...] = ()
    rivalry: Array | float = 0.0
    """(landmarks,): how far from there a nearly as good pose puts them."""

    @property
    def upright(self) -> bool:
        return abs(self.angle) < FRAME_ANGLE

    @property
    def doubtful(self) -> bool:
        return any(issue.flag for issue in self.issues)

    def orient(self, outline: Outline) -> Outline:
        return outline.oriented(self.mirrored, self.backwards)

    def samples(self, outline: Outline) -> Array:
        """The samples of the oriented `outline`, turned onto the atlas."""
        return outline.samples * np.exp(-1j * self.angle)


def find_pose(
    outline: Outline, landmarks: Landmarks, side: str | None, atlas: ContourAtlas
) -> ContourPose:
    """The best pose, with flags on a doubtful side or doubtful landmarks."""
    declared = declared_reflection(outline, side, atlas.side)
    pose = _choose(possible_poses(outline, landmarks.points, atlas), declared, atlas)
    if landmarks.present.sum() < 2:
        return pose
    free = _choose(possible_poses(outline, landmarks.points * np.nan, atlas), declared, atlas)
    ordered = _in_order(pose.given, pose.expected, atlas.closed)
    if ordered and pose.cost < free.cost + CLEAR:
        return pose
    pair = _swapped(free.orient(outline).locate(landmarks.points), free.expected, atlas.closed)
    if ordered and not pair:
        return pose
    issue = (
        Issue.of(
            "outline_landmarks_swapped",
            first=landmarks.names[pair[0]],
            second=landmarks.names[pair[1]],
        )
        if pair
        else Issue.of("outline_landmarks_shuffled")
    )
    return replace(free, issues=(*free.issues, issue))


def possible_poses(outline: Outline, points: Array, atlas: ContourAtlas) -> list[ContourPose]:
    """The likely poses of an outline with landmarks at `points` in RAS, reflected and not."""
    poses = []
    for mirrored in (False, True):
        for backwards in (False,) if atlas.closed else (False, True):
            oriented = outline.oriented(mirrored, backwards)
            given = oriented.locate(points)
            turns = _likely_turns(oriented.samples, given, atlas)
            matches = atlas.medium.turned(turns).match(oriented.samples, given)
            rows_by_turn = np.arange(len(matches.turns))
            for turn, rows in zip(turns, rows_by_turn.reshape(len(turns), -1), strict=True):
                nearness = 1 / np.hypot(matches.distances[rows], NOISE)
                angle = float(np.angle(turn * (matches.turns[rows] @ nearness**2)))
                # The second best, since the outline may itself be a member.
                misfit = float(np.sort(matches.misfits[rows])[:2].max())
                expected = mean_place(matches.votes[rows], atlas.closed)
                cost = DECISIVE * (not _in_order(given, expected, atlas.closed))
                cost -= np.log(nearness.mean())
                poses.append(ContourPose(mirrored, backwards, angle, cost, misfit, given, expected))
    return poses


def mirror_gain(poses: list[ContourPose], frame_cost: float) -> float:
    """By how much the best reflected pose beats the best plain one."""
    costs, mirrored = _costs(poses, frame_cost), np.array([pose.mirrored for pose in poses])
    return float(costs[~mirrored].min() - costs[mirrored].min())


def declared_reflection(outline: Outline, side: str | None, other: str | None) -> bool | None:
    """Whether the declared sides call for a reflection, or None if they do not say."""
    normal = np.abs(np.cross(*outline.axes))
    # On a sagittal slice, a left and a right structure look the same way round.
    return None if None in (side, other) or normal.argmax() == 0 else side != other


def _costs(poses: list[ContourPose], frame_cost: float) -> Array:
    return np.array([p.cost + frame_cost * min((p.angle / FRAME_ANGLE) ** 2, 1) for p in poses])


def _choose(poses: list[ContourPose], declared: bool | None, atlas: ContourAtlas) -> ContourPose:
    costs, mirrored = _costs(poses, atlas.frame_cost), np.array([pose.mirrored for pose in poses])
    issues: tuple[Issue, ...] = ()
    # A reflection that is refused although it fits clearly better remains a rival.
    refused = mirrored & (costs < costs[~mirrored].min() - CLEAR) & (declared is None)
    if declared is None:
        costs += mirrored * atlas.mirror_cost
    else:
        issues = (WRONG_SIDE,) * bool(costs[mirrored == declared].min() > costs.min() + DECISIVE)
        costs[mirrored != declared] = np.inf
    best = poses[costs.argmin()]
    rivals, gaps = (costs < costs.min() + CLOSE) | (refused & (not best.mirrored)), []
    for rival in (poses[row] for row in np.flatnonzero(rivals)):
        opposed = (rival.mirrored != rival.backwards) != (best.mirrored != best.backwards)
        theirs = 1 - rival.expected if opposed else rival.expected
        gaps.append(np.abs(apart(theirs, best.expected, atlas.closed)))
    # In a shared frame, about half of a small rotation is really a difference of shape.
    share = bool(atlas.frame_cost) * np.exp(-((best.angle / SMALL_ANGLE) ** 2)) / 2
    return replace(
        best, angle=best.angle * (1 - share), issues=issues, rivalry=np.max(gaps, axis=0)
    )


def _likely_turns(samples: Array, given: Array, atlas: ContourAtlas) -> Array:
    """The two best rotations by a coarse match, and the best of those near the files' own frame."""
    costs = atlas.coarse.costs(samples, given).reshape(len(TURNS), -1).mean(axis=1)
    before, after = np.roll(costs, 1), np.roll(costs, -1)
    dips = np.flatnonzero((costs <= before) & (costs <= after))
    dips = dips[np.argsort(costs[dips], kind="stable")]
    # A parabola through each dip finds its bottom, between the rotations tried.
    between = (before - after)[dips] / np.maximum(2 * (before + after - 2 * costs)[dips], 1e-9)
    turns = TURNS[dips] * TURNS[1] ** between
    upright = np.flatnonzero(np.abs(np.angle(turns)) < FRAME_ANGLE)
    return turns[np.union1d(np.flatnonzero(costs[dips] < costs.min() + HOPELESS)[:2], upright[:1])]


def _in_order(given: Array, expected: Array, closed: bool) -> bool:
    present = np.isfinite(given + expected)
    given, expected = given[present], expected[present]
    reached = (expected + apart(given, expected, closed))[np.argsort(expected)]
    return bool(np.all(np.diff(np.r_[reached, reached[:1] + 1] if closed else reached) > -SLIP))


def _swapped(given: Array, expected: Array, closed: bool) -> tuple[int, int] | None:
    """The pair of landmarks whose exchange removes most of the distance from what is expected."""
    gaps = np.abs(apart(given[:, None], expected, closed))
    own = gaps.diagonal()
    gains = {
        (first, second): own[first] + own[second] - gaps[first, second] - gaps[second, first]
        for first, second in combinations(np.flatnonzero(np.isfinite(own)).tolist(), 2)
    }
    pair = max(gains, key=gains.__getitem__, default=None)
    return pair if pair and gains[pair] > max(np.nansum(own) / 2, 2 * SLIP) else None
