"""Learning each landmark's detector and expected error, by leaving each example out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.fit import LandmarkSummary
from ...core.issues import Issue
from ...core.scan import Scan
from ...errors import ShapeCorrespondenceError
from ...features.calibration import Calibration
from ...features.detector import learn_detector
from ...features.surface_detail import Detail
from ...geometry.arrays import Array, dots, norms
from ...geometry.image import Image
from ...geometry.landmarks import Landmarks
from ...geometry.shape import Shape
from ...geometry.sides import OTHER_SIDE
from ...geometry.surface import Surface
from ...settings import Settings
from ...work.archive import Lazy
from ...work.workers import Workers
from ..caps import cap_of
from ..matching import Description, descriptions
from ..matching.pose import reflects
from .candidates import FEATURES, Candidates, detail_for
from .jury import Jury, Matches, empanel, match_example
from .knowledge import Refiner, SurfaceKnowledge
from .votes import Consensus, consensus

# Choosing features costs the square of the examples, so no more than this many teach a detector.
TEACHERS = 12
# The share of a detector's move that is made until examples show otherwise.
TRUST, LONE_TRUST = 0.5, 0.3
# With one example: the consensus's RMS error, in girths.
LONE_SPREAD = 0.06
# No error is expected to be smaller than this, in girths.
LEAST_ERROR = 0.005


@dataclass(frozen=True, eq=False)
class _Example:
    shape: Lazy[Shape]
    image: Lazy[Image] | None
    description: Lazy[Description]
    matches: Lazy[Matches]
    landmarks: Landmarks
    seat: int | None
    """Its place in the jury."""


@dataclass(frozen=True, eq=False)
class _Lesson:
    """One example as the others see it, in its own frame."""

    truth: Array
    agreed: Consensus
    """Where no other example votes, it is at the truth, and its doubt is NaN."""
    seated: bool
    radius: float
    misfit: float
    detail: Detail | None
    capped: bool


def learn(examples: Sequence[Scan], settings: Settings, work: Workers) -> SurfaceKnowledge:
    """Learn from subjects that each have some of the landmarks. Doubtful ones are passed over."""
    examples = [each for each in examples if each.trusted and each.landmarks.present.any()]
    described = descriptions(examples, work)
    examples = [each for each in examples if each.id in described]
    if not examples:
        raise ShapeCorrespondenceError(Issue.of("no_examples"))
    jury, members, poses = empanel(examples, described, work)
    sound = {each.id: each for each in examples if each.id in poses}
    seats = dict.fromkeys(members + list(sound)) | {name: at for at, name in enumerate(members)}
    items = {name: (described[name], poses[name], seat) for name, seat in seats.items()}
    matched = work.map("Matching examples", match_example, items, jury, strict=True)
    taught = [
        _Example(each.shape, each.image, described[name], matched[name], each.landmarks, seat)
        for name, seat in seats.items()
        for each in [sound[name]]
    ]
    sides = Counter(
        OTHER_SIDE[each.side] if reflects(poses[name], described[name].load().frame) else each.side
        for name, each in sound.items()
        if each.side
    )
    return work.once(
        "Learning landmarks", _study, taught, jury, max(sides, key=sides.__getitem__, default=None)
    )


def _study(examples: Sequence[_Example], jury: Jury, side: str | None) -> SurfaceKnowledge:
    marks = tuple(example.landmarks for example in examples[: len(jury.models)])
    teachers = max(TEACHERS, len(marks))
    lessons = [_lesson(each, jury, marks, at < teachers) for at, each in enumerate(examples)]
    girth = jury.models[0].description.girth
    residuals = np.array([lesson.truth - lesson.agreed.points for lesson in lessons])
    doubts = np.array([lesson.agreed.doubts for lesson in lessons])
    spreads = _spreads(np.where(np.isfinite(doubts), norms(residuals), np.nan), girth)
    refiners, moves = zip(*(_refiner(lessons, *each) for each in enumerate(spreads)), strict=True)
    errors = norms(residuals - np.stack(moves, axis=1))
    calibration = Calibration.fit(errors, doubts, floor=LEAST_ERROR * girth, dimensions=2)
    radii = calibration.radius90(np.where(np.isnan(calibration.usual), spreads, calibration.usual))
    radii *= np.median([lesson.radius for lesson in lessons])
    counts = np.sum([example.landmarks.present for example in examples], axis=0)
    summaries = tuple(
        LandmarkSummary(name, int(count), each.detector.words(FEATURES), float(radius))
        if each
        else LandmarkSummary(name, 0, (), np.nan)
        for name, count, each, radius in zip(marks[0].names, counts, refiners, radii, strict=True)
    )
    misfits = tuple(lesson.misfit for lesson in lessons) if len(marks) > 1 else ()
    capped = any(lesson.capped for lesson in lessons)
    return SurfaceKnowledge(jury, marks, refiners, calibration, side, misfits, capped, summaries)


def _lesson(example: _Example, jury: Jury, marks: Sequence[Landmarks], teaches: bool) -> _Lesson:
    description, matches = example.description.load(), example.matches.load()
    truth = description.frame.inverse()(example.landmarks.points)
    agreed = consensus(description, matches, jury, marks)
    alone = np.isnan(agreed.doubts) | (example.seat in matches.fits)
    agreed = replace(
        agreed,
        points=np.where(alone[:, None], truth, agreed.points),
        doubts=np.where(alone, np.nan, agreed.doubts),
    )
    detail, capped = None, False
    if teaches:
        shape = example.shape.load()
        assert isinstance(shape, Surface)
        detail = detail_for(shape, example.image.load() if example.image else None, description)
        capped = bool(cap_of(shape).any())
    seated, radius = example.seat is not None, description.frame.scale
    return _Lesson(truth, agreed, seated, radius, matches.misfit, detail, capped)


def _spreads(errors: Array, girth: float) -> Array:
    """Each landmark's RMS error, drawn towards the others', from (examples, landmarks)."""
    counts, sums = np.isfinite(errors).sum(axis=0), np.nansum(errors**2, axis=0)
    seen = counts > 0
    usual = np.median(sums[seen] / counts[seen]) if seen.any() else (LONE_SPREAD * girth) ** 2
    return np.sqrt((sums + 2 * usual) / (counts + 2))


def _refiner(
    lessons: Sequence[_Lesson], landmark: int, spread: float
) -> tuple[Refiner | None, Array]:
    """One landmark's refiner, and how it moves the landmark on each example that is left out."""
    moves = np.zeros((len(lessons), 3))
    residuals = np.array([(each.truth - each.agreed.points)[landmark] for each in lessons])
    known = np.isfinite(residuals).all(axis=1)
    teachers = {
        at: Candidates.near(each.detail, each.agreed, landmark, spread)
        for at, each in enumerate(lessons)
        if known[at] and each.detail
    }
    if not teachers:
        return None, moves
    sightings = [near.sighting(lessons[at].truth[landmark]) for at, near in teachers.items()]
    detector, held_out = learn_detector(sightings)
    for (at, near), scores in zip(teachers.items(), held_out, strict=True):
        moves[at] = near.shift(scores)
    trust = _trust(moves[list(teachers)], residuals[list(teachers)])
    heights = [
        norms(near.detail.cloud.points - lessons[at].truth[landmark]).min() / near.detail.cloud.cell
        for at, near in teachers.items()
    ]
    floating = bool(np.median(heights) > 1.5)
    # The jurors' residuals cancel, so this moves their consensus to that of all the examples.
    others = [at for at, each in enumerate(lessons) if known[at] and not each.seated]
    offset = sum(
        (lessons[at].agreed.turns[landmark, 0] @ residuals[at] for at in others), np.zeros(3)
    )
    trust = 0.0 if floating else trust
    return Refiner(offset / known.sum(), spread, detector, trust, floating), trust * moves


def _trust(moves: Array, residuals: Array) -> float:
    """The least-squares share of the moves to make, with `TRUST` worth one example."""
    if len(moves) == 1:
        return LONE_TRUST
    noise = dots(residuals, residuals).mean() + 1e-12
    share = (np.vdot(moves, residuals) + noise * TRUST) / (np.vdot(moves, moves) + noise)
    return float(np.clip(share, 0, 1.2))
