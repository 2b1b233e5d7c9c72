"""The points that an export holds: a run's own, or its landmarks."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pandas import DataFrame

from ...core.sample import ShapeSample
from ...geometry.arrays import Array
from ...stats.allometry import remove_covariates
from ...stats.landmark_sample import posed_landmarks
from ...stats.response import choose_response
from ...stats.shape_model import ShapeModel
from ..reading.scheme_files import COLUMNS, FILES
from ..results import Results

_log = logging.getLogger(__name__)

TABLES = ("names.csv", *(f"{name}.csv" for name in FILES.values()))
"""The files that may come with landmarks."""


@dataclass(frozen=True, eq=False)
class Exported:
    """Corresponding points. A run's own are read a subject at a time."""

    results: Results
    landmarks: ShapeSample | None = None
    """The sample, if the points are landmarks."""
    facts: tuple[str, ...] = ()
    """What a file's comment says of them."""
    sample: ShapeSample | None = None
    """What holds the points, if they are not the run's own."""

    @property
    def ids(self) -> list[str]:
        return (self.sample or self.results).ids

    def points(self, subject: str) -> tuple[Array, Array]:
        """On the model's side and in the study's unit, (p, d); and which are valid, (p,)."""
        if self.sample:
            row = self.sample.ids.index(subject)
            return self.sample.points[row], self.sample.valid[row]
        (points,), (valid,) = self.results.points([subject])
        return points, valid

    def own(self, subject: str) -> Array:
        """In the coordinates of the subject's file, (p, 3)."""
        return self.results.shape(subject).points

    def aligned(self, subject: str) -> Array:
        return self.results.model.align(self.points(subject)[0])

    def tables(self) -> dict[str, DataFrame]:
        """By file name: the landmarks' names and geomorph's tables, which count from 1."""
        if not self.landmarks:
            return {}
        names = list(self.landmarks.landmarks)
        tables = {"names.csv": DataFrame({"landmark": range(1, len(names) + 1), "name": names})}
        for table, rows in zip(FILES, self.landmarks.scheme.indices(names), strict=True):
            if len(rows):
                tables[f"{FILES[table]}.csv"] = DataFrame(rows + 1, columns=COLUMNS[table])
        return tables


@dataclass(frozen=True, eq=False)
class _Landmarks(Exported):
    """Landmarks as they were placed or found, so that another program can slide them."""

    landmarks: ShapeSample

    def own(self, subject: str) -> Array:
        points = self.points(subject)[0]
        own = self.results.listed_landmarks(subject).ordered(list(self.landmarks.landmarks))
        if own.present.all():
            return own.points
        # The estimates go back by the map that takes the other points to their own places.
        affine = np.column_stack([points, np.ones(len(points))])
        return affine @ np.linalg.lstsq(affine[own.present], own.points[own.present])[0]

    def aligned(self, subject: str) -> Array:
        return self._aligned[self.landmarks.ids.index(subject)]

    @cached_property
    def _aligned(self) -> Array:
        results = self.results
        marks = self.landmarks if results.command == "place" else posed_landmarks(results.sample)
        model = ShapeModel(results.settings.space == "shape", max_modes=1).fit(marks)
        return model.align(marks.points)


def choose_points(
    results: Results, on: str, adjust: str | None = None, keep: str | None = None
) -> Exported:
    """A run's "points" or "landmarks", less the effect of the formula `adjust` if one is given."""
    slides = results.scheme.slides
    slid, unslid = (("slid",), ("not slid",)) if slides else ((), ())
    if adjust:
        sample = choose_response(results.sample, on).sample
        sample = remove_covariates(sample, adjust, keep=keep, space=results.settings.space)
        if lacking := [id for id in results.ids if id not in sample.ids]:
            _log.warning(f"Left out, with no value to adjust for: {', '.join(lacking)}")
        marks = sample if sample.of_landmarks else None
        facts = (*(slid if marks else ()), "aligned", "covariates removed")
        return Exported(results, marks, facts, sample)
    if on == "landmarks":
        placed = results.placed_landmarks()
        return _Landmarks(results, placed, unslid, placed)
    if results.kind == "landmarks":
        return Exported(results, results.sample, slid)
    return Exported(results)
