"""The point distribution model: a mean shape and its principal modes of variation."""

from __future__ import annotations

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh
from scipy.spatial import KDTree

from ..damage import opening_stored
from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array, dots, rms_radius
from ..geometry.similarity import Similarity
from ..work import archive
from .procrustes import align, as_shares, superimpose

# Modes are rounding error below these shares of the first mode's variance and of the squared size.
_NOISE, _STILL = 1e-12, 1e-20
# Completion alternates between the pose and the modes, and has settled well within this.
_COMPLETION_ROUNDS = 20
# How far into a gap the model's error at its edge is carried, as a share of the RMS radius.
_SEAM = 0.25


@dataclass(frozen=True, eq=False)
class ModelState(archive.Record):
    """A fitted `ShapeModel` as it is stored. Its attributes have these names plus "_"."""

    scaling: bool
    mean: Array
    modes: Array
    variances: Array
    total_variance: float
    scores: Array
    residuals: Array
    sizes: Array
    weights: Array


class ShapeModel:
    """Procrustes alignment and principal components of shapes in correspondence.

    With `scaling` it models shape, with everyone at the cohort's mean size; without, size and
    shape. It keeps at most `max_modes` modes, or all for None. Lengths keep their units.

    Attributes, after `fit` on n subjects of p points in d dimensions:
        mean_: (p, d), centred on the origin and turned as the first subject is.
        modes_: (k, p, d), orthonormal under `weights_`. A mode's most extreme score is positive.
        variances_: (k,), summed over the points; divide by p for the mean square per point.
        total_variance_: the same for all modes, kept or not.
        scores_: (n, k), in units of length; divide by `deviations_` for standard deviations.
        residuals_: (n,), the sum of squares that the kept modes leave of each subject.
        sizes_: (n,), centroid sizes, as RMS distances from the centre.
        weights_: (p,), with a mean of one.

    Example:
        >>> model = ShapeModel().fit(points)
        >>> shape = model.instance([2, 0, -1])
    """

    def __init__(self, scaling: bool = False, *, max_modes: int | None = 200) -> None:
        self.scaling = scaling
        self.max_modes = max_modes

    def fit(self, points: ArrayLike, weights: Array | None = None) -> ShapeModel:
        """Learn from points, (n, p, d), that stand for the areas or lengths `weights`, (p,)."""
        shapes = _as_shapes(points)
        count, size, _ = shapes.shape
        # A point that stands for nothing must still move with the modes.
        self.weights_ = np.maximum(as_shares(weights, size) * size, _NOISE)
        alignment = align(shapes, self.weights_, scaling=self.scaling)
        self.mean_, self.sizes_ = alignment.mean, alignment.sizes

        roots = np.sqrt(self.weights_).repeat(shapes.shape[2])
        rows = alignment.points.reshape(count, -1)
        rows -= self.mean_.ravel()
        rows *= roots
        floor = _STILL * count * size * self.sizes_.mean() ** 2
        axes = principal_axes(rows, self.max_modes, floor)
        scores = rows @ axes.T
        signs = _signs(scores)
        squares, freedom = dots(rows, rows), max(count - 1, 1)

        self.modes_ = (axes * signs[:, None] / roots).reshape(-1, *self.mean_.shape)
        self.scores_ = scores * signs
        self.variances_ = (scores**2).sum(axis=0) / freedom
        self.total_variance_ = float(squares.sum() / freedom)
        self.residuals_ = np.maximum(squares - dots(scores, scores), 0)
        return self

    @property
    def deviations_(self) -> Array:
        """Each mode's standard deviation, (k,)."""
        return np.sqrt(self.variances_)

    @property
    def explained_variance_ratio_(self) -> Array:
        """Each mode's share of the total variance, (k,)."""
        return self.variances_ / self.total_variance_

    def instance(self, weights: ArrayLike = ()) -> Array:
        """The shape, (p, d), at `weights` standard deviations along the first modes."""
        values = np.atleast_1d(np.asarray(weights, float))
        if values.ndim != 1 or len(values) > len(self.modes_):
            raise ShapeCorrespondenceError(
                f"The model has {len(self.modes_)} modes. Give a list of at most that many weights."
            )
        return self.inverse_transform(values * self.deviations_[: len(values)])

    def align(self, points: ArrayLike) -> Array:
        """Shapes, (n, p, d), or one, (p, d), moved onto the mean as the cohort was."""
        size = float(self.sizes_.mean()) if self.scaling else None
        shapes = _as_shapes(points, like=self.mean_)
        return superimpose(shapes, self.mean_, self.weights_, size).reshape(np.shape(points))

    def transform(self, points: ArrayLike) -> Array:
        """The scores, like `scores_`, of shapes in any pose, (n, p, d), or of one, (p, d)."""
        offsets = (self.align(points) - self.mean_) * self.weights_[:, None]
        return np.tensordot(offsets, self.modes_, ((-2, -1), (1, 2)))

    def inverse_transform(self, scores: Array) -> Array:
        """The shapes, (..., p, d), that have these scores on the first modes, (..., k)."""
        return self.mean_ + np.tensordot(scores, self.modes_[: scores.shape[-1]], 1)

    def complete(self, points: ArrayLike, valid: ArrayLike | None = None) -> Array:
        """One partial shape, (p, d), with its gaps filled by the likeliest shape of the model.

        The gaps are where `valid`, (p,), is false; by default, where `points` has NaN. The other
        points stay as they are, and the result is in their frame.
        """
        shape = _as_shapes(points, like=self.mean_)[0]
        known = np.isfinite(shape).all(axis=1)
        if valid is not None:
            known &= np.asarray(valid, bool)
        if known.sum() < 3:
            raise ShapeCorrespondenceError("A partial shape needs three points. Give more of it.")
        weights, mean = self.weights_[known], self.mean_[known]
        roots = np.sqrt(weights)[:, None]
        spans = self.modes_ * self.deviations_[:, None, None]
        basis = (spans[:, known] * roots).reshape(len(spans), mean.size)
        strengths, axes = np.linalg.eigh(basis @ basis.T)
        guess, noise = self.mean_, self.total_variance_
        for _ in range(_COMPLETION_ROUNDS):
            pose = Similarity.fit(guess[known], shape[known], weights, scaling=self.scaling)
            offsets = ((pose.inverse()(shape[known]) - mean) * roots).ravel()
            # What the modes leave is smooth, so it is worth about one sample a mode, not a point.
            values = axes @ (axes.T @ (basis @ offsets) / (strengths + noise))
            left = offsets - values @ basis
            noise = max(left @ left / max(len(spans), 1), _NOISE * self.total_variance_)
            guess = self.instance(values)
        return _joined(shape, known, pose(guess))

    def save(self, path: str | Path) -> None:
        """Store the fitted model as JSON and arrays in one .npz file."""
        fitted = {name: getattr(self, f"{name}_") for name in _fitted_names()}
        archive.write(Path(path), ModelState(scaling=self.scaling, **fitted))

    @classmethod
    def load(cls, path: str | Path) -> ShapeModel:
        """A model that `save` stored."""
        with opening_stored(Path(path), "a shape model", "Give a run's model/model.npz."):
            state = archive.read(Path(path))
            model = cls(state.scaling)
            for name in _fitted_names():
                setattr(model, f"{name}_", getattr(state, name))
        return model


