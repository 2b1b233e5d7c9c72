"""One structure of one subject, as it is measured."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..geometry.arrays import Array
from ..geometry.curve import Curve
from ..geometry.landmarks import Landmarks
from ..geometry.regions import Division
from ..geometry.shape import Shape
from ..geometry.surface import Surface
from .sizes import sizes

_CURVE_POINTS = 200


@dataclass(frozen=True, eq=False)
class Points:
    """What a figure is fitted to. All are NaN if the subject lacks the thing."""

    points: Array
    weights: Array
    sizes: Mapping[str, float] = field(default_factory=dict)
    """The length, area or volume of what they lie on."""
    region: Points | None = None
    """What a closed curve bounds."""

    @classmethod
    def missing(cls, *sizes: str) -> Points:
        return cls(np.full((4, 3), np.nan), np.ones(4), dict.fromkeys(sizes, np.nan))


@dataclass(frozen=True, eq=False)
class Anatomy:
    """Everything of one structure that a definition can name."""

    whole: Points | None
    """None in a study of landmarks alone."""
    landmarks: Mapping[str, Array]
    """(3,) each, or NaN."""
    curves: Mapping[str, Points]


class Dissection:
    """A shape with the curves on it, and the regions that they bound."""

    def __init__(self, shape: Shape, curves: Sequence[Curve]) -> None:
        self._shape, self._curves = shape, [curve for curve in curves if curve.complete]
        self._regions: dict[str, tuple[Division, int]] = {}
        for curve in self._curves:
            if curve.closed and isinstance(shape, Surface):
                division = Division(shape, curve)
                self._regions[curve.name] = division, curve.hand or division.region_hand()

    def anatomy(self, landmarks: Landmarks, *, broken: bool = False) -> Anatomy:
        """A `broken` specimen's size is not known, so its whole is missing."""
        shape, own = self._shape, sizes(self._shape)
        return Anatomy(
            Points.missing(*own) if broken else Points(shape.points, shape.weights, own),
            dict(zip(landmarks.names, landmarks.points, strict=True)),
            {curve.name: self._points(curve) for curve in self._curves},
        )

    def regions_of(self, points: Array) -> dict[str, Array]:
        """For each region, whether each of these points on the shape, (n, 3), lies in it."""
        if isinstance(self._shape, Surface):
            return {name: x.contains(points, hand) for name, (x, hand) in self._regions.items()}
        reach = self._shape.length / len(points) / 4
        return {curve.name: curve.distances(points) < reach for curve in self._curves}

    def _points(self, curve: Curve) -> Points:
        points, own, region = curve.evenly(_CURVE_POINTS).points, {"length": curve.length}, None
        if curve.name in self._regions:
            division, hand = self._regions[curve.name]
            part = division.part(hand)
            own["area"] = float(part.areas.sum())
            region = Points(part.points, part.weights) if own["area"] else Points.missing()
        return Points(points, np.ones(len(points)), own, region)


def missing_curve(*, bounds: bool) -> Points:
    return Points.missing("length", *["area"] * bounds)
