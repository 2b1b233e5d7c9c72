"""What is learned from a cohort of contours, and how it is learned."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from ..core.fit import LandmarkSummary
from ..core.issues import Issue
from ..core.scan import Scan
from ..errors import ShapeCorrespondenceError
from ..features.outline import NAMES
from ..features.patches import PATCH_NAMES
from ..geometry.arrays import Array
from ..geometry.sides import REFLECTED
from ..settings import Settings
from ..work.archive import Lazy, Record
from ..work.workers import Workers
from .atlas import build_atlas, doubt_limit
from .cohort import ContourModel, optimise
from .finder import ContourFinder, learn_finder
from .groupwise import measure
from .pose import ContourAtlas, ContourPose
from .subject import ContourOutcome, ContourStart, describe, image_issues, start_subject
from .transfer import Examples, GuidedTransfer

UNLIKE = Issue.of("outline_unlike")


@dataclass(frozen=True, eq=False)
class ContourKnowledge(Record):
    """All that is needed to find landmarks on, and to fit, a new outline."""

    method: str
    names: tuple[str, ...]
    atlas: ContourAtlas
    misfits: Array
    """Those of the outlines that it was learned from."""
    strays: Array
    """(landmarks,): how far off the outline nine in ten are placed, as shares of its length."""
    points: int
    finder: ContourFinder | None
    """For `joint`, if there are landmarks."""
    model: ContourModel | None = None
    transfer: GuidedTransfer | None = None
    """For `mdl` and `guided`, if there are landmarks."""
    summaries: tuple[LandmarkSummary, ...] = ()

    @property
    def guided(self) -> bool:
        return self.method == "guided" and bool(np.isfinite(self.atlas.landmarks).any())

    def outcome(
        self, start: ContourStart, run: Array | None, features: Array | None, limit: float
    ) -> ContourOutcome:
        """A subject's landmarks and issues. It has a `run` if there is a model, and `features` if
        its landmarks are guided. `limit` is the largest misfit that is not in doubt.
        """
        pose, places, radii, issues = start.pose, start.places, start.radii, start.issues
        if self.transfer:
            radii = self.transfer.radii(pose.misfit)
        if self.model and run is not None:
            sought = np.isnan(pose.given) & np.isfinite(radii)
            places = np.where(sought, self.model.layout.landmarks_on(run), pose.given)
        if self.transfer and features is not None:
            places = self.transfer.find(places, pose.given, features, self.atlas.closed)
            issues += image_issues(features, self.transfer.columns, pose.given)
        mirrored = pose.mirrored != self.atlas.mirrored
        issues += (UNLIKE,) * (pose.misfit > limit) + (REFLECTED,) * mirrored
        radii = np.hypot(np.maximum(radii, pose.rivalry), self.strays)
        return ContourOutcome(pose, mirrored, places, radii, issues)


@dataclass(frozen=True, eq=False)
class Lesson:
    """Knowledge, and what learning it already showed about the subjects, by ID."""

    knowledge: ContourKnowledge
    template: str
    starts: dict[str, ContourStart]
    runs: dict[str, Array]
    """Of the sound subjects, which were optimised together."""
    measures: dict[str, float]


def study_cohort(subjects: Sequence[Scan], settings: Settings, work: Workers) -> Lesson:
    """Choose an atlas, match everyone to it, and optimise the sound subjects together."""
    method, by_id = settings.method_for("contour"), {subject.id: subject for subject in subjects}
    atlas, poses = build_atlas(subjects, settings.template, work)
    template, finder, features = list(poses)[atlas.template], None, {}
    if np.isfinite(atlas.landmarks).any():
        described = describe_all([by_id[name] for name in poses], poses, work)
        features = {name: values.load() for name, values in described.items()}
        if len(features) < len(poses):
            # A member's image could not be read. It has failed, so choose again without it.
            return study_cohort([s for s in subjects if s.id not in work.failures], settings, work)
        if method == "joint":
            finder = work.once("Learning landmarks", learn_finder, atlas, list(features.values()))
    starts = start_all(subjects, atlas, finder, work)
    sound = _sound(starts, by_id)
    runs, model = optimise(
        list(sound.values()),
        np.array([by_id[name].landmarks.confidence for name in sound]),
        atlas,
        method == "joint",
        partial(work.report, "Shortening the description length"),
    )
    measures = _measures(list(sound.values()), runs, model)
    misfits = np.array([start.pose.misfit for start in sound.values()])
    names, points = subjects[0].landmarks.names, settings.points_for("contour")
    knowledge = ContourKnowledge(
        method, names, atlas, misfits, _strays(sound), points, finder, model
    )
    lesson = Lesson(knowledge, template, starts, dict(zip(sound, runs, strict=True)), measures)
    if finder is None and features:
        knowledge = _with_transfer(lesson, features, replace(settings, method=method), work)
    length = float(np.median([start.length for start in sound.values()]))
    return replace(lesson, knowledge=replace(knowledge, summaries=_summaries(knowledge, length)))


def start_all(
    subjects: Sequence[Scan], atlas: ContourAtlas, finder: ContourFinder | None, work: Workers
) -> dict[str, ContourStart]:
    items = {
        s.id: (s.shape, None if finder is None else s.image, s.landmarks, s.side) for s in subjects
    }
    starts = work.map("Matching outlines", start_subject, items, atlas, finder)
    return {name: start.load() for name, start in starts.items()}


def describe_all(
    subjects: Sequence[Scan], poses: Mapping[str, ContourPose], work: Workers
) -> dict[str, Lazy[Array]]:
    items = {s.id: (s.shape, s.image, poses[s.id]) for s in subjects}
    return work.map("Computing features", describe, items)


def _sound(
    starts: Mapping[str, ContourStart], subjects: Mapping[str, Scan]
) -> dict[str, ContourStart]:
    """Those to learn from; or everyone, if all are in doubt and so will be flagged anyway."""
    if not starts:
        raise ShapeCorrespondenceError(Issue.of("nobody_left"))
    limit = doubt_limit([start.pose.misfit for start in starts.values()])
    return {
        name: start
        for name, start in starts.items()
        if subjects[name].accepted
        or (subjects[name].trusted and start.pose.misfit <= limit and not start.pose.doubtful)
    } or dict(starts)


def _measures(starts: Sequence[ContourStart], runs: Array, model: ContourModel) -> dict[str, float]:
    samples, closed = np.array([start.samples for start in starts]), model.layout.closed
    before = np.array([model.layout.first_run(start) for start in starts])
    return {
        "description_length_before": measure(samples, before, closed),
        "description_length_after": measure(samples, runs, closed),
    }


def _strays(starts: Mapping[str, ContourStart]) -> Array:
    """Found landmarks lie on the outline, so their radii must allow for true ones that do not."""
    strays = np.array([start.strays for start in starts.values()])
    counts = np.maximum(np.isfinite(strays).sum(axis=0), 1)
    return ndtri(0.95) * np.sqrt(np.nansum(strays**2, axis=0) / counts)


def _with_transfer(
    lesson: Lesson, features: Mapping[str, Array], settings: Settings, work: Workers
) -> ContourKnowledge:
    knowledge, model = lesson.knowledge, lesson.knowledge.model
    assert model is not None
    names = [name for name in dict.fromkeys([lesson.template, *features]) if name in lesson.runs]
    if not names:
        return knowledge
    runs = np.array([lesson.runs[name] for name in names])
    given = np.array([lesson.starts[name].places for name in names])
    layout = model.layout.anchored(runs, given)
    examples = Examples(
        given,
        np.array([layout.landmarks_on(run) for run in runs]),
        np.array([features[name] for name in names]),
        np.array([lesson.starts[name].pose.misfit for name in names]),
        layout.closed,
    )
    transfer = GuidedTransfer.learn(examples, settings, partial(work.report, "Choosing features"))
    return replace(knowledge, model=replace(model, layout=layout), transfer=transfer)


def _summaries(knowledge: ContourKnowledge, length: float) -> tuple[LandmarkSummary, ...]:
    counts = np.isfinite(knowledge.atlas.landmarks).sum(axis=0)
    words: list[tuple[str, ...]] = [()] * len(counts)
    radii = np.full(len(counts), np.nan)
    if knowledge.finder:
        words = [detector.words(NAMES + PATCH_NAMES) for detector in knowledge.finder.detectors]
        radii = knowledge.finder.calibration.typical
    elif knowledge.transfer:
        words = [guide.words if guide else () for guide in knowledge.transfer.guides]
        radii = knowledge.transfer.radii(float(np.median(knowledge.misfits)))
    radii = length * np.where(counts, np.hypot(radii, knowledge.strays), np.nan)
    rows = zip(knowledge.names, counts.tolist(), words, radii.tolist(), strict=True)
    return tuple(LandmarkSummary(*row) for row in rows)
