"""`cohort`'s jobs for subjects that may have several structures: one call for each structure.

Each is fitted on its own, so no point can change structure. They share only the subject's side.
The leader, which is the largest structure that has a handedness, decides it. The others are told
it as a declared side, "left" standing for a subject that the leader reflects.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from ..core.fit import Fit, Placement
from ..core.issues import Issue
from ..core.scan import Scan
from ..core.structures import joined_fit, joined_placement
from ..core.text import name_key
from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array
from ..settings import OUTER
from ..work.archive import Lazy
from ..work.workers import Workers
from . import cohort
from .cohort import Learned
from .contour.rings import with_opposite_points
from .labels import learn_labels, with_hints, with_labels
from .method import Fits, Method, Reference
from .poses import with_pose_issues
from .quality import Issues

T = TypeVar("T")
Mirrored = Mapping[str, bool]
"""Whether each subject is reflected, by ID."""

_SURVEYED = 3  # Subjects, to say which structure is the largest.


def correspond(
    scans: Sequence[Scan],
    method: Method,
    work: Workers,
    template: str | None = None,
    guide: Reference | None = None,
) -> Learned:
    """See `cohort.correspond`."""
    if not scans[0].structures:
        return _correspond(scans, method, work, template, guide)
    guides, fits = dict(guide.structures) if guide else {}, dict[str, Fits]()
    names = list(dict.fromkeys([*list(guides)[:1], *_largest_first(scans)]))

    def learn(name: str, own: list[Scan]) -> tuple[Learned, Mirrored]:
        drawn = [x.name for scan in own for x in scan.curves] + _curve_names(guides.get(name))
        outer = fits.get(own[0].outer_wall or "")
        learned = _correspond(own, _within(method, drawn), work, template, guides.get(name), outer)
        fits[name], mirrored = learned.fits, _mirrored(learned.fits)
        if guide and name == names[0]:
            # The detector's unreflected side need not be this cohort's.
            swap = _mostly_differ(_mirrored(cohort.place(guides[name], own, work)), mirrored)
            guides.update({x: _following(guides[x], swap) for x in guides if x != name})
        return learned, mirrored

    learned, swaps = _learn_each(scans, names, learn, work, led=bool(guide))
    joined = _joined_fits(scans, {name: fits[name] for name in learned}, swaps, work)
    return _joined(learned, swaps, with_pose_issues(joined))


def train(scans: Sequence[Scan], method: Method, work: Workers) -> Learned:
    """See `cohort.train`. Structures with no landmarks or curves are left out."""
    names = [x for x in _largest_first(scans) if any(s.structures[x].annotated for s in scans)]
    if not names:
        return cohort.train(scans, method, work)

    def learn(name: str, own: list[Scan]) -> tuple[Learned, Mirrored]:
        learned = cohort.train(own, method, work)
        reference = learned.reference
        matches = reference.matcher.register(method.prepare(own, work), work)
        return learned, {
            id: match.registration.mirrored != reference.other_side for id, match in matches.items()
        }

    return _joined(*_learn_each(scans, names, learn, work), {})


def check(scans: Sequence[Scan], method: Method, work: Workers) -> Issues:
    """See `cohort.check`."""
    if not scans[0].structures:
        return cohort.check(scans, method, work)
    found = {}
    for name in scans[0].structures:
        with about(name, work):
            found[name] = cohort.check(_scans_of(name, scans, None, work), method, work)
    return _joined_issues(found)


def representatives(scans: Sequence[Scan], method: Method, count: int, work: Workers) -> list[str]:
    """See `cohort.representatives`. The structures take turns to name one."""
    if not scans[0].structures:
        return cohort.representatives(scans, method, count, work)
    lists = [
        cohort.representatives(_scans_of(name, scans, None, work), method, count, work)
        for name in _largest_first(scans)
    ]
    turns = [own[row] for row in range(count) for own in lists if row < len(own)]
    return list(dict.fromkeys(turns))[:count]


def extend(reference: Reference, scans: Sequence[Scan], method: Method, work: Workers) -> Fits:
    """See `cohort.extend`."""
    if not reference.structures:
        return _extend(reference, scans, method, work)

    def fit(own: Reference, scans: list[Scan], earlier: Mapping[str, Fits]) -> Fits:
        outer = earlier.get(scans[0].outer_wall or "") if scans else None
        return _extend(own, scans, method, work, outer)

    fits = _apply_each(reference, scans, fit, work)
    return _joined_fits(scans, fits, dict.fromkeys(fits, False), work)


def place(reference: Reference, scans: Sequence[Scan], work: Workers) -> dict[str, Placement]:
    """See `cohort.place`."""
    if not reference.structures:
        return cohort.place(reference, scans, work)
    found = _apply_each(reference, scans, lambda own, some, _: cohort.place(own, some, work), work)
    return {
        scan.id: joined_placement(
            _of_one_side({name: own[scan.id] for name, own in found.items()}, bool(scan.side))
        )
        for scan in scans
        if scan.id not in work.failures
    }


def paint(reference: Reference, scan: Scan, work: Workers) -> Array:
    """See `cohort.paint`. A landmark scores 0 on the other structures."""
    if not reference.structures:
        return cohort.paint(reference, scan, work)
    from scipy.linalg import block_diag

    return block_diag(
        *(
            cohort.paint(reference.structures[name], own, work)
            if name in reference.structures
            else np.empty((0, len(own.shape.load().points)))
            for name, own in scan.structures.items()
        )
    )


@contextmanager
def about(name: str, work: Workers) -> Iterator[None]:
    """Name a structure in the progress, failures and refusals that arise within the block."""
    before, work.topic = set(work.failures), name
    try:
        yield
    except ShapeCorrespondenceError as error:
        if name:
            raise ShapeCorrespondenceError(Issue.of_error(error).in_structure(name)) from error
        raise
    finally:
        work.topic = ""
    for id in work.failures.keys() - before:
        work.failures[id] = work.failures[id].in_structure(name)


def _correspond(
    scans: Sequence[Scan],
    method: Method,
    work: Workers,
    template: str | None,
    guide: Reference | None,
    outer: Fits | None = None,
) -> Learned:
    """One structure's. Where labels and shape leave poses open, the labels get to settle them."""

    def attempt(scans: Sequence[Scan]) -> Learned:
        learned = cohort.correspond(scans, method, work, template, guide)
        fits = with_opposite_points(learned.fits, outer, scans, work)
        atlas = learn_labels(scans, fits, work, guide=method.follows_labels)
        fits = with_labels(atlas, scans, fits, work)
        return replace(learned, reference=replace(learned.reference, labels=atlas), fits=fits)

    first = attempt(scans)
    atlas, on_surfaces = first.reference.labels, first.reference.matcher.kind == "surface"
    if not (atlas and on_surfaces and method.follows_labels and (doubts := _turned(first.fits))):
        return first
    second = attempt(with_hints(scans, atlas))
    # A lesion could settle a pose too, but would still have no usual place.
    guides = second.reference.labels and len(second.reference.labels.guiding)
    return second if guides and _turned(second.fits) < doubts else first


