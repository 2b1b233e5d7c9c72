"""Proposing landmarks while a user places them.

Every subject is registered once, by its shape. An edit then repeats only the quick steps, for the
subjects that the user is looking at first.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from ..core.fit import Placement
from ..core.issues import Issue
from ..core.parameters import LandmarkParameters
from ..core.scan import Scan
from ..correspondence.method import Reference
from ..correspondence.quality import newcomer_issues
from ..curves.detector import learn_curves
from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array, as_points, rms_radius
from ..geometry.distances import closest_places
from ..geometry.landmarks import Landmarks
from ..geometry.sides import reflected_if
from ..geometry.similarity import nearest_rotations
from ..landmarks.atlases import learn_atlases, select_atlases
from ..landmarks.consistency import check_landmarks, doubted
from ..methods import method_for
from ..registration.contour.outline import as_pairs, even_arcs
from ..registration.matcher import Match, Votes
from ..registration.surface.matcher import SurfaceMatcher
from ..settings import Settings
from ..study.job import check_kind
from ..study.reading.assembly import Cohort
from ..study.reading.cohort import load_cohort
from ..study.study import Study
from ..work.workers import Workers
from .annotations import Annotation, Proposal

_AT_ONCE = 4  # Subjects between two looks for a new edit.
_MAJORITY = 3  # With fewer examples, nothing shows which of two that disagree is wrong.


class Proposer:
    """A study's shapes, registered; the landmarks placed so far; and what is learned from those.

    `work` remembers the steps on shapes. Those on landmarks are soon outdated, and go to `passing`.
    With a `guide`, that saved detector proposes, and nothing is learned.
    """

    def __init__(
        self,
        study: Study,
        settings: Settings,
        work: Workers,
        passing: Workers,
        guide: Reference | None = None,
    ) -> None:
        settings = Settings(
            segment=settings.segment,
            structures=settings.structures,
            semilandmarks=settings.semilandmarks,
        )
        self._work, self._passing = work, passing
        self._cohort = cohort = load_cohort(study, settings, work)
        self._scans = {scan.id: scan for scan in cohort.subjects}
        if guide:
            check_kind(cohort, guide.matcher.kind, "The detector")
        guides = (guide.structures or {"": guide}) if guide else {}
        if guides.keys() - {*(cohort.structures or [""])}:
            raise ShapeCorrespondenceError("The detector is for other structures than the study's.")
        self._structures = {
            name: _Structure(cohort, name, settings, work, passing, guides.get(name))
            for name in guides or cohort.structures or [""]
        }
        self._owners: dict[str, str] = {}
        """The structure on which each landmark and curve was first put."""
        self._told: set[str] = set()

    def edit(self, id: str, annotation: Annotation) -> None:
        if id not in self._scans:
            return
        scale = self._cohort.scales.get(id, 1.0)
        marks, curves = (
            annotation.landmarks.scaled(scale),
            [x.scaled(scale) for x in annotation.curves],
        )
        places = {
            name: marks.points[row] for row, name in enumerate(marks.names) if marks.present[row]
        }
        for name, point in (places | {curve.name: curve.points[0] for curve in curves}).items():
            if name not in self._owners:
                self._owners[name] = self._nearest_structure(id, point)
        for name, structure in self._structures.items():
            own = marks.ordered([x for x in places if self._owners[x] == name])
            drawn = [curve for curve in curves if self._owners[curve.name] == name]
            structure.edit(id, Annotation(own, annotation.kept, drawn))
        self._told = set()

    def proposals(self, first: Sequence[str] = ()) -> Iterator[Proposal | None]:
        """Those not given since the last edit. At each None, the caller may leave off and edit."""
        for structure in self._structures.values():
            yield from structure.learn()
        order = [id for id in dict.fromkeys([*first, *self._scans]) if id in self._scans]
        order += sorted(self._work.failures.keys() - self._scans.keys())
        while waiting := [id for id in order if id not in self._told]:
            ids = waiting[:1] if waiting[0] in first[:1] else waiting[:_AT_ONCE]
            found = [structure.propose(ids) for structure in self._structures.values()]
            self._told.update(ids)
            yield from (self._joined(id, [own.get(id) for own in found]) for id in ids)
            yield None

    def _nearest_structure(self, id: str, point: Array) -> str:
        def distance(name: str) -> float:
            shape = self._scans[id].structures[name].shape.load()
            return float(closest_places(shape, point[None]).distances[0])

        return min(self._structures, key=distance) if self._cohort.structures else ""

    def _joined(self, id: str, found: Sequence[Proposal | None]) -> Proposal:
        if len(parts := [part for part in found if part]) < len(found):
            issue = (self._passing.failures | self._work.failures)[id]
            return Proposal(id, doubt=issue.sentence(panel=True))
        return replace(
            parts[0],
            landmarks=reduce(Landmarks.joined, (part.landmarks for part in parts)),
            disagreeing=tuple(name for part in parts for name in part.disagreeing),
            swapped=tuple(pair for part in parts for pair in part.swapped),
            doubt=" ".join(dict.fromkeys(part.doubt for part in parts if part.doubt)),
            curves=tuple(curve for part in parts for curve in part.curves),
        )


class _Structure:
    """`Proposer`'s work on one structure, which is called "" if each subject is one shape."""

    def __init__(
        self,
        cohort: Cohort,
        name: str,
        settings: Settings,
        work: Workers,
        passing: Workers,
        guide: Reference | None,
    ) -> None:
        self._cohort, self._work, self._passing, self._guide = cohort, work, passing, guide
        self._method, self._count = method_for(cohort.kind, settings), settings.semilandmarks
        scans = self._method.prepare([x.structures.get(name, x) for x in cohort.subjects], work)
        self._scans = {s.id: replace(s, landmarks=Landmarks.missing()) for s in scans}
        self._sound = [id for id, scan in self._scans.items() if scan.trusted] or [*self._scans]
        sound = [self._scans[id] for id in self._sound]
        self._plain = guide or self._method.build_template(sound, None, work)[1]
        """Made without the study's landmarks, so that no edit changes the subjects' poses."""
        self._placed: dict[str, Annotation] = {}
        self._misfits: dict[str, float] = {}
        self._common: Array | None = None
        # The rest is learned again after each edit.
        self._learned: Reference | None = None
        self._names: Sequence[str] = ()
        self._votes: dict[str, Votes] = {}

    def edit(self, id: str, annotation: Annotation) -> None:
        if annotation.as_json() != self._placed.get(id, Annotation()).as_json():
            self._placed[id], self._learned = annotation, None

    def learn(self) -> Iterator[None]:
        if self._learned is None:
            reference = yield from self._learn_landmarks()
            drawn = [
                self._scan(id) for id, x in self._placed.items() if x.curves and id in self._scans
            ]
            if drawn and not self._guide:
                matches = self._register(reference, drawn)
                curves = learn_curves(reference.matcher, matches, self._passing)[0]
                reference = replace(reference, curves=curves)
            self._learned = reference

    def _scan(self, id: str) -> Scan:
        placed = self._placed.get(id, Annotation())
        marks = placed.landmarks.ordered(self._names)
        return replace(self._scans[id], landmarks=marks, curves=tuple(placed.curves))

    def _register(self, reference: Reference, scans: Sequence[Scan]) -> dict[str, Match]:
        lasting = reference is self._plain or reference.matcher.kind == "surface"
        matches = reference.matcher.register(scans, self._work if lasting else self._passing)
        self._misfits |= {id: match.registration.misfit for id, match in matches.items()}
        return matches

    def _learn_landmarks(self) -> Generator[None, None, Reference]:
        placed = {id: x.landmarks for id, x in self._placed.items() if id in self._scans}
        placed = {id: marks for id, marks in placed.items() if marks.names}
        used = {name for marks in placed.values() for name in marks.names}
        self._names = self._guide.names if self._guide else sorted(used)
        self._votes, scans = {}, [self._scan(id) for id in placed]
        template = self._plain if self._guide or not scans else self._landmarked(scans)
        if self._guide or not (examples := self._register(template, scans)):
            return template
        sound = {id: x for id, x in examples.items() if not self._doubt(x)} or examples
        reference, selected, votes = self._with_atlases(template, sound)
        yield None
        if len(selected) >= _MAJORITY:
            wrong = {id: self._check(reference, x, votes[id])[0] for id, x in selected.items()}
            if any(rows.any() for rows in wrong.values()):
                sound = sound | {
                    id: _with_landmarks(x, x.scan.landmarks.without(wrong[id]))
                    for id, x in selected.items()
                }
                if any(x.scan.landmarks.present.any() for x in sound.values()):
                    reference, selected, votes = self._with_atlases(template, sound)
                yield None
        detector = self._method.learn_landmarks(reference, selected, selected, votes, self._passing)
        self._votes = votes
        return replace(reference, detector=detector)

    def _landmarked(self, examples: Sequence[Scan]) -> Reference:
        """The template with landmarks, which turn round an example that its shape misposed."""
        matcher = self._plain.matcher
        if not isinstance(matcher, SurfaceMatcher):
            scans = [self._scan(id) for id in self._sound]
            return self._method.build_template(scans, None, self._passing)[1]
        fullest = max(examples, key=lambda scan: scan.landmarks.present.sum())
        for match in matcher.register([fullest], self._work).values():
            atlas = matcher.atlas(match)
            known = Landmarks(tuple(np.array(self._names)[atlas.known].tolist()), atlas.landmarks)
            matcher = replace(matcher, landmarks=known.ordered(self._names))
        return replace(self._plain, matcher=matcher)

    def _with_atlases(
        self, template: Reference, examples: Mapping[str, Match]
    ) -> tuple[Reference, dict[str, Match], dict[str, Votes]]:
        parameters = LandmarkParameters()
        chosen = select_atlases(list(examples.values()), parameters.atlases)
        atlases, selected, votes = learn_atlases(
            template.matcher, {x.scan.id: x for x in chosen}, parameters, self._passing
        )
        if 1 < len(selected) < _MAJORITY and np.isfinite(usual := atlases.disagreement).any():
            # Between two examples, a slip would itself be what is usual for its landmark.
            atlases = replace(atlases, disagreement=np.full_like(usual, np.nanmedian(usual)))
        return replace(template, atlases=atlases), selected, votes

    def _check(
        self, reference: Reference, match: Match, votes: Votes
    ) -> tuple[Array, tuple[Issue, ...]]:
        assert reference.atlases
        limits = reference.atlases.disagreement, reference.atlases.parameters.tolerance
        issues = check_landmarks(match, votes, *limits, reference.matcher)
        kept = np.isin(
            match.scan.landmarks.names, self._placed.get(match.scan.id, Annotation()).kept
        )
        return doubted(match.scan.landmarks, issues) & ~kept, issues

    def propose(self, ids: Sequence[str]) -> dict[str, Proposal]:
        """Those of the subjects that do not fail."""
        reference = self._learned
        assert reference
        matches = self._register(reference, [self._scan(id) for id in ids if id in self._scans])
        nothing = Landmarks.missing(reference.names)
        bare = {id: _with_landmarks(match, nothing) for id, match in matches.items()}
        votes, found = {}, {}
        if reference.atlases and reference.detector:
            others = {id: match for id, match in bare.items() if id not in self._votes}
            votes = self._votes | reference.atlases.votes(reference.matcher, others, self._passing)
            voted = {id: x for id, x in bare.items() if id in votes and votes[id].weights.any()}
            found = reference.detector.detect(reference.matcher, voted, votes, self._passing)
        placements = {id: Placement(nothing, False, {}) for id in matches}
        if reference.curves:
            placements = reference.curves.add_curves(
                reference.matcher, matches, placements, self._passing
            )
        proposals = {}
        for id, placement in placements.items():
            scale, doubt = self._cohort.scales.get(id, 1.0), self._doubt(matches[id])
            proposal = Proposal(
                id,
                self._pose(matches[id], scale),
                found[id][0].scaled(1 / scale) if id in found else nothing,
                doubt=doubt,
                unit=self._cohort.unit if scale == 1 else None,
                curves=tuple(
                    x.evenly(self._count).scaled(1 / scale) for x in placement.curves if x.found
                ),
            )
            # Votes on a subject that fits badly are no evidence against its landmarks.
            if id in found and matches[id].scan.landmarks.present.any() and not doubt:
                wrong, issues = self._check(reference, matches[id], votes[id])
                pairs = [x["pairs"] for x in issues if x.code == "landmarks_swapped"]
                names = tuple(np.array(reference.names)[wrong].tolist())
                swapped = tuple(pair for own in pairs for pair in own if set(pair) <= set(names))
                proposal = replace(proposal, disagreeing=names, swapped=swapped)
            proposals[id] = proposal
        return proposals

    def _doubt(self, match: Match) -> str:
        misfits, limits = [*self._misfits.values()], self._plain.matcher.parameters.decisions
        issues = newcomer_issues({"": match}, misfits, limits)[""]
        flags = () if match.scan.accepted is True else (issue for issue in issues if issue.flag)
        return " ".join(issue.sentence(panel=True) for issue in flags)

    def _pose(self, match: Match, scale: float) -> Array:
        matcher, mirrored = self._plain.matcher, False
        if matcher.kind == "surface":
            mirrored = match.registration.mirrored
            points = reflected_if(match.registration.points, mirrored)
            common = match.registration.points if self._common is None else self._common
            self._common = common
        else:
            if not self._guide:
                id = match.scan.id
                match = self._register(self._plain, [self._scans[id]]).get(id, match)
            outline = match.description.load()
            common = as_points(as_pairs(match.registration.transform.samples(outline)))
            points = matcher.in_world(match, even_arcs(len(common), outline.closed)[:, None])[0]
        centre, pose = points.mean(axis=0), np.eye(4)
        rotation = nearest_rotations((points - centre).T @ common, -1 if mirrored else 1)
        pose[:3, :3], pose[:3, 3] = rotation * rms_radius(points, np.ones(len(points))), centre
        pose[:3] /= scale
        return pose


def _with_landmarks(match: Match, landmarks: Landmarks) -> Match:
    return replace(match, scan=replace(match.scan, landmarks=landmarks))
