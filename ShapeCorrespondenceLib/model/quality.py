"""How good a shape model is: compactness, generalisation and specificity.

Bunching the points cannot improve these. A point counts by the area or length that it stands for,
and whatever part of a subject the points fail to cover counts as error.
"""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np

from ..geometry.arrays import Array, dots
from ..work.archive import Record
from .shape_model import ShapeModel

# These bound the cost. The curves are level by then, and their standard errors a few percent.
_MAX_MODES = 20
_MAX_LEFT_OUT = 100
_SAMPLES = 500


@dataclass(frozen=True, eq=False)
class Quality(Record):
    """Curves over the number of modes. Each `_error` is the standard error of its namesake."""

    modes: Array
    """1, 2, 3 and so on. Empty for fewer than three subjects."""
    explained: Array
    """The share of the variance that the modes hold."""
    explained_error: Array
    compactness: Array
    """The RMS distance from the mean that the modes hold, in the shapes' units."""
    compactness_error: Array
    generalisation: Array
    """The RMS distance from a subject to its best fit by a model of the others."""
    generalisation_error: Array
    specificity: Array
    """The RMS distance from a random shape of the model to the nearest subject."""
    specificity_error: Array


def model_quality(model: ShapeModel, gaps: Array | None = None) -> Quality:
    """Measure a model that was fitted with area or length weights.

    `gaps`, (n,), is the distance from each subject's own shape to its corresponding points' mesh
    or polyline: its reconstruction error, in the points' units.
    """
    count, size = len(model.scores_), len(model.mean_)
    limit = min(len(model.variances_), count - 2, _MAX_MODES)
    if limit < 1:
        return Quality(*(np.empty(0) for _ in fields(Quality)))
    scores = model.scores_ / np.sqrt(size)
    beyond = model.residuals_ / size
    gaps = np.zeros(count) if gaps is None else np.asarray(gaps, float)
    if model.scaling:
        gaps = gaps * model.sizes_.mean() / model.sizes_
    unreachable = beyond + gaps**2

    rows = np.linspace(0, count - 1, min(count, _MAX_LEFT_OUT)).round().astype(int)
    spectra, misses = map(np.array, zip(*(_without(scores, row) for row in rows), strict=True))
    totals = spectra.sum(axis=1) + (beyond.sum() - beyond[rows]) / (count - 2)
    held = spectra[:, :limit].cumsum(axis=1)
    errors = np.sqrt(misses[:, :limit] + unreachable[rows, None])
    nearest = _nearest_subject(scores, unreachable, limit)
    return Quality(
        modes=np.arange(1, limit + 1),
        explained=model.explained_variance_ratio_[:limit].cumsum(),
        explained_error=_jackknife(held / np.maximum(totals, np.finfo(float).tiny)[:, None], count),
        compactness=np.sqrt(model.variances_[:limit].cumsum() / size),
        compactness_error=_jackknife(np.sqrt(held), count),
        generalisation=errors.mean(axis=0),
        generalisation_error=_standard_error(errors),
        specificity=nearest.mean(axis=0),
        specificity_error=_standard_error(nearest),
    )


def _without(scores: Array, row: int) -> tuple[Array, Array]:
    """The others' variances, and the square that each number of their modes leaves of `row`."""
    count = len(scores)
    offset = scores[row] * count / (count - 1)
    scatter = np.diag((scores**2).sum(axis=0)) - np.outer(offset, scores[row])
    values, axes = np.linalg.eigh(scatter)
    left = offset @ offset - np.cumsum((offset @ axes[:, ::-1]) ** 2)
    return np.maximum(values[::-1], 0) / (count - 2), np.maximum(left, 0)


def _nearest_subject(scores: Array, unreachable: Array, limit: int) -> Array:
    """Distances from random shapes to the cohort, (samples, numbers of modes)."""
    draws = np.random.default_rng(0).standard_normal((limit, _SAMPLES))
    draws *= scores[:, :limit].std(axis=0, ddof=1)[:, None]
    squares = np.tile(dots(scores, scores) + unreachable, (_SAMPLES, 1))
    nearest = []
    for draw, mode in zip(draws[:, :, None], scores.T, strict=False):
        squares += draw * (draw - 2 * mode)
        nearest.append(squares.min(axis=1))
    return np.sqrt(np.maximum(nearest, 0)).T


def _standard_error(values: Array) -> Array:
    return values.std(axis=0, ddof=1) / np.sqrt(len(values))


def _jackknife(estimates: Array, count: int) -> Array:
    return estimates.std(axis=0) * np.sqrt(count - 1)
