"""Choosing one structure from a label image or a Slicer segmentation."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core.text import name_key
from ..damage import Unreadable, decoding
from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array, transformed
from ..geometry.image import Image
from ..geometry.labels import MOST_LABELS
from ..wording import some_of
from .delimited import whole_number
from .files import reading
from .formats.voxels import Volume
from .images import parse_volume
from .labels import levels_of, whole_labels
from .names import VOLUMES, extension

_MOST_LISTED = 40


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
        image = choose_labels(parse_volume(path, labels=True), segment)[0]
    return Image(image.values > 0, image.to_world)


def segment_names(path: Path) -> list[str]:
    """Those among which `read_mask` chooses; none if the file is not a sound label image."""
    with suppress(ShapeCorrespondenceError), reading(path):
        if extension(path) in VOLUMES:
            return [one.name for one in _segments(_labelled(parse_volume(path, labels=True), None))]
    return []


def _labelled(volume: Volume, wanted: str | None) -> Volume:
    if _is_segmentation(volume):
        return volume
    return Volume(whole_labels(volume, wanted)[..., None], volume.to_world, volume.scale)


def choose_labels(volume: Volume, wanted: str | None) -> tuple[Image, tuple[str, ...]]:
    """A structure's segments, numbered from 1, and their names. Of two that overlap, the later."""
    volume = _labelled(volume, wanted)
    segments = _segments(volume)
    if not segments:
        raise ShapeCorrespondenceError("Nothing is labelled in it. Segment the structure first.")
    if wanted:
        chosen = _named(segments, wanted)
    elif len(segments) == 1:
        chosen = segments
    else:
        raise _refusal("It holds several structures", segments)
    chosen = list(dict.fromkeys(chosen))
    mask = (volume.values[..., chosen[0].layer] == chosen[0].label).view(np.uint8)
    for number, segment in enumerate(chosen[1:], 2):
        mask[volume.values[..., segment.layer] == segment.label] = min(number, MOST_LABELS)
    if not mask.any():
        raise ShapeCorrespondenceError(
            f"Its segment '{chosen[0].name}' is empty. Segment it first."
        )
    return Image(mask, volume.to_world), tuple(segment.name for segment in chosen)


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
    return np.sort(transformed(values[16:].reshape(3, 2).T, to_index), axis=0)


def _is_segmentation(volume: Volume) -> bool:
    return "Segment0_ID" in volume.fields or "Segment0_Name" in volume.fields


def _segments(volume: Volume) -> list[Segment]:
    if not _is_segmentation(volume):
        labels = levels_of(volume.values[..., 0]).tolist()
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
    names = some_of((segment.name for segment in segments), _MOST_LISTED)
    return ShapeCorrespondenceError(
        f"{cause}; its segments are {names}. Choose by name or by labels such as 1,2, with "
        "--segment (in Slicer, under Segment) or in the column 'segment'."
    )
