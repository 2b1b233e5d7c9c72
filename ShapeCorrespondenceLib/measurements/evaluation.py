"""Taking every measurement on one subject.

A fault in a definition shows whatever the coordinates are, so a subject that lacks everything
serves to check them all before anything is fitted.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np

from ..core.text import name_key
from ..geometry.arrays import Array, norms
from ..wording import some_of
from ..work.archive import Record
from . import figures
from .anatomy import Anatomy, Points
from .definitions import Definition, Operand
from .figures import Figure
from .sizes import POWERS

MODELLED = "modelled"
RESERVED = (
    *("id", "status", "unit", f"{MODELLED}_area", f"{MODELLED}_volume"),
    *("side", "centroid_size", "points", "landmarks", "pose"),
)
"""The other columns of measurements.csv, and the words that tests give a meaning to."""

# Each figure -> how it is fitted, and to how many points at least.
_FITS = {
    "point": (figures.fit_point, 1),
    "line": (figures.fit_line, 2),
    "plane": (figures.fit_plane, 3),
    "circle": (figures.fit_circle, 3),
    "sphere": (figures.fit_sphere, 4),
}
_DEEPEST = 50  # Definitions that are made from one another in turn.


@dataclass(frozen=True)
class Value(Record):
    value: float
    power: int | None
    """Of the unit of length, or None for an angle in degrees."""
    definition: str = ""
    """As the user wrote it. Empty for what is always measured."""

    def unit(self, length: str | None) -> str:
        """In words, given the unit of length, or None if the coordinates have no scale."""
        if not self.power:
            return "degrees" if self.power is None else ""
        return (length or "units") + {1: "", 2: "²", 3: "³"}.get(self.power, f"^{self.power}")


Thing = Figure | Points | Value


def evaluate(
    anatomy: Anatomy, definitions: Sequence[Definition], *, left: bool = False
) -> dict[str, Value]:
    """Each column of one subject. A `left` one is measured as its mirror image would be."""
    scope = _Scope(anatomy, definitions, -1 if left else 1)
    columns = dict(scope.sizes)
    for definition in definitions:
        for name in _names(definition):
            if isinstance(made := scope.find(name, definition), Value):
                columns[name] = replace(made, definition=str(definition))
    return columns


def _names(definition: Definition) -> list[str]:
    """All that a definition defines: itself, and the diameter of a sphere or a circle."""
    name = definition.name
    return [name, f"{name}_diameter"] if definition.kind in ("sphere", "circle") else [name]


class _Scope:
    """What each name stands for. A definition is worked out when it is first needed."""

    def __init__(self, anatomy: Anatomy, definitions: Sequence[Definition], hand: int) -> None:
        self.sizes = {
            f"{name}_{size}" if name else size: Value(value, POWERS[size])
            for name, thing in (*anatomy.shapes.items(), *anatomy.curves.items())
            for size, value in thing.sizes.items()
        }
        points = {name: Figure("point", at) for name, at in anatomy.landmarks.items()}
        self._given: dict[str, list[tuple[str, Thing]]] = {}
        for things in (points, anatomy.curves, anatomy.shapes, self.sizes):
            for name in filter(None, things):
                self._given.setdefault(name_key(name), []).append((name, things[name]))
        self._shapes = list(anatomy.shapes.values())
        self._hand, self._begun = hand, list[str]()
        self._made: dict[str, Thing] = {}
        self._defined: dict[str, Definition] = {}
        taken = {*RESERVED, *map(name_key, self.sizes)}
        for each in definitions:
            for name in _names(each):
                if name_key(name) in taken:
                    raise each.refusal(f"needs another name, since '{name}' is taken")
                taken.add(name_key(name))
                self._defined[name_key(name)] = each

    def find(self, name: str, user: Definition) -> Thing:
        key = name_key(name)
        if key in self._defined and key not in self._made:
            definition = self._defined[key]
            if key in self._begun or len(self._begun) > _DEEPEST:
                raise user.refusal(f"is made from '{name}', which in turn depends on it")
            self._begun.append(key)
            if key == name_key(definition.name):
                self._made[key] = self._make(definition)
            else:
                self._made[key] = Value(self._figure(definition.name, user).diameter or np.nan, 1)
            self._begun.pop()
        return self._made[key] if key in self._made else self._look_up(name, user)

    def _operand(self, name: str, user: Definition) -> Thing:
        """A definition may be called after a curve or a landmark, which its name then means."""
        given = name_key(name) in self._given
        if given and name_key(name) in self._defined and name_key(name) != name_key(user.name):
            raise user.refusal(f"uses '{name}', which is both defined and a part of the subjects")
        return self._look_up(name, user) if given else self.find(name, user)

    def _look_up(self, name: str, user: Definition) -> Thing:
        key = name_key(name)
        if len(found := self._given.get(key, [])) > 1:
            raise user.refusal(f"uses '{name}', which more than one landmark or curve is called")
        if found:
            return found[0][1]
        labels = {key: own[0][0] for key, own in self._given.items()}
        labels |= {key: each.name for key, each in self._defined.items() if each is not user}
        like = [
            x for x in labels if key and (key in x or key.endswith(f"/{x}"))
        ] or get_close_matches(key, labels, 3)
        hint = some_of(dict.fromkeys(f"'{labels[each]}'" for each in like or labels))
        cause = f"uses '{name}', which is no landmark, curve or other definition"
        if hint:
            cause += f"; {'perhaps it means' if like else 'the study has'} {hint}"
        raise user.refusal(cause)

    def _make(self, definition: Definition) -> Thing:
        if definition.kind in _FITS:
            return self._fit(definition.kind, definition.of, definition)
        makers = {"distance": self._distance, "angle": self._angle, "ratio": self._ratio}
        return makers.get(definition.kind, self._size)(definition)

    def _fit(self, kind: str, names: Sequence[Operand], user: Definition) -> Figure:
        fit, fewest = _FITS[kind]
        parts = [self._points(name, user, region=kind == "sphere") for name in names]
        # The order of a mesh's vertices, or of a loop's, would give each subject its own direction.
        for name, part in zip(names, parts, strict=True):
            whole = any(part is shape for shape in self._shapes)
            if (whole and kind in ("plane", "circle")) or (
                kind == "line" and (whole or "area" in part.sizes)
            ):
                raise user.refusal(f"fits a {kind} to '{name}', which gives it no direction")
        if sum(len(part.points) for part in parts) < fewest:
            raise user.refusal(f"needs {fewest} or more points for a {kind}")
        # Each name counts alike, whether it stands for one point or for a curve's many.
        weights = np.concatenate([part.weights / part.weights.sum() for part in parts])
        return fit(np.vstack([part.points for part in parts]), weights)

    def _points(self, name: Operand, user: Definition, *, region: bool = False) -> Points:
        thing = self._operand(name, user) if isinstance(name, str) else None
        if isinstance(thing, Points):
            return thing.region if region and thing.region else thing
        if not (isinstance(thing, Figure) and thing.kind == "point"):
            shown = f"'{name}'" if isinstance(name, str) else "a list within its list"
            raise user.refusal(f"has {shown} where a point or a curve belongs")
        return Points(thing.centre[None], np.ones(1))

    def _figure(self, name: Operand, user: Definition) -> Figure:
        if not isinstance(name, str):
            return self._fit("line" if len(name) < 3 else "plane", name, user)
        if not isinstance(thing := self._operand(name, user), Figure):
            what = "a number" if isinstance(thing, Value) else "many points, to fit a figure to"
            raise user.refusal(
                f"has '{name}', which is {what}, where a point, line or plane belongs"
            )
        return thing

    def _directed(self, name: Operand, user: Definition) -> tuple[Figure, Array]:
        """A line or a plane, and its direction, which a reflection treats as it does points."""
        figure = self._figure(name, user)
        if figure.direction is None:
            raise user.refusal(f"has the point '{name}' where a line or a plane belongs")
        direction = figure.direction * (1 if figure.kind == "line" else self._hand)
        return replace(figure, direction=direction), direction

    def _distance(self, user: Definition) -> Value:
        ends = [self._figure(name, user) for name in user.of]
        if len(ends) != 2 or "point" not in (ends[0].kind, ends[1].kind):
            raise user.refusal("needs two points, or a point and a line or a plane")
        way = figures.offset(*ends)
        if user.axis is None:
            return Value(float(norms(way)), 1)
        return Value(float(way @ self._directed(user.axis, user)[1]), 1)

    def _angle(self, user: Definition) -> Value:
        arms: Sequence[Operand] = user.of
        if len(arms) == 3 and len(names := [x for x in arms if isinstance(x, str)]) == 3:
            arms = (names[1], names[0]), (names[1], names[2])
        if len(arms) != 2:
            raise user.refusal("needs three points, with its vertex second, or two lines or planes")
        first, second = (self._directed(name, user)[0] for name in arms)
        if user.axis is None:
            return Value(figures.angle(first, second), None)
        if (first.kind == "line") != (second.kind == "line"):
            raise user.refusal("needs two lines or two planes to be taken about an axis")
        axis = self._directed(user.axis, user)[1]
        return Value(self._hand * figures.turn(first, second, axis), None)

    def _size(self, user: Definition) -> Value:
        parts = [self._points(name, user) for name in user.of]
        if user.kind == "length" and len(parts) > 1 and not any(part.sizes for part in parts):
            path = np.vstack([part.points for part in parts])
            return Value(float(norms(np.diff(path, axis=0)).sum()), 1)
        if not parts or any(user.kind not in part.sizes for part in parts):
            wanted = {
                "length": "curves, or two or more points",
                "area": "closed curves on a surface",
            }
            raise user.refusal(f"needs the names of {wanted[user.kind]}")
        return Value(sum(part.sizes[user.kind] for part in parts), POWERS[user.kind])

    def _ratio(self, user: Definition) -> Value:
        match [self._operand(name, user) if isinstance(name, str) else None for name in user.of]:
            case [Value() as top, Value() as bottom] if (top.power is None) == (
                bottom.power is None
            ):
                value = top.value / bottom.value if bottom.value else np.nan
                return Value(value, (top.power or 0) - (bottom.power or 0))
        raise user.refusal("needs the names of two sizes or of two angles")
