"""Which structure each landmark belongs to, and what it is called among all of them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...geometry.distances import closest_places
from ...geometry.landmarks import Landmarks
from ...io.names import name_key
from ...io.shapes import ShapeFile
from ...measurements.definitions import is_markup_point
from ...work.archive import Lazy
from .curves import match_with_markups
from .landmark_names import Matching

Lists = Mapping[str, Landmarks]
"""By ID."""

_EXAMPLES = 5  # Enough to say which structure a landmark lies on.


def landmarks_by_structure(
    own: Mapping[str, Lists],
    shared: Lists,
    files: Mapping[str, Mapping[str, Lazy[ShapeFile]]],
    known: Mapping[str, Sequence[str]],
) -> tuple[dict[str, Matching], Matching]:
    """Each structure's landmarks, from its `own` lists and its share of those of whole subjects.

    Structures that share a name call theirs STRUCTURE/name. `known` has the names to match some
    structures' to. Also gives how the `shared` lists were matched.
    """
    local = {name: [_local(name, x) for x in names] for name, names in known.items()}
    matched = {
        name: match_with_markups(
            {id: _renamed(x, [_local(name, y) for y in x.names]) for id, x in lists.items()},
            local.get(name),
        )
        for name, lists in own.items()
    }
    # A stored run's own files list its landmarks in this order, which matches unnamed points.
    everything = [x for name in sorted(known) for x in known[name]]
    whole = match_with_markups(shared, everything if known.keys() >= own.keys() else None)
    owners = _owners(whole, {name: x.names for name, x in matched.items()}, files)
    for name in matched:
        taken = [x for x in whole.names if owners.get(x) == name]
        matched[name] = _with_share(name, matched[name], whole, taken, fixed=name in known)
    uses = Counter(name_key(x) for matching in matched.values() for x in matching.names)
    for name, matching in matched.items():
        prefix = f"{name}/" * any(uses[name_key(x)] > 1 for x in matching.names)
        # A line may run from one structure to another, so its points keep their names.
        alone = {x for x in matching.names if is_markup_point(x) and uses[name_key(x)] == 1}
        names = tuple(known.get(name, [prefix * (x not in alone) + x for x in matching.names]))
        lists = {id: _renamed(x, names) for id, x in matching.landmarks.items()}
        matched[name] = Matching(names, lists, matching.issues)
    return matched, whole


def _renamed(landmarks: Landmarks, names: Sequence[str]) -> Landmarks:
    return replace(landmarks, names=tuple(names))


def _local(structure: str, landmark: str) -> str:
    start, _, rest = landmark.partition("/")
    return rest if rest and name_key(start) == name_key(structure) else landmark


def _owners(
    whole: Matching,
    names: Mapping[str, Collection[str]],
    files: Mapping[str, Mapping[str, Lazy[ShapeFile]]],
) -> dict[str, str]:
    """Each landmark's structure: the one that it names, that has its name, or that is nearest."""
    owners = {}
    for landmark in whole.names:
        named = [name for name in names if _local(name, landmark) != landmark]
        listed = [name for name, own in names.items() if name_key(landmark) in map(name_key, own)]
        if len(found := named or listed) == 1:
            owners[landmark] = found[0]
    votes: dict[str, list[str]] = {name: [] for name in whole.names if name not in owners}
    for id, marks in whole.landmarks.items():
        marks = marks.ordered([name for name, own in votes.items() if len(own) < _EXAMPLES])
        if marks.present.any() and all(id in own for own in files.values()):
            shapes = (own[id].load().repaired.shape for own in files.values())
            gaps = [closest_places(x, marks.points[marks.present]).distances for x in shapes]
            rows = zip(np.flatnonzero(marks.present), np.argmin(gaps, axis=0), strict=True)
            for row, nearest in rows:
                votes[marks.names[row]].append(list(files)[nearest])
    return owners | {name: Counter(x).most_common(1)[0][0] for name, x in votes.items() if x}


def _with_share(
    structure: str, own: Matching, whole: Matching, taken: Sequence[str], *, fixed: bool
) -> Matching:
    """A structure's landmarks with those `taken` from the subjects' lists, which come first."""
    spelling = {name_key(name): name for name in own.names}
    local = [_local(structure, name) for name in taken]
    local = [spelling.get(name_key(name), name) for name in local]
    names = own.names if fixed else tuple(dict.fromkeys([*own.names, *local]))
    lists = {id: marks.ordered(names) for id, marks in own.landmarks.items()}
    for id, marks in whole.landmarks.items() if taken else ():
        new = _renamed(marks.ordered(taken), local).ordered(names)
        old = lists.get(id, new)
        rows = np.arange(len(names)) + len(names) * (new.present & ~new.found)
        columns = ("points", "confidence", "found", "radius90")
        both = (np.concatenate([getattr(old, x), getattr(new, x)])[rows] for x in columns)
        lists[id] = Landmarks(names, *both)
    return Matching(names, lists, own.issues)
