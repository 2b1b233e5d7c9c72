"""Any file that holds a shape: a mesh, a label image, a curve or a table of outline points."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..damage import Unreadable
from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array
from ..geometry.contour import Contour
from ..geometry.masks import shape_of_mask
from ..geometry.repair import Repaired, repair_outline, repair_surface
from ..geometry.shape import Shape
from ..geometry.surface import Surface
from ..work.archive import Record
from .files import reading, write_bytes
from .formats.ply import ply_bytes
from .formats.points import PointList
from .frames import to_lps, to_ras
from .images import parse_volume
from .landmarks import parse_specimen
from .meshes import parse_mesh
from .names import IMAGES, MARKUPS, MESHES, SHAPES, extension, known_extension
from .segments import choose_mask, scanned_range

_CURVE_STEPS = 10  # Slicer draws this many between two control points.
_DENSE_CURVE = 200  # Control points, beyond which the curve and its polygon are the same.


@dataclass(frozen=True, eq=False)
class Grid(Record):
    """Where an image's voxels are."""

    to_world: Array
    """(4, 4): from (i, j, k, 1) to RAS."""
    sizes: tuple[int, ...]
    """Along i, j and k."""


@dataclass(frozen=True, eq=False)
class ShapeFile(Record):
    """A file's shape, and what else the file tells."""

    repaired: Repaired
    scale: float | None = 1.0
    """The size in mm of the file's unit, which has been applied; None if it has no scale."""
    grid: Grid | None = None


def read_shape(
    path: str | Path, *, segment: str | None = None, closed: bool | None = None
) -> Shape:
    """A repaired contour or surface in RAS, in mm if the file has a scale.

    `segment` is a name, or labels such as "1,2", in a label image that holds several. `closed`
    says whether an outline is; by default the file does, or else the gap between its ends.
    """
    segment = None if segment is None else str(segment)
    return read_shape_file(Path(path), segment, closed).repaired.shape


def read_shape_file(
    path: Path, segment: str | None = None, closed: bool | None = None, specimen: str | None = None
) -> ShapeFile:
    """`read_shape`, with its issues. `specimen` is the ID to pick from a .tps file of many."""
    with reading(path):
        end = known_extension(path, SHAPES)
        if end in IMAGES:
            volume = parse_volume(path, labels=True)
            mask, scanned, scale = choose_mask(volume, segment), scanned_range(volume), volume.scale
            del volume  # A large image's labels need not outlive its mask.
            grid = Grid(mask.to_world, mask.values.shape[::-1])
            return ShapeFile(shape_of_mask(mask, scanned), scale, grid)
        if end in MESHES:
            shape = parse_mesh(path)[0]
            if isinstance(shape, Surface):
                return ShapeFile(repair_surface(shape))
            return ShapeFile(
                repair_outline(shape.points, shape.closed if closed is None else closed)
            )
        return _outline(parse_specimen(path, specimen, "outline points"), closed, end in MARKUPS)


def write_shape(path: str | Path, shape: Shape, scalars: Mapping[str, Array] = {}) -> None:
    """Write a shape in LPS as .vtp, a surface as .ply or a contour as .csv.

    `scalars` are arrays with one row per point. A .csv file takes none.
    """
    end, points = extension(Path(path)), to_lps(shape.points)
    if end == ".vtp":
        from .formats.through_vtk import vtp_bytes

        write_bytes(path, vtp_bytes(shape.with_points(points), scalars))
    elif end == ".ply" and isinstance(shape, Surface):
        write_bytes(path, *ply_bytes(points, shape.triangles, dict(scalars)))
    elif end == ".csv" and isinstance(shape, Contour):
        # The repeated first point is how a table shows that its outline is closed.
        rows = to_lps(shape.path)[:, : 3 if points[:, 2].any() else 2].tolist()
        lines = [",".join("xyz"[: len(rows[0])]), *(",".join(map(repr, row)) for row in rows), ""]
        write_bytes(path, "\n".join(lines).encode())
    else:
        raise ShapeCorrespondenceError(
            f"Cannot write a {shape.kind} as {Path(path).name}. Use .vtp, or else .ply for a "
            "surface and .csv for a contour."
        )


def _outline(listed: PointList, closed: bool | None, markup: bool) -> ShapeFile:
    if len(listed.outlines) > 1:
        raise Unreadable(f"a specimen has {len(listed.outlines)} curves, where one is needed")
    if markup and listed.closed is None:
        raise Unreadable("it holds points, where a curve is needed")
    points = listed.outlines[0] if listed.outlines else listed.points
    points = to_ras(points, listed.frame) * (listed.scale or 1)
    repaired = repair_outline(points, listed.closed if closed is None else closed)
    if markup and isinstance(repaired.shape, Contour) and len(points) < _DENSE_CURVE:
        repaired = replace(repaired, shape=_curve_through(repaired.shape))
    return ShapeFile(repaired, listed.scale or (1.0 if markup else None))


def _curve_through(control: Contour) -> Contour:
    """The spline that Slicer draws through a curve's control points."""
    from scipy.interpolate import CubicSpline

    last = len(control.path) - 1
    spline = CubicSpline(
        np.arange(last + 1), control.path, bc_type="periodic" if control.closed else "clamped"
    )
    points = spline(np.linspace(0, last, last * _CURVE_STEPS + 1))
    return control.with_points(points[:-1] if control.closed else points)