def _fitted_names() -> list[str]:
    return [item.name for item in fields(ModelState) if item.name != "scaling"]


def _as_shapes(points: ArrayLike, like: Array | None = None) -> Array:
    try:
        shapes = np.asarray(points, float)
    except (TypeError, ValueError) as error:
        raise ShapeCorrespondenceError(
            "The shapes are not arrays of equally many points. Put them in correspondence first."
        ) from error
    if like is None:
        if shapes.ndim == 3 and shapes.size and shapes.shape[2] in (2, 3):
            return shapes
    elif shapes.ndim in (2, 3) and shapes.shape[-2:] == like.shape:
        return shapes.reshape(-1, *like.shape)
    wanted = "points, 2 or 3" if like is None else f"{like.shape[0]}, {like.shape[1]}"
    raise ShapeCorrespondenceError(
        f"The coordinates have shape {shapes.shape}. Give an array of (subjects, {wanted})."
    )


def principal_axes(rows: Array, limit: int | None, floor: float) -> Array:
    """Up to `limit` unit axes of centred rows, (k, columns), whose squares sum to over `floor`."""
    wide = len(rows) <= rows.shape[1]
    product = rows @ rows.T if wide else rows.T @ rows
    size = len(product)
    values, vectors = eigh(product, subset_by_index=(size - min(limit or size, size), size - 1))
    kept = np.flatnonzero(values > max(_NOISE * values[-1], floor))[::-1]
    return (vectors[:, kept] / np.sqrt(values[kept])).T @ rows if wide else vectors[:, kept].T


def _joined(shape: Array, known: Array, guess: Array) -> Array:
    """The known points with the guessed ones, which are bent to meet them without a step."""
    distances, nearest = KDTree(guess[known]).query(guess[~known], k=3)
    reach = _SEAM * rms_radius(guess, np.ones(len(guess)))
    misses = (shape - guess)[known][nearest].mean(axis=1)
    joined = shape.copy()
    joined[~known] = guess[~known] + misses * np.exp(-((distances[:, :1] / reach) ** 2))
    return joined


def _signs(scores: Array) -> Array:
    """Signs from the scores, not the modes, so that the cohort's pose cannot change them."""
    sizes = np.abs(scores)
    # The first of equals, because two subjects' scores differ only by rounding.
    extreme = (sizes >= (1 - 1e-6) * sizes.max(axis=0)).argmax(axis=0)
    return np.sign(scores[extreme, np.arange(scores.shape[1])])
