"""The size of a voxel, as ImageJ and OME state it in a TIFF stack."""

from __future__ import annotations

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ...damage import Unreadable, Unsupported, decoding
from ...geometry.arrays import Array
from ..delimited import real_number
from ..files import hushed
from ..frames import stated_size
from .cells import CUT_SHORT

_Axes = list[tuple[float, str]]


def voxel_size(path: Path, pages: int) -> tuple[Array, float | None]:
    """The voxel along columns, rows and pages, and the size in mm of the unit that it was in.

    The voxel is in mm, or in pixels if there is no such unit.
    """
    from tifffile import TiffFile

    with hushed(), decoding(), path.open("rb") as file, TiffFile(file) as tiff:
        if tiff.is_ome:
            axes, planes, others = _ome(tiff.ome_metadata or "")
        elif tiff.is_imagej:
            axes, planes, others = _imagej(tiff.imagej_metadata or {}, tiff.pages.first.resolution)
        else:
            return np.ones(3), None
    if planes > pages:
        raise (
            Unsupported("its slices are not all pages of one TIFF")
            if pages == 1
            else Unreadable(CUT_SHORT)
        )
    if others > 1:
        raise Unsupported("it is a stack with several channels or time points")
    units = [stated_size(unit) for _, unit in axes]
    if pages == 1 or not all(0 < size < np.inf for size, _ in axes):
        return np.ones(3), None
    sizes = np.array([size for size, _ in axes])
    return (sizes * np.array(units), units[0]) if all(units) else (sizes / sizes[0], None)


def _ome(text: str) -> tuple[_Axes, float, float]:
    pixels = ElementTree.fromstring(text).find(".//{*}Pixels")
    stated = {} if pixels is None else pixels.attrib
    keys = ("PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ")
    axes = [(real_number(stated.get(key, 0)), stated.get(f"{key}Unit", "um")) for key in keys]
    channels = 1 if pixels is None else max(len(pixels.findall("{*}Channel")), 1)
    counts = [real_number(stated.get("SizeZ", 1)), real_number(stated.get("SizeT", 1)), channels]
    return axes, 1, np.prod(counts) / max(counts)


def _imagej(stated: dict[str, Any], resolution: tuple[float, float]) -> tuple[_Axes, float, float]:
    unit = str(stated.get("unit", ""))
    spacing = abs(real_number(stated.get("spacing", 1)))
    sizes = [*np.reciprocal(np.array(resolution, float)), spacing]
    units = [unit, str(stated.get("yunit", unit)), str(stated.get("zunit", unit))]
    # A plain stack is often saved with its slices called channels or frames.
    counts = [real_number(stated.get(key, 1)) for key in ("slices", "frames", "channels")]
    planes = real_number(stated.get("images", 1))
    return list(zip(sizes, units, strict=True)), planes, np.prod(counts) / max(*counts, 1)
