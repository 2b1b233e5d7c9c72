"""Finding the learned landmarks on a subject."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from ...core.fit import Placement
from ...core.issues import Issue
from ...core.scan import Scan
from ...errors import ShapeCorrespondenceError
from ...features.surface_detail import Detail
from ...geometry.arrays import Array, norms
from ...geometry.closest import Locator
from ...geometry.image import Image
from ...geometry.landmarks import Landmarks
from ...geometry.surface import Surface
from ...work.archive import Lazy
from ...work.workers import Workers
from ..caps import cap_of
from ..matching import Description, Pairs, descriptions
from ..matching.doubts import DOUBTS, LEAST_PRESENT
from .candidates import Candidates, detail_for
from .jury import Matches, limit_of, match
from .knowledge import SurfaceKnowledge
from .votes import WHOLE, Consensus, consensus

# With fewer examples, the subjects themselves must show what misfit is usual.
ENOUGH_EXAMPLES = 3


def place(
    knowledge: SurfaceKnowledge, subjects: Sequence[Scan], work: Workers
) -> dict[str, Lazy[Placement]]:
    """Find the landmarks that each subject lacks. Placed ones stay where they are."""
    described = descriptions(subjects, work)
    matched = _matches(knowledge, subjects, described, work)
    items = {
        each.id: (each.shape, each.image, described[each.id], matched[each.id], each.landmarks)
        for each in subjects
        if each.id in matched
    }
    misfits = list(knowledge.misfits)
    if len(misfits) < ENOUGH_EXAMPLES:
        misfits += [
            matched[each.id].load().misfit
            for each in subjects
            if each.id in matched and not each.landmarks.present.all()
        ]
    limit = limit_of(misfits)
    return work.map("Placing landmarks", _place, items, knowledge, limit)


def paint(knowledge: SurfaceKnowledge, subject: Scan, work: Workers) -> Array:
    """Each landmark's score at each of the shape's points, (landmarks, points), 0 to 1."""
    subject = replace(subject, landmarks=Landmarks.missing())
    described = descriptions([subject], work)
    matched = _matches(knowledge, [subject], described, work)
    if subject.id not in matched:
        raise ShapeCorrespondenceError(work.failures[subject.id])
    surface, description = subject.shape.load(), described[subject.id].load()
    assert isinstance(surface, Surface)
    detail = detail_for(surface, subject.image.load() if subject.image else None, description)
    agreed = _agreed(knowledge, description, matched[subject.id].load())
    cloud = detail.cloud
    scores = np.zeros((len(knowledge.refiners), len(cloud.points)), np.float32)
    for landmark, refiner in enumerate(knowledge.refiners):
        if refiner and agreed.present[landmark]:
            near = Candidates.near(detail, agreed, landmark, refiner.spread, len(cloud.points) + 1)
            logs = near.prior - np.log(cloud.areas[near.rows])
            logs += refiner.trust * refiner.detector.scores(near.features)
            scores[landmark, near.rows] = np.exp(logs - logs.max())
    normals = surface.normals @ description.frame.rotation
    keys = np.hstack([description.frame.inverse()(surface.points), cloud.cell * normals])
    patches = cKDTree(np.hstack([cloud.points, cloud.cell * cloud.normals])).query(keys)[1]
    scores = scores[:, patches]
    return scores / np.maximum(scores.max(axis=1, keepdims=True), 1e-30)


def _matches(
    knowledge: SurfaceKnowledge,
    subjects: Sequence[Scan],
    described: Mapping[str, Lazy[Description]],
    work: Workers,
) -> dict[str, Lazy[Matches]]:
    items = {}
    for each in subjects:
        if each.id in described:
            own = each.landmarks.ordered(knowledge.marks[0].names)
            pairs = [Pairs.between(marks, own) for marks in knowledge.marks]
            mirrored = each.side != knowledge.side if each.side and knowledge.side else None
            given = pairs if own.present.any() else None
            items[each.id] = described[each.id], given, mirrored, ~own.present
    return work.map("Matching examples", match, items, knowledge.jury)


def _agreed(knowledge: SurfaceKnowledge, description: Description, matches: Matches) -> Consensus:
    agreed = consensus(description, matches, knowledge.jury, knowledge.marks)
    offsets = np.array([each.offset if each else np.zeros(3) for each in knowledge.refiners])
    return replace(agreed, points=agreed.points + (offsets[:, None] @ agreed.turns[:, 0])[:, 0])


def _place(
    surface: Surface,
    image: Image | None,
    description: Description,
    matches: Matches,
    landmarks: Landmarks,
    knowledge: SurfaceKnowledge,
    limit: float,
) -> Placement:
    landmarks = landmarks.ordered(knowledge.marks[0].names)
    agreed = _agreed(knowledge, description, matches)
    wanted = ~landmarks.present & np.isfinite(agreed.doubts)
    cut = bool(wanted.any() and not knowledge.capped and cap_of(surface).any())
    issues = _issues(matches, limit, np.array(landmarks.names)[wanted & ~agreed.present], cut)
    if wanted.any():
        frame, detail = description.frame, detail_for(surface, image, description)
        points, radii = agreed.points.copy(), knowledge.calibration.radius90(agreed.doubts)
        grounded = []
        for landmark in np.flatnonzero(wanted).tolist():
            refiner = knowledge.refiners[landmark]
            if not agreed.present[landmark]:
                radii[landmark] += norms(detail.cloud.points - points[landmark]).min() / 2
            elif refiner and not refiner.floating:
                near = Candidates.near(detail, agreed, landmark, refiner.spread)
                points[landmark] += refiner.trust * near.shift(
                    refiner.detector.scores(near.features)
                )
                grounded.append(landmark)
        if grounded:
            own = surface.with_points(frame.inverse()(surface.points))
            points[grounded] = _onto(own, detail, points[grounded])
        landmarks = landmarks.completed(frame(points), radii * frame.scale)
    return Placement(landmarks, matches.mirrored, {"misfit": matches.misfit}, issues)


def _onto(surface: Surface, detail: Detail, points: Array) -> Array:
    """The closest places on the surface. Only the triangles nearby are searched."""
    reach = cKDTree(detail.cloud.points).query(points)[0].max() + detail.cloud.cell
    first, second, third = surface.points.take(surface.triangles.T, axis=0)
    sizes = np.maximum(norms(second - first), norms(third - first))
    distances = cKDTree(points).query(surface.points, distance_upper_bound=reach + sizes.max())[0]
    near = surface.triangles[distances[surface.triangles[:, 0]] <= reach + sizes]
    return Locator(Surface(surface.points, near)).closest(points).points


def _issues(matches: Matches, limit: float, lost: Array, cut: bool) -> tuple[Issue, ...]:
    issues = [DOUBTS[name] for name in matches.doubts]
    present = max(fit.present.mean() for fit in matches.fits.values())
    if matches.misfit > limit:
        issues.append(Issue.of("examples_misfit", misfit=matches.misfit, limit=limit))
    elif present < LEAST_PRESENT:
        issues.append(Issue.of("examples_barely_present", share=present))
    elif cut and present > WHOLE:
        issues.append(DOUBTS["cut"])
    if len(lost):
        issues.append(Issue.of("landmarks_estimated", names=lost))
    return tuple(issues)
