"""Which structure each landmark and curve belongs to, and what it is called among all of them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from statistics import mode

import numpy as np

from ...core.text import name_key
from ...geometry.arrays import Array
from ...geometry.distances import closest_places
from ...geometry.landmarks import Landmarks
from ...io.shapes import ShapeFile
from ...measurements.definitions import is_markup_point
from ...work.archive import Lazy
from .companions import Companions
from .curves import Curves, match_with_markups
from .landmark_names import Matching

Annotations = Mapping[str, Companions]
"""By ID."""
Files = Mapping[str, Mapping[str, Lazy[ShapeFile]]]
"""By structure, then by ID."""
NamesByStructure = Mapping[str, Sequence[str]]
"""The names to match some structures' landmarks to."""

_EXAMPLES = 5  # Enough to say which structure a landmark lies on.


def share_out(
    own: Mapping[str, Annotations], shared: Annotations, files: Files, known: NamesByStructure
) -> dict[str, Annotations]:
    """Each structure's `own` annotations, with its share of those of whole subjects."""
    curves = _curves_by_structure(own, shared, files)
    matched, whole = _landmarks_by_structure(own, shared, files, known)
    return {
        name: {
            id: replace(
                x,
                landmarks=matching.landmarks[id],
                curves=curves[name][id],
                issues=(*x.issues, *whole.issues.get(id, ()), *matching.issues.get(id, ())),
            )
            for id, x in own[name].items()
        }
        for name, matching in matched.items()
    }


def _landmarks_by_structure(
    own: Mapping[str, Annotations], shared: Annotations, files: Files, known: NamesByStructure
) -> tuple[dict[str, Matching], Matching]:
    """Each structure's landmarks, from its `own` lists and its share of those of whole subjects.

    Structures that share a name call theirs STRUCTURE/name. Also gives how the `shared` lists
    were matched.
    """
    local = {name: [_local(name, x) for x in names] for name, names in known.items()}
    matched = {}
    for name, subjects in own.items():
        lists = {id: x.landmarks for id, x in subjects.items()}
        lists = {id: _renamed(x, [_local(name, y) for y in x.names]) for id, x in lists.items()}
        matched[name] = match_with_markups(lists, local.get(name))
    # A stored run's own files list its landmarks in this order, which matches unnamed points.
    everything = [x for name in sorted(known) for x in known[name]]
    lists = {id: x.landmarks for id, x in shared.items()}
    whole = match_with_markups(lists, everything if known.keys() >= own.keys() else None)
    owners = _owners(whole, {name: x.names for name, x in matched.items()}, files)
    for name in matched:
        taken = [x for x in whole.names if owners.get(x) == name]
        matched[name] = _with_share(name, matched[name], whole, taken, fixed=name in known)
    uses = Counter(name_key(x) for matching in matched.values() for x in matching.names)
    for name, matching in matched.items():
        twice = [x for x in matching.names if uses[name_key(x)] > 1]
        # A line may end on another structure, and must keep one name.
        marked = [x for x in matching.names if x in twice or (twice and not is_markup_point(x))]
        names = tuple(
            known.get(name, [f"{name}/{x}" if x in marked else x for x in matching.names])
        )
        lists = {id: _renamed(x, names) for id, x in matching.landmarks.items()}
        matched[name] = Matching(names, lists, matching.issues)
    return matched, whole


def _curves_by_structure(
    own: Mapping[str, Annotations], shared: Annotations, files: Files
) -> dict[str, dict[str, Curves]]:
    """Each structure's curves by ID: its `own`, and the `shared` ones that lie nearest to it."""
    drawn = {id: {name_key(x.name): x.points for x in own.curves} for id, own in shared.items()}
    owners, curves = _nearest(drawn, files), {}
    keys = [
        {name_key(x.name) for one in each.values() for x in one.curves} for each in own.values()
    ]
    uses = Counter(key for each in keys for key in each)
    for name, subjects in own.items():
        lists = {}
        for id, one in subjects.items():
            ours = [
                replace(x, name=f"{name}/{x.name}") if uses[name_key(x.name)] > 1 else x
                for x in one.curves
            ]
            ours += [x for x in shared[id].curves if owners.get(name_key(x.name)) == name]
            lists[id] = tuple({name_key(curve.name): curve for curve in ours}.values())
        curves[name] = lists
    return curves


def _nearest(placed: Mapping[str, Mapping[str, Array]], files: Files) -> dict[str, str]:
    """The structure that each named set of points, given by ID, is nearest to on most examples."""
    votes: dict[str, list[str]] = {}
    for id, own in placed.items():
        names = [name for name in own if len(votes.get(name, ())) < _EXAMPLES]
        if names and all(id in each for each in files.values()):
            points = np.vstack([own[name] for name in names])
            shapes = (each[id].load().repaired.shape for each in files.values())
            gaps = np.array([closest_places(shape, points).distances for shape in shapes])
            ends = np.cumsum([len(own[name]) for name in names])[:-1]
            for name, each in zip(names, np.split(gaps, ends, axis=1), strict=True):
                votes.setdefault(name, []).append(list(files)[np.median(each, axis=1).argmin()])
    return {name: mode(own) for name, own in votes.items()}


def _renamed(landmarks: Landmarks, names: Sequence[str]) -> Landmarks:
    return replace(landmarks, names=tuple(names))


def _local(structure: str, landmark: str) -> str:
    start, _, rest = landmark.partition("/")
    return rest if rest and name_key(start) == name_key(structure) else landmark


def _owners(
    whole: Matching,
    names: Mapping[str, Collection[str]],
    files: Files,
) -> dict[str, str]:
    """Each landmark's structure: the one that it names, that has its name, or that is nearest."""
    owners = {}
    for landmark in whole.names:
        named = [name for name in names if _local(name, landmark) != landmark]
        listed = [name for name, own in names.items() if name_key(landmark) in map(name_key, own)]
        if len(found := named or listed) == 1:
            owners[landmark] = found[0]
    placed = {
        id: {
            x.names[row]: x.points[[row]]
            for row in np.flatnonzero(x.present)
            if x.names[row] not in owners
        }
        for id, x in whole.landmarks.items()
    }
    return owners | _nearest(placed, files)


def _with_share(
    structure: str, own: Matching, whole: Matching, taken: Sequence[str], *, fixed: bool
) -> Matching:
    """A structure's landmarks with those `taken` from the subjects' lists, which come first."""
    spelling = {name_key(name): name for name in own.names}
    local = [_local(structure, name) for name in taken]
    local = [spelling.get(name_key(name), name) for name in local]
    names = own.names if fixed else tuple(dict.fromkeys([*own.names, *local]))
    lists = {id: marks.ordered(names) for id, marks in own.landmarks.items()}
    if not taken:
        return Matching(names, lists, own.issues)
    for id, marks in whole.landmarks.items():
        new = _renamed(marks.ordered(taken), local).ordered(names)
        old = lists.get(id, new)
        placed = new.present & ~new.found
        lists[id] = old.taken(~placed).joined(new.taken(placed)).ordered(names)
    return Matching(names, lists, own.issues)
