"""From what was drawn on a study's subjects to curves on their shapes, under one list of names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...core.issues import Issue
from ...core.text import name_key
from ...damage import Unreadable
from ...geometry.closest import Locator
from ...geometry.contour import Contour
from ...geometry.curve import Curve
from ...geometry.landmarks import Landmarks
from ...geometry.regions import along_outline, encircled, laid_on
from ...io.curves import Drawing, as_drawn, parse_drawing
from ...io.files import reading
from ...io.frames import extra_scale
from ...io.shapes import ShapeFile
from ...measurements.definitions import is_markup_point
from ...work.archive import Lazy
from ...work.workers import Workers
from ..entry import Entry
from .landmark_checks import MOSTLY_OFF, Ruler
from .landmark_names import Matching, match_names

_POINTS = 400  # Of a curve on a surface.

Curves = tuple[Curve, ...]


def read_drawing(entry: Entry) -> Drawing:
    """A subject's curves, lines and angles, from its landmark file and its files of curves."""
    files = [("", entry.landmarks, False)] if entry.landmarks else []
    whole = Drawing()
    for name, path, listed in (*files, *((name, path, True) for name, path in entry.curves)):
        with reading(path):
            own = parse_drawing(path, entry.id, name, listed=listed)
            factor = extra_scale(path, own.scale, entry.scale)
            # What the product found before is no evidence.
            curves = (*whole.curves, *(x.scaled(factor) for x in own.curves if not x.found))
            points = whole.points.joined(own.points.scaled(factor))
            names = Counter(map(name_key, (*(x.name for x in curves), *points.names)))
            if twice := [name.partition(":")[0] for name, count in names.items() if count > 1]:
                raise Unreadable(f"another file of {entry.id} also has '{twice[0]}'")
        whole = Drawing(curves, points, None, whole.has_landmarks if listed else own.has_landmarks)
    return whole


def match_with_markups(lists: Mapping[str, Landmarks], names: Sequence[str] | None) -> Matching:
    """`match_names`, with the points of lines and angles apart, as the rest may go by position."""
    every = [name for own in lists.values() for name in own.names] if names is None else names
    drawn = {name_key(name): name for name in every if is_markup_point(name)}
    rest = None if names is None else [name for name in names if not is_markup_point(name)]
    plain = {
        id: own.taken([not is_markup_point(name) for name in own.names])
        for id, own in lists.items()
    }
    matching = match_names(plain, rest)
    common, matched = (*matching.names, *drawn.values()), {}
    for id, own in lists.items():
        spelt = replace(own, names=tuple(drawn.get(name_key(name), "") for name in own.names))
        first = matching.landmarks.get(id, Landmarks.missing(matching.names))
        matched[id] = first.joined(spelt.ordered(list(drawn.values()))).ordered(names or common)
    return replace(matching, names=tuple(names or common), landmarks=matched)


def place_curves(
    files: Mapping[str, Lazy[ShapeFile]], drawn: Mapping[str, Curves], work: Workers
) -> tuple[dict[str, Curves], dict[str, tuple[Issue, ...]]]:
    """Each subject's curves on its shape, spelt alike on all; and the issues of those left out."""
    items = {id: (files[id], own) for id, own in drawn.items() if own}
    placed = {id: x.load() for id, x in work.map("Checking inputs", _on_shape, items).items()}
    kinds = Counter((name_key(x.name), x.closed) for own, _ in placed.values() for x in own)
    closed = {key: kinds[key, True] >= kinds[key, False] for key, _ in kinds}
    spelling: dict[str, str] = {}
    curves, issues = {}, {}
    for id, (own, found) in sorted(placed.items()):
        own = [replace(x, name=spelling.setdefault(name_key(x.name), x.name)) for x in own]
        odd = [curve.name for curve in own if curve.closed != closed[name_key(curve.name)]]
        curves[id] = tuple(curve for curve in own if curve.name not in odd)
        issues[id] = (*found, Issue.of("curves_closure_differs", names=odd)) if odd else found
    return curves, issues


def _on_shape(file: ShapeFile, drawn: Curves) -> tuple[Sequence[Curve], tuple[Issue, ...]]:
    shape = replace(file.repaired.shape)
    ruler, curves, off = Ruler(shape), [], {}
    on = shape if isinstance(shape, Contour) else Locator(shape)
    for curve in drawn:
        gap = float(np.median(ruler.gaps(curve.points)))
        if isinstance(on, Contour) and curve.closed:
            own = encircled(on, as_drawn(curve))
        elif gap > MOSTLY_OFF:
            own = None
        elif isinstance(on, Contour):
            own = along_outline(on, curve)
        else:
            own = laid_on(as_drawn(curve).evenly(_POINTS), on)
        if own and own.length > 0:
            curves.append(own)
        else:
            off[curve.name] = gap
    gap = max(off.values(), default=0)
    issue = Issue.of("curves_off_shape", names=list(off), gap=gap * shape.radius, share=gap)
    return curves, (issue,) if off else ()
