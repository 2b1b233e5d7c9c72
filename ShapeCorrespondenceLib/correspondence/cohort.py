"""Taking a cohort of either kind from scans to landmarks and corresponding points.

Nothing is learned from a flagged subject. Once one is flagged, learning starts again without it,
and it is fitted afterwards as a newcomer. So the others get what they would if it were left out.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from ..core.fit import Placement
from ..core.issues import Issue, held_back
from ..core.parameters import LandmarkParameters
from ..core.scan import Scan
from ..core.text import name_key
from ..curves.detector import learn_curves
from ..curves.markups import as_voted, of_one_direction
from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array
from ..geometry.landmarks import Landmarks
from ..geometry.medoids import medoids
from ..landmarks.atlases import learn_atlases
from ..landmarks.consistency import check_landmarks, doubted
from ..registration.matcher import Match, Matcher, Votes
from ..settings import OUTER
from ..stats.procrustes import pairwise_distances
from ..work.workers import Workers
from .method import Fits, Method, Reference
from .quality import Issues, cohort_issues, newcomer_issues

Goal = Literal["checks", "landmarks", "points"]
"""How far learning goes."""


@dataclass(frozen=True, eq=False)
class Learned:
    """A cohort's outcome. Subjects that failed are absent, and in `Workers.failures`."""

    template: str
    """The ID of the subject that the template started from."""
    reference: Reference
    issues: Issues
    fits: Fits = field(default_factory=dict)


def correspond(
    scans: Sequence[Scan],
    method: Method,
    work: Workers,
    template: str | None = None,
    guide: Reference | None = None,
) -> Learned:
    """Find the landmarks that scans lack, by a `guide` if given, and correspond them all."""
    scans, known = _guided(guide, method.prepare(scans, work), work)
    learned = _learn_from_sound(scans, method, template, work, "points")
    others = [
        scan for scan in scans if scan.id not in learned.fits and scan.id not in work.failures
    ]
    reference, fits = learned.reference, learned.fits
    if others:
        placed = _place(reference, others, learned.issues | known, work)
        fits = fits | method.fit_points(reference, *placed, work)
    reference = replace(reference, guide=guide)
    return replace(learned, reference=reference, fits=dict(sorted(fits.items())))


def train(scans: Sequence[Scan], method: Method, work: Workers) -> Learned:
    """Learn a detector from those scans that have landmarks and are not in doubt."""
    if not (examples := _examples(scans)):
        raise ShapeCorrespondenceError(Issue.of("no_examples"))
    learned = _learn_from_sound(method.prepare(examples, work), method, None, work, "landmarks")
    if len(flagged := _flagged(learned.issues, examples)) == len(learned.issues):
        id, issues = min(flagged.items())
        raise ShapeCorrespondenceError(Issue.of("examples_in_doubt", subject=id, cause=issues[0]))
    return replace(learned, reference=replace(learned.reference, points=None))


def check(scans: Sequence[Scan], method: Method, work: Workers) -> Issues:
    """The issues of those scans that have landmarks, when they are held against each other."""
    if len(examples := _examples(scans)) < 2:
        return {}
    found = _learn_from_sound(method.prepare(examples, work), method, None, work, "checks").issues
    return {id: tuple(filter(_is_about_marks, own)) for id, own in found.items()}


def representatives(scans: Sequence[Scan], method: Method, count: int, work: Workers) -> list[str]:
    """The IDs of the sound scans that cover the cohort best, the most typical first."""
    scans = [replace(scan, landmarks=Landmarks.missing()) for scan in method.prepare(scans, work)]
    sound = [scan for scan in scans if scan.trusted] or scans
    matches, limits = method.survey(sound, work)
    flagged = _set_aside(cohort_issues(matches, limits), sound)
    ids = [id for id in matches if id not in flagged]
    distances = pairwise_distances(
        np.array([matches[id].registration.points for id in ids]), scaling=True
    )
    return [ids[row] for row in medoids(distances, count)]


def extend(reference: Reference, scans: Sequence[Scan], method: Method, work: Workers) -> Fits:
    """Fit new subjects, each on its own, as the cohort's own were fitted."""
    scans, known = _guided(reference.guide, method.prepare(scans, work), work)
    return method.fit_points(reference, *_place(reference, scans, known, work), work)


def place(reference: Reference, scans: Sequence[Scan], work: Workers) -> dict[str, Placement]:
    """Find the landmarks that new subjects lack. Placed ones stay where they are."""
    return _place(reference, scans, {}, work)[1]


