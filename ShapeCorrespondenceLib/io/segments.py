"""Choosing one structure from a label image or a Slicer segmentation."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..damage import Unreadable, decoding
from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array
from ..geometry.image import Image
from ..wording import some_of
from .delimited import whole_number
from .files import reading
from .formats.voxels import Volume
from .images import parse_volume
from .names import name_key

_MOST_LISTED = 40
_SOFT_LEVELS = 8  # With more values than this, a mask of two tones has blurred edges.
_SOFT_SHARE = 0.2  # Of the range: how near each end its own tone lies.


@dataclass(frozen=True)
class Segment:
    name: str
    """Its label as text, if the file gives no names."""
    layer: int
    label: float


def read_mask(path: str | Path, segment: str | None = None) -> Image:
    """A structure as a boolean image, chosen by name or by labels such as "1,2"."""
    path = Path(path)
    with reading(path):
        return choose_mask(parse_volume(path, labels=True), segment)


def choose_mask(volume: Volume, wanted: str | None) -> Image:
    """`read_mask` for a file's content."""
    volume = _labelled(volume)
    segments = _segments(volume)
    if not segments:
        raise ShapeCorrespondenceError("Nothing is labelled in it. Segment the structure first.")
    if wanted:
        chosen = _named(segments, wanted)
    elif len(segments) == 1:
        chosen = segments
    else:
        raise _refusal("It holds several structures", segments)
    mask = volume.values[..., chosen[0].layer] == chosen[0].label
    for segment in chosen[1:]:
        mask |= volume.values[..., segment.layer] == segment.label
    if not mask.any():
        raise ShapeCorrespondenceError(
            f"Its segment '{chosen[0].name}' is empty. Segment it first."
        )
    return Image(mask, volume.to_world)


def scanned_range(volume: Volume) -> Array | None:
    """The first and last (i, j, k) of the scan that a segmentation was cropped from, (2, 3)."""
    parameters = volume.fields.get("Segmentation_ConversionParameters", "")
    stated = re.search(r"Reference image geometry\|([^|]+)\|", parameters)
    if not stated or len(numbers := stated[1].strip(";").split(";")) != 22:
        return None
    # The scan's own transform to RAS, then its range along each axis.
    with decoding():
        values = np.array(numbers, float)
    to_index = np.linalg.solve(volume.to_world, values[:16].reshape(4, 4))
    return np.sort(values[16:].reshape(3, 2).T @ to_index[:3, :3].T + to_index[:3, 3], axis=0)


def _is_segmentation(volume: Volume) -> bool:
    return "Segment0_ID" in volume.fields or "Segment0_Name" in volume.fields


def _labelled(volume: Volume) -> Volume:
    """The same volume with whole labels: colours as numbers, and soft masks cut at half height."""
    values = volume.values
    if _is_segmentation(volume):
        return volume
    if values.shape[-1] == 3 and values.dtype == np.uint8:
        grey = (values == values[..., :1]).all() or volume.fields.get("format") == "JPEG"
        packed = values.max(axis=-1) if grey else values @ np.array([1 << 16, 1 << 8, 1], np.int32)
        values = packed[..., None]
    if values.shape[-1] != 1:
        raise Unreadable(f"it has {values.shape[-1]} values per voxel, where one label is needed")
    if values.dtype.kind == "f":
        values = np.nan_to_num(values, copy=False, posinf=0, neginf=0)
    levels = _levels(values[..., 0])
    picture = volume.scale is None
    if (levels % 1).any() or (picture and len(levels) > _SOFT_LEVELS):
        values = _hardened(values, levels)
    if picture and len(levels := _levels(values[..., 0])) == 2:
        values = _on_dark_ground(values, levels)
    return Volume(values, volume.to_world, volume.scale)


def _levels(values: Array) -> Array:
    """The distinct values. Only those that differ from their neighbour need sorting."""
    changes = [np.unique(rows[:, 1:][rows[:, 1:] != rows[:, :-1]]) for rows in values]
    return np.unique(np.concatenate([values[:, :, 0].ravel(), *changes]))


def _hardened(values: Array, levels: Array) -> Array:
    low, high = float(levels[0]), float(levels[-1])
    margin = _SOFT_SHARE * (high - low)
    between = np.count_nonzero((values > low + margin) & (values < high - margin))
    light = np.count_nonzero(values >= high - margin)
    if between > min(light, values.size - between - light):
        return values
    return (values > (low + high) / 2).astype(np.uint8)


def _on_dark_ground(values: Array, levels: Array) -> Array:
    """Silhouettes are as often black on white. The ground is the tone of most of the border."""
    border = np.concatenate([values[:, [0, -1]].ravel(), values[:, :, [0, -1]].ravel()])
    if 2 * np.count_nonzero(border == levels[1]) > len(border):
        return (values == levels[0]).astype(np.uint8)
    return np.where(values == levels[0], 0, values)


def _segments(volume: Volume) -> list[Segment]:
    if not _is_segmentation(volume):
        labels = _levels(volume.values[..., 0]).tolist()
        return [Segment(f"{label:.12g}", 0, label) for label in labels if label]
    fields = volume.fields
    segments: list[Segment] = []
    while (prefix := f"Segment{len(segments)}_") + "ID" in fields or prefix + "Name" in fields:
        # Before Slicer 4.11 each segment had a layer to itself, and no stated label.
        layer = whole_number(fields.get(prefix + "Layer", str(len(segments))))
        if not 0 <= layer < volume.values.shape[-1]:
            raise Unreadable(f"a segment is in layer {layer}, which it lacks")
        stated = fields.get(prefix + "LabelValue")
        label = whole_number(stated) if stated else int(volume.values[..., layer].max() or 1)
        segments.append(
            Segment(fields.get(prefix + "Name") or fields.get(prefix + "ID", ""), layer, label)
        )
    return segments


def _named(segments: list[Segment], wanted: str) -> list[Segment]:
    def matching(text: str) -> list[Segment]:
        named = [item for item in segments if name_key(item.name) == name_key(text)]
        return named or [item for item in segments if f"{item.label:.12g}" == text.strip()]

    separators = r"[,;+]" if re.search(r"[^\d\s,;+]", wanted) else r"[,;+\s]+"
    chosen = []
    for part in [wanted] if matching(wanted) else re.split(separators, wanted.strip()):
        if len(found := matching(part)) != 1:
            cause = f"{len(found)} segments" if found else "no segment or label"
            raise _refusal(f"It has {cause} called '{part.strip()}'", segments)
        chosen += found
    return chosen


def _refusal(cause: str, segments: list[Segment]) -> ShapeCorrespondenceError:
    if len(segments) > _MOST_LISTED and any(segment.label % 1 for segment in segments):
        return ShapeCorrespondenceError("It is a grey image, not a label image. Segment it first.")
    names = some_of((segment.name for segment in segments), _MOST_LISTED)
    return ShapeCorrespondenceError(
        f"{cause}; its segments are {names}. Choose by name or by labels such as 1,2, with "
        "--segment (in Slicer, under Segment) or in the column 'segment'."
    )
