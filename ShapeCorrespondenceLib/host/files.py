"""A subject's files, read as a run reads them."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import numpy as np

from ..geometry.arrays import Array
from ..geometry.image import Image
from ..geometry.landmarks import Landmarks
from ..geometry.shape import Shape
from ..io.files import reading
from ..io.formats.through_vtk import obj_unit
from ..io.formats.voxels import header_unit, text_header
from ..io.frames import extra_scale, millimetres
from ..io.images import parse_volume
from ..io.landmarks import landmarks_of, parse_specimen
from ..io.meshes import parse_mesh
from ..io.names import VOLUMES, extension
from ..io.segments import read_mask
from ..io.shapes import read_shape_file
from ..settings import Settings
from ..study.reading.on_pictures import in_pixels_of


def read_subject(path: Path, id: str, segment: str | None, closed: bool | None) -> Shape:
    """A subject's repaired shape, before the column `units` scales it."""
    return read_shape_file(path, segment, closed, id).repaired.shape


def read_segment(path: Path, segment: str | None) -> Image | None:
    """A segment's mask, or None if the file is not a volume."""
    return read_mask(path, segment) if extension(path) in VOLUMES else None


def read_placed(
    path: Path, specimen: str, shape: Path | None, segment: str | None, units: str | None
) -> Landmarks:
    """A specimen's points under their own labels, in the coordinates of `read_subject`."""
    with reading(path):
        listed = parse_specimen(path, specimen)
        listed = in_pixels_of(listed, shape, segment) if shape else listed
        marks = landmarks_of(listed)
    # The file's own unit has been applied, and a run will apply the subject's `units` too.
    size = millimetres(units or "mm")
    return marks.with_points(marks.points * extra_scale(listed.scale, size) / size)


def stated_unit(path: Path) -> float | None:
    """The unit, in mm, that the header of a mesh or a volume states."""
    with reading(path):
        return obj_unit(path) if extension(path) == ".obj" else header_unit(text_header(path))


def diagonal(path: Path) -> float:
    """That of a volume's voxel, or of a mesh's bounding box, in mm."""
    with reading(path):
        if extension(path) in VOLUMES:
            return float(np.linalg.norm(parse_volume(path).to_world[:3, :3]))
        extent: Array = np.ptp(parse_mesh(path)[0].points, axis=0)
    return float(np.linalg.norm(extent))


def without_extension(name: str) -> str:
    """A name less the ending of a format that the library knows."""
    return name[: len(name) - len(extension(Path(name)))] or name


def write_settings(settings: Settings, folder: Path) -> Path:
    """Write the file that `--settings` takes, and give its path."""

    def toml(value: object) -> str:
        if not isinstance(value, Mapping):
            return json.dumps(value, ensure_ascii=False)
        return "{" + ", ".join(lines(value)) + "}"

    def lines(table: Mapping[str, object]) -> list[str]:
        return [f"{toml(key)} = {toml(value)}" for key, value in table.items() if value is not None]

    path = folder / "settings.toml"
    path.write_text("\n".join(lines(asdict(settings))), encoding="utf-8")
    return path
