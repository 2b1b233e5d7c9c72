"""Curves, lines and angles, as Slicer's markups. Other lists of points can hold a curve too."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core.text import composed, name_key
from ..damage import Unreadable, Unsupported
from ..geometry.arrays import norms
from ..geometry.contour import Contour
from ..geometry.curve import Curve, semilandmarks, spline_through
from ..geometry.landmarks import Landmarks
from ..limits import check_limit
from ..measurements.definitions import MARKUP_POINTS, markup_names
from .files import read_text, reading
from .formats.markups import DRAWN, control_points, parse_markups, write_markups
from .landmarks import landmarks_of, markup_of, parse_specimen
from .names import extension

# Slicer labels each point after its node, and calls a new node after its kind.
_LABEL = re.compile(r"(.+?):?[-_ ]\d+")
_DEFAULT = re.compile(r"(oc|cc|c|l|a|f|p|(markups)?(closedcurve|curve|line|angle))(_\d+)*|")


@dataclass(frozen=True, eq=False)
class Drawing:
    """What a file holds besides a list of landmarks, in RAS."""

    curves: tuple[Curve, ...] = ()
    """Through their control points only. See `as_drawn`."""
    points: Landmarks = Landmarks.missing()  # noqa: RUF009
    """Those of its lines and angles, under their `markup_names`."""
    scale: float | None = None
    """The size in mm of the file's unit, if it states one. It has been applied."""
    has_landmarks: bool = False


def read_curves(path: str | Path) -> tuple[Curve, ...]:
    """The curves in a file, in RAS, each as Slicer draws it through its control points."""
    path = Path(path)
    with reading(path):
        if not (curves := parse_drawing(path).curves):
            raise Unsupported("it holds no curve")
    return tuple(map(as_drawn, curves))


def write_curves(path: str | Path, curves: Iterable[Curve], unit: str | None = "mm") -> None:
    """Write one .mrk.json file, with the curves' points as control points."""
    markups = []
    for curve in curves:
        kind = {"type": "ClosedCurve" if curve.closed else "Curve", "name": curve.name}
        markups.append(markup_of(semilandmarks(curve), unit) | kind)
    write_markups(path, markups)


def as_drawn(curve: Curve) -> Curve:
    return curve.with_points(spline_through(Contour(curve.points, curve.closed)).points)


def parse_drawing(path: Path, subject: str = "", name: str = "", *, listed: bool = True) -> Drawing:
    """A subject's file, whose own name may give a `name`. Call it within `reading`.

    With `listed`, a file of nothing but a list of points is a curve through them.
    """
    text = read_text(path) if extension(path) in (".mrk.json", ".json") else ""
    markups = parse_markups(text) if text.lstrip().startswith("{") else []
    drawn = [markup for markup in markups if markup.get("type") in DRAWN]
    others = not drawn or any(markup.get("type") == "Fiducial" for markup in markups)
    if not drawn and listed:
        points = parse_specimen(path, subject or None, "outline points")
        if (own := landmarks_of(points)).present.any():
            return Drawing((_curve(name or "curve", own, None),), scale=points.scale)
        if points.labels and not markups:
            raise Unreadable("none of its points has all its coordinates")
        return Drawing(scale=points.scale)
    check_limit("curves", len(drawn))
    curves, marks, scale, seen = [], Landmarks.missing(), None, set()
    for markup in drawn:
        points, kind = control_points(markup), DRAWN[markup["type"]]
        own, scale = landmarks_of(points), points.scale
        if not own.present.any():
            continue
        called = (name if len(drawn) == 1 else "") or _name(markup, own.names, subject) or kind
        if name_key(called) in seen:
            raise Unreadable(f"two of its markups are called '{called}', where each needs a name")
        seen.add(name_key(called))
        if kind == "curve":
            curves.append(_curve(called, own, points.closed))
        elif own.present.sum() == len(own.names) == len(MARKUP_POINTS[kind]):
            names = markup_names(called, kind)
            marks = marks.joined(Landmarks(names, own.points, own.confidence, own.found))
        else:
            raise Unreadable(f"its {kind} '{called}' is not finished")
    return Drawing(tuple(curves), marks, scale, others)


def _name(markup: dict[str, Any], labels: Iterable[str], subject: str) -> str:
    """The name that somebody chose for a markup, if any."""
    stems = {match[1] if (match := _LABEL.fullmatch(label)) else "" for label in labels if label}
    chosen = [stem for stem in stems if not _DEFAULT.fullmatch(name_key(stem))]
    stated = " ".join(composed(str(markup.get("name") or "")).split())
    name = stated or (chosen[0] if len(chosen) == 1 else "")
    # A markup is often called after its subject too, as in s1_rim.
    return re.sub(rf"(?i)^{re.escape(composed(subject))}([-_. ]+|$)", "", name) if subject else name


def _curve(name: str, marks: Landmarks, closed: bool | None) -> Curve:
    """Unless `closed` says, a curve is closed if it ends where it starts."""
    points = marks.points[marks.present]
    tiny = 1e-9 * np.ptp(points, axis=0).max()
    points = points[np.r_[True, norms(np.diff(points, axis=0)) > tiny]]
    if len(points) > 3 and norms(points[-1] - points[0]) <= tiny:
        points, closed = points[:-1], True
    if len(points) < (3 if closed else 2):
        raise Unreadable(f"its curve '{name}' has too few points")
    found, radii = bool(marks.found[marks.present].all()), marks.radius90[marks.present]
    stated = tuple(radii.tolist()) if found and np.isfinite(radii).all() else ()
    return Curve(name, points, bool(closed), found, radius90=stated)
