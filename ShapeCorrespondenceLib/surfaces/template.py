"""The mesh that every subject receives, and the choice of subject that it comes from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.scan import Scan
from ..geometry.arrays import Array, dots, norms
from ..geometry.closest import Locator
from ..geometry.landmarks import Landmarks
from ..geometry.remesh import euler_number, remesh
from ..geometry.sampling import evenly
from ..geometry.surface import Surface
from ..work.archive import Record
from ..work.workers import Workers
from .graph import Graph
from .matching import Deformable, Description, deformable
from .variation import MeanVariation

# Enough subjects to tell what is typical.
_COMPARED = 60


@dataclass(frozen=True, eq=False)
class SurfaceTemplate(Record):
    """An even mesh, with what is needed to fit it to a subject."""

    mesh: Surface
    landmarks: Landmarks
    """In the mesh's coordinates."""
    model: Deformable
    rough: Array
    """(triangles,): where the mesh is too coarse for the anatomy, so that a fold says nothing."""
    variation: MeanVariation | None = None
    """Given when the mesh is a cohort's mean."""
    side: str | None = None
    """"left" or "right", if any subject declares its own."""
    mirrored: bool | None = None
    """Whether it is of the other side than the landmark detector, if there is one."""

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.mesh)

    @cached_property
    def locator(self) -> Locator:
        return Locator(self.mesh)


def make_template(
    surface: Surface, description: Description, landmarks: Landmarks, points: int
) -> SurfaceTemplate:
    """The template of about `points` points that one subject gives."""
    mesh = remesh(surface, points)
    under = Locator(surface).closest(mesh.points[mesh.triangles].mean(axis=1))
    rough = dots(surface.area_vectors[under.triangles], mesh.area_vectors) <= 0
    near = mesh.gather(rough) > 0
    return SurfaceTemplate(
        mesh, landmarks, deformable(description), near[mesh.triangles].any(axis=1)
    )


def choose_template(subjects: Sequence[Scan], work: Workers) -> Scan:
    """The subject of the most usual shape, among the trusted ones with the most landmarks.

    Where the landmarks lie plays no part, so moving one never changes the choice.
    """

    def rank(subject: Scan) -> tuple[bool, int]:
        return subject.trusted, int(subject.landmarks.present.sum())

    best = max(map(rank, subjects))
    candidates = evenly([each for each in subjects if rank(each) == best], _COMPARED)
    if len(candidates) == 1:
        return candidates[0]
    shapes = {each.id: (each.shape,) for each in (*candidates, *evenly(subjects, _COMPARED))}
    stored = work.map("Choosing a template", _traits, shapes, strict=True)
    traits = {name: values.load() for name, values in stored.items()}
    table = np.array(list(traits.values()))
    centre = np.median(table, axis=0)
    # The floor keeps rounding from deciding among traits that everyone shares.
    scale = np.maximum(np.median(np.abs(table - centre), axis=0), 0.003)
    return min(
        candidates, key=lambda each: np.abs((traits[each.id] - centre) / scale).sum().round(2)
    )


def _traits(surface: Surface) -> Array:
    """Numbers that describe a shape whatever its pose, size and side."""
    shares = surface.weights / surface.weights.sum()
    offsets = (surface.points - shares @ surface.points) / surface.radius
    widths = np.sqrt(np.abs(np.linalg.eigvalsh(offsets.T @ (shares[:, None] * offsets))))
    reaches = norms(offsets)
    euler = euler_number(surface)
    area = np.log(surface.areas.sum() / surface.radius**2)
    return np.array([*widths, shares @ reaches, shares @ reaches**4, area, np.arcsinh(euler)])
