"""GIFTI, FreeSurfer's surfaces and volumes, and the NIfTI files that ITK refuses. All are RAS."""

from __future__ import annotations

import gzip
import os
from math import prod
from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from ...damage import Unreadable, Unsupported, decoding
from ...limits import check_limit
from ..files import hushed, open_unpacked
from ..names import FREESURFER_TRIANGLES, MGH, extension
from .cells import CUT_SHORT, Mesh
from .voxels import Volume

_SURFACE_AXES = np.array([[-1, 0, 0], [0, 0, 1], [0, -1, 0]])  # Of FreeSurfer's own coordinates.
_NIFTI_UNITS = {"meter": 1000.0, "micron": 0.001}
_NIFTI_2 = (b"\x1c\x02\0\0", b"\0\0\x02\x1c")  # The size of its header, in either byte order.


def parse_gifti(path: Path) -> Mesh:
    with hushed(), decoding(), open_unpacked(path) as file:
        image: Any = nibabel.GiftiImage.from_stream(file)
        if image is None:
            raise Unreadable("it is not GIFTI")
        points, triangles = map(image.get_arrays_from_intent, ("pointset", "triangle"))
    if len(points) != 1 or len(triangles) != 1:
        raise Unsupported(
            "it is a GIFTI file of values, or of several surfaces, not of one surface"
        )
    arrays = [np.asarray(found[0].data) for found in (points, triangles)]
    if any(array.shape[1:] != (3,) for array in arrays):
        raise Unreadable("its points or triangles are not rows of three")
    return Mesh(arrays[0], arrays[1].astype(np.intp), "RAS")


def parse_freesurfer(path: Path) -> Mesh:
    """A surface in the scanner's coordinates, as the volumes that it was made from are."""
    with path.open("rb") as file:
        if file.read(3) != FREESURFER_TRIANGLES:
            raise Unsupported("it is not one of FreeSurfer's binary surfaces of triangles")
        for _ in range(2):  # A comment, and a blank line.
            file.readline()
        vertices, faces = (int.from_bytes(file.read(4)) for _ in range(2))
        if file.tell() + 12 * (vertices + faces) > path.stat().st_size:
            raise Unreadable(CUT_SHORT)
    check_limit("vertices", vertices)
    with hushed(), decoding():
        points, triangles, scan = nibabel.freesurfer.read_geometry(path, read_metadata=True)
        # Its head is (2, 1, 20) if the points are the scanner's already.
        if scan and scan["valid"].startswith("1") and list(scan["head"]) != [2, 1, 20]:
            axes = np.column_stack([scan["xras"], scan["yras"], scan["zras"]])
            points = points @ (axes @ _SURFACE_AXES.T).T + scan["cras"]
    return Mesh(points, triangles.astype(np.intp), "RAS")


def parse_voxels(path: Path) -> Volume:
    """An MGH or NIfTI volume on the grid that it states, even if that is sheared."""
    with path.open("rb") as raw, hushed(), decoding():
        packed = raw.read(2) == b"\x1f\x8b"
        raw.seek(0)
        file: Any = gzip.GzipFile(fileobj=raw) if packed else raw
        mgh = extension(path) in MGH
        nifti = nibabel.Nifti2Image if file.read(4) in _NIFTI_2 else nibabel.Nifti1Image
        file.seek(0)
        image: Any = (nibabel.MGHImage if mgh else nifti).from_stream(file)
        sizes = [int(size) for size in image.shape]
        check_limit("voxels", prod(sizes))
        if min(sizes) < 1 or image.get_data_dtype().kind not in "uif":
            raise Unreadable("it has no voxels of real numbers")
        if prod(sizes) * image.get_data_dtype().itemsize > file.seek(0, os.SEEK_END):
            raise Unreadable(CUT_SHORT)
        values = np.array(image.dataobj).reshape((*[*sizes, 1, 1][:3], -1), order="F")
        scale = 1.0 if mgh else _NIFTI_UNITS.get(image.header.get_xyzt_units()[0], 1.0)
    values = np.ascontiguousarray(values.transpose(2, 1, 0, 3), values.dtype.newbyteorder("="))
    return Volume(values, np.diag([scale, scale, scale, 1]) @ image.affine, scale, series=True)
