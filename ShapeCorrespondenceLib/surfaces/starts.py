"""The smooth fit of a template to each subject, which also settles its side."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ..core.fit import Placement
from ..geometry.sampling import evenly
from ..geometry.spline import spanned_dimensions
from ..work.archive import Lazy, Record
from ..work.workers import Workers
from .flags import limit_of_misfit
from .guides import Target
from .matching import Description, Pairs, Registration
from .matching.choice import PLAIN, best_pose
from .matching.doubts import DOUBTS
from .matching.registration import own_pairs, register_at
from .template import SurfaceTemplate

_VOTERS = 9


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
    model = template.model
    pairs = own_pairs(model, description, Pairs.between(template.landmarks, placement.landmarks))
    choice = best_pose(model, description, pairs, found if declared is None else declared)
    issues = list(placement.issues)
    if declared is not None:
        other = best_pose(model, description, pairs, not declared).winner
        issues += [DOUBTS["declared"]] * (choice.winner.cost - other.cost > PLAIN)
    if choice.tied and spanned_dimensions(pairs.source) < 2 and found is None:
        issues.append(DOUBTS["template pose"])
    issues += [DOUBTS["side"]] * choice.suspect
    fit = register_at(model, description, pairs, choice.winner.pose)
    placement = Placement(
        placement.landmarks, fit.mirrored, {"misfit": fit.misfit}, tuple(dict.fromkeys(issues))
    )
    return SmoothFit(fit, placement, declared is not None)


def with_voted_side(
    template: SurfaceTemplate, targets: Sequence[Target], work: Workers
) -> SurfaceTemplate:
    """The template, with the side that the declared ones imply if it has none of its own."""
    voters = evenly([each for each in targets if each.subject.side and each.sound], _VOTERS)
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
