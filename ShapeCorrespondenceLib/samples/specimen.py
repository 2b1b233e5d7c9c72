"""One generated subject, with its known answer."""

from dataclasses import dataclass, field

import numpy as np

from ..geometry.curve import Curve
from ..geometry.image import Image
from ..geometry.landmarks import Landmarks
from ..geometry.plane import Plane
from ..geometry.shape import Shape


@dataclass(frozen=True, eq=False)
class Specimen:
    id: str
    shape: Shape | Image | dict[str, Shape | Image]
    """An outline, a mesh, or a label image; or one for each structure, by name."""
    truth: Landmarks = field(default_factory=Landmarks.missing)
    example: bool = False
    """Whether the study is given this subject's landmarks."""
    image: Image | None = None
    planes: tuple[Plane, ...] = ()
    covariates: dict[str, str] = field(default_factory=dict)
    curves: tuple[Curve, ...] = ()


def randoms(count: int, seed: int) -> list[np.random.Generator]:
    """Each subject's own random numbers, which do not depend on how many subjects there are."""
    return [np.random.default_rng([seed, index]) for index in range(count)]
