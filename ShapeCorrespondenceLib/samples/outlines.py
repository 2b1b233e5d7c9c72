"""Generated outlines like Ward and Hamarneh's and Davies's, in pixels."""

from __future__ import annotations

import numpy as np

from ..geometry.arrays import Array
from ..geometry.contour import Contour
from ..geometry.image import Image
from ..geometry.landmarks import Landmarks
from .specimen import Specimen, randoms

_WIDTH, _HEIGHT = 100.0, 40.0
_CORNER = np.array([20.0, 20.0])
"""Where the box's lower left corner lies, so that a picture has a margin around it."""


def two_peaks(count: int = 12, seed: int = 0) -> list[Specimen]:
    """Boxes with a large and a small peak on top. The first is the only example.

    The small peak carries so little of the shapes' variance that description length neglects it.
    """
    specimens = []
    for index, random in enumerate(randoms(count, seed)):
        large, small = random.uniform([18, 58], [32, 84])
        high, low = random.uniform([19, 3.8], [21, 4.2])
        tips = np.array([[large, _HEIGHT + high], [small, _HEIGHT + low]])
        top = [[small + 3, _HEIGHT], tips[1], [small - 3, _HEIGHT]]
        top += [[large + 12, _HEIGHT], tips[0], [large - 12, _HEIGHT]]
        truth = Landmarks(("large peak", "small peak"), tips + _CORNER)
        specimens.append(Specimen(f"peaks{index + 1:02}", _box(top, random), truth, index == 0))
    return specimens


def textured_edge(count: int = 12, seed: int = 0) -> list[Specimen]:
    """Boxes whose landmark is a bright spot on the top edge. The first is the only example."""
    specimens = []
    x, y = np.meshgrid(np.arange(140.0), np.arange(80.0))
    for index, random in enumerate(randoms(count, seed)):
        spot = _CORNER + np.array([random.uniform(35, 65), _HEIGHT])
        shape = _box([], random)
        low, high = shape.points.min(axis=0), shape.points.max(axis=0)
        inside = (x >= low[0]) & (x <= high[0]) & (y >= low[1]) & (y <= high[1])
        glow = np.exp(-((x - spot[0]) ** 2 + (y - spot[1]) ** 2) / (2 * 3.0**2))
        grey = 30 + 50 * inside + 160 * glow + random.normal(0, 1, x.shape)
        truth = Landmarks(("spot",), spot[None])
        image = Image(grey[None].astype(np.float32), np.eye(4))
        specimens.append(Specimen(f"edge{index + 1:02}", shape, truth, index == 0, image))
    return specimens


def box_and_bump(count: int = 24, seed: int = 0) -> list[Specimen]:
    """Boxes that differ only in where a round bump sits on top. None is an example."""
    specimens = []
    arc = np.linspace(0, np.pi, 41)
    for index, random in enumerate(randoms(count, seed)):
        middle = random.uniform(30, 70)
        top = np.column_stack([middle + 12 * np.cos(arc), _HEIGHT + 12 * np.sin(arc)])
        truth = Landmarks(("bump",), top[[len(arc) // 2]] + _CORNER)
        specimens.append(Specimen(f"box{index + 1:02}", _box(list(top), random), truth))
    return specimens


def _box(top: list, random: np.random.Generator) -> Contour:
    """A box with the points `top` on its upper edge, right to left, listed from anywhere."""
    corners = np.array([[0, _HEIGHT], [0, 0], [_WIDTH, 0], [_WIDTH, _HEIGHT], *top]) + _CORNER
    points = _subdivided(corners)
    return Contour(np.roll(points, random.integers(len(points)), axis=0))


def _subdivided(corners: Array) -> Array:
    """The closed polygon with a point at least every pixel."""
    sides = zip(corners, np.roll(corners, -1, axis=0), strict=True)
    return np.vstack(
        [
            np.linspace(start, end, int(np.ceil(np.linalg.norm(end - start))), endpoint=False)
            for start, end in sides
        ]
    )
