"""From the files of a study of landmarks alone to its cohort."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from functools import cache
from statistics import mode

import numpy as np

from ...core.acquisition import Acquisition
from ...core.issues import Issue, held_back
from ...core.sample import FEWEST_LANDMARKS
from ...core.scan import Scan
from ...core.scheme import Scheme
from ...errors import ShapeCorrespondenceError
from ...geometry.landmarks import Landmarks
from ...geometry.point_set import PointSet
from ...io.files import reading
from ...io.formats.points import PointList
from ...io.frames import extra_scale
from ...io.images import input_hash
from ...io.landmarks import landmarks_of, parse_specimen
from ...io.names import MARKUPS, extension
from ...settings import Settings
from ...work.archive import Lazy
from ...work.workers import Workers
from ..entry import Entry, included
from ..study import Study
from .assembly import Cohort, nobody_left, placed_names, unit_of
from .comparison import compare
from .curves import read_drawing
from .inspection import Inspection
from .landmark_names import Matching, match_names
from .scheme_files import read_scheme
from .semilandmarks import along_curves, from_markups, usual_curves, with_curves

_FARTHEST = 1e30  # Programs write the largest number that they have for a missing point.
_SEMILANDMARK = re.compile(r".+: \d+")  # As the points of a markups curve are called.


def load_configurations(
    study: Study, settings: Settings, work: Workers, names: Sequence[str] | None
) -> Cohort:
    """Read and check the landmarks. `names` are those of a finished run, to match them to."""
    entries, hash_of = included(study.entries), cache(input_hash)
    hashes, lists, given, drawn = {}, {}, {}, {}
    for done, (id, entry) in enumerate(entries.items()):
        work.report("Opening files", done, len(entries))
        try:
            hashes[id] = {role: hash_of(path) for role, path in entry.inputs.items()}
            drawn[id] = read_drawing(entry).curves
            with reading(entry.shape):
                lists[id] = parse_specimen(entry.shape, entry.specimen or id)
        except ShapeCorrespondenceError as error:
            work.failures[id] = Issue.of_error(error)
    curves, remarks = usual_curves(lists)
    for id, one in lists.items():
        try:
            with reading(entries[id].shape):
                own = landmarks_of(with_curves(one, curves))
            given[id] = own.scaled(extra_scale(entries[id].shape, one.scale, entries[id].scale))
        except ShapeCorrespondenceError as error:
            work.failures[id] = Issue.of_error(error)
    semis, sliding, unused = from_markups({id: drawn[id] for id in given}, settings.semilandmarks)
    matching = _matched(given, names)
    marks = {id: x.joined(semis[id]) for id, x in _usable(given, matching, work).items()}
    listed, remarks = next(iter(marks.values())).names, remarks + unused
    used = tuple(names) if names else placed_names(listed, marks.values(), remarks)
    shapes = {id: PointSet(one.ordered(used).points) for id, one in marks.items()}
    inspected = {id: _inspect(entries[id], lists[id], marks[id], shapes[id]) for id in marks}
    issues = _issues(inspected, matching)
    subjects = [
        Scan(
            id,
            Lazy.of(shapes[id]),
            marks[id].ordered(used),
            side=entries[id].side,
            trusted=not held_back(issues[id], entries[id].include),
            accepted=entries[id].include or False,
            person=entries[id].person,
        )
        for id in marks
    ]
    scheme = Scheme() if names else read_scheme(study.scheme_files, listed)
    if not (names or scheme.curves):
        scheme |= along_curves(curves, matching.names) | sliding
    if scheme.surfaces and shapes[subjects[0].id].flat:
        raise ShapeCorrespondenceError(
            f"{study.scheme_files['surfaces'].name} lists points that slide on a surface, and the "
            "landmarks have two dimensions. List them as sliders on curves, or remove the file."
        )
    return Cohort(
        PointSet.kind,
        unit_of(inspected, subjects, issues, remarks),
        used,
        subjects,
        issues,
        remarks,
        hashes=hashes,
        acquisitions={id: one.acquisition for id, one in inspected.items()},
        scheme=scheme.among(used),
        y_up=all(lists[id].y_up for id in marks),
    )


def _matched(given: Mapping[str, Landmarks], names: Sequence[str] | None) -> Matching:
    if names:
        own = {name for marks in given.values() for name in marks.names}
        names = [name for name in names if name in own or not _SEMILANDMARK.fullmatch(name)]
    matching = match_names(given, names)
    # That unnamed landmarks go by position needs no saying of every subject.
    for id, issues in matching.issues.items():
        if not any(given[id].names):
            issues[:] = [issue for issue in issues if issue.code != "landmarks_by_position"]
    return matching


def _usable(
    given: Mapping[str, Landmarks], matching: Matching, work: Workers
) -> dict[str, Landmarks]:
    marks = {}
    for id, own in given.items():
        matched = matching.landmarks.get(id, Landmarks.missing(matching.names))
        matched = matched.without((np.abs(matched.points) > _FARTHEST).any(axis=1))
        distinct = len(np.unique(matched.points[matched.present], axis=0))
        if not distinct and any(x.code == "landmarks_unnamed" for x in matching.issues.get(id, ())):
            counts = {"count": len(own.names), "usual": len(matching.names)}
            work.failures[id] = Issue.of("points_miscounted", **counts)
        elif distinct < FEWEST_LANDMARKS:
            work.failures[id] = Issue.of("points_too_few", count=distinct)
        else:
            marks[id] = matched
    if not marks:
        raise nobody_left(work)
    axes = {id: 2 if PointSet(one.points).flat else 3 for id, one in marks.items()}
    usual = mode(axes.values())
    for id in (id for id, own in axes.items() if own != usual):
        work.failures[id] = Issue.of("points_other_dimensions", own=axes[id], usual=usual)
    return {id: one for id, one in marks.items() if axes[id] == usual}


def _inspect(entry: Entry, listed: PointList, marks: Landmarks, shape: PointSet) -> Inspection:
    in_mm = extension(entry.shape) in (*MARKUPS, ".fcsv")
    scale = entry.scale or listed.scale or (1.0 if in_mm else None)
    radius = PointSet(marks.points[marks.present]).radius
    made = Acquisition(has_unit=bool(scale))
    return Inspection(shape.kind, True, radius, 1.0, scale, marks, True, (), made)


def _issues(
    inspected: Mapping[str, Inspection], matching: Matching
) -> dict[str, tuple[Issue, ...]]:
    issues, firsts = {}, dict[bytes, str]()
    for id, compared in compare(inspected).issues.items():
        first = firsts.setdefault(inspected[id].landmarks.points.tobytes(), id)
        copy = [Issue.of("points_identical", other=first)] if first != id else []
        issues[id] = (*copy, *matching.issues.get(id, ()), *compared)
    return issues