def _turned(fits: Fits) -> int:
    """How many subjects may be fitted the wrong way round."""
    issues = (fit.load().placement.issues for fit in fits.values())
    return sum(any(x.code in ("pose_in_doubt", "labels_disagree") for x in own) for own in issues)


def _extend(
    reference: Reference,
    scans: Sequence[Scan],
    method: Method,
    work: Workers,
    outer: Fits | None = None,
) -> Fits:
    if reference.labels and len(reference.labels.guiding):
        scans = with_hints(scans, reference.labels)
    fits = cohort.extend(reference, scans, _within(method, _curve_names(reference)), work)
    fits = with_opposite_points(fits, outer, scans, work)
    return with_labels(reference.labels, scans, fits, work)


def _curve_names(reference: Reference | None) -> list[str]:
    return list(reference.curves.names) if reference and reference.curves else []


def _within(method: Method, curves: Sequence[str]) -> Method:
    """The method for a structure with these curves. A region bounds only the one that has it."""
    bounded = name_key(method.region or OUTER) in map(name_key, (*curves, OUTER))
    return method if bounded else replace(method, region=None)


def _learn_each(
    scans: Sequence[Scan],
    names: Sequence[str],
    learn: Callable[[str, list[Scan]], tuple[Learned, Mirrored]],
    work: Workers,
    led: bool = False,
) -> tuple[dict[str, Learned], dict[str, bool]]:
    """What each structure learns, the leader first; and whether it took the leader's other side."""
    learned: dict[str, tuple[Learned, Mirrored]] = {}
    leader, waiting = None, list(names)
    while waiting:
        name = waiting.pop(0)
        with about(name, work):
            own = _scans_of(name, scans, learned[leader][1] if leader else None, work)
            learned[name] = found, mirrored = learn(name, own)
        decides = led or any(mirrored.values()) or _is_handed(found.reference)
        if decides and not leader and (led or not own[0].outer_wall):
            leader = name
            if any(mirrored.values()):  # Symmetric structures before it had no way to know.
                waiting[:0] = [other for other in learned if other != name]
    order = list(dict.fromkeys([leader or names[0], *names]))
    swaps = {name: _mostly_differ(learned[name][1], learned[order[0]][1]) for name in order}
    return {name: learned[name][0] for name in order}, swaps


