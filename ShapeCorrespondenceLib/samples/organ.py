"""A closed, asymmetric organ as label volumes, in two groups that differ by a bump, in mm."""

from __future__ import annotations

import numpy as np
from scipy.spatial.transform import Rotation

from ..geometry.arrays import Array, norms, unit
from ..geometry.image import Image
from ..geometry.landmarks import Landmarks
from .specimen import Specimen, randoms

BUMP = "flank"
"""The landmark at the centre of the patients' bump."""

_AXES = np.array([24.0, 15.0, 11.0])
# Each lobe is a direction on the unit sphere, a height in mm and a width in radians.
_LOBES = {
    "head": ((1.0, 0.3, 0.2), 5.0, 0.40),
    "tail": ((-1.0, 0.5, -0.2), 8.0, 0.25),
    "crest": ((0.2, 0.2, 1.0), 5.5, 0.30),
    "hilum": ((-0.1, 1.0, 0.0), -5.0, 0.40),
    "spur": ((0.6, -0.6, -0.6), 5.5, 0.25),
}
_BUMP_DIRECTION, _BUMP_WIDTH = (-0.35, -0.8, 0.45), 0.28
_VOXEL = 1.2
_EXAMPLES = 5


def organ(
    count: int = 16, seed: int = 0, bump: float = 3.0, shrinkage: float = 0.0
) -> list[Specimen]:
    """Label volumes with grey images, each in its own pose. The first five are examples.

    Subjects alternate between the groups "control" and "patient". Patients have a `bump` of that
    height in mm, and are smaller by the share `shrinkage` of every length. Age and sex have no
    effect.
    """
    specimens = []
    for index, random in enumerate(randoms(count, seed)):
        patient = index % 2 == 1
        body = _Organ(random, bump * patient, 1 - shrinkage * patient)
        labels, grey = body.images(random)
        covariates = {
            "group": "patient" if patient else "control",
            "age": str(random.integers(40, 80)),
            "sex": "FM"[index // 2 % 2],
        }
        name, example = f"organ{index + 1:02}", index < _EXAMPLES
        specimens.append(Specimen(name, labels, body.landmarks(), example, grey, (), covariates))
    return specimens


class _Organ:
    """A star-shaped body: an ellipsoid with lobes."""

    def __init__(self, random: np.random.Generator, bump: float, size: float) -> None:
        directions, heights, widths = (
            np.array(part) for part in zip(*_LOBES.values(), strict=True)
        )
        directions = directions + random.normal(0, 0.04, directions.shape)
        self.directions = unit(np.vstack([directions, _BUMP_DIRECTION]))
        self.heights = np.append(heights * random.normal(1, 0.1, len(heights)), bump / size)
        self.widths = np.append(widths, _BUMP_WIDTH)
        self.axes = _AXES * random.normal(1, 0.025, 3)
        self.size = size * random.normal(1, 0.015)
        self.rotation = Rotation.from_rotvec(random.normal(0, 0.2, 3)).as_matrix()
        self.centre = random.normal(0, 3, 3)

    def landmarks(self) -> Landmarks:
        points = self.directions * self._radii(self.directions)[:, None]
        return Landmarks((*_LOBES, BUMP), points @ self.rotation.T + self.centre)

    def images(self, random: np.random.Generator) -> tuple[Image, Image]:
        """The label volume and a noisy grey image, on a grid with room to spare."""
        outline = unit(random.normal(size=(2000, 3)))
        outline = (outline * self._radii(outline)[:, None]) @ self.rotation.T
        corner = outline.min(axis=0) - 5 * _VOXEL
        shape = np.ceil(np.ptp(outline, axis=0) / _VOXEL).astype(int)[::-1] + 11
        offsets = np.moveaxis(np.indices(shape)[::-1], 0, -1) * _VOXEL + corner
        depth = self._radii(unit(offsets @ self.rotation)) - norms(offsets)
        grey = 90 + 50 * np.tanh(depth / _VOXEL) + random.normal(0, 6, depth.shape)
        to_world = np.diag([_VOXEL, _VOXEL, _VOXEL, 1])
        to_world[:3, 3] = corner + self.centre
        return Image((depth > 0).astype(np.uint8), to_world), Image(grey.astype(np.int16), to_world)

    def _radii(self, directions: Array) -> Array:
        lobes = np.exp((directions @ self.directions.T - 1) / self.widths**2) @ self.heights
        return self.size * (1 / norms(directions / self.axes) + lobes)