def paint(reference: Reference, scan: Scan, work: Workers) -> Array:
    """Each landmark's score at each of the shape's points, (landmarks, points), 0 to 1."""
    assert reference.atlases and reference.detector
    scan = replace(scan, landmarks=Landmarks.missing(reference.atlases.names))
    if not (matches := reference.matcher.register([scan], work)):
        raise ShapeCorrespondenceError(work.failures[scan.id])
    votes = reference.atlases.votes(reference.matcher, matches, work)
    return reference.detector.paint(reference.matcher, matches[scan.id], votes[scan.id])


def _examples(scans: Sequence[Scan]) -> list[Scan]:
    return [scan for scan in scans if scan.trusted and scan.annotated]


def _guided(guide: Reference | None, scans: list[Scan], work: Workers) -> tuple[list[Scan], Issues]:
    """The scans with a saved detector's landmarks, if there is one; and those that it flagged."""
    if guide is None:
        return scans, {}
    placements = place(guide, scans, work)
    scans = [scan for scan in scans if scan.id in placements]
    flagged = _flagged({id: placement.issues for id, placement in placements.items()}, scans)
    return [
        replace(
            scan,
            landmarks=placements[scan.id].landmarks,
            curves=tuple(
                {name_key(x.name): x for x in (*scan.curves, *placements[scan.id].curves)}.values()
            ),
            trusted=scan.trusted and scan.id not in flagged,
        )
        for scan in scans
    ], flagged


def _learn_from_sound(
    scans: Sequence[Scan], method: Method, template: str | None, work: Workers, goal: Goal
) -> Learned:
    """Learn up to the `goal`, until no more are flagged."""
    chosen = next((scan for scan in scans if scan.id == template), None)
    sound, left_out = [scan for scan in scans if scan.trusted] or scans, Issues()
    while sound := [s for s in sound if s.id not in left_out and s.id not in work.failures]:
        if chosen and chosen not in sound:
            # Its landmarks may be what is in doubt.
            chosen = replace(chosen, landmarks=Landmarks.missing(chosen.landmarks.names))
        failed = len(work.failures)
        learned = _learn(sound, method, chosen, work, goal)
        flagged = _set_aside(learned.issues, sound)
        if not flagged and len(work.failures) == failed:
            return replace(learned, issues=learned.issues | left_out)
        left_out |= flagged
    subject, cause = min(work.failures.items())
    raise ShapeCorrespondenceError(Issue.of("no_template", subject=subject, cause=cause))


def _learn(
    scans: Sequence[Scan], method: Method, chosen: Scan | None, work: Workers, goal: Goal
) -> Learned:
    """One attempt. It stops as soon as a subject is to be set aside, or fails."""
    source, reference = method.build_template(scans, chosen, work)
    annotated = [scan for scan in scans if scan.annotated]
    if 1 < len(annotated) < len(scans) / 2:
        # A mistaken example changes the template, so it is sought before everyone is registered.
        issues = _assess(reference, annotated, work).issues
        mistaken = {id: own for id, own in issues.items() if any(map(_is_about_marks, own))}
        if _set_aside(mistaken, annotated):
            return Learned(source, reference, mistaken)
    reference, matches, examples, votes, issues = _assess(reference, scans, work)
    if goal == "checks" or len(matches) < len(scans) or _set_aside(issues, scans):
        return Learned(source, reference, issues)
    registrations, curves = [match.registration for match in matches.values()], reference.curves
    reference = replace(
        reference,
        misfits=tuple(each.misfit for each in registrations),
        other_side=not chosen and 2 * sum(each.mirrored for each in registrations) > len(scans),
    )
    if examples:
        detector = method.learn_landmarks(reference, examples, matches, votes, work)
        reference = replace(reference, detector=detector)
    if goal == "landmarks":
        return Learned(source, reference, issues)
    known = (*(curves.names if curves else ()), OUTER)
    if method.region and name_key(method.region) not in map(name_key, known):
        raise ShapeCorrespondenceError(Issue.of("region_in_doubt", name=method.region))
    placements = _placements(reference, matches, votes, issues, work)
    reference, fits = method.learn_points(reference, source, matches, placements, work)
    return Learned(
        source, reference, {id: x.load().placement.issues for id, x in fits.items()}, fits
    )


class _Assessed(NamedTuple):
    reference: Reference
    """With the atlases and curves that these subjects give."""
    matches: dict[str, Match]
    examples: dict[str, Match]
    """The atlases' own."""
    votes: dict[str, Votes]
    issues: Issues


