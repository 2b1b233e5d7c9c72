"""MetaImage: .mha, and .mhd with its data in one other file."""

from __future__ import annotations

import io
import zlib
from contextlib import ExitStack
from math import prod
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ...geometry.arrays import Array
from ...limits import check_limit
from ..frames import LPS_TO_RAS
from .voxels import LONGEST_HEADER, Volume, data_file, placement, read_voxels

_TYPES = {
    "MET_CHAR": "i1",
    "MET_UCHAR": "u1",
    "MET_SHORT": "i2",
    "MET_USHORT": "u2",
    "MET_INT": "i4",
    "MET_UINT": "u4",
    "MET_LONG": "i4",
    "MET_ULONG": "u4",
    "MET_LONG_LONG": "i8",
    "MET_ULONG_LONG": "u8",
    "MET_FLOAT": "f4",
    "MET_DOUBLE": "f8",
}


def parse_metaimage(path: Path) -> Volume:
    with ExitStack() as files:
        file: BinaryIO = files.enter_context(path.open("rb"))
        header = _read_header(file)
        if name := _data_name(header):
            file = files.enter_context(data_file(path, name).open("rb"))
        sizes = [int(size) for size in header["DimSize"].split()]
        if (rank := len(sizes)) not in (2, 3):
            raise ValueError(f"it has {rank} dimensions")
        values = _read_values(file, header, [int(header.get("ElementNumberOfChannels", 1)), *sizes])

    def numbers(default: Array, *names: str) -> Array:
        text = next((header[name] for name in names if name in header), None)
        return default if text is None else np.array(text.split(), float).reshape(default.shape)

    spacing = numbers(np.ones(rank), "ElementSpacing", "ElementSize")
    axes = numbers(np.eye(rank), "TransformMatrix", "Orientation", "Rotation") * spacing[:, None]
    origin = numbers(np.zeros(rank), "Offset", "Origin", "Position")
    return Volume(values if rank == 3 else values[None], placement(axes, origin, LPS_TO_RAS))


def detached_data(path: Path) -> str | None:
    """The name of the file that a header's voxels are in, if they are not attached."""
    with path.open("rb") as file:
        return _data_name(_read_header(file))


def _data_name(header: dict[str, str]) -> str | None:
    return None if header["ElementDataFile"].upper() == "LOCAL" else header["ElementDataFile"]


def _read_header(file: BinaryIO) -> dict[str, str]:
    header: dict[str, str] = {}
    while "ElementDataFile" not in header:
        if not (line := file.readline(LONGEST_HEADER)) or file.tell() > LONGEST_HEADER:
            raise ValueError("it has no complete MetaImage header")
        name, _, value = line.decode(errors="replace").partition("=")
        header[name.strip()] = value.strip()
    return header


def _read_values(file: BinaryIO, header: dict[str, str], sizes: list[int]) -> Array:
    stated = {name for name, value in header.items() if value.lower() in ("true", "1")}
    if "BinaryData" in header and "BinaryData" not in stated:
        raise ValueError("its voxels are text, where binary data are needed")
    big = stated & {"BinaryDataByteOrderMSB", "ElementByteOrderMSB"}
    kind = np.dtype((">" if big else "<") + _TYPES[header["ElementType"]])
    check_limit("voxels", prod(sizes))
    size = prod(sizes) * kind.itemsize
    if skip := int(header.get("HeaderSize", 0)):
        # A size of -1 says that the data end with the file.
        file.seek(*((-size, 2) if skip < 0 else (skip, 0)))
    if "CompressedData" in stated:
        either_wrapper = zlib.MAX_WBITS + 32
        file = io.BytesIO(zlib.decompressobj(either_wrapper).decompress(file.read(), max(size, 1)))
    return read_voxels(file, kind, sizes)
