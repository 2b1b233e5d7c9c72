"""The first fit of each subject: its missing landmarks, its side, and the smooth warp."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ..geometry.correspondence import Placement
from ..geometry.landmarks import Landmarks
from ..geometry.remesh import coarsen
from ..geometry.subject import Note, Subject
from ..geometry.surface import Surface
from ..settings import Settings
from ..work.archive import Lazy, Record
from ..work.workers import Workers
from . import detection
from .matching import Description, Pairs, Registration, register
from .template import Template, spread

# A fully landmarked cohort keeps this many subjects, of this many points, to teach later ones.
_EXAMPLES, _EXAMPLE_POINTS = 5, 20_000
_VOTERS = 9
# A declared side is in doubt when the other fits better by this factor.
_WRONG_SIDE = 1.25


@dataclass(frozen=True, eq=False)
class Guide(Record):
    """What is known of the landmarks and of the template's side."""

    knowledge: detection.SurfaceKnowledge | None = None
    """None when no subject lacked a landmark."""
    examples: tuple[tuple[Surface, Landmarks, str | None], ...] = ()
    """In that case, shapes with their landmarks and sides, to learn from if a later one does."""
    mirrored: bool | None = None
    """Whether the template is of the other side than `knowledge`."""
    side: str | None = None


@dataclass(frozen=True, eq=False)
class Start(Record):
    """The first fit of one subject. `placement.mirrored` is relative to the template."""

    registration: Registration
    placement: Placement
    declared: bool
    """Whether a declared side decided the reflection."""


def guide_for(subjects: Sequence[Subject], settings: Settings, work: Workers) -> Guide:
    """Learn the landmarks, if anybody lacks one."""
    marked = [each for each in subjects if each.landmarks.present.any()]
    examples = [each for each in marked if each.trusted]
    if not examples:
        return Guide()
    if _lacking(subjects):
        return Guide(detection.learn(examples, settings, work))
    examples = spread(examples, _EXAMPLES)
    shapes = {each.id: (each.shape,) for each in examples}
    kept = work.map("Keeping examples", coarsen, shapes, _EXAMPLE_POINTS, strict=True)
    return Guide(examples=tuple((kept[e.id].load(), e.landmarks, e.side) for e in examples))


def guide_for_later(
    guide: Guide, subjects: Sequence[Subject], settings: Settings, work: Workers
) -> Guide:
    """A finished run's guide, made able to find the landmarks that new subjects lack."""
    if not guide.examples or not _lacking(subjects):
        return guide
    examples = [
        Subject(f"(example {number})", Lazy.of(shape), landmarks, side=side)
        for number, (shape, landmarks, side) in enumerate(guide.examples, 1)
    ]
    return replace(guide, knowledge=detection.learn(examples, settings, work))


def find_landmarks(
    guide: Guide, subjects: Sequence[Subject], work: Workers
) -> dict[str, Placement]:
    """Each subject's landmarks, completed as far as the guide can."""
    if guide.knowledge is None:
        return {each.id: Placement(each.landmarks, False, {}) for each in subjects}
    placed = detection.place(guide.knowledge, subjects, work)
    return {name: placement.load() for name, placement in placed.items()}


def start_fits(
    subjects: Sequence[Subject],
    descriptions: Mapping[str, Lazy[Description]],
    placements: Mapping[str, Placement],
    guide: Guide,
    template: Template,
    work: Workers,
) -> dict[str, Lazy[Start]]:
    """Fit the template smoothly to each subject that has been described and placed."""
    items = {}
    for each in subjects:
        if each.id in descriptions and each.id in placements:
            placement = placements[each.id]
            declared = each.side != guide.side if each.side and guide.side else None
            found = None if guide.mirrored is None else placement.mirrored != guide.mirrored
            items[each.id] = descriptions[each.id], placement, declared, found
    return work.map("Fitting the template", _start, items, template)


def voters(subjects: Sequence[Subject]) -> list[Subject]:
    """The subjects whose declared sides tell the side of a template that declares none."""
    return spread([each for each in subjects if each.side and each.trusted], _VOTERS)


def voted_side(subjects: Sequence[Subject], starts: Mapping[str, Lazy[Start]]) -> str | None:
    """The template's side, from its fits to `voters`."""
    rights = [
        (each.side == "right") != starts[each.id].load().placement.mirrored
        for each in subjects
        if each.id in starts
    ]
    return None if not rights else "right" if 2 * sum(rights) >= len(rights) else "left"


def _lacking(subjects: Sequence[Subject]) -> bool:
    return not all(each.landmarks.present.all() for each in subjects)


def _start(
    description: Description,
    placement: Placement,
    declared: bool | None,
    found: bool | None,
    template: Template,
) -> Start:
    pairs = Pairs.between(template.landmarks, placement.landmarks)
    fit = register(template.model, description, pairs, found if declared is None else None)
    notes = [note for note in placement.notes if note.flag]
    if declared is not None and fit.mirrored != declared:
        free, fit = fit, register(template.model, description, pairs, declared)
        if fit.misfit > _WRONG_SIDE * free.misfit:
            text = "The shape fits the other side far better than the declared one. Check its side."
            notes.append(Note(text, flag=True))
    placement = Placement(placement.landmarks, fit.mirrored, {"misfit": fit.misfit}, tuple(notes))
    return Start(fit, placement, declared is not None)
