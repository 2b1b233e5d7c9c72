"""The groupwise pass: the cohort's own mean as template, and its model as the prior."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..core.fit import Placement
from ..core.scan import Scan
from ..geometry.arrays import Array, norms, rms_radius
from ..geometry.landmarks import Landmarks
from ..geometry.remesh import coarsen, even_edge, subdivide
from ..geometry.sampling import evenly
from ..geometry.sides import reflected_if
from ..geometry.similarity import Similarity
from ..geometry.surface import Surface
from ..stats.description_length import description_length
from ..stats.procrustes import align
from ..stats.shape_model import ShapeModel
from ..work.archive import Lazy
from ..work.workers import Workers
from .guides import Target
from .matching import Description, deformable, describe, register
from .placing import PlacedPoints, sketch
from .starts import SmoothFit, judged, start_fits
from .template import SurfaceTemplate
from .variation import MeanVariation, freedom_to_slide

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
# Matching sees no finer detail than this many points hold.
_DETAIL = 100_000
# Subjects with less than this share of their points are used only for want of others.
_WHOLE = 0.95
# Fits are smooth, so this many points are enough to compare them.
_POINTS = 500

Sketch = tuple[Array, Array]
"""One subject's points, (p, 3), on the template's side, and which of them are valid."""


def learn_mean(
    source: Scan,
    targets: Sequence[Target],
    template: SurfaceTemplate,
    work: Workers,
    *,
    steady: bool,
) -> tuple[SurfaceTemplate, dict[str, Lazy[Sketch]]]:
    """The mean of a bounded number of targets, and their points before the pass, by ID.

    With `steady`, a large cohort's landmarks only check the fits behind the mean, so that moving
    one leaves the mean, and with it every other subject's result, as it was. With too few sound
    subjects, the template stays as it is.
    """
    targets = [each for each in targets if each.sound]
    marked = bool(template.landmarks.present.any())
    steady = steady and marked and len(targets) > _SMALL
    members = evenly(targets, _STEADY_MEMBERS if steady else _MEMBERS)
    starts = start_fits(members, template, work)
    members = judged(members, starts)[0]
    if len(members) < _FEWEST:
        return template, {}

    def sketches(
        fits: Mapping[str, Lazy[SmoothFit]], fitted: SurfaceTemplate
    ) -> dict[str, Lazy[Sketch]]:
        items = {m.subject.id: (m.subject.shape, fits[m.subject.id]) for m in members}
        return work.map(_STAGE, sketch, items, fitted, strict=True)

    def mean_of(fits: Mapping[str, Lazy[Sketch]]) -> SurfaceTemplate:
        return work.once(_STAGE, _mean, source.shape, template, tuple(fits.values()))

    before = sketches(starts, template)
    if steady:
        return mean_of(sketches(_steadied(members, starts, template, work), template)), before
    mean = mean_of(before)
    for _ in range(0 if marked else _ROUNDS):
        mean = mean_of(sketches(_unguided_fits(members, mean, work), mean))
    return mean, before


def description_lengths(
    before: Mapping[str, Lazy[Sketch]], placed: Mapping[str, Lazy[PlacedPoints]]
) -> dict[str, float]:
    """The description length of the same subjects before and after the pass."""
    names = [name for name in before if name in placed]
    if len(names) < _FEWEST:
        return {}
    after = (placed[name].load() for name in names)
    return {
        "description_length_before": _length(before[name].load()[0] for name in names),
        "description_length_after": _length(
            reflected_if(x.points, x.placement.mirrored) for x in after
        ),
    }


def _mean(
    source: Surface, template: SurfaceTemplate, sketches: Sequence[Lazy[Sketch]]
) -> SurfaceTemplate:
    """The mean of some subjects, in the template's pose and size."""
    points, valid = (np.array(part) for part in zip(*(x.load() for x in sketches), strict=True))
    mesh, whole = template.mesh, valid.mean(axis=1) > _WHOLE
    if whole.sum() >= _FEWEST:
        points, valid = points[whole], valid[whole]
    shapes = align(points, mesh.weights, scaling=True, valid=valid).points
    model = ShapeModel(max_modes=max(len(shapes) // _SUBJECTS_PER_MODE, 1)).fit(
        shapes, weights=mesh.weights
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
    variation = MeanVariation(
        modes.astype(np.float32), freedom_to_slide(mean, description, template.graph)
    )
    return replace(
        template,
        mesh=mean,
        landmarks=marks.with_points(moved),
        model=deformable(description),
        variation=variation,
    )


def _detailed(mean: Surface, template: SurfaceTemplate, source: Surface) -> Surface:
    """The mean for matching. The source lends it what lies between points, such as sharp edges."""
    source = subdivide(coarsen(source, _DETAIL), 2 * even_edge(source, len(mean.points)))
    moves = mean.points - template.mesh.points
    return source.with_points(
        source.points + template.locator.closest(source.points).interpolate(moves)
    )


def _length(shapes: Iterable[Array]) -> float:
    """The description length of some subjects' points, each (p, 3) and of one side."""
    points = np.array([shape[_thinned(shape)] for shape in shapes])
    return description_length(points, align(points, scaling=True).mean)[0]


def _steadied(
    members: Sequence[Target],
    starts: Mapping[str, Lazy[SmoothFit]],
    template: SurfaceTemplate,
    work: Workers,
) -> dict[str, Lazy[SmoothFit]]:
    """Each member's fit without its landmarks, unless they show that fit to be wrong."""
    points = template.mesh.points[_thinned(template.mesh.points)]
    chosen = {}
    for name, free in _unguided_fits(members, template, work).items():
        ours, guided = (start.load().registration.warp(points) for start in (free, starts[name]))
        limit = _AGREEMENT * rms_radius(guided, np.ones(len(guided)))
        chosen[name] = free if norms(ours - guided).mean() < limit else starts[name]
    return chosen


def _unguided_fits(
    members: Sequence[Target], template: SurfaceTemplate, work: Workers
) -> dict[str, Lazy[SmoothFit]]:
    items = {each.subject.id: (each.description, each.placement.mirrored) for each in members}
    return work.map(_STAGE, _unguided, items, template, strict=True)


def _unguided(description: Description, mirrored: bool, template: SurfaceTemplate) -> SmoothFit:
    placement = Placement(Landmarks.missing(template.landmarks.names), mirrored, {})
    return SmoothFit(register(template.model, description, None, mirrored), placement, False)


def _thinned(points: Array) -> Array:
    return np.linspace(0, len(points) - 1, min(len(points), _POINTS)).astype(int)
