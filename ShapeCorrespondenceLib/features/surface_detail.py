"""The fine shape and appearance features among which a surface landmark's detector chooses."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..core.parameters import SurfaceParameters
from ..geometry.arrays import Array, unit
from ..geometry.image import Image
from ..geometry.similarity import Similarity
from ..geometry.surface import Surface
from .surface_cloud import Cloud, cloud_of
from .surface_shape import KINDS, diffused, shape_features, standardised

_BOUNDARY_REACH = 0.2  # In RMS radii.
_SCALES = ("the finest", "a fine", "a medium", "a coarse")
_DEPTHS = ("deep inside", "just inside", "at", "just outside", "far outside")
NAMES = (
    *(f"{kind} at {scale} scale" for scale in _SCALES for kind in KINDS),
    "closeness to an open edge",
    *(f"intensity {depth} the surface" for depth in _DEPTHS),
)
"""The columns of `Detail.features`."""


@dataclass(frozen=True, eq=False)
class Detail:
    """A surface in small patches, in its own frame."""

    cloud: Cloud
    facing: Array
    """(n, 3): normals, smoothed a little."""
    features: Array
    """(n, `NAMES`). Without an image, the intensities are NaN."""


def detail_of(
    surface: Surface,
    image: Image | None,
    frame: Similarity,
    count: int,
    parameters: SurfaceParameters,
) -> Detail:
    """About `count` patches, in the coordinates that `frame` maps from."""
    cloud = cloud_of(surface, frame, count)
    shape = shape_features(cloud, parameters.detail_steps).reshape(len(cloud.points), -1)
    (normals,) = diffused(cloud, cloud.normals, [2])
    facing = unit(normals.astype(float))
    features = [
        shape,
        _boundary_closeness(cloud),
        _intensities(cloud, facing, image, frame, parameters),
    ]
    return Detail(cloud, facing, np.column_stack(features))


def _boundary_closeness(cloud: Cloud) -> Array:
    """1 on an open edge, and a half at `_BOUNDARY_REACH` from one."""
    distances = cKDTree(cloud.points[cloud.boundary > 0]).query(cloud.points)[0]
    return 1 / (1 + distances / _BOUNDARY_REACH)


def _intensities(
    cloud: Cloud,
    facing: Array,
    image: Image | None,
    frame: Similarity,
    parameters: SurfaceParameters,
) -> Array:
    """Profiles along the normals, standardised so that the image's range does not matter."""
    if image is None:
        return np.full((len(facing), len(parameters.image_depths)), np.nan)
    depths = cloud.cell * np.array(parameters.image_depths)
    values = image.sample(frame(cloud.points[:, None] + depths[:, None] * facing[:, None]))
    floor = 1e-6 * np.abs(values).max() or 1.0
    values = standardised(values.ravel(), cloud.areas.repeat(len(depths)), floor=floor)
    (smooth,) = diffused(cloud, values.reshape(len(facing), -1), [1])
    return smooth
