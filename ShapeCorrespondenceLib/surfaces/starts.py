"""The smooth fit of a template to each subject, which also settles its side."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ..geometry.correspondence import Placement
from ..geometry.subject import Note
from ..work.archive import Lazy, Record
from ..work.workers import Workers
from .flags import limit_of_misfit
from .guides import Target
from .matching import Description, Pairs, Registration, register
from .template import SurfaceTemplate, spread

_VOTERS = 9
# A declared side is in doubt when the other fits better by this factor.
_WRONG_SIDE = 1.5


@dataclass(frozen=True, eq=False)
class SmoothFit(Record):
    """The smooth fit of one subject. `placement.mirrored` is relative to the template."""

    registration: Registration
    placement: Placement
    declared: bool
    """Whether a declared side decided the reflection."""


def start_fits(
    targets: Sequence[Target], template: SurfaceTemplate, work: Workers
) -> dict[str, Lazy[SmoothFit]]:
    """Fit the template to each target, by ID."""
    items = {t.subject.id: (t.description, t.placement, t.subject.side) for t in targets}
    return work.map("Fitting the template", start_fit, items, template)


def start_fit(
    description: Description, placement: Placement, side: str | None, template: SurfaceTemplate
) -> SmoothFit:
    """Declared sides decide the reflection; failing that, the landmark detector; else the fit."""
    declared = side != template.side if side and template.side else None
    found = None if template.mirrored is None else placement.mirrored != template.mirrored
    pairs = Pairs.between(template.landmarks, placement.landmarks)
    fit = register(template.model, description, pairs, found if declared is None else None)
    notes = [note for note in placement.notes if note.flag]
    if declared is not None and fit.mirrored != declared:
        free, fit = fit, register(template.model, description, pairs, declared)
        if fit.misfit > _WRONG_SIDE * free.misfit:
            text = "The shape fits the other side far better than the declared one. Check its side."
            notes.append(Note(text, flag=True))
    placement = Placement(placement.landmarks, fit.mirrored, {"misfit": fit.misfit}, tuple(notes))
    return SmoothFit(fit, placement, declared is not None)


def with_voted_side(
    template: SurfaceTemplate, targets: Sequence[Target], work: Workers
) -> SurfaceTemplate:
    """The template, with the side that the declared ones imply if it has none of its own."""
    voters = spread([each for each in targets if each.subject.side and each.sound], _VOTERS)
    if template.side or not voters:
        return template
    starts = start_fits(voters, template, work)
    rights = [
        (each.subject.side == "right") != starts[each.subject.id].load().placement.mirrored
        for each in voters
        if each.subject.id in starts
    ]
    return replace(template, side="right" if 2 * sum(rights) >= len(rights) else "left")


def judged(
    targets: Sequence[Target], starts: Mapping[str, Lazy[SmoothFit]]
) -> tuple[list[Target], float]:
    """The targets whose fits may be learned from, now placed as in those, and the misfit limit."""
    fitted = [
        replace(each, placement=starts[each.subject.id].load().placement)
        for each in targets
        if each.subject.id in starts
    ]
    limit = limit_of_misfit([each.placement.measures["misfit"] for each in fitted])
    sound = [
        each
        for each in fitted
        if each.sound and (each.subject.accepted or each.placement.measures["misfit"] <= limit)
    ]
    return sound, limit