def _assess(reference: Reference, scans: Sequence[Scan], work: Workers) -> _Assessed:
    """Register scans, and hold their fits, landmarks and curves against each other's."""
    matcher = reference.matcher
    matches = matcher.register(scans, work)
    if len(matches) < len(scans):
        return _Assessed(reference, matches, {}, {}, {})
    issues = _sides_asked(matcher, matches, cohort_issues(matches, matcher.parameters.decisions))
    examples: dict[str, Match] = {}
    votes: dict[str, Votes] = {}
    if any(scan.landmarks.present.any() for scan in scans):
        matches = of_one_direction(matcher, matches, work)
        atlases, examples, votes = learn_atlases(matcher, matches, LandmarkParameters(), work)
        reference = replace(reference, atlases=atlases)
        matches, issues = _checked(reference, matches, votes, issues)
    curves, found = learn_curves(matcher, matches, work)
    issues |= {id: issues[id] + own for id, own in found.items()}
    return _Assessed(replace(reference, curves=curves), matches, examples, votes, issues)


def _sides_asked(matcher: Matcher, matches: Mapping[str, Match], issues: Issues) -> Issues:
    ids = matcher.sides.unsettled(matches, matcher.parameters.decisions)
    return issues | {id: (*issues[id], Issue.of("side_needed")) for id in ids}


def _is_about_marks(issue: Issue) -> bool:
    return issue.code.startswith(("landmarks_", "curves_"))


def _place(
    reference: Reference, scans: Sequence[Scan], known: Issues, work: Workers
) -> tuple[dict[str, Match], dict[str, Placement]]:
    if reference.atlases and not reference.detector:
        raise ShapeCorrespondenceError(Issue.of("classifier_not_stored"))
    scans = [
        replace(scan, landmarks=scan.landmarks.ordered(reference.names or scan.landmarks.names))
        for scan in scans
    ]
    matches, votes = reference.matcher.register(scans, work), {}
    issues = newcomer_issues(matches, reference.misfits, reference.matcher.parameters.decisions)
    issues = _sides_asked(reference.matcher, matches, issues)
    for id in issues.keys() & known.keys():
        flags = tuple(issue for issue in known[id] if issue.flag)
        issues[id] = flags + tuple(issue for issue in issues[id] if not issue.flag)
    if reference.atlases:
        votes = reference.atlases.votes(reference.matcher, matches, work)
        matches, issues = _checked(reference, matches, votes, issues)
    return matches, _placements(reference, matches, votes, issues, work)


def _checked(
    reference: Reference, matches: Mapping[str, Match], votes: Mapping[str, Votes], issues: Issues
) -> tuple[dict[str, Match], Issues]:
    """The matches without their doubted landmarks, unless confirmed; and all the issues."""
    assert reference.atlases
    usual, tolerance = reference.atlases.disagreement, reference.atlases.parameters.tolerance
    kept = {id: as_voted(matches[id], own, reference.matcher) for id, own in votes.items()}
    issues = dict(issues)
    for id, match in kept.items():
        scan = match.scan
        # Votes on a subject that fits badly are no evidence against its landmarks.
        if scan.landmarks.present.any() and not any(issue.flag for issue in issues[id]):
            issues[id] += check_landmarks(match, votes[id], usual, tolerance, reference.matcher)
        if (wrong := doubted(scan.landmarks, issues[id])).any() and not scan.accepted:
            kept[id] = replace(match, scan=replace(scan, landmarks=scan.landmarks.without(wrong)))
    return kept, issues


def _placements(
    reference: Reference,
    matches: Mapping[str, Match],
    votes: Mapping[str, Votes],
    issues: Issues,
    work: Workers,
) -> dict[str, Placement]:
    lacking = {id: x for id, x in matches.items() if not x.scan.landmarks.present.all()}
    found = (
        reference.detector.detect(reference.matcher, lacking, votes, work)
        if reference.detector
        else {}
    )
    placements = {}
    for id, match in matches.items():
        if id not in work.failures:
            landmarks, own = found.get(id, (match.scan.landmarks, ()))
            mirrored = match.registration.mirrored != reference.other_side
            if mirrored and not match.scan.side:
                own += (Issue.of("reflected"),)
            measures = {"misfit": match.registration.misfit}
            placements[id] = Placement(
                landmarks, mirrored, measures, issues[id] + own, present=match.registration.present
            )
    if reference.curves:
        return reference.curves.add_curves(reference.matcher, matches, placements, work)
    return placements


def _flagged(issues: Issues, scans: Sequence[Scan]) -> Issues:
    return {x.id: issues[x.id] for x in scans if held_back(issues.get(x.id, ()), x.accepted)}


def _set_aside(issues: Issues, scans: Sequence[Scan]) -> Issues:
    """The flagged scans' issues; or none if all are, since somebody must be learned from."""
    flagged = _flagged(issues, scans)
    return flagged if len(flagged) < len(scans) else {}
