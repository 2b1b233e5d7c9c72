"""Surface correspondence, from subjects to fits. See `landmarks.methods.Methods`.

Every step is remembered by its arguments, so each gets only what it depends on: moving a landmark
on one subject of a large, fully landmarked cohort refits that subject alone.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from ..core.fit import Correspondence, Fit, Placement
from ..core.issues import Issue
from ..core.scan import Scan
from ..errors import ShapeCorrespondenceError
from ..geometry.landmarks import Landmarks
from ..geometry.sides import REFLECTED
from ..settings import Settings
from ..work.archive import Lazy
from ..work.workers import Workers
from . import detection
from .detection import learn, paint
from .flags import FitLimits, limit_of_folds
from .groupwise import Sketch, description_lengths, learn_mean
from .guides import SurfaceGuide, Target, guide_for, guide_for_later, lightened, prepare
from .outcome import SurfaceReference, fits_of
from .placing import PlacedPoints, place_points
from .region import shared_region
from .starts import SmoothFit, judged, start_fits, with_voted_side
from .template import SurfaceTemplate, choose_template, make_template

__all__ = ["correspond", "extend", "learn", "paint", "place"]


def place(
    knowledge: detection.SurfaceKnowledge, subjects: Sequence[Scan], work: Workers
) -> dict[str, Lazy[Placement]]:
    """Find the landmarks that each subject lacks. Placed ones stay where they are."""
    placed = detection.place(knowledge, subjects, work)
    for each in subjects:
        if each.id in placed and not (each.side and knowledge.side):
            stored = placed[each.id]
            placed[each.id] = Lazy(f"{stored.key}-noted", partial(_noting_reflection, stored))
    return placed


def correspond(subjects: Sequence[Scan], settings: Settings, work: Workers) -> Correspondence:
    """Find missing landmarks and put the whole cohort in correspondence."""
    subjects = lightened(subjects, settings, work)
    guide = guide_for(subjects, settings, work)
    targets = prepare(guide, subjects, work)
    source = _source(targets, settings, work)
    template = with_voted_side(_template(source, guide, settings, work), targets, work)
    before: dict[str, Lazy[Sketch]] = {}
    if settings.method_for("surface") == "fitted" and settings.groupwise:
        steady = guide.knowledge is None
        template, before = learn_mean(source.subject, targets, template, work, steady=steady)
    starts = start_fits(targets, template, work)
    placed = _place(targets, starts, template, settings, work)
    sound, misfit = judged([each for each in targets if each.subject.id in placed], starts)
    reference = _reference(guide, template, sound, placed, misfit, settings)
    return Correspondence(
        fits_of(placed, reference),
        source.subject.id,
        reference,
        guide.knowledge.summaries if guide.knowledge else (),
        description_lengths(before, placed),
    )


def extend(
    reference: SurfaceReference, subjects: Sequence[Scan], settings: Settings, work: Workers
) -> dict[str, Lazy[Fit]]:
    """Fit new subjects, each on its own, exactly as the cohort's own were fitted."""
    template = reference.template
    names = template.landmarks.names
    subjects = [replace(each, landmarks=each.landmarks.ordered(names)) for each in subjects]
    subjects = lightened(subjects, settings, work)
    targets = prepare(guide_for_later(reference.guide, subjects, settings, work), subjects, work)
    starts = start_fits(targets, template, work)
    return fits_of(_place(targets, starts, template, settings, work), reference)


def _noting_reflection(stored: Lazy[Placement]) -> Placement:
    placement = stored.load()
    return replace(placement, issues=placement.issues + (REFLECTED,) * placement.mirrored)


def _source(targets: Sequence[Target], settings: Settings, work: Workers) -> Target:
    """The subject that the template is made from."""
    allowed = {t.subject.id: t for t in targets if settings.template in (None, t.subject.id)}
    if not allowed:
        name = settings.template or min(work.failures)
        raise ShapeCorrespondenceError(
            Issue.of("no_template", subject=name, cause=work.failures[name])
        )
    sound = [each for each in allowed.values() if each.sound] or allowed.values()
    return allowed[choose_template([each.subject for each in sound], work).id]


def _template(
    source: Target, guide: SurfaceGuide, settings: Settings, work: Workers
) -> SurfaceTemplate:
    subject = source.subject
    if not subject.trusted:
        # Its landmarks may be what is in doubt, and they would mislead every other fit.
        bare = replace(subject, landmarks=Landmarks.missing(subject.landmarks.names))
        source = next(iter(prepare(guide, [bare], work)), source)
    own, points = source.placement, settings.points_for("surface")
    arguments = subject.shape, source.description, own.landmarks, points
    template = work.once("Making the template", make_template, *arguments)
    return replace(template, side=subject.side, mirrored=own.mirrored if guide.knowledge else None)


def _place(
    targets: Sequence[Target],
    starts: Mapping[str, Lazy[SmoothFit]],
    template: SurfaceTemplate,
    settings: Settings,
    work: Workers,
) -> dict[str, Lazy[PlacedPoints]]:
    subjects = (each.subject for each in targets if each.subject.id in starts)
    items = {each.id: (each.shape, starts[each.id], each.planes) for each in subjects}
    method = settings.method_for("surface")
    return work.map("Placing points", place_points, items, template, method, settings.restoration)


def _reference(
    guide: SurfaceGuide,
    template: SurfaceTemplate,
    sound: Sequence[Target],
    placed: Mapping[str, Lazy[PlacedPoints]],
    misfit: float,
    settings: Settings,
) -> SurfaceReference:
    """Settle what is common to the cohort: its limits, its region of interest and its side."""
    folds = {name: float(points.load().folds.mean()) for name, points in placed.items()}
    limits = FitLimits(misfit, limit_of_folds(list(folds.values()), settings.method_for("surface")))
    cuts = (
        (subject.id, placed[subject.id].load().inside)
        for subject in (each.subject for each in sound)
        if subject.planes and (subject.accepted or folds[subject.id] <= limits.folds)
    )
    mirrored = sum(each.placement.mirrored for each in sound)
    other_side = settings.template is None and 2 * mirrored > len(sound)
    return SurfaceReference(guide, template, shared_region(template.mesh, cuts), limits, other_side)
