"""The curves in a study of landmarks alone, as semilandmarks: those of TPS files, and markups."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...core.scheme import Scheme
from ...core.text import name_key
from ...errors import ShapeCorrespondenceError
from ...geometry.curve import Curve, sliders, with_semilandmarks
from ...geometry.landmarks import Landmarks
from ...io.formats.points import PointList
from ...wording import counted, some_of


def usual_curves(lists: Mapping[str, PointList]) -> tuple[tuple[int, ...], list[str]]:
    """The number of points on each curve, where most specimens agree on them; and a remark."""
    counts = Counter(tuple(map(len, one.outlines)) for one in lists.values())
    if not any(counts):
        return (), []
    usual, uses = counts.most_common(1)[0]
    if usual and 2 * uses > len(lists):
        return usual, [
            f"The {sum(usual):,} points of the files' {counted(len(usual), 'curve')} follow the "
            "landmarks, as semilandmarks."
        ]
    return (), [
        "The files' curves were not used, since their numbers of points differ. Resample them "
        "alike, or put the files in a folder called 'shapes' to model the outlines."
    ]


def with_curves(listed: PointList, curves: tuple[int, ...]) -> PointList:
    if not curves:
        return listed
    if (own := tuple(map(len, listed.outlines))) != curves:
        raise ShapeCorrespondenceError(
            f"Its curves have {some_of(map(str, own)) or 'no'} points, and the others' have "
            f"{some_of(map(str, curves))}. Resample them alike."
        )
    labels = [
        f"curve {curve} point {point + 1}" if all(listed.labels) and listed.labels else ""
        for curve, count in enumerate(curves, 1)
        for point in range(count)
    ]
    points = np.vstack([listed.points, *listed.outlines])
    return replace(listed, labels=[*listed.labels, *labels], points=points, descriptions=[])


def along_curves(curves: tuple[int, ...], names: Sequence[str]) -> Scheme:
    """The points within each of the curves, which end the list of names, slide along it."""
    rows, start = [], len(names) - sum(curves)
    for count in curves:
        rows += [tuple(names[at : at + 3]) for at in range(start, start + count - 2)]
        start += count
    return Scheme(curves=tuple(rows))


def from_markups(
    drawn: Mapping[str, Sequence[Curve]], count: int
) -> tuple[dict[str, Landmarks], Scheme, list[str]]:
    """Each subject's `count` points on every curve that most have; their sliders; and remarks."""
    firsts = {name_key(x.name): x for own in list(drawn.values())[::-1] for x in own}
    uses = Counter(name_key(curve.name) for own in drawn.values() for curve in own)
    usual = [firsts[key].evenly(count) for key in sorted(firsts) if 2 * uses[key] > len(drawn)]
    spelling = {name_key(curve.name): curve.name for curve in usual}
    names, points = with_semilandmarks(Landmarks.missing(), usual).names, {}
    for id, own in drawn.items():
        known = (x for x in own if name_key(x.name) in spelling)
        curves = [replace(x.evenly(count), name=spelling[name_key(x.name)]) for x in known]
        points[id] = with_semilandmarks(Landmarks.missing(), curves).ordered(names)
    remarks = []
    if rare := [curve.name for key, curve in firsts.items() if key not in spelling]:
        remarks.append(
            f"The curves {some_of(rare)} were not used, since most subjects lack them and there "
            "are no shapes to find them on."
        )
    return points, Scheme(curves=tuple(row for x in usual for row in sliders(x))), remarks
