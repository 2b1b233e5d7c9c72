"""From shapes and annotations in memory to subjects that are ready to fit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...correspondence.structures import about
from ...errors import ShapeCorrespondenceError
from ...geometry.curve import Curve
from ...geometry.image import Image
from ...geometry.landmarks import Landmarks
from ...geometry.plane import Plane
from ...geometry.shape import Shape
from ...limits import check_limit
from ...settings import Settings, check_structure_names
from ...wording import some_of
from ...work.archive import Lazy
from ...work.workers import Workers
from .assembly import Cohort
from .companions import Companions
from .inspection import repair_step
from .structures import Inputs, KnownNames, assemble_cohort


def cohort_of(
    shapes: Mapping[str, Shape | Mapping[str, Shape]],
    landmarks: Mapping[str, Landmarks] | None,
    images: Mapping[str, Image] | None,
    planes: Mapping[str, Sequence[Plane]] | None,
    settings: Settings,
    work: Workers,
    names: KnownNames | None = None,
    curves: Mapping[str, Sequence[Curve]] | None = None,
) -> Cohort:
    """The cohort of data by ID, in RAS and mm. Structures are in dicts by name."""
    landmarks, images, planes = landmarks or {}, images or {}, planes or {}
    check_limit("subjects", len(shapes))
    companions = {
        id: Companions(
            landmarks.get(id, Landmarks.missing()),
            Lazy.of(images[id]) if id in images else None,
            tuple(planes.get(id, ())),
            curves=tuple(curve for curve in (curves or {}).get(id, ()) if not curve.found),
        )
        for id in shapes
    }
    inputs = {}
    for name, own in _by_structure(shapes).items():
        with about(name, work):
            files = work.map(
                "Repairing shapes", repair_step, {id: (own[id],) for id in sorted(own)}
            )
        bare = {id: x.unannotated() for id, x in companions.items()}
        inputs[name] = Inputs(files, bare if name else companions)
    cohort = assemble_cohort(inputs, companions, settings, work, names)
    ids = sorted(shapes)
    return replace(cohort, ids=ids, scales=dict.fromkeys(ids, 1.0), covariates={x: {} for x in ids})


def _by_structure(shapes: Mapping[str, Shape | Mapping[str, Shape]]) -> dict[str, dict[str, Shape]]:
    """Shapes in memory by structure, then by ID."""
    named = {id: own if isinstance(own, Mapping) else {"": own} for id, own in shapes.items()}
    names = sorted({name for own in named.values() for name in own}) or [""]
    if names != [""]:
        check_structure_names([name for name in names if name])
    for id, own in named.items():
        if own.keys() != set(names) or not all(isinstance(x, Shape) for x in own.values()):
            raise ShapeCorrespondenceError(
                f"Item {id} of the shapes is not like the others. Give every subject a dict with a "
                f"Contour or a Surface under each of {some_of(filter(None, names))}."
            )
    return {name: {id: own[name] for id, own in named.items()} for name in names}
