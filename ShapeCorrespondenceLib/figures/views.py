"""The sides from which a shape is drawn."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array, as_points, unit
from ..geometry.point_set import PointSet
from ..geometry.shape import Shape
from ..geometry.surface import Surface

SIDES = {
    "anterior": (0, 1, 0),
    "posterior": (0, -1, 0),
    "left": (-1, 0, 0),
    "right": (1, 0, 0),
    "superior": (0, 0, 1),
    "inferior": (0, 0, -1),
}
"""The direction from the shape to the eye, in RAS."""


@dataclass(frozen=True, eq=False)
class View:
    """A parallel projection."""

    name: str
    axes: Array
    """(3, 3). The rows point to the right, upward, and to the eye."""

    @classmethod
    def towards(cls, name: str, eye: Array) -> View:
        """Superior is up, or anterior when seen from above or below, as in Slicer."""
        eye = unit(np.asarray(eye, float))
        right = unit(np.cross((0, 1, 0) if abs(eye[2]) > 0.99 else (0, 0, 1), eye))
        return cls(name, np.array([right, np.cross(eye, right), eye]))

    def __call__(self, points: Array) -> Array:
        """Points or vectors, (n, 2 or 3), along the view's axes, (n, 3)."""
        return as_points(points) @ self.axes.T


FLAT = {"y-down": View("", np.diag([-1.0, 1, -1])), "y-up": View("", np.diag([-1.0, -1, 1]))}
"""For shapes in a plane, by the way that their files' y runs. Slicer shows pictures y-down."""


@dataclass(frozen=True)
class Sides:
    """The views that the user asked for, if any, and how to turn them on the page."""

    asked: Sequence[str] = ()
    degrees: float = 0
    """Anticlockwise."""
    y_up: bool = False

    def choose(self, shape: Shape, most: int) -> list[View]:
        """Those asked for, or else the `most` sides that show the most. A plane has one."""
        cosine, sine = np.cos(np.radians(self.degrees)), np.sin(np.radians(self.degrees))
        turn = np.array([(cosine, -sine, 0), (sine, cosine, 0), (0, 0, 1)])
        return [View(view.name, turn @ view.axes) for view in self._upright(shape, most)]

    def _upright(self, shape: Shape, most: int) -> list[View]:
        if is_flat(shape):
            name = "+".join(self.asked).lower() or ("y-up" if self.y_up else "y-down")
            if name not in FLAT:
                raise ShapeCorrespondenceError(
                    "These shapes lie in a plane, so they have no sides. Give the view y-up or "
                    "y-down, for the way that y runs in their files."
                )
            return [FLAT[name]]
        sides = [read_view(side) for side in self.asked or SIDES]
        if self.asked or (most >= len(sides) and shape.kind == "surface"):
            return sides
        areas = np.array([_area(shape, view) for view in sides]).reshape(3, 2)
        # The two sides of a closed shape show the same area, but for rounding.
        better = areas[:, 1] > 1.05 * areas[:, 0]
        return [sides[2 * axis + better[axis]] for axis in np.argsort(-areas.max(axis=1))[:most]]


def is_flat(shape: Shape) -> bool:
    return shape.flat if isinstance(shape, PointSet) else shape.kind == "contour"


def read_view(text: str) -> View:
    """The view that "left", "left+superior" or, to rename it, "buccal=left" stands for."""
    name, _, sides = text.rpartition("=")
    words = [word.strip().lower() for word in sides.split("+")]
    if not set(words) <= SIDES.keys() or not (eye := np.sum([SIDES[x] for x in words], 0)).any():
        raise ShapeCorrespondenceError(
            f"There is no view '{sides}'. Use {', '.join(SIDES)}; or join neighbouring sides, as "
            "in left+superior."
        )
    return View.towards(name.strip() or " and ".join(words).capitalize(), eye)


def _area(shape: Shape, view: View) -> float:
    if isinstance(shape, Surface) and len(shape.triangles):
        return np.maximum(shape.area_vectors @ view.axes[2], 0).sum()
    return np.nanstd(view(shape.points)[:, :2], axis=0).prod()
