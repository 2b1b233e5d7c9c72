"""The groupwise pass: the cohort's own mean as template, and its model as the prior."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..geometry.arrays import Array, norms, rms_radius
from ..geometry.correspondence import Placement
from ..geometry.landmarks import Landmarks
from ..geometry.remesh import coarsen
from ..geometry.similarity import Similarity
from ..geometry.subject import Subject
from ..geometry.surface import Surface
from ..model.description_length import description_length
from ..model.procrustes import align
from ..model.shape_model import ShapeModel
from ..work.archive import Lazy
from ..work.workers import Workers
from .guides import Start
from .matching import Description, Pairs, deformable, describe, refit, register
from .placing import sketch
from .template import Template, spread
from .variation import Variation, freedom_to_slide, unmirrored

# A mode needs several subjects behind it, or each subject would only reproduce itself.
_SUBJECTS_PER_MODE = 4
_FEWEST, _MEMBERS = 3, 40
_STAGE = "Learning the cohort's mean"
# With no landmarks to hold it, the mean is refined this often, until it forgets the first template.
_ROUNDS = 2
# A cohort up to this size is refitted in seconds, so its mean may depend on every landmark.
_SMALL = 20
# In a steady mean, members are fitted twice, so there are fewer.
_STEADY_MEMBERS = 12
# Fits with and without landmarks that are closer than this, in RMS radii, found the same anatomy.
_AGREEMENT = 0.2
# The share of rough triangles at which a mesh misses detail, and enough points to restore it.
_ROUGH, _DETAIL = 0.02, 100_000
# Subjects with less than this share of their points are used only for want of others.
_WHOLE = 0.95
# The model and the description length are smooth, so this many points are enough for them.
_POINTS = 1000

Sketch = tuple[Array, Array]
"""One subject's points, (p, 3), on the template's side, and which of them are valid."""


def learn_mean(
    source: Subject,
    sound: Sequence[Subject],
    described: Mapping[str, Lazy[Description]],
    starts: Mapping[str, Lazy[Start]],
    template: Template,
    work: Workers,
    *,
    steady: bool,
) -> tuple[Template | None, dict[str, Lazy[Sketch]]]:
    """The mean of a bounded number of subjects, and their points before the pass.

    With `steady`, a large cohort's landmarks only check the fits behind the mean, so that moving
    one leaves the mean, and with it every other subject's result, as it was.
    """
    if len(sound) < _FEWEST:
        return None, {}
    marked = bool(template.landmarks.present.any())
    steady = steady and marked and len(sound) > _SMALL
    members = spread(sound, _STEADY_MEMBERS if steady else _MEMBERS)

    def sketches(fits: Mapping[str, Lazy[Start]], mean: Template | None) -> dict[str, Lazy[Sketch]]:
        items = {each.id: (each.shape, described[each.id], fits[each.id]) for each in members}
        return work.map(_STAGE, _sketch, items, template, mean)

    def mean_of(fits: Mapping[str, Lazy[Sketch]]) -> Template:
        return work.once(_STAGE, _mean, source.shape, template, tuple(fits.values()))

    before = sketches(starts, None)
    if steady:
        return mean_of(
            sketches(_steadied(members, described, starts, template, work), None)
        ), before
    mean = mean_of(before)
    for _ in range(0 if marked else _ROUNDS):
        mean = mean_of(sketches(starts, mean))
    return mean, before


def _sketch(
    surface: Surface,
    description: Description,
    start: Start,
    template: Template,
    mean: Template | None,
) -> Sketch:
    if mean is None:
        return sketch(surface, start, template)
    return sketch(surface, refit_to_mean(description, start, template, mean), mean)


def _mean(source: Surface, template: Template, sketches: Sequence[Lazy[Sketch]]) -> Template:
    """The mean of some subjects, in the template's pose and size."""
    points, valid = (np.array(part) for part in zip(*(x.load() for x in sketches), strict=True))
    mesh, whole = template.mesh, valid.mean(axis=1) > _WHOLE
    if whole.sum() >= _FEWEST:
        points, valid = points[whole], valid[whole]
    shapes = align(points, mesh.weights, scaling=True, valid=valid).points
    model = ShapeModel(max_modes=max(len(shapes) // _SUBJECTS_PER_MODE, 1)).fit(
        shapes, mesh.weights
    )
    pose = Similarity.fit(model.mean_, mesh.points, mesh.weights)
    mean = mesh.with_points(pose(model.mean_))
    modes = pose.scale * model.deviations_[:, None, None] * model.modes_ @ pose.rotation.T
    marks = template.landmarks
    moved = marks.points.copy()
    moved[marks.present] += template.locator.closest(moved[marks.present]).interpolate(
        mean.points - mesh.points
    )
    description = describe(_detailed(mean, template, source))
    variation = Variation(
        modes.astype(np.float32), freedom_to_slide(mean, description, template.graph)
    )
    return Template(
        mean, marks.with_points(moved), deformable(description), template.rough, variation
    )


def _detailed(mean: Surface, template: Template, source: Surface) -> Surface:
    """The mean for matching. Where the mesh is too coarse, its source lends it the detail."""
    if template.rough.mean() < _ROUGH:
        return mean
    source = coarsen(source, _DETAIL)
    moves = template.graph.smooth(mean.points - template.mesh.points, 1)
    return source.with_points(
        source.points + template.locator.closest(source.points).interpolate(moves)
    )


def refit_to_mean(
    description: Description, start: Start, template: Template, mean: Template
) -> Start:
    """Fit the mean to a subject. Its fit of `template` gives only the pose, and so no bias."""
    rows, mirrored = _thinned(mean.mesh.points, 200), start.registration.mirrored
    points = unmirrored(mean.mesh.points[rows], mirrored)
    posed = Similarity.fit(points, start.registration.warp(template.mesh.points[rows]))(points)
    pairs = Pairs.between(mean.landmarks, start.placement.landmarks)
    registration = refit(mean.model, description, mean.mesh.points[rows], posed, mirrored, pairs)
    return replace(start, registration=registration)


def cohort_length(shapes: Iterable[Array]) -> float:
    """The description length of some subjects' points, each (p, 3) and of one side."""
    points = np.array([shape[_thinned(shape)] for shape in shapes])
    return description_length(points, align(points, scaling=True).mean)[0]


def _steadied(
    members: Sequence[Subject],
    described: Mapping[str, Lazy[Description]],
    starts: Mapping[str, Lazy[Start]],
    template: Template,
    work: Workers,
) -> dict[str, Lazy[Start]]:
    """Each member's fit without its landmarks, unless they show that fit to be wrong."""
    guided = {each.id: starts[each.id].load().registration for each in members}
    items = {name: (described[name], fit.mirrored) for name, fit in guided.items()}
    free = work.map(_STAGE, _unguided, items, template, strict=True)
    points = template.mesh.points[_thinned(template.mesh.points, 200)]
    chosen = {}
    for name, fit in guided.items():
        there = fit.warp(points)
        gap = norms(free[name].load().registration.warp(points) - there).mean()
        agrees = gap < _AGREEMENT * rms_radius(there, np.ones(len(there)))
        chosen[name] = free[name] if agrees else starts[name]
    return chosen


def _thinned(points: Array, count: int = _POINTS) -> Array:
    return np.linspace(0, len(points) - 1, min(len(points), count)).astype(int)


def _unguided(description: Description, mirrored: bool, template: Template) -> Start:
    placement = Placement(Landmarks.missing(template.landmarks.names), mirrored, {})
    return Start(register(template.model, description, None, mirrored), placement, False)
