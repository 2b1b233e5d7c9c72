"""NRRD, NIfTI and MetaImage, read by ITK as Slicer reads them."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ...damage import Unreadable, Unsupported, decoding
from ...geometry.image import Image
from ...limits import check_limit
from ..delimited import whole_number
from ..files import hushed, open_unpacked
from ..frames import LPS_TO_RAS
from ..names import extension
from .cells import CUT_SHORT
from .voxels import LONGEST_HEADER, Volume, data_file, header_naming, header_unit, text_header

_FLIP = np.diag([*LPS_TO_RAS, 1])
_READERS = {
    ".nii": "NiftiImageIO",
    ".nii.gz": "NiftiImageIO",
    ".mha": "MetaImageIO",
    ".mhd": "MetaImageIO",
}
_NIFTI_UNITS = {1: 1000.0, 3: 0.001}
# ITK crashes on a very long NRRD field that is not free text, and hangs on a vast direction.
_FATAL_LINE = re.compile(
    r"(?m)^(?!#|content:|.*=).{900}|^(TransformMatrix|space directions).*(e\+?[1-9]\d\d|\d{100})"
)
_CHUNK = 2**16
_MOST_PACKED = 1100  # How many times smaller zlib can make data.


def parse_volume_file(path: Path) -> Volume:
    end, header = extension(path), text_header(path)
    if end.startswith(".mh"):
        _check_metaimage_header(header)
    if fatal := _FATAL_LINE.search(header):
        raise Unreadable(f"its header is damaged at '{fatal[0][:40]}'")
    sitk.ProcessObject.GlobalWarningDisplayOff()
    reader = sitk.ImageFileReader()
    reader.SetImageIO(_READERS.get(end, "NrrdImageIO"))
    with _opening(reader, path, header_only=True), hushed():
        reader.ReadImageInformation()
    _check_complete(path, reader, header)
    with _opening(reader, path):
        image = reader.Execute()
    with decoding():
        fields = {key: image.GetMetaData(key) for key in image.GetMetaDataKeys()}
    if end.startswith(".nii"):
        # ITK has already converted to mm.
        return _volume(image, fields, _NIFTI_UNITS.get(int(fields["xyzt_units"]) & 7, 1.0), 1.0)
    scale = header_unit(header)
    return _volume(image, fields, scale, scale or 1.0)


def volume_bytes(image: Image, end: str) -> bytes:
    """A compressed file with the extension `end`."""
    values = image.values.astype(np.uint8) if image.values.dtype == bool else image.values
    written, to_lps = sitk.GetImageFromArray(values, isVector=False), _FLIP @ image.to_world
    written.SetSpacing(image.spacing.tolist())
    written.SetDirection((to_lps[:3, :3] / image.spacing).ravel().tolist())
    written.SetOrigin(to_lps[:3, 3].tolist())
    with _plain_folder() as folder:
        path = Path(folder, f"image{end}")
        try:
            sitk.WriteImage(written, str(path), useCompression=True, compressionLevel=1)
        except RuntimeError as error:
            raise OSError(f"Cannot write to {Path(folder).parent}") from error
        return path.read_bytes()


@contextmanager
def _opening(
    reader: sitk.ImageFileReader, path: Path, *, header_only: bool = False
) -> Iterator[None]:
    with _under_plain_name(path, header_only=header_only) as name:
        reader.SetFileName(str(name))
        try:
            yield
        except RuntimeError as error:
            cause = str(error).strip().splitlines()[-1].rpartition("): ")[2]
            cause = cause.replace(str(name), path.name)
            raise Unreadable(f"it is damaged or cut short ({cause.strip()})") from error


def _volume(
    image: sitk.Image, fields: dict[str, str], scale: float | None, factor: float
) -> Volume:
    rank, sizes = image.GetDimension(), (*image.GetSize(), 1)[:3]
    axes = np.reshape(image.GetDirection(), (rank, rank)) * image.GetSpacing()
    to_lps, space = np.eye(4), min(rank, 3)
    to_lps[:space, :space], to_lps[:space, 3] = axes[:3, :3], image.GetOrigin()[:3]
    if rank == 2:
        to_lps[2, 2] = min(image.GetSpacing())
    to_lps[:3] *= factor
    values = sitk.GetArrayFromImage(image)
    if values.dtype.kind == "c":
        raise Unsupported("its voxels are complex numbers")
    # Segmentations from 2016 have their layers as a fourth dimension.
    values = np.moveaxis(values, 0, -1) if rank > 3 else values
    return Volume(values.reshape(*sizes[::-1], -1), _FLIP @ to_lps, scale, fields, rank > 3)


def _check_complete(path: Path, reader: sitk.ImageFileReader, header: str) -> None:
    """ITK takes the memory that a header asks for, and pads NIfTI and MetaImage with zeros."""
    count = prod(reader.GetSize()) * reader.GetNumberOfComponents()
    check_limit("voxels", count)
    if not count:
        raise Unreadable("it has no voxels")
    end, data = extension(path), data_file(path) or path
    if reader.GetPixelID() == sitk.sitkUnknown:
        raise Unreadable("its voxels are of an unknown type")
    size = count * sitk.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent()
    if end.startswith(".nii"):
        # A scaled image is read as floats, whatever the file holds.
        size = prod(reader.GetSize()) * int(reader.GetMetaData("bitpix")) // 8
        with open_unpacked(path) as file, decoding():
            held = file.seek(0, os.SEEK_END) - max(float(reader.GetMetaData("vox_offset")), 352)
    elif end.startswith(".mh"):
        held = _metaimage_bytes(data, len(header) if data == path else 0, header, size)
    else:
        held = data.stat().st_size * (_MOST_PACKED if "encoding: raw" not in header else 1)
    if held < size and "encoding: bz" not in header:
        raise Unreadable(CUT_SHORT)


def _check_metaimage_header(header: str) -> None:
    """ITK passes over a line that it cannot make out, and then misreads the voxels."""
    lines = [
        re.fullmatch(r"\s*([^=]*?)\s*=(.*)", line) for line in header.split("\n") if line.strip()
    ]
    stated = {line[1]: line[2].strip().lower() for line in lines if line}
    packed = stated.get("CompressedData", "false")
    if stated.get("BinaryData") == "false":
        raise Unsupported("it is a MetaImage with its voxels as text")
    if not (
        all(lines)
        and stated.get("NDims") in ("2", "3", "4")
        and stated.get("BinaryData", "true") == "true"
        and (packed == "true" or (packed == "false" and "CompressedDataSize" not in stated))
    ):
        raise Unreadable("it has no sound MetaImage header for binary data in 2 or 3 dimensions")


def _metaimage_bytes(data: Path, start: int, header: str, size: int) -> int:
    stored = data.stat().st_size - start
    if not re.search(r"(?m)^\s*CompressedData\s*=\s*[Tt1]", header):
        return stored
    stated = re.search(r"CompressedDataSize\s*=(.*)", header)
    if (whole_number(stated[1]) if stated else stored + start) != stored:
        raise Unreadable(CUT_SHORT)
    with data.open("rb") as file, decoding():
        file.seek(start)
        unpacker = zlib.decompressobj(zlib.MAX_WBITS + 32)
        held = sum(len(unpacker.decompress(part)) for part in iter(lambda: file.read(_CHUNK), b""))
    if held > size:
        raise Unreadable("it has more voxels than its header states")
    return held if unpacker.eof else 0


def _plain_folder() -> tempfile.TemporaryDirectory[str]:
    # On Windows the temporary folder is named after the user, who may have any name.
    plain = tempfile.gettempdir().isascii() or os.name != "nt"
    return tempfile.TemporaryDirectory(
        dir=None if plain else Path(os.environ["SYSTEMROOT"], "Temp")
    )


@contextmanager
def _under_plain_name(path: Path, *, header_only: bool = False) -> Iterator[Path]:
    """The file or a copy: ITK needs ASCII paths on Windows, and extensions in lower case."""
    data = data_file(path)
    if f"{path}{data}".isascii() and path.name.endswith(extension(path)):
        yield path
        return
    with _plain_folder() as folder:
        copy = Path(folder, f"copy-of-image{extension(path)}")
        voxels = copy.with_name("voxels.raw") if data else copy
        if data:
            copy.write_bytes(header_naming(path, voxels.name))
        if header_only:
            with (data or path).open("rb") as file:
                voxels.write_bytes(file.read(LONGEST_HEADER))
        else:
            shutil.copyfile(data or path, voxels)
        yield copy
