"""The forms in which Python users hand over a cohort."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from ..errors import ShapeCorrespondenceError
from ..geometry.curve import Curve
from ..geometry.image import Image
from ..geometry.landmarks import Landmarks
from ..geometry.plane import Plane
from ..geometry.shape import Shape
from ..measurements.definitions import Definition
from ..settings import Settings
from ..study.reading.assembly import Cohort
from ..study.reading.cohort import load_cohort
from ..study.reading.in_memory import cohort_of
from ..study.reading.structures import KnownNames
from ..study.study import Study
from ..work.workers import Workers

T = TypeVar("T")
PerSubject: TypeAlias = Mapping[str, T | None] | Sequence[T | None]
"""A dict by ID, or a list in the shapes' order. None, or a short list, leaves subjects without."""
Shapes: TypeAlias = Study | str | Path | PerSubject[Shape | Mapping[str, Shape]]
"""A study, its path, or shapes in memory. A subject's structures are a dict by name."""

_MAKERS = {
    "shapes": "Give a Contour(points), a Surface(points, triangles) or read_shape(path).",
    "landmarks": "Give Landmarks(names, points) or read_landmarks(path).",
    "images": "Give an Image(values, to_world) or read_image(path).",
    "curves": "Give each subject a list of Curve(name, points), or read_curves(path).",
    "planes": "Give each subject a list of Plane(origin, normal).",
}


def as_settings(settings: Settings | None) -> Settings:
    if not isinstance(settings, Settings | None):
        raise ShapeCorrespondenceError(
            f"The settings are of type {type(settings).__name__}. Give Settings(...) or "
            "read_settings(path)."
        )
    return settings or Settings()


def as_study(study: Study | str | Path) -> Study:
    return study if isinstance(study, Study) else Study(study)


def definitions_of(shapes: Shapes) -> tuple[Definition, ...]:
    return as_study(shapes).definitions if isinstance(shapes, Study | str | Path) else ()


def gather(
    shapes: Shapes,
    landmarks: PerSubject[Landmarks] | None,
    images: PerSubject[Image] | None,
    planes: PerSubject[Sequence[Plane]] | None,
    settings: Settings,
    work: Workers,
    names: KnownNames | None = None,
    curves: PerSubject[Sequence[Curve]] | None = None,
) -> Cohort:
    """Repair and check a cohort. The IDs of a list are its indices, padded to sort in order."""
    if isinstance(shapes, Study | str | Path):
        return load_cohort(as_study(shapes), settings, work, names=names)
    _check_collection(shapes, "shapes")
    width = len(str(len(shapes) - 1))
    ids = (
        list(shapes)
        if isinstance(shapes, Mapping)
        else [f"{i:0{width}}" for i in range(len(shapes))]
    )
    return cohort_of(
        _by_id(shapes, ids, "shapes", Shape | Mapping),
        _by_id(landmarks, ids, "landmarks", Landmarks),
        _by_id(images, ids, "images", Image),
        _by_id(planes, ids, "planes", list | tuple),
        settings,
        work,
        names=names,
        curves=_by_id(curves, ids, "curves", list | tuple),
    )


def _by_id(values: PerSubject[T] | None, ids: list[str], what: str, kind: Any) -> dict[str, T]:
    if values is None:
        return {}
    _check_collection(values, what)
    pairs = values.items() if isinstance(values, Mapping) else zip(ids, values, strict=False)
    given = {name: value for name, value in pairs if value is not None}
    if len(values) > len(ids) or not set(given) <= set(ids):
        raise ShapeCorrespondenceError(
            f"Some {what} belong to no shape. Give a list in the shapes' order, or a dict with "
            "the shapes' IDs."
        )
    for name, value in given.items():
        if not isinstance(value, kind):
            raise ShapeCorrespondenceError(
                f"Item {name} of the {what} is of type {type(value).__name__}. {_MAKERS[what]}"
            )
    return given


def _check_collection(values: object, what: str) -> None:
    if not isinstance(values, Collection):
        raise ShapeCorrespondenceError(
            f"The {what} are one {type(values).__name__}. Give a list, or a dict by ID."
        )
