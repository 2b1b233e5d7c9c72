"""Choosing the outlines that all others are matched to, and what they show about the cohort."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from ..core.issues import Issue
from ..core.scan import Scan
from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array
from ..geometry.contour import Contour
from ..geometry.landmarks import Landmarks
from ..geometry.sampling import evenly
from ..stats.misfits import misfit_limit
from ..work.archive import Record
from ..work.workers import Workers
from .outline import SAMPLES, Outline, apart, even_places
from .pose import (
    CLEAR,
    CLOSE,
    DECISIVE,
    PANEL,
    ContourAtlas,
    ContourPose,
    declared_reflection,
    find_pose,
    mirror_gain,
    possible_poses,
)

EXAMPLES = 12
"""The most examples to learn from. Each adds to every subject's time, and more gain little."""
SURVEY = 16
"""This many subjects show whether the cohort shares a frame and has a handedness."""
FRAME_COSTS = (0.25, 0.6)
"""The range of an atlas's `frame_cost`. A subject that was scanned askew can overcome the least."""
MISFIT_FLOOR, MISFIT_CEILING = 0.38, 0.65
"""A match under the floor is good, and one over the ceiling is not, whatever the others are."""
MISFIT_RATIO = 2.3
"""Over so many times the median, a misfit is in doubt even if strays have widened the range."""


@dataclass(frozen=True, eq=False)
class AtlasCandidate(Record):
    """A subject that may become a member of the atlas."""

    outline: Outline
    landmarks: Landmarks
    side: str | None
    accepted: bool


def build_atlas(
    subjects: Sequence[Scan], template: str | None, work: Workers
) -> tuple[ContourAtlas, dict[str, ContourPose]]:
    """The atlas, and its members' poses by ID, in its order."""
    chosen = _shortlist(subjects, template)
    outlines = [Outline.of(cast(Contour, subject.shape.load())) for subject in chosen]
    candidates = [
        AtlasCandidate(outline, subject.landmarks, subject.side, subject.accepted)
        for outline, subject in zip(outlines, chosen, strict=True)
    ]
    first = next((row for row, subject in enumerate(chosen) if subject.id == template), None)
    atlas, poses = work.once("Choosing a template", _assemble, candidates, first)
    return atlas, {chosen[row].id: pose for row, pose in poses.items()}


def doubt_limit(misfits: Sequence[float]) -> float:
    """The largest misfit that is not in doubt, in a cohort with these."""
    ceiling = float(np.clip(MISFIT_RATIO * np.median(misfits), MISFIT_FLOOR, MISFIT_CEILING))
    return misfit_limit(misfits, floor=MISFIT_FLOOR, ceiling=ceiling)


def _shortlist(subjects: Sequence[Scan], template: str | None) -> list[Scan]:
    """Examples that cover every landmark, then others from all through the cohort."""
    if not subjects:
        raise ShapeCorrespondenceError(Issue.of("nobody_left"))
    pool = [each for each in subjects if each.trusted or each.accepted] or list(subjects)
    present = np.array([subject.landmarks.present for subject in pool])
    rows: list[int] = []
    while True:
        counts = present[rows].sum(axis=0)
        needs = present @ (0.25**counts if len(rows) < EXAMPLES else 1.0 * (counts == 0))
        needs[rows] = 0
        if not needs.any():
            break
        rows.append(int(needs.argmax()))
    rows += [row for row, subject in enumerate(pool) if subject.id == template]
    declared = [row for row, subject in enumerate(pool) if subject.side][:PANEL]
    others = evenly(range(len(pool)), SURVEY)
    rows = list(dict.fromkeys(rows + declared + others))[: max(SURVEY, len(rows))]
    chosen = [pool[row] for row in rows]
    return chosen + [
        replace(subject, landmarks=Landmarks.missing(subject.landmarks.names))
        for subject in subjects
        if subject.id == template and subject not in chosen
    ]


def _assemble(
    candidates: Sequence[AtlasCandidate], template: int | None
) -> tuple[ContourAtlas, dict[int, ContourPose]]:
    closed = Counter(candidate.outline.closed for candidate in candidates).most_common(1)[0][0]
    order = _by_typicality(candidates, closed)
    first, *queue = _queue(candidates, order, template)
    anchor = candidates[first]
    places = anchor.outline.locate(anchor.landmarks.points)
    atlas = ContourAtlas(anchor.outline.samples[None], places[None], closed, anchor.side)
    atlas, limit = _survey(atlas, [(candidates[row], None) for row in order if row != first])
    # One outline cannot tell its own asymmetry from the structure's.
    atlas = replace(atlas, mirror_cost=DECISIVE) if len(order) <= PANEL else atlas
    poses = {first: ContourPose(False, False, 0.0, 0.0, 0.0, places, places)}
    for row in queue:
        candidate = candidates[row]
        if len(poses) >= PANEL and row != template and not candidate.landmarks.present.any():
            continue
        pose = find_pose(candidate.outline, candidate.landmarks, candidate.side, atlas)
        if row == template:
            atlas = replace(atlas, template=len(poses), mirrored=pose.mirrored)
        elif not candidate.accepted and (pose.misfit > limit or pose.doubtful):
            continue
        atlas = atlas.joined(pose.samples(pose.orient(candidate.outline)), pose.given)
        poses[row] = pose
    # Turn the members to their average way up, which new subjects are likeliest to share.
    middle = np.mean([pose.angle for pose in poses.values() if pose.upright])
    poses = {row: replace(pose, angle=pose.angle - middle) for row, pose in poses.items()}
    atlas = replace(atlas, samples=atlas.samples * np.exp(1j * middle))
    members = {row: member for member, row in enumerate(poses)}
    return _survey(atlas, [(candidates[row], members.get(row)) for row in order])[0], poses


