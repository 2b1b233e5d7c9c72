"""The steps that run on one subject: its start from the atlas, and its finished fit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.fit import Fit, Placement
from ..core.issues import Issue
from ..errors import ShapeCorrespondenceError
from ..features.outline import outline_features
from ..features.patches import patches
from ..geometry.arrays import Array, norms
from ..geometry.contour import Contour
from ..geometry.image import Image
from ..geometry.landmarks import Landmarks
from ..work.archive import Record
from .chain import Consensus
from .finder import FINENESS, ContourFinder
from .outline import SAMPLES, Outline, even_places, project
from .pose import ContourAtlas, ContourPose, find_pose


@dataclass(frozen=True, eq=False)
class ContourStart(Record):
    """One outline, posed and matched to the atlas, before the cohort is optimised."""

    pose: ContourPose
    samples: Array
    length: float
    run: Array
    """Where the template's fine nodes land."""
    places: Array
    """(landmarks,): the given ones, and those that a finder found; else NaN."""
    radii: Array
    """(landmarks,): the found ones' `radius90`, as shares of the length."""
    strays: Array
    """(landmarks,): how far the given ones lie off the outline, likewise."""
    issues: tuple[Issue, ...]


@dataclass(frozen=True, eq=False)
class ContourOutcome(Record):
    """A subject's result, as places along its oriented outline."""

    pose: ContourPose
    mirrored: bool
    places: Array
    radii: Array
    issues: tuple[Issue, ...]


def start_subject(
    contour: Contour,
    image: Image | None,
    landmarks: Landmarks,
    side: str | None,
    atlas: ContourAtlas,
    finder: ContourFinder | None,
) -> ContourStart:
    if contour.closed != atlas.closed:
        ours, theirs = ("closed", "open") if contour.closed else ("open", "closed")
        raise ShapeCorrespondenceError(Issue.of("closure_differs", own=ours, usual=theirs))
    outline = Outline.of(contour)
    pose = find_pose(outline, landmarks, side, atlas)
    outline = pose.orient(outline)
    samples = pose.samples(outline)
    strays = norms(outline.world(pose.given) - landmarks.points) / contour.length
    places, radii, issues = pose.given, np.full(len(pose.given), np.nan), pose.issues
    if finder is None or np.isfinite(places).all():
        template = atlas.fine[atlas.template : atlas.template + 1]
        run = template.match(samples, places, FINENESS).places[0]
    else:
        matches = atlas.fine.match(samples, places, FINENESS)
        run, features = matches.places[atlas.template], describe(contour, image, pose)
        issues += image_issues(features, [d.columns for d in finder.detectors], places)
        consensus = Consensus.of(atlas.fine, matches)
        places, radii = finder.find(consensus, features, places)
    return ContourStart(pose, samples, contour.length, run, places, radii, strays, issues)


def describe(contour: Contour, image: Image | None, pose: ContourPose) -> Array:
    """The features along the posed outline. The image is sampled in the outline's plane."""
    outline, turn = pose.orient(Outline.of(contour)), np.exp(1j * pose.angle)
    intensity = None if image is None else lambda flat: image.sample(outline.lift(flat * turn))
    return outline_features(pose.samples(outline), outline.closed, intensity)


def image_issues(features: Array, columns: Sequence[Array], given: Array) -> tuple[Issue, ...]:
    """An issue if a landmark that is not `given` uses `columns` that need an absent image."""
    absent = np.isnan(np.r_[features[0], patches(features[:1], True)[:, 0, 0]])
    blind = any(absent[own].any() for own, at in zip(columns, given, strict=True) if np.isnan(at))
    return (Issue.of("no_image"),) * blind


def finish_placement(contour: Contour, landmarks: Landmarks, outcome: ContourOutcome) -> Placement:
    outline = outcome.pose.orient(Outline.of(contour))
    found = landmarks.completed(outline.world(outcome.places), outcome.radii * contour.length)
    return Placement(found, outcome.mirrored, {"misfit": outcome.pose.misfit}, outcome.issues)


def finish_fit(contour: Contour, landmarks: Landmarks, outcome: ContourOutcome, run: Array) -> Fit:
    outline = outcome.pose.orient(Outline.of(contour))
    shape = contour.with_points(outline.world(run))
    placement = finish_placement(contour, landmarks, outcome)
    # Each sample is measured to the edge that spans it.
    places = even_places(SAMPLES, contour.closed)
    along = (places - run[0]) % 1 + run[0] if contour.closed else places
    edges = np.clip(np.searchsorted(run, along) - 1, 0, len(shape.steps) - 1)
    gaps = project(outline.world(places), shape.path[edges], shape.path[edges + 1])[1]
    placement.measures["reconstruction_error"] = float(gaps.mean())
    placement.measures["reconstruction_rms"] = float(np.sqrt(np.mean(gaps**2)))
    return Fit(shape, np.ones(len(run), bool), placement)
