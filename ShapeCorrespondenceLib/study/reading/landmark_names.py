"""Bringing every subject's landmarks under one list of names."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache, lru_cache, partial
from statistics import multimode

from ...core.issues import Issue
from ...core.text import name_key
from ...geometry.landmarks import Landmarks

# Slicer calls a new point after its list, with a running number.
_NUMBERED = re.compile(r"(?:(.*)[-_])?\d+")
_SLICER_LISTS = re.compile(r"(f|p|markupsfiducial|pointlist|point list)(_\d+)*")
_RUNNING = re.compile(r"(.+)-\d+")
_TYPO = 0.8  # How alike two names are, from 0 to 1, when one is probably a slip.


@dataclass(frozen=True)
class Matching:
    names: tuple[str, ...]
    landmarks: dict[str, Landmarks]
    """Each subject's, under exactly `names`."""
    issues: dict[str, list[Issue]]


def match_names(lists: Mapping[str, Landmarks], names: Sequence[str] | None = None) -> Matching:
    """Match landmarks by name, or by position where their names were never chosen.

    `names` is the list to match to. By default it is made from the subjects' own.
    """
    lists = {id: lists[id] for id in sorted(lists) if lists[id].names}
    labels = _numbered_in_part({id: item.names for id, item in lists.items()})
    common = tuple(names) if names is not None else _common_names(labels)
    spelling = {name_key(name): name for name in common}
    matched, issues = {}, {}
    translate = cache(partial(_translate, spelling=spelling))  # Most subjects have the same list.
    for id, item in lists.items():
        own, found = translate(item.names)
        issues[id] = list(found)
        matched[id] = replace(item, names=own).ordered(common)
    if names is None:
        _add_slips(labels, issues)
    return Matching(common, matched, issues)


