"""Preparing subjects for a fit: describing their shapes and finding the landmarks they lack."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

from ..core.fit import Placement
from ..core.scan import Scan
from ..geometry.landmarks import Landmarks
from ..geometry.remesh import coarsen
from ..geometry.sampling import evenly
from ..geometry.shape import Shape
from ..geometry.surface import Surface
from ..settings import Settings
from ..work.archive import Lazy, Record
from ..work.workers import Workers
from .detection import SurfaceKnowledge, learn, place
from .matching import Description, descriptions

# A fully landmarked cohort keeps this many subjects, of this many points, to teach later ones.
_EXAMPLES, _EXAMPLE_POINTS = 5, 20_000
# Thinned to this many points, a smooth surface moves by about a hundred-thousandth of its size.
_DENSE = 150_000


@dataclass(frozen=True, eq=False)
class SurfaceGuide(Record):
    """What a cohort knows of its landmarks."""

    knowledge: SurfaceKnowledge | None = None
    """None when no subject lacked a landmark."""
    examples: tuple[tuple[Surface, Landmarks, str | None], ...] = ()
    """In that case, shapes with their landmarks and sides, to learn from if a later one does."""


@dataclass(frozen=True, eq=False)
class Target:
    """A subject that is ready to be fitted."""

    subject: Scan
    description: Lazy[Description]
    placement: Placement

    @property
    def sound(self) -> bool:
        """Whether anything may be learned from it."""
        return self.subject.accepted or (self.subject.trusted and not self.placement.flagged)


def lightened(subjects: Sequence[Scan], settings: Settings, work: Workers) -> list[Scan]:
    """The subjects, with scans far denser than the fit can use thinned once for all steps."""
    enough = max(_DENSE, 10 * settings.points_for("surface"))
    shapes = {each.id: (each.shape,) for each in subjects}
    thinned = work.map("Describing shapes", _thinned, shapes, enough)
    return [
        replace(each, shape=cast(Lazy[Shape], shape)) if shape.load() else each
        for each in subjects
        if (shape := thinned.get(each.id))
    ]


def guide_for(subjects: Sequence[Scan], settings: Settings, work: Workers) -> SurfaceGuide:
    """Learn the landmarks, if anybody lacks one."""
    marked = [each for each in subjects if each.landmarks.present.any()]
    examples = [each for each in marked if each.trusted]
    if not examples:
        return SurfaceGuide()
    if _lacking(subjects):
        return SurfaceGuide(learn(examples, settings, work))
    examples = evenly(examples, _EXAMPLES)
    shapes = {each.id: (each.shape,) for each in examples}
    kept = work.map("Keeping examples", coarsen, shapes, _EXAMPLE_POINTS, strict=True)
    return SurfaceGuide(examples=tuple((kept[e.id].load(), e.landmarks, e.side) for e in examples))


def guide_for_later(
    guide: SurfaceGuide, subjects: Sequence[Scan], settings: Settings, work: Workers
) -> SurfaceGuide:
    """A finished run's guide, made able to find the landmarks that new subjects lack."""
    if not guide.examples or not _lacking(subjects):
        return guide
    examples = [
        Scan(f"(example {number})", Lazy.of(shape), landmarks, side=side)
        for number, (shape, landmarks, side) in enumerate(guide.examples, 1)
    ]
    return SurfaceGuide(learn(examples, settings, work))


def prepare(guide: SurfaceGuide, subjects: Sequence[Scan], work: Workers) -> list[Target]:
    """The subjects that do not fail, with their landmarks completed as far as the guide can."""
    described = descriptions(subjects, work)
    placements = {each.id: Placement(each.landmarks, False, {}) for each in subjects}
    if guide.knowledge:
        placements = {
            name: at.load() for name, at in place(guide.knowledge, subjects, work).items()
        }
    return [
        Target(each, described[each.id], placements[each.id])
        for each in subjects
        if each.id in described and each.id in placements
    ]


def _thinned(surface: Surface, enough: int) -> Surface | None:
    return coarsen(surface, enough) if len(surface.points) > 2 * enough else None


def _lacking(subjects: Sequence[Scan]) -> bool:
    return not all(each.landmarks.present.all() for each in subjects)
