"""Surface correspondence, from subjects to fits. See `landmarks.methods.Methods`.

Every step is remembered by its arguments, so each gets only what it depends on: moving a landmark
on one subject of a fully landmarked cohort refits that subject alone.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..errors import ShapeCorrespondenceError
from ..geometry.correspondence import Correspondence, Fit, Placement
from ..geometry.landmarks import Landmarks
from ..geometry.plane import Plane
from ..geometry.subject import Subject
from ..geometry.surface import Surface
from ..settings import Restoration, Settings
from ..work.archive import Lazy
from ..work.workers import Workers
from . import guides
from .detection import learn, paint, place
from .flags import Limits, limit_of_folds, limit_of_misfit
from .groupwise import Sketch, cohort_length, learn_mean, refit_to_mean
from .guides import Guide, Start
from .matching import Description, descriptions
from .outcome import fits_of
from .placing import Placed, place_points
from .reference import SurfaceReference
from .region import shared_region
from .template import Template, choose_template, make_template
from .variation import unmirrored

__all__ = ["correspond", "extend", "learn", "paint", "place"]


def correspond(subjects: Sequence[Subject], settings: Settings, work: Workers) -> Correspondence:
    """Find missing landmarks and put the whole cohort in correspondence."""
    described = descriptions(subjects, work)
    subjects = [each for each in subjects if each.id in described]
    guide = guides.guide_for(subjects, settings, work)
    placements = guides.find_landmarks(guide, subjects, work)
    subjects = [each for each in subjects if each.id in placements]
    source = _source(subjects, placements, settings, work)
    template, guide = _template(source, subjects, described, placements, guide, settings, work)
    starts = guides.start_fits(subjects, described, placements, guide, template, work)
    first = {name: start.load().placement for name, start in starts.items()}
    misfit = limit_of_misfit(
        [each.measures["misfit"] for name, each in first.items() if name != source.id] or [0]
    )
    sound = [
        each for each in subjects if each.id in first and _is_sound(each, first[each.id], misfit)
    ]
    mean = None
    sketches: dict[str, Lazy[Sketch]] = {}
    if settings.method_for("surface") == "fitted" and settings.groupwise:
        mean, sketches = learn_mean(
            source, sound, described, starts, template, work, steady=guide.knowledge is None
        )
    placed = _place(subjects, described, starts, template, mean, settings, work)
    folds = {name: float(points.load().folds.mean()) for name, points in placed.items()}
    limits = Limits(misfit, limit_of_folds(list(folds.values()) or [0]))
    sound = [e for e in sound if e.id in placed and (e.accepted or folds[e.id] <= limits.folds)]
    cuts = ((each.id, placed[each.id].load().inside) for each in sound if each.planes)
    other_side = settings.template is None and 2 * sum(first[e.id].mirrored for e in sound) > len(
        sound
    )
    reference = SurfaceReference(
        guide, template, mean, shared_region(template.mesh, cuts), limits, other_side
    )
    summaries = guide.knowledge.summaries if guide.knowledge else ()
    return Correspondence(
        fits_of(placed, reference), source.id, reference, summaries, _lengths(sketches, placed)
    )


def extend(
    reference: SurfaceReference, subjects: Sequence[Subject], settings: Settings, work: Workers
) -> dict[str, Lazy[Fit]]:
    """Fit new subjects, each on its own, exactly as the cohort's own were fitted."""
    template = reference.template
    names = template.landmarks.names
    subjects = [replace(each, landmarks=each.landmarks.ordered(names)) for each in subjects]
    described = descriptions(subjects, work)
    guide = guides.guide_for_later(reference.guide, subjects, settings, work)
    placements = guides.find_landmarks(guide, subjects, work)
    starts = guides.start_fits(subjects, described, placements, guide, template, work)
    placed = _place(subjects, described, starts, template, reference.mean, settings, work)
    return fits_of(placed, reference)


def _source(
    subjects: Sequence[Subject],
    placements: Mapping[str, Placement],
    settings: Settings,
    work: Workers,
) -> Subject:
    """The subject that the template is made from."""
    allowed = [each for each in subjects if settings.template in (None, each.id)]
    if not allowed:
        causes = " ".join(f"{name}: {cause}" for name, cause in sorted(work.failures.items())[:3])
        cause = work.failures.get(settings.template or "", causes)
        raise ShapeCorrespondenceError(f"No template can be made. {cause}")
    sound = [each for each in allowed if _is_sound(each, placements[each.id])]
    return allowed[0] if len(allowed) == 1 else choose_template(sound or allowed, work)


def _template(
    source: Subject,
    subjects: Sequence[Subject],
    described: Mapping[str, Lazy[Description]],
    placements: Mapping[str, Placement],
    guide: Guide,
    settings: Settings,
    work: Workers,
) -> tuple[Template, Guide]:
    """The template, and the guide with the template's side filled in."""
    own = placements[source.id]
    if not source.trusted:
        # Its landmarks may be what is in doubt, and they would mislead every other fit.
        bare = replace(source, landmarks=Landmarks.missing(source.landmarks.names))
        own = guides.find_landmarks(guide, [bare], work).get(source.id, own)
    arguments = source.shape, described[source.id], own.landmarks, settings.points_for("surface")
    template = work.once("Making the template", make_template, *arguments)
    guide = replace(guide, mirrored=own.mirrored if guide.knowledge else None, side=source.side)
    if guide.side is None and (voters := guides.voters(subjects)):
        starts = guides.start_fits(voters, described, placements, guide, template, work)
        guide = replace(guide, side=guides.voted_side(voters, starts))
    return template, guide


def _is_sound(subject: Subject, placement: Placement, limit: float | None = None) -> bool:
    """Whether anything may be learned from a subject."""
    doubted = any(note.flag for note in placement.notes)
    doubted |= limit is not None and placement.measures["misfit"] > limit
    return subject.accepted or (subject.trusted and not doubted)


def _place(
    subjects: Sequence[Subject],
    described: Mapping[str, Lazy[Description]],
    starts: Mapping[str, Lazy[Start]],
    template: Template,
    mean: Template | None,
    settings: Settings,
    work: Workers,
) -> dict[str, Lazy[Placed]]:
    items = {
        each.id: (each.shape, described[each.id], starts[each.id], each.planes)
        for each in subjects
        if each.id in starts
    }
    method = settings.method_for("surface")
    return work.map("Placing points", _finish, items, template, mean, method, settings.restoration)


def _finish(
    surface: Surface,
    description: Description,
    start: Start,
    planes: tuple[Plane, ...],
    template: Template,
    mean: Template | None,
    method: str,
    options: Restoration,
) -> Placed:
    if mean is not None:
        start, template = refit_to_mean(description, start, template, mean), mean
    return place_points(surface, start, planes, template, method, options)


def _lengths(
    sketches: Mapping[str, Lazy[Sketch]], placed: Mapping[str, Lazy[Placed]]
) -> dict[str, float]:
    """The description length of the same subjects before and after the groupwise pass."""
    names = [name for name in sketches if name in placed]
    if len(names) < 2:
        return {}
    finals = (placed[name].load() for name in names)
    return {
        "description_length_before": cohort_length(sketches[name].load()[0] for name in names),
        "description_length_after": cohort_length(
            unmirrored(x.points, x.placement.mirrored) for x in finals
        ),
    }