def _numbered_in_part(labels: Mapping[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    """Lists that mix chosen names with default ones, as merged lists do, with the latter as 1, 2...

    A stem is a default if it is Slicer's, or if no other subject uses it and most have such a stem.
    """
    stems = {id: list(map(_stem, own)) for id, own in labels.items()}
    uses = Counter(stem for own in stems.values() for stem in set(own))
    defaults = {
        stem
        for stem, count in uses.items()
        if stem and count < len(labels) and (count == 1 or _SLICER_LISTS.fullmatch(stem))
    }
    places = {
        id: [n for n, stem in enumerate(own) if stem in defaults] for id, own in stems.items()
    }
    mixed = {id: own for id, own in places.items() if 0 < len(own) < len(labels[id])}
    known = sum("1" in own for own in labels.values())
    if len(mixed) + known < max(2, len(labels) / 2):
        return dict(labels)
    usual = max(multimode(map(len, mixed.values())), default=0)
    numbered = dict(labels)
    for id, own in mixed.items():
        numbers = {place: str(n) for n, place in enumerate(own, 1) if len(own) == usual}
        numbered[id] = tuple(
            numbers.get(place, "") if place in own else label
            for place, label in enumerate(labels[id])
        )
    return numbered


@lru_cache(maxsize=2**14)
def _stem(label: str) -> str | None:
    """What comes before Slicer's running number."""
    match = _RUNNING.fullmatch(name_key(label))
    return match[1] if match else None


@lru_cache(maxsize=8)
def _list_name(labels: tuple[str, ...]) -> str | None:
    """The stem of names that are only running numbers; None if someone chose the names."""
    keys = [name_key(label) for label in labels]
    if len(set(keys)) == 1 and (len(keys) > 1 or not keys[0]):
        return ""
    matches = [_NUMBERED.fullmatch(key) for key in keys]
    stems = {match[1] or "" if match else None for match in matches}
    return stems.pop() if len(stems) == 1 else None


def _distinct(labels: Sequence[str]) -> list[str]:
    """Labels with a number on each that is blank or repeats an earlier one."""
    seen: Counter[str] = Counter()
    distinct = []
    for place, label in enumerate(labels, 1):
        seen[key := name_key(label)] += 1
        name = " ".join(label.split())
        distinct.append(f"{name} ({seen[key]})" if name and seen[key] > 1 else name or str(place))
    return distinct


def _union(lists: Sequence[Sequence[str]]) -> tuple[str, ...]:
    """Every name once, in the order and spelling of the fullest and most usual list."""
    usual = Counter(map(tuple, lists))
    names: dict[str, str] = {}
    for labels in sorted(usual, key=lambda labels: (-len(labels), -usual[labels])):
        # A repeat is a name of its own only if most subjects have it.
        for name in _distinct(labels) if 2 * usual[labels] > len(lists) else filter(None, labels):
            names.setdefault(name_key(name), " ".join(name.split()))
    return tuple(names.values())


def _common_names(labels: Mapping[str, tuple[str, ...]]) -> tuple[str, ...]:
    stems = {id: _list_name(own) for id, own in labels.items()}
    shared = Counter(stems.values())
    chosen = [own for id, own in labels.items() if stems[id] is None]
    known = {name_key(name) for own in chosen for name in own}
    # Numbers after a stem that several subjects share, such as LM_3, are names like any other.
    chosen += [
        labels[id]
        for id, stem in stems.items()
        if stem is not None and _is_meant(stem, labels[id])
        if not known.isdisjoint(map(name_key, labels[id])) or (shared[stem] > 1 and not known)
    ]
    if chosen or not labels:
        return _union(chosen)
    count = max(multimode(map(len, labels.values())))
    full = Counter(own for own in labels.values() if len(own) == count)
    usual, uses = full.most_common(1)[0]
    if len(set(usual)) == count and all(usual) and (uses > 1 or len(full) == 1):
        return usual
    return tuple(str(place) for place in range(1, count + 1))


def _is_meant(stem: str, labels: Sequence[str]) -> bool:
    """Whether running numbers can be trusted as names: Slicer's skip one at every deletion."""
    return not _SLICER_LISTS.fullmatch(stem) and len(set(labels)) == len(labels) and all(labels)


def _translate(
    labels: tuple[str, ...], spelling: Mapping[str, str]
) -> tuple[tuple[str, ...], list[Issue]]:
    """The common name of each label, or "" if it has none."""
    own = tuple(spelling.get(name_key(label), "") for label in _distinct(labels))
    unmatched = [label for label, name in zip(labels, own, strict=True) if not name]
    if not spelling or (all(labels) and not unmatched):
        return own, []
    stems = set(map(_stem, unmatched))
    if any(own) and unmatched and None not in stems and stems.isdisjoint(map(_stem, spelling)):
        taken = set(own)
        free = [name for name in spelling.values() if name not in taken]
        if len(free) == len(unmatched) and all(name.isdigit() or _stem(name) for name in free):
            rest = iter(free)
            return tuple(name or next(rest) for name in own), [Issue.of("landmarks_by_position")]
        if "1" in free:
            return own, [Issue.of("landmarks_unnamed", count=len(unmatched), usual=len(free))]
    if _list_name(labels) is not None:
        if len(labels) == len(spelling):
            return tuple(spelling.values()), [Issue.of("landmarks_by_position")]
        issue = Issue.of("landmarks_unnamed", count=len(labels), usual=len(spelling))
        return ("",) * len(labels), [issue]
    keys = Counter(name_key(label) for label in labels)
    if twice := sorted({label for label in unmatched if label and keys[name_key(label)] > 1}):
        doubtful = set(map(name_key, twice))
        issue = Issue.of("landmarks_named_alike", names=twice)
        return tuple("" if name_key(name) in doubtful else name for name in own), [issue]
    issue = Issue.of("landmarks_unknown", names=[name or "none" for name in unmatched])
    return own, [issue] if unmatched else []


def _add_slips(labels: Mapping[str, tuple[str, ...]], issues: dict[str, list[Issue]]) -> None:
    """Point out a name that only one subject has, where it lacks one that is much like it."""
    uses = Counter(key for own in labels.values() for key in set(map(name_key, own)))
    for id, own in labels.items():
        if _list_name(own) is not None:
            continue
        keys = {name_key(label): label for label in own}
        lacking = [key for key, count in uses.items() if count > 1 and key not in keys]
        for key in (key for key in keys if uses[key] == 1):
            if like := get_close_matches(key, lacking, 1, _TYPO):
                issues[id].append(Issue.of("landmark_misspelt", name=keys[key], usual=like[0]))
