"""Any file that holds a shape: a mesh, a label image, a curve or a table of outline points."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree

from ..core.text import name_key
from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array
from ..geometry.contour import Contour
from ..geometry.image import Image
from ..geometry.labels import MOST_LABELS, Labels
from ..geometry.masks import shape_of_mask
from ..geometry.repair import Repaired, repair
from ..geometry.shape import Shape
from ..geometry.surface import Surface
from ..work.archive import Record
from .files import reading, write_bytes
from .formats.ply import ply_bytes
from .formats.stl import stl_bytes
from .frames import to_lps
from .images import parse_volume
from .landmarks import parse_specimen
from .meshes import parse_mesh
from .names import IMAGES, MARKUPS, MESHES, SHAPES, extension, known_extension
from .outlines import outline_of
from .segments import choose_labels, scanned_range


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
    labels: Labels | None = None
    """If it is made of several segments, or is a mesh with an array called label."""
    array_names: tuple[str, ...] = ()
    """Of a mesh's arrays with one number for each point."""
    arrays: dict[str, Array] = field(default_factory=dict)
    """Those that were asked for, at the points of the repaired shape."""

    def scaled(self, factor: float) -> ShapeFile:
        """The same in a unit that is `factor` times smaller."""
        shape, inner = self.repaired.shape, self.repaired.inner
        repaired = replace(
            self.repaired,
            shape=shape.with_points(shape.points * factor),
            inner=inner and inner.with_points(inner.points * factor),
        )
        stretch = np.diag([factor, factor, factor, 1])
        return replace(
            self,
            repaired=repaired,
            scale=(self.scale or 1) * factor,
            grid=self.grid and replace(self.grid, to_world=stretch @ self.grid.to_world),
            labels=self.labels and replace(self.labels, points=self.labels.points * factor),
        )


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
    arrays: Sequence[str] = (),
) -> ShapeFile:
    """`read_shape`, with its issues.

    `specimen` is the ID to pick from a file of many, and `hollow` whether cavities are kept.
    `arrays` are the names of those that are wanted of a mesh.
    """
    with reading(path):
        end = known_extension(path, SHAPES)
        if end in IMAGES:
            volume = parse_volume(path, labels=True)
            (image, names), scanned = choose_labels(volume, segment), scanned_range(volume)
            scale, grid = volume.scale, Grid(image.to_world, image.values.shape[::-1])
            del volume  # A large image's labels need not outlive its mask.
            filled = image.values > 0 if len(names) > 1 else image.values.view(bool)
            repaired = shape_of_mask(Image(filled, image.to_world), scanned, hollow)
            if not 1 < len(names) <= MOST_LABELS:
                return ShapeFile(repaired, scale, grid)
            walls = np.vstack([x.points for x in (repaired.shape, repaired.inner) if x])
            return ShapeFile(repaired, scale, grid, Labels.of_voxels(names, image, walls))
        if end in MESHES:
            shape, values, scale = parse_mesh(path)
            if isinstance(shape, Contour) and closed is not None:
                shape = Contour(shape.points, closed)
            return _with_arrays(ShapeFile(repair(shape), scale), shape.points, values, arrays)
        listed, markup = parse_specimen(path, specimen, "outline points"), end in MARKUPS
        scale = listed.scale or (1.0 if markup else None)
        return ShapeFile(outline_of(listed, segment, closed, markup), scale)


def _with_arrays(
    file: ShapeFile, points: Array, values: Mapping[str, Array], wanted: Sequence[str]
) -> ShapeFile:
    """The file with its mesh's labels and `wanted` arrays, given at the unrepaired `points`."""
    values = {name: x for name, x in values.items() if x.ndim == 1}
    by_key = {name_key(name): x for name, x in values.items()}
    chosen = {name: by_key[name_key(name)] for name in wanted if name_key(name) in by_key}
    labels = by_key.get("label", by_key.get("labels"))
    if not chosen and labels is None:
        return replace(file, array_names=tuple(values))
    sound, own = np.flatnonzero(np.isfinite(points).all(axis=1)), file.repaired.shape.points
    rows = sound[cKDTree(points[sound]).query(own)[1]]
    return replace(
        file,
        labels=None if labels is None else Labels.of_vertices(own, labels[rows]),
        array_names=tuple(values),
        arrays={name: x[rows] for name, x in chosen.items()},
    )


def write_shape(path: str | Path, shape: Shape, scalars: Mapping[str, Array] = {}) -> None:
    """Write a shape in LPS as .vtp, a surface as .ply or .stl, or a contour as .csv.

    `scalars` are arrays with one row per point. An .stl or a .csv file takes none.
    """
    end, points = extension(Path(path)), to_lps(shape.points)
    if end == ".vtp":
        from .formats.through_vtk import vtp_bytes

        write_bytes(path, vtp_bytes(shape.with_points(points), scalars))
    elif end == ".ply" and isinstance(shape, Surface):
        write_bytes(path, *ply_bytes(points, shape.triangles, dict(scalars)))
    elif end == ".stl" and isinstance(shape, Surface):
        write_bytes(path, *stl_bytes(shape.with_points(points)))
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
