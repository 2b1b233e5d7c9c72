"""The mesh that every subject receives, and the choice of the subject that it comes from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from ...core.parameters import ProjectionParameters
from ...core.scan import Scan
from ...geometry.arrays import Array, dots, norms
from ...geometry.closest import Locator
from ...geometry.curve import Curve
from ...geometry.cuts import flat_cuts
from ...geometry.landmarks import Landmarks
from ...geometry.remesh import euler_number, remesh
from ...geometry.surface import Surface
from ...registration.matcher import by_typicality
from ...work.archive import Record
from .graph import Graph


@dataclass(frozen=True, eq=False)
class SurfaceTemplate(Record):
    """An even mesh, in the coordinates of the matcher's model."""

    mesh: Surface
    rough: Array
    """(triangles,): where the mesh is too coarse for the anatomy, so that a fold says nothing."""
    landmarks: Landmarks = field(default_factory=Landmarks.missing)
    parameters: ProjectionParameters = field(default_factory=ProjectionParameters)
    curves: tuple[Curve, ...] = ()
    """Each through its samples."""

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.mesh)

    @cached_property
    def locator(self) -> Locator:
        return Locator(self.mesh)


def make_template(surface: Surface, points: int) -> SurfaceTemplate:
    """The template of about `points` points that one subject gives."""
    mesh = remesh(surface, points)
    under = Locator(surface).closest(mesh.points[mesh.triangles].mean(axis=1))
    rough = dots(surface.area_vectors[under.triangles], mesh.area_vectors) <= 0
    return SurfaceTemplate(mesh, (mesh.gather(rough) > 0)[mesh.triangles].any(axis=1))


def traits(surface: Surface) -> Array:
    """Numbers for a shape, whatever its pose, size and side. The last is 1 if it is cut."""
    shares = surface.weights / surface.weights.sum()
    offsets = (surface.points - shares @ surface.points) / surface.radius
    widths = np.sqrt(np.abs(np.linalg.eigvalsh(offsets.T @ (shares[:, None] * offsets))))
    reaches, area = norms(offsets), np.log(surface.areas.sum() / surface.radius**2)
    topology = np.arcsinh(euler_number(surface)), flat_cuts(surface).any()
    return np.array([*widths, shares @ reaches, shares @ reaches**4, area, *topology])


def choose_source(scans: Sequence[Scan], found: Mapping[str, Array], chosen: str | None) -> Scan:
    """The scan to make the template from, by each one's `traits`.

    Where the landmarks lie plays no part, so moving one never changes the choice.
    """
    table = np.array([found[scan.id] for scan in scans])
    # The floor keeps rounding from deciding among traits that everyone shares.
    table /= np.maximum(np.median(np.abs(table - np.median(table, axis=0)), axis=0), 0.003)
    order = by_typicality(scans, cdist(table[:, :-1], table[:, :-1], "cityblock"), chosen)
    # A template that was cut lacks anatomy, unless nearly everyone has that flat face.
    avoid_cuts = not chosen and np.mean(table[:, -1] == 0) >= 0.25
    return scans[min(order, key=lambda row: bool(avoid_cuts and table[row, -1]))]