def _apply_each(
    reference: Reference,
    scans: Sequence[Scan],
    job: Callable[[Reference, list[Scan], Mapping[str, dict[str, T]]], dict[str, T]],
    work: Workers,
) -> dict[str, dict[str, T]]:
    found: dict[str, dict[str, T]] = {}
    mirrored = None
    for name, own in reference.structures.items():
        with about(name, work):
            found[name] = job(own, _scans_of(name, scans, mirrored, work), found)
        mirrored = _mirrored(found[name]) if mirrored is None else mirrored
    return found


def _scans_of(
    name: str, scans: Sequence[Scan], mirrored: Mirrored | None, work: Workers
) -> list[Scan]:
    own = [scan.structures[name] for scan in scans if scan.id not in work.failures]
    if mirrored is None:
        return own
    sides = {id: "left" if reflected else "right" for id, reflected in mirrored.items()}
    return [replace(scan, side=sides.get(scan.id)) for scan in own]


def _largest_first(scans: Sequence[Scan]) -> list[str]:
    """The structures' names, but with inner walls last, since they follow their outer ones."""

    def size(name: str) -> float:
        own = [scan.structures[name] for scan in scans[:_SURVEYED]]
        return 0 if own[0].outer_wall else sum(x.shape.load().weights.sum() for x in own)

    return sorted(scans[0].structures, key=size, reverse=True)


def _is_handed(reference: Reference) -> bool:
    matcher: Any = reference.matcher
    return matcher.sides.needed_gain < matcher.parameters.decisions.decisive


def _mirrored(found: Mapping[str, Any]) -> Mirrored:
    """From fits or placements."""
    return {
        id: (x.load().placement if isinstance(x, Lazy) else x).mirrored for id, x in found.items()
    }


def _mostly_differ(first: Mirrored, second: Mirrored) -> bool:
    shared = first.keys() & second.keys()
    return 2 * sum(first[id] != second[id] for id in shared) > len(shared)


def _following(reference: Reference, swap: bool) -> Reference:
    """A reference that reflects the subjects called "left". With `swap`, of its other side."""
    matcher: Any = reference.matcher
    other_side = reference.other_side != swap
    sides = replace(matcher.sides, template_side="left" if other_side else "right")
    return replace(reference, matcher=replace(matcher, sides=sides), other_side=other_side)


def _joined(learned: Mapping[str, Learned], swaps: Mapping[str, bool], fits: Fits) -> Learned:
    leader, first = next(iter(learned.items()))
    references = {
        name: x.reference if name == leader else _following(x.reference, swaps[name])
        for name, x in learned.items()
    }
    issues = _joined_issues({name: x.issues for name, x in learned.items()})
    return Learned(first.template, Reference.of_structures(references), issues, fits)


def _joined_issues(found: Mapping[str, Issues]) -> Issues:
    issues: Issues = {}
    for name in sorted(found):
        for id, own in found[name].items():
            issues[id] = (*issues.get(id, ()), *(issue.in_structure(name) for issue in own))
    return issues


def _joined_fits(
    scans: Sequence[Scan], fits: Mapping[str, Fits], swaps: Mapping[str, bool], work: Workers
) -> Fits:
    items = {
        scan.id: ({name: own[scan.id] for name, own in fits.items()}, swaps, bool(scan.side))
        for scan in scans
        if scan.id not in work.failures
    }
    return work.map("Joining structures", _joined_fit, items)


def _joined_fit(stored: Mapping[str, Lazy[Fit]], swaps: Mapping[str, bool], declared: bool) -> Fit:
    fits = {name: fit.load() for name, fit in stored.items()}
    placements = {
        name: replace(fit.placement, mirrored=fit.placement.mirrored != swaps[name])
        for name, fit in fits.items()
    }
    agreed = _of_one_side(placements, declared)
    return joined_fit({name: replace(fits[name], placement=x) for name, x in agreed.items()})


def _of_one_side(placements: Mapping[str, Placement], declared: bool) -> dict[str, Placement]:
    """By name, all with the side of the first, which is the leader. One that differs is flagged."""
    leader, first = next(iter(placements.items()))
    agreed = {}
    for name, own in sorted(placements.items()):
        issues = own.issues
        wrong = [issue for issue in issues if issue.code == "wrong_side"]
        if name != leader and (own.mirrored != first.mirrored or (wrong and not declared)):
            issues = (
                Issue.of("sides_differ", other=leader),
                *(x for x in issues if x not in wrong),
            )
        agreed[name] = replace(own, mirrored=first.mirrored, issues=issues)
    return agreed
