"""Image files."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..damage import Unreadable, Unsupported, decoding
from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array, unit
from ..geometry.image import Image
from .files import file_hash, open_unpacked, reading, write_bytes
from .formats.gltf import buffer_files
from .formats.pictures import parse_picture
from .formats.voxels import Volume, data_file
from .names import DICOM, IMAGES, MGH, PICTURES, extension, known_extension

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
    volume = _parse_voxels(path)
    if not (np.isfinite(volume.to_world).all() and _spans_space(volume.to_world[:3, :3].T)):
        raise Unreadable("its header gives the voxels no size or no direction")
    return volume


def _parse_voxels(path: Path) -> Volume:
    end = extension(path)
    if end in DICOM:
        from .formats.dicom_seg import parse_dicom_seg

        return parse_dicom_seg(path)
    if end not in MGH:
        from .formats.through_itk import parse_volume_file

        try:
            return parse_volume_file(path)
        except Unreadable as error:
            # ITK takes neither a sheared grid nor NIfTI-2, though both are sound.
            if not (end.startswith(".nii") and ("orthonormal" in str(error) or _is_nifti_2(path))):
                raise
    from .formats.through_nibabel import parse_voxels

    return parse_voxels(path)


def _is_nifti_2(path: Path) -> bool:
    with decoding(), open_unpacked(path) as file:
        return file.read(8)[4:7] == b"n+2"


def grey_image(volume: Volume) -> Image:
    """The grey values of a file's content. Those that are not numbers become 0.

    Of several channels or times, it is the first.
    """
    values, layers = volume.values, 1 if volume.series else volume.values.shape[-1]
    if layers not in (1, 3, 4):
        raise Unsupported(f"it has {layers} values per voxel, where one grey value is needed")
    values = values[..., 0] if layers == 1 else values[..., :3] @ _LUMINANCE
    return Image(np.nan_to_num(values, copy=False, posinf=0, neginf=0), volume.to_world)


def with_data_file(path: Path) -> list[Path]:
    """A file, and those of its numbers if it is only a header."""
    try:
        if extension(path) in (".gltf", ".glb"):
            return [path, *filter(Path.is_file, buffer_files(path).values())]
        data = data_file(path) if extension(path).endswith((".nhdr", ".mhd")) else None
    except (OSError, Unreadable):
        data = None  # Reading the image will say what is wrong.
    return [path, data] if data else [path]


def input_hash(path: Path) -> str:
    """The SHA-256 of a file, together with its detached data if it is an image's header."""
    with reading(path):
        return file_hash(*with_data_file(path))


def _spans_space(axes: Array) -> bool:
    return bool(abs(np.linalg.det(unit(axes))) > _FLATTEST_VOXEL)
