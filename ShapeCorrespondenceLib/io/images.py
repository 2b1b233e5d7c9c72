"""Image files."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..damage import Unreadable
from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array, unit
from ..geometry.image import Image
from .files import reading, write_bytes
from .formats.pictures import parse_picture
from .formats.voxels import Volume, data_file
from .names import IMAGES, PICTURES, extension, known_extension

_LUMINANCE = np.array([0.2125, 0.7154, 0.0721], np.float32)
_FLATTEST_VOXEL = 1e-3  # The volume that unit vectors along a voxel's edges span.


def read_image(path: str | Path) -> Image:
    """A grey image in RAS, in mm if the file has a scale. Colours become their brightness."""
    path = Path(path)
    with reading(path):
        return grey_image(parse_volume(path))


def write_image(path: str | Path, image: Image) -> None:
    """Write a .nrrd, .nii.gz, .nii or .mha file."""
    from .formats.through_itk import volume_bytes

    if (end := extension(Path(path))) not in (".nrrd", ".nii.gz", ".nii", ".mha"):
        raise ShapeCorrespondenceError(f"Cannot write an image as {path}. Name it *.nrrd.")
    write_bytes(path, volume_bytes(image, end))


def parse_volume(path: Path, *, labels: bool = False) -> Volume:
    """An image file of any format, with `to_world` in mm. Call it within `reading`."""
    if known_extension(path, IMAGES) in PICTURES:
        return parse_picture(path, labels=labels)
    from .formats.through_itk import parse_volume_file

    volume = parse_volume_file(path)
    if not (np.isfinite(volume.to_world).all() and _spans_space(volume.to_world[:3, :3].T)):
        raise Unreadable("its header gives the voxels no size or no direction")
    return volume


def grey_image(volume: Volume) -> Image:
    """The grey values of a file's content. Those that are not numbers become 0."""
    values, layers = volume.values, volume.values.shape[-1]
    if layers not in (1, 3, 4):
        raise Unreadable(f"it has {layers} values per voxel, where one grey value is needed")
    values = values[..., 0] if layers == 1 else values[..., :3] @ _LUMINANCE
    if values.dtype.kind == "f":
        values = np.nan_to_num(values, copy=False, posinf=0, neginf=0)
    return Image(values, volume.to_world)


def with_data_file(path: Path) -> list[Path]:
    """A file, and the file of its voxels if it is a detached header."""
    try:
        data = data_file(path) if extension(path).endswith((".nhdr", ".mhd")) else None
    except (OSError, Unreadable):
        data = None  # Reading the image will say what is wrong.
    return [path, data] if data else [path]


def _spans_space(axes: Array) -> bool:
    return bool(abs(np.linalg.det(unit(axes))) > _FLATTEST_VOXEL)
