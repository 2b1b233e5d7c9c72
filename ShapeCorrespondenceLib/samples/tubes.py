"""Open tubes like the ear canals of Paulsen and Hilger, in mm."""

from __future__ import annotations

import numpy as np
from scipy.spatial.transform import Rotation

from ..geometry.arrays import Array
from ..geometry.landmarks import Landmarks
from ..geometry.plane import Plane
from ..geometry.surface import Surface
from .specimen import Specimen, randoms

# A place on a tube is (along, around): 0 to 1 between the planes, and an angle.
# Each feature is a place, a height in mm, and widths along and around.
_FEATURES = {
    "tragus": (0.12, 0.0, -2.6, 0.07, 0.40),
    "antitragus": (0.14, 2.1, 2.4, 0.06, 0.35),
    "crus": (0.16, 4.2, -2.2, 0.11, 0.28),
    "first bend": (0.46, 1.0, 1.5, 0.06, 0.55),
    "floor": (0.55, 3.6, 1.2, 0.10, 0.40),
    "second bend": (0.78, 5.2, 1.2, 0.06, 0.55),
}
# Rings of four landmarks on smooth wall, where a person is less sure: level and confidence.
_RINGS = {"aperture": (0.32, 0.7), "isthmus": (0.65, 0.5), "inner": (0.92, 0.3)}
_WALLS = ("front", "roof", "back", "base")
# As in real ears, much of the relief is each subject's own, and no landmark marks it.
_DIMPLES = 14
# How far a landmark of no confidence strays, along and around.
_STRAY = np.array([0.04, 0.25])


def tubes(count: int = 16, seed: int = 0) -> list[Specimen]:
    """Bent, flared tubes, cut off at arbitrary lengths, each in its own pose and mesh.

    All have 18 landmarks, which stray more the lower their confidence, and two cutting planes.
    """
    numbered = enumerate(randoms(count, seed), 1)
    return [_specimen(f"ear{number:02}", random) for number, random in numbered]


class _Tube:
    def __init__(self, random: np.random.Generator) -> None:
        self.length, self.width = random.normal([26, 4.2], [0.8, 0.2])
        self.flare, self.flatness, self.twist = random.normal([6, 0.2, 1.0], [0.35, 0.03, 0.15])
        self.bends = random.normal([2.6, 1.8], 0.25)
        self.features = np.array(list(_FEATURES.values()))
        self.features[:, :2] += random.normal(0, [0.015, 0.1], (len(_FEATURES), 2))
        self.features[:, 2] *= random.normal(1, 0.2, len(_FEATURES))
        places = random.uniform([0, 0], [1, 2 * np.pi], (_DIMPLES, 2))
        sizes = random.normal([0, 0.06, 0.3], [1.0, 0.008, 0.04], (_DIMPLES, 3))
        self.dimples = np.hstack([places, sizes.clip(-1.5, 1.5)])
        self.rotation = Rotation.from_rotvec(random.normal(0, 0.3, 3)).as_matrix()
        self.shift = random.normal(0, 5, 3)

    def points(self, along: Array, around: Array) -> Array:
        radius = self.width + self.flare / (1 + np.exp((along - 0.2) / 0.08))
        radius = radius * (1 + self.flatness * np.cos(2 * (around - self.twist * along)))
        for level, angle, height, length, width in (*self.features, *self.dimples):
            spread = ((along - level) / length) ** 2 / 2 + (1 - np.cos(around - angle)) / width**2
            radius += height * np.exp(-spread)
        x = radius * np.cos(around) + self.bends[0] * np.sin(2 * np.pi * along)
        y = radius * np.sin(around) + self.bends[1] * np.cos(1.5 * np.pi * along)
        return np.column_stack([x, y, self.length * along]) @ self.rotation.T + self.shift

    def plane(self, along: float) -> Plane:
        axis = self.rotation[:, 2]
        return Plane(self.shift + self.length * along * axis, axis)


def _specimen(name: str, random: np.random.Generator) -> Specimen:
    tube = _Tube(random)
    rings, spokes = random.integers(70, 90), random.integers(64, 80)
    levels = np.linspace(-random.uniform(0.06, 0.14), 1 + random.uniform(0.06, 0.14), rings)
    angles = (np.arange(spokes) + random.random()) * 2 * np.pi / spokes
    grid = np.arange(rings * spokes).reshape(rings, spokes)
    turned = np.roll(grid, -1, axis=1)
    halves = (grid[:-1], turned[:-1], turned[1:]), (grid[:-1], turned[1:], grid[1:])
    triangles = np.stack([np.stack(half, axis=-1) for half in halves]).reshape(-1, 3)
    surface = Surface(tube.points(levels.repeat(spokes), np.tile(angles, rings)), triangles)
    planes = tube.plane(0), tube.plane(1)
    return Specimen(name, surface, _landmarks(tube, random), example=True, planes=planes)


def _landmarks(tube: _Tube, random: np.random.Generator) -> Landmarks:
    rows = {name: (*row[:2], 1.0) for name, row in zip(_FEATURES, tube.features, strict=True)}
    for ring, (level, sureness) in _RINGS.items():
        for quarter, wall in enumerate(_WALLS):
            rows[f"{ring} {wall}"] = level, quarter * np.pi / 2, sureness
    table = np.array(list(rows.values()))
    places = table[:, :2] + random.normal(0, _STRAY * (1 - table[:, 2:]))
    return Landmarks(tuple(rows), tube.points(*places.T), table[:, 2])
