"""A ball-and-socket joint as label volumes, in two groups that differ by a thin patch, in mm."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.spatial.transform import Rotation

from ..geometry.arrays import Array, norms, unit
from ..geometry.curve import Curve
from ..geometry.image import Image
from ..geometry.landmarks import Landmarks
from .specimen import Specimen, randoms

PATCH = "patch"
"""The landmark on the outside of the socket, at the centre of the patients' thin patch."""
WALL, GAP = 5.0, 3.0
"""The usual thickness of the socket's wall, and its distance from the ball."""

_HEAD = 13.0
_OPENING = np.radians(75)  # From the socket's pole to its rim.
_PATCH_DIRECTION, _PATCH_WIDTH = unit(np.array([-0.45, -0.35, 0.8])), 0.25
# Each limb is a rod with round ends: its start, its end and its radius.
_LIMBS = {
    "socket": (((17, 0, 11), (34, 2, 24), 4.0), ((-4, 18, 9), (-7, 28, 11), 3.0)),
    "ball": (
        ((0, 0, 0), (0, 10, -20), 6.5),
        ((0, 12, -19), (0, 13, -52), 6.0),
        ((0, 13, -27), (11, 14, -29), 3.5),
    ),
}
_TIPS = {"wing": ("socket", 0), "spine": ("socket", 1), "foot": ("ball", 1), "spur": ("ball", 2)}
_VOXEL, _BLEND = 1.0, 0.6
_EXAMPLES = 5


def joint(count: int = 16, seed: int = 0, thinning: float = 2.0) -> list[Specimen]:
    """The structures "ball" and "socket", each subject in its own pose. Five are examples.

    Subjects alternate between the groups "control" and "patient". At the centre of a patient's
    patch the wall is thinner by `thinning`, in mm. The ball is swung about its centre by the
    covariate `flexion`, in degrees. Examples also have the socket's rim, as a closed curve.
    """
    specimens = []
    for index, random in enumerate(randoms(count, seed)):
        patient = index % 2 == 1
        flexion = int(random.integers(-20, 21))
        body = _Joint(random, thinning * patient, flexion)
        specimens.append(
            Specimen(
                f"joint{index + 1:02}",
                {name: body.mask(name) for name in _LIMBS},
                body.landmarks(),
                index < _EXAMPLES,
                covariates={"group": "patient" if patient else "control", "flexion": str(flexion)},
                curves=(body.rim(),),
            )
        )
    return specimens


class _Joint:
    """Each bone is where its signed distance is negative. The joint's centre is the origin."""

    def __init__(self, random: np.random.Generator, thinning: float, flexion: float) -> None:
        self.head, self.thinning = _HEAD * random.normal(1, 0.02), thinning
        self.wall = WALL + random.normal(0, 0.1)
        self.middle = self.head + GAP + self.wall / 2
        self.limbs = {
            name: [
                (np.array(start), end + random.normal(0, 0.7, 3), radius * random.normal(1, 0.03))
                for start, end, radius in limbs
            ]
            for name, limbs in _LIMBS.items()
        }
        scan, self.centre = Rotation.from_rotvec(random.normal(0, 0.15, 3)), random.normal(0, 3, 3)
        swing = Rotation.from_euler("y", flexion, degrees=True)
        self.poses = {"socket": scan, "ball": scan * swing}

    def landmarks(self) -> Landmarks:
        points = []
        for name, row in _TIPS.values():
            start, end, radius = self.limbs[name][row]
            points.append(self._in_scan(name, end + radius * unit(end - start)))
        outside = self.middle + self.wall / 2 - self.thinning
        points.append(self._in_scan("socket", outside * _PATCH_DIRECTION))
        return Landmarks((*_TIPS, PATCH), np.array(points))

    def rim(self) -> Curve:
        around = np.linspace(0, 2 * np.pi, 24, endpoint=False)
        crest = (self.middle + 0.5j * self.wall) * np.exp(1j * _OPENING)
        ring = np.outer(np.exp(1j * around), [crest.imag, -1j * crest.imag, 0]).real
        return Curve("rim", self._in_scan("socket", ring + np.array([0, 0, crest.real])), True)

    def mask(self, name: str) -> Image:
        """A label volume, on a grid with room to spare."""
        core: Callable[[Array], Array] = self._cup if name == "socket" else self._ball
        ends = self.poses[name].apply([end for _, end, _ in self.limbs[name]])
        reach = self.middle + self.wall if name == "socket" else self.head + 2
        low, high = np.minimum(ends.min(0) - 10, -reach), np.maximum(ends.max(0) + 10, reach)
        shape = np.ceil((high - low) / _VOXEL).astype(int)[::-1] + 1
        offsets = np.moveaxis(np.indices(shape)[::-1], 0, -1) * _VOXEL + low
        points = offsets @ self.poses[name].as_matrix()
        distances = [core(points), *(_rod(points, *limb) for limb in self.limbs[name])]
        inside = np.exp(-np.array(distances) / _BLEND).sum(axis=0) > 1
        to_world = np.diag([_VOXEL, _VOXEL, _VOXEL, 1])
        to_world[:3, 3] = low + self.centre
        return Image(inside.astype(np.uint8), to_world)

    def _ball(self, points: Array) -> Array:
        return norms(points) - self.head

    def _cup(self, points: Array) -> Array:
        # In a plane through its axis, the cup's middle is an arc.
        section = points[..., 2] + 1j * norms(points[..., :2])
        arc = self.middle * np.exp(1j * np.minimum(np.angle(section), _OPENING))
        patch = np.exp((unit(points) @ _PATCH_DIRECTION - 1) / _PATCH_WIDTH**2)
        worn = np.abs(section) - self.middle - self.wall / 2 + self.thinning * patch
        return np.maximum(np.abs(section - arc) - self.wall / 2, worn)

    def _in_scan(self, name: str, points: Array) -> Array:
        return self.poses[name].apply(points) + self.centre


def _rod(points: Array, start: Array, end: Array, radius: float) -> Array:
    along = np.clip((points - start) @ (end - start) / np.sum((end - start) ** 2), 0, 1)
    return norms(points - start - along[..., None] * (end - start)) - radius