def _queue(
    candidates: Sequence[AtlasCandidate], order: list[int], template: int | None
) -> list[int]:
    """The order of joining: the fullest examples, so that landmarks settle poses; then others."""
    counts = [candidate.landmarks.present.sum() for candidate in candidates]
    examples = sorted((row for row in order if counts[row]), key=lambda row: -counts[row])
    # The oddest quarter may hold another structure. The rest are spread out, to show what varies.
    usual = [row for row in order[: len(order) - len(order) // 4] if not counts[row]]
    asked = [row for row in order if row == template]
    return list(dict.fromkeys(examples + asked + usual[:: max(len(usual) // PANEL, 1)]))


def _survey(
    atlas: ContourAtlas, seated: Sequence[tuple[AtlasCandidate, int | None]]
) -> tuple[ContourAtlas, float]:
    """The atlas with its frame, handedness and side judged from shapes alone; and a misfit limit.

    Each candidate comes with its place in the atlas, if any, and is not compared with itself.
    """
    seated = [pair for pair in seated if pair[1] is None or len(atlas.samples) > 1]
    if not seated:
        return replace(atlas, frame_cost=float(np.mean(FRAME_COSTS))), MISFIT_CEILING
    options = [
        possible_poses(
            candidate.outline,
            candidate.landmarks.points * np.nan,
            atlas if member is None else atlas.without(member),
        )
        for candidate, member in seated
    ]
    frame_cost = _frame_cost(options)
    gains = np.array([mirror_gain(poses, frame_cost) for poses in options])
    leftness = sum(
        -gain if candidate.side == "left" else gain
        for (candidate, _), gain in zip(seated, gains, strict=True)
        if declared_reflection(candidate.outline, candidate.side, "left") is not None
    )
    side = atlas.side or (None if not leftness else "left" if leftness > 0 else "right")
    misfits = [min(poses, key=lambda pose: pose.cost).misfit for poses in options]
    limit = doubt_limit(misfits)
    return replace(atlas, frame_cost=frame_cost, mirror_cost=_mirror_cost(gains), side=side), limit


def _mirror_cost(gains: Array) -> float:
    """High unless nearly every subject is clearly of one side; least if both sides occur."""
    if len(gains) < 3 or np.quantile(np.abs(gains), 0.2, method="lower") <= CLEAR:
        return DECISIVE
    return CLOSE if np.sum(gains > CLEAR) > 1 else CLEAR


def _frame_cost(options: Sequence[Sequence[ContourPose]]) -> float:
    """0 unless most subjects fit well upright. Then the less that shape says so, the more it is."""
    turned, upright = (
        np.array([min((p.cost for p in poses if p.upright == up), default=9) for poses in options])
        for up in (False, True)
    )
    margins, (least, most) = turned - upright, FRAME_COSTS
    shared = np.mean(margins > -CLEAR) > 0.75
    return float(np.clip(most - np.median(margins), least, most)) if shared else 0.0


def _by_typicality(candidates: Sequence[AtlasCandidate], closed: bool) -> list[int]:
    """The candidates that are as open or closed as most, the nearest to the others first."""
    rows = [row for row, candidate in enumerate(candidates) if candidate.outline.closed == closed]
    outlines = [candidates[row].outline for row in rows]
    points = [candidates[row].landmarks.points for row in rows]
    samples, places = _stacked(outlines, points)
    distances = _rigid_distances(samples, places, samples, places, closed)
    if not closed:
        backwards = _stacked([outline.reversed() for outline in outlines], points)
        distances = np.minimum(distances, _rigid_distances(samples, places, *backwards, closed))
    # Rounded, so that the last digit cannot choose between two that are equally typical.
    return [rows[row] for row in np.argsort(distances.mean(axis=1).round(4), kind="stable")]


def _stacked(outlines: Sequence[Outline], points: Sequence[Array]) -> tuple[Array, Array]:
    places = [outline.locate(own) for outline, own in zip(outlines, points, strict=True)]
    return np.array([outline.samples for outline in outlines]), np.array(places)


def _rigid_distances(
    samples: Array, places: Array, other_samples: Array, other_places: Array, closed: bool
) -> Array:
    """Between all pairs: the Procrustes distance by arc length, plus how landmarks disagree."""
    shifts = even_places(SAMPLES, True)[: SAMPLES if closed else 1]
    spectra, distances = np.fft.fft(other_samples), []
    for own, at in zip(samples, places, strict=True):
        overlaps = np.fft.ifft(np.fft.fft(own).conj() * spectra)[:, : len(shifts)] / SAMPLES
        gaps = apart((other_places - at)[:, None], shifts[:, None], closed)
        squares = np.abs(2 - 2 * np.abs(overlaps)) + 10 * np.nansum(gaps**2, axis=-1)
        distances.append(np.sqrt(squares.min(axis=1)))
    return np.array(distances)
