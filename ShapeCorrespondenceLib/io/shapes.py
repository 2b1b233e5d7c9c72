"""Any file that holds a shape: a mesh, a label image, a curve or a table of outline points."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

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
from .frames import to_lps
from .images import parse_volume
from .landmarks import parse_specimen
from .meshes import parse_mesh
from .names import IMAGES, MARKUPS, MESHES, SHAPES, extension, known_extension
from .outlines import outline_of
from .segments import choose_mask, scanned_range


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
    path: Path,
    segment: str | None = None,
    closed: bool | None = None,
    specimen: str | None = None,
    hollow: bool | None = None,
) -> ShapeFile:
    """`read_shape`, with its issues.

    `specimen` is the ID to pick from a file of many, and `hollow` whether cavities are kept.
    """
    with reading(path):
        end = known_extension(path, SHAPES)
        if end in IMAGES:
            volume = parse_volume(path, labels=True)
            mask, scanned, scale = choose_mask(volume, segment), scanned_range(volume), volume.scale
            del volume  # A large image's labels need not outlive its mask.
            grid = Grid(mask.to_world, mask.values.shape[::-1])
            return ShapeFile(shape_of_mask(mask, scanned, hollow), scale, grid)
        if end in MESHES:
            shape, _, scale = parse_mesh(path)
            if isinstance(shape, Surface):
                return ShapeFile(repair_surface(shape), scale)
            closed = shape.closed if closed is None else closed
            return ShapeFile(repair_outline(shape.points, closed), scale)
        listed, markup = parse_specimen(path, specimen, "outline points"), end in MARKUPS
        scale = listed.scale or (1.0 if markup else None)
        return ShapeFile(outline_of(listed, segment, closed, markup), scale)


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
