"""Shapes with fields at their points, as .vtp files. Vectors are LPS there, like the points."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..core.field import Field, Kind
from ..geometry.shape import Shape
from .frames import LPS_TO_RAS
from .meshes import read_vtp
from .shapes import write_shape

_OTHER_FRAME = np.diag(LPS_TO_RAS)


def write_fields(path: Path, shape: Shape, fields: Mapping[str, Field]) -> None:
    write_shape(path, shape, {name: x.along(_OTHER_FRAME).values for name, x in fields.items()})


def read_fields(path: Path, kinds: Mapping[str, Kind]) -> tuple[Shape, dict[str, Field]]:
    """A shape and its fields. Those that are not in `kinds` are scalars."""
    shape, arrays = read_vtp(path)
    return shape, {
        name: Field(values, kinds.get(name, "scalar")).along(_OTHER_FRAME)
        for name, values in arrays.items()
    }
