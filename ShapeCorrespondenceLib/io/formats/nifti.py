"""NIfTI-1 and NIfTI-2, in one file."""

from __future__ import annotations

import gzip
import struct
from pathlib import Path
from typing import Any

import numpy as np

from ...geometry.arrays import Array
from ..frames import LPS_TO_RAS
from .voxels import Volume, read_voxels

_TYPES = {
    2: "u1",
    4: "i2",
    8: "i4",
    16: "f4",
    64: "f8",
    256: "i1",
    512: "u2",
    768: "u4",
    1024: "i8",
    1280: "u8",
}
_MILLIMETRES = {1: 1000.0, 3: 0.001}
# The header's size -> each field's offset and layout.
_LAYOUTS = {
    348: {
        "dim": (40, "8h"),
        "datatype": (70, "h"),
        "pixdim": (76, "8f"),
        "vox_offset": (108, "f"),
        "scl": (112, "2f"),
        "xyzt_units": (123, "B"),
        "codes": (252, "2h"),
        "qform": (256, "6f"),
        "srow": (280, "12f"),
    },
    540: {
        "datatype": (12, "h"),
        "dim": (16, "8q"),
        "pixdim": (104, "8d"),
        "vox_offset": (168, "q"),
        "scl": (176, "2d"),
        "codes": (344, "2i"),
        "qform": (352, "6d"),
        "srow": (400, "12d"),
        "xyzt_units": (500, "i"),
    },
}
_SCANNER = 1  # The code of a transform to the scanner's own coordinates.


def parse_nifti(path: Path) -> Volume:
    with path.open("rb") as file:
        stream: Any = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
        header, order = _read_header(stream)
        (code,), (rank, *sizes) = header["datatype"], header["dim"]
        if code not in _TYPES or not 2 <= rank <= len(sizes):
            raise ValueError(f"it is not a grey or label image (type {code}, {rank} dimensions)")
        stream.seek(max(int(header["vox_offset"][0]), stream.tell() + 4))
        values = read_voxels(stream, np.dtype(order + _TYPES[code]), sizes[:rank])
    grid = (*sizes[:rank], 1)[2::-1]
    values = np.moveaxis(values.reshape(-1, *grid), 0, -1)
    slope, intercept = np.nan_to_num(header["scl"])
    if slope and (slope, intercept) != (1, 0):
        values = values.astype(np.float32) * np.float32(slope) + np.float32(intercept)
    return Volume(values, _to_world(header), _MILLIMETRES.get(header["xyzt_units"][0] & 7, 1.0))


def _read_header(stream: Any) -> tuple[dict[str, tuple[Any, ...]], str]:
    start = stream.read(4)
    for size, layout in _LAYOUTS.items():
        for order in "<>":
            if start == struct.pack(f"{order}i", size):
                data = start + stream.read(size - 4)
                if len(data) == size:
                    return {
                        name: struct.unpack_from(order + form, data, offset)
                        for name, (offset, form) in layout.items()
                    }, order
    raise ValueError("it has no complete NIfTI header")


def _to_world(header: dict[str, tuple[Any, ...]]) -> Array:
    """The transform that ITK, and so Slicer, chooses: landmarks were placed against it."""
    qform_code, sform_code = header["codes"]
    spacing = np.array([abs(step) or 1.0 for step in header["pixdim"][1:4]])
    sform = np.vstack([np.reshape(header["srow"], (3, 4)), [0, 0, 0, 1]])
    if sform_code > 0 and (qform_code <= 0 or (sform_code == _SCANNER and _is_square(sform))):
        return sform
    matrix = np.diag([*(spacing * LPS_TO_RAS), 1])
    if qform_code > 0:
        from scipy.spatial.transform import Rotation

        vector = np.array(header["qform"][:3])
        rest = 1 - vector @ vector
        # As in the reference library, what is left of a half turn by rounding counts as nothing.
        rotation = Rotation.from_quat([*vector, np.sqrt(rest) if rest > 1e-7 else 0]).as_matrix()
        matrix[:3, :3] = rotation * spacing * [1, 1, -1 if header["pixdim"][0] < 0 else 1]
        matrix[:3, 3] = header["qform"][3:]
    return matrix


def _is_square(matrix: Array) -> bool:
    axes = matrix[:3, :3] / np.linalg.norm(matrix[:3, :3], axis=0)
    return np.allclose(axes.T @ axes, np.eye(3), atol=1e-4)
