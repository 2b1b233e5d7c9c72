"""The forms in which Python users hand over a cohort."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias, TypeVar

from ..errors import DoubtfulSubject, ShapeCorrespondenceError
from ..geometry.image import Image
from ..geometry.landmarks import Landmarks
from ..geometry.plane import Plane
from ..geometry.subject import Shape
from ..settings import Settings
from ..study.cohort import Cohort, cohort_of, load_cohort
from ..study.job import usable
from ..study.study import Study
from ..study.verdicts import Verdict
from ..work.workers import Workers

T = TypeVar("T")
PerSubject: TypeAlias = Mapping[str, T | None] | Sequence[T | None]
"""A dict by ID, or a list in the shapes' order. None, or a short list, leaves subjects without."""


def as_study(study: Study | str | Path) -> Study:
    return study if isinstance(study, Study) else Study(study)


def gather(
    shapes: Study | PerSubject[Shape],
    landmarks: PerSubject[Landmarks] | None,
    images: PerSubject[Image] | None,
    planes: PerSubject[Sequence[Plane]] | None,
    settings: Settings,
    work: Workers,
    names: Sequence[str] | None = None,
) -> Cohort:
    """Repair and check a cohort. The IDs of a list are its indices, padded to sort in order."""
    if isinstance(shapes, Study | str | Path):
        return usable(load_cohort(as_study(shapes), settings, work, names=names), work)
    width = len(str(len(shapes) - 1))
    ids = (
        list(shapes)
        if isinstance(shapes, Mapping)
        else [f"{i:0{width}}" for i in range(len(shapes))]
    )
    cohort = cohort_of(
        _by_id(shapes, ids, "shapes"),
        _by_id(landmarks, ids, "landmarks"),
        _by_id(images, ids, "images"),
        _by_id(planes, ids, "planes"),
        settings,
        work,
        names=names,
    )
    return usable(cohort, work)


def warn_of_doubts(verdicts: Sequence[Verdict]) -> None:
    for verdict in verdicts:
        if verdict.status != "ok":
            warnings.warn(verdict.message, DoubtfulSubject, stacklevel=4)


def _by_id(values: PerSubject[T] | None, ids: list[str], what: str) -> dict[str, T]:
    if values is None:
        return {}
    pairs = values.items() if isinstance(values, Mapping) else zip(ids, values, strict=False)
    given = {name: value for name, value in pairs if value is not None}
    if len(values) > len(ids) or not set(given) <= set(ids):
        raise ShapeCorrespondenceError(
            f"Some {what} belong to no shape. Give a list in the shapes' order, or a dict with "
            "the shapes' IDs."
        )
    return given
