"""DICOM Segmentation objects, decoded by pydicom, as a segmentation in layers like Slicer's."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pydicom

from ...damage import Unreadable, Unsupported, decoding
from ...geometry.arrays import Array, norms
from ...limits import check_limit
from ..files import hushed
from ..frames import LPS_TO_RAS
from .voxels import Volume

_SAME_SLICE = 0.01  # Of a pixel: positions are written with few digits.
_FEW_GAPS = 3
_OFF_GRID = 0.25  # Of a voxel.


def parse_dicom_seg(path: Path) -> Volume:
    with hushed(), decoding(), path.open("rb") as file:
        data = pydicom.dcmread(file, force=True)
        if "Modality" not in data:
            raise Unreadable("it has no complete DICOM header")
        if data.Modality != "SEG":
            raise Unsupported(f"it is DICOM of the kind {data.Modality}, and not a DICOM SEG")
        slices, to_lps = _grid(data)
        sizes = int(slices.max()) + 2, int(data.Rows), int(data.Columns)
        check_limit("voxels", max(sizes[0], len(slices)) * sizes[1] * sizes[2])
        layers, fields = _layers(data, _frames(data, (len(slices), *sizes[1:])), slices, sizes)
    return Volume(np.stack(layers, axis=-1), np.diag([*LPS_TO_RAS, 1]) @ to_lps, 1.0, fields)


def _frames(data: Any, sizes: tuple[int, ...]) -> Array:
    try:
        return data.pixel_array.reshape(sizes)
    except (RuntimeError, NotImplementedError) as error:
        syntax = data.file_meta.TransferSyntaxUID
        if syntax.is_compressed:
            raise Unsupported(f"its voxels are compressed as {syntax.name}") from error
        raise


def _per_frame(data: Any, sequence: str, keyword: str) -> list[Any]:
    """An attribute of every frame, which may be stated once for all."""
    shared = data.get("SharedFunctionalGroupsSequence") or [{}]
    frames = data.get("PerFrameFunctionalGroupsSequence") or [{}]
    groups = (frame.get(sequence) or shared[0].get(sequence) or [{}] for frame in frames)
    return [group[0].get(keyword) for group in groups]


def _grid(data: Any) -> tuple[Array, Array]:
    """Each frame's slice, and the transform of the voxels to LPS.

    Empty slices are left out of such files, so one is added at each end: the scan went on.
    """
    stated = (
        _per_frame(data, "PlanePositionSequence", "ImagePositionPatient"),
        _per_frame(data, "PlaneOrientationSequence", "ImageOrientationPatient"),
        _per_frame(data, "PixelMeasuresSequence", "PixelSpacing"),
    )
    if any(value is None for values in stated for value in values):
        raise Unsupported("its frames have no position in a patient, as those of a slide have not")
    positions, directions, spacings = (np.array(values, float) for values in stated)
    if max(np.ptp(directions, axis=0).max(), np.ptp(spacings, axis=0).max()) > 1e-3:
        raise Unsupported("its frames are not parallel slices with one size of pixel")
    in_plane = directions[0].reshape(2, 3) * spacings[0][::-1, None]
    normal = np.cross(*directions[0].reshape(2, 3))
    heights = positions @ normal
    first, last = positions[heights.argmin()], positions[heights.argmax()]
    gaps = np.diff(np.sort(heights))
    gaps = gaps[gaps > _SAME_SLICE * spacings.min()]
    between, thickness = (
        abs(float(_per_frame(data, "PixelMeasuresSequence", keyword)[0] or 0))
        for keyword in ("SpacingBetweenSlices", "SliceThickness")
    )
    step = normal * (between or thickness or spacings.min())
    if len(gaps):
        # Some programs state a spacing that is not their slices', so it counts only if it divides
        # every gap, and the gaps are too few or too unequal to show the spacing themselves.
        usual = np.median(gaps[gaps < 1.5 * gaps.min()])
        unclear = len(gaps) < _FEW_GAPS or not _divides(usual, gaps)
        usual = between if between and unclear and _divides(between, gaps) else usual
        step = (last - first) / np.rint(gaps / usual).sum()
    indices = (positions - first) @ np.linalg.inv([*in_plane, step])
    slices = np.rint(indices[:, 2])
    if not norms(indices - slices[:, None] * [0, 0, 1]).max() < _OFF_GRID:
        raise Unsupported("its slices are unevenly spaced")
    to_lps = np.vstack([np.column_stack([*in_plane, step, first - step]), [0, 0, 0, 1]])
    return slices.astype(np.intp) + 1, to_lps


def _divides(step: float, gaps: Array) -> bool:
    steps = gaps / step
    return bool(steps.min() > 0.5 and np.abs(steps - np.rint(steps)).max() < _OFF_GRID)


def _layers(
    data: Any, frames: Array, slices: Array, sizes: tuple[int, ...]
) -> tuple[list[Array], dict[str, str]]:
    """Label images, each segment in the first where it overlaps no other, and their fields."""
    names = {
        int(item.get("SegmentNumber", 0)): str(item.get("SegmentLabel") or "")
        for item in data.get("SegmentSequence", ())
    }
    kind = data.get("SegmentationType")
    if kind == "LABELMAP":
        names.pop(int(data.get("PixelPaddingValue", 0)), None)
    if not names:
        raise Unreadable("it lists no segments")
    half = int(data.get("MaximumFractionalValue") or 255) / 2 if kind == "FRACTIONAL" else 0
    owners = np.array(_per_frame(data, "SegmentIdentificationSequence", "ReferencedSegmentNumber"))
    ground = int(data.get("PixelPaddingValue", 0)) if kind == "LABELMAP" else 0
    layers = [np.full(sizes, ground, np.min_scalar_type(max(*names, ground)))]
    fields: dict[str, str] = {}
    for index, (number, name) in enumerate(names.items()):
        own = np.s_[:] if kind == "LABELMAP" else np.flatnonzero(owners == number)
        inside = frames == number if kind == "LABELMAP" else frames[own] > half
        free = (n for n, old in enumerate(layers) if (old[slices[own]][inside] == ground).all())
        if (layer := next(free, len(layers))) == len(layers):
            check_limit("voxels", layers[0].size * (layer + 1))
            layers.append(np.full_like(layers[0], ground))
        for at, frame in zip(slices[own], inside, strict=True):
            layers[layer][at][frame] = number
        values = {"ID": number, "Name": name, "Layer": layer, "LabelValue": number}
        fields |= {f"Segment{index}_{key}": str(value) for key, value in values.items()}
    return layers, fields
