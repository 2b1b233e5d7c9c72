"""The operations of `landmarks.methods.Methods`, for contours."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
from scipy.ndimage import maximum_filter1d

from ..core.fit import Correspondence, Fit, Placement
from ..core.issues import Issue
from ..core.scan import Scan
from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array
from ..geometry.contour import Contour
from ..geometry.landmarks import Landmarks
from ..settings import Settings
from ..work.archive import Lazy
from ..work.workers import Workers
from .atlas import doubt_limit
from .chain import Consensus
from .cohort import fit_to_cohort
from .finder import FINENESS
from .knowledge import ContourKnowledge, describe_all, start_all, study_cohort
from .outline import SAMPLES, Outline, resample
from .subject import ContourOutcome, ContourStart, describe, finish_fit, finish_placement


def learn(examples: Sequence[Scan], settings: Settings, work: Workers) -> ContourKnowledge:
    """Learn from subjects that each have some of the landmarks."""
    knowledge = study_cohort(examples, settings, work).knowledge
    # A model of so few shapes would only pull `joint`'s landmarks toward their mean.
    return replace(knowledge, model=None) if knowledge.method == "joint" else knowledge


def place(
    knowledge: ContourKnowledge, subjects: Sequence[Scan], work: Workers
) -> dict[str, Lazy[Placement]]:
    """Find the landmarks that each subject lacks. Placed ones stay where they are."""
    starts = start_all(subjects, knowledge.atlas, knowledge.finder, work)
    # A few examples say little about which misfits are usual, so the new subjects help.
    misfits = [*knowledge.misfits, *(start.pose.misfit for start in starts.values())]
    runs = _runs(knowledge, subjects, starts, work)
    outcomes = _outcomes(knowledge, subjects, starts, runs, misfits, work)
    items = {s.id: (s.shape, s.landmarks, outcomes[s.id]) for s in subjects if s.id in outcomes}
    return work.map("Placing landmarks", finish_placement, items)


def paint(knowledge: ContourKnowledge, subject: Scan, work: Workers) -> Array:
    """Each landmark's score at each of the contour's points, (landmarks, points), 0 to 1."""
    subject = replace(subject, landmarks=Landmarks.missing(knowledge.names))
    atlas, finder, transfer = knowledge.atlas, knowledge.finder, knowledge.transfer
    starts = start_all([subject], atlas, finder, work)
    if not starts:
        raise ShapeCorrespondenceError(work.failures[subject.id])
    start, contour = starts[subject.id], cast(Contour, subject.shape.load())
    features = describe(contour, subject.image.load() if subject.image else None, start.pose)
    logs = np.full((len(knowledge.names), SAMPLES), np.nan)
    if finder:
        matches = atlas.fine.match(start.samples, start.pose.given, FINENESS)
        logs = finder.beliefs(Consensus.of(atlas.fine, matches), features)
    elif transfer and knowledge.model:
        run = _runs(knowledge, [subject], starts, work)[subject.id]
        logs = transfer.beliefs(knowledge.model.layout.landmarks_on(run), features, atlas.closed)
    scores = np.nan_to_num(np.exp(logs - logs.max(axis=1, keepdims=True)))
    # A sharp peak must not fall between two of the contour's points.
    width = 1 + 2 * (SAMPLES // len(contour.points))
    scores = maximum_filter1d(scores, width, mode="wrap" if atlas.closed else "nearest")
    places = start.pose.orient(Outline.of(contour)).places_of(contour.points)
    return np.array([resample(row, places, atlas.closed) for row in scores])


def correspond(subjects: Sequence[Scan], settings: Settings, work: Workers) -> Correspondence:
    """Find missing landmarks and put the whole cohort in correspondence."""
    lesson = study_cohort(subjects, settings, work)
    knowledge, starts = lesson.knowledge, lesson.starts
    doubtful = [subject for subject in subjects if subject.id not in lesson.runs]
    runs = lesson.runs | _runs(knowledge, doubtful, starts, work)
    misfits = [start.pose.misfit for start in starts.values()]
    fits = _fits(knowledge, subjects, starts, runs, misfits, work)
    if settings.classifier is not None and knowledge.guided:
        # A scikit-learn classifier cannot be stored.
        knowledge = replace(knowledge, transfer=None)
    return Correspondence(fits, lesson.template, knowledge, knowledge.summaries, lesson.measures)


def extend(
    reference: ContourKnowledge, subjects: Sequence[Scan], settings: Settings, work: Workers
) -> dict[str, Lazy[Fit]]:
    """Fit new subjects, each on its own, to a finished `Correspondence.reference`."""
    if reference.guided and reference.transfer is None:
        raise ShapeCorrespondenceError(Issue.of("classifier_not_stored"))
    starts = start_all(subjects, reference.atlas, reference.finder, work)
    runs = _runs(reference, subjects, starts, work)
    return _fits(reference, subjects, starts, runs, list(reference.misfits), work)


def _runs(
    knowledge: ContourKnowledge,
    subjects: Sequence[Scan],
    starts: Mapping[str, ContourStart],
    work: Workers,
) -> dict[str, Array]:
    """Each subject's run against the frozen model, if there is one."""
    items = {s.id: (starts[s.id], s.landmarks.confidence) for s in subjects if s.id in starts}
    if knowledge.model is None or not items:
        return {}
    runs = work.map("Fitting to the cohort", fit_to_cohort, items, knowledge.model)
    return {name: run.load() for name, run in runs.items()}


def _fits(
    knowledge: ContourKnowledge,
    subjects: Sequence[Scan],
    starts: Mapping[str, ContourStart],
    runs: Mapping[str, Array],
    misfits: Sequence[float],
    work: Workers,
) -> dict[str, Lazy[Fit]]:
    assert knowledge.model is not None
    outcomes, items = _outcomes(knowledge, subjects, starts, runs, misfits, work), {}
    for subject in (subject for subject in subjects if subject.id in outcomes):
        outcome, marks = outcomes[subject.id], subject.landmarks
        # Plain `mdl` is held by no landmark, and no method by one that its user is unsure of.
        firm = (knowledge.method != "mdl") & (~marks.present | (marks.confidence >= 1))
        places = np.where(firm, outcome.places, np.nan)
        run = knowledge.model.layout.spread(runs[subject.id], places, knowledge.points)
        items[subject.id] = (subject.shape, marks, outcome, run)
    return work.map("Placing points", finish_fit, items)


def _outcomes(
    knowledge: ContourKnowledge,
    subjects: Sequence[Scan],
    starts: Mapping[str, ContourStart],
    runs: Mapping[str, Array],
    misfits: Sequence[float],
    work: Workers,
) -> dict[str, ContourOutcome]:
    if knowledge.model:
        subjects = [subject for subject in subjects if subject.id in runs]
    poses = {subject.id: starts[subject.id].pose for subject in subjects if subject.id in starts}
    features = describe_all(subjects, poses, work) if knowledge.guided else {}
    names, limit, outcomes = features if knowledge.guided else poses, doubt_limit(misfits), {}
    for done, name in enumerate(names):
        work.report("Finding landmarks", done, len(names))
        own = features[name].load() if features else None
        outcomes[name] = knowledge.outcome(starts[name], runs.get(name), own, limit)
    return outcomes
