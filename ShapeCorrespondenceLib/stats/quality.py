"""How good a shape model is: compactness, generalisation and specificity.

Bunching the points cannot improve these. A point counts by the area or length that it stands for,
and whatever part of a subject the points fail to cover counts as error.
"""

from __future__ import annotations

import numpy as np

from ..geometry.arrays import Array, dots
from ..geometry.sampling import evenly
from .shape_model import ShapeModel

# These bound the cost. The curves are level by then, and their standard errors a few percent.
_MAX_MODES = 20
_MAX_LEFT_OUT = 100
_SAMPLES = 500
_MEASURES = ("explained", "compactness", "generalisation", "specificity")
_COLUMNS = ("modes", *(name + end for name in _MEASURES for end in ("", "_error")))


def model_quality(
    model: ShapeModel, gaps: Array | None = None, persons: Array | None = None
) -> dict[str, Array]:
    """Measure a model that was fitted with area or length weights.

    `gaps`, (n,), is the RMS distance from each subject's own shape to its corresponding points'
    mesh or polyline, in the points' units. The scans of one of `persons`, (n,) codes from 0, are
    left out together.

    Returns:
        Columns with a row for each number of `modes`, and none for fewer than three people.
        `explained` is the share of the variance that the modes hold. The rest are RMS distances in
        the points' units: `compactness`, from the mean, within the modes; `generalisation`, from a
        subject to its best fit by a model of the others; `specificity`, from a random shape of the
        model to the nearest subject. Each has a standard error, such as `specificity_error`.
    """
    count, size = len(model.scores_), len(model.mean_)
    persons = np.arange(count) if persons is None else persons
    people = int(persons.max()) + 1
    limit = min(len(model.variances_), people - 2, _MAX_MODES)
    if limit < 1:
        return dict.fromkeys(_COLUMNS, np.empty(0))
    scores = model.scores_ / np.sqrt(size)
    beyond = model.residuals_ / size
    gaps = np.zeros(count) if gaps is None else np.asarray(gaps, float)
    if model.scaling:
        gaps = gaps * model.sizes_.mean() / model.sizes_
    unreachable = beyond + gaps**2

    variances, errors = [], []
    for person in evenly(range(people), _MAX_LEFT_OUT):
        own = persons == person
        spectrum, misses = _without(scores, own)
        variances.append([*spectrum, beyond[~own].sum() / (np.sum(~own) - 1)])
        errors.append(np.sqrt(misses[:, :limit] + unreachable[own, None]).mean(axis=0))
    totals, held = np.sum(variances, axis=1), np.cumsum(variances, axis=1)[:, :limit]
    nearest = _nearest_subject(scores, unreachable, limit)
    shares = held / np.maximum(totals, np.finfo(float).tiny)[:, None]
    curves = (
        np.arange(1, limit + 1),
        model.explained_variance_ratio_[:limit].cumsum(),
        _jackknife(shares, people),
        np.sqrt(model.variances_[:limit].cumsum() / size),
        _jackknife(np.sqrt(held), people),
        *_mean_and_error(np.array(errors)),
        *_mean_and_error(nearest),
    )
    return dict(zip(_COLUMNS, curves, strict=True))


def _without(scores: Array, own: Array) -> tuple[Array, Array]:
    """The others' variances, and the squares that each number of their modes leaves of `own`."""
    count = np.sum(~own)
    mean = -scores[own].sum(axis=0) / count
    scatter = np.diag((scores**2).sum(axis=0)) - scores[own].T @ scores[own]
    values, axes = np.linalg.eigh(scatter - count * np.outer(mean, mean))
    offsets = scores[own] - mean
    left = dots(offsets, offsets)[:, None] - np.cumsum((offsets @ axes[:, ::-1]) ** 2, axis=1)
    return np.maximum(values[::-1], 0) / (count - 1), np.maximum(left, 0)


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


def _mean_and_error(values: Array) -> tuple[Array, Array]:
    return values.mean(axis=0), values.std(axis=0, ddof=1) / np.sqrt(len(values))


def _jackknife(estimates: Array, count: int) -> Array:
    return estimates.std(axis=0) * np.sqrt(count - 1)
