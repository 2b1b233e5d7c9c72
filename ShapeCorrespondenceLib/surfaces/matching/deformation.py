"""Deforming a template onto a posed target, so that ridges meet ridges.

A surface is treated as a sheet in the joint space of position, normal and shape features. Each
step pairs nearest samples both ways in that space, and minimises their distance from the target's
tangent plane there. A smooth region then slides freely, a ridge only along itself, and a peak not
at all. Everything here is in the template's own frame.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve

from ...geometry.arrays import Array, dots, unit
from ...geometry.similarity import Similarity
from .deformable import Deformable
from .description import Description, Samples
from .neighbours import nearest_within
from .overlap import Overlap
from .pairs import Pairs

# What a unit of difference in the normal, and in all the features, counts as, in girths.
NORMAL, FEATURE = 0.15, 0.06
# The pull along the surface, against 1 across it. It keeps a step within reach of its pairs.
FRICTION = 0.05
# A pair with this many times the median squared distance counts half.
OUTLIER = 6.0
# The pull of one sure landmark, against 1 for the whole surface.
LANDMARK = 0.02
# Among many samples, pairs are sought no farther than this, in girths.
REACH = 0.12
SOLVER_STEPS = 5

Schedule = Sequence[tuple[int, float]]
"""For each step, the level and the weight of the surface against the stiffness."""


@dataclass(frozen=True, eq=False)
class Deformation:
    coefficients: Array
    """(k, 3), of the template's modes."""
    matched: Array
    """Whether each sample of the last level used has a counterpart on the target."""
    gaps: Array
    """From each of those samples to the target's nearest in the joint space, in girths."""
    gap: float
    """The mean distance between the two sheets, in girths."""

    @property
    def strain(self) -> float:
        return float((self.coefficients**2).sum())


def deform(
    model: Deformable,
    target: Description,
    pose: Similarity,
    pairs: Pairs,
    schedule: Schedule,
    start: Array | None = None,
    variation: Array | None = None,
) -> Deformation:
    """Fit the template to the target, which `pose` brings into its frame, as `pairs` already are.

    `start`, (k, 3), gives coefficients to begin from. `variation`, (m, k, 3), gives deformations
    that are known to be usual, each of one standard deviation, which then cost little.
    """
    girth = model.description.girth
    coefficients = np.zeros((model.modes.shape[1], 3), np.float32)
    if start is not None:
        coefficients[: len(start)] = start
    anchors = model.basis(pairs.source, len(coefficients))
    gaps = (pairs.target - pairs.source).astype(np.float32)
    holds = (LANDMARK * pairs.confidence[:, None]).astype(np.float32)
    for index, steps in groupby(schedule, key=itemgetter(0)):
        if index == len(model.levels):
            break
        level = model.levels[index]
        basis, count = level.basis, level.basis.shape[1]
        used, held = coefficients[:count], anchors[:, :count]
        theirs, ours = target.subset(len(basis)).moved(pose), level.deformed(used)
        sheet, overlap = _Sheet.of(theirs, girth), Overlap.of(ours, target, pose, theirs, girth)
        usual, rounded = _usual(variation, count), None
        for _, weight in steps:
            pull = _Pull.of(
                level.deformed(used) if rounded is not None else ours, sheet, overlap, girth
            )
            if rounded is None:
                scaled = basis * np.sqrt(np.einsum("nii->n", pull.springs) / 3)[:, None]
                rounded = scaled.T @ scaled
            stiffness = girth**2 / weight
            force = basis.T @ pull.forces + held.T @ (holds * (gaps - held @ used))
            force -= stiffness * (used - _along(usual, used))
            fixed = held.T @ (holds * held) + stiffness * np.eye(count, dtype=np.float32)
            used += _solve(basis, pull.springs, rounded, fixed, stiffness**0.5 * usual, force)
    return Deformation(used, overlap.ours, pull.gaps, pull.gap)


def joint(points: Array, normals: Array, features: Array, girth: float) -> Array:
    """Coordinates in the joint space, (..., 6 + f)."""
    share = FEATURE * girth / features.shape[-1] ** 0.5
    return np.concatenate([points, NORMAL * girth * normals, share * features], axis=-1)


@dataclass(frozen=True, eq=False)
class _Sheet:
    """The target in the joint space."""

    places: Array
    tangents: Array
    """(n, 2, d): two orthonormal directions in the tangent plane."""
    springs: Array
    """(n, 9): the resistance to each move in space."""

    @classmethod
    def of(cls, samples: Samples, girth: float) -> _Sheet:
        slopes = samples.slopes
        tangents = joint(samples.tangents, slopes[..., :3], slopes[..., 3:], girth)
        first = unit(tangents[:, 0])
        second = unit(tangents[:, 1] - dots(tangents[:, 1], first)[:, None] * first)
        tangents = np.stack([first, second], axis=1)
        slides = tangents[..., :3].mT @ tangents[..., :3]
        springs = np.eye(3, dtype=np.float32) - (1 - FRICTION) * slides
        places = joint(samples.points, samples.normals, samples.features, girth)
        return cls(places, tangents, springs.reshape(-1, 9))


@dataclass(frozen=True, eq=False)
class _Pull:
    """The gradient and the Gauss-Newton Hessian of the surface's energy at the template samples."""

    forces: Array
    springs: Array
    gaps: Array
    gap: float

    @classmethod
    def of(cls, samples: Samples, sheet: _Sheet, overlap: Overlap, girth: float) -> _Pull:
        count, places = (
            len(samples),
            joint(samples.points, samples.normals, samples.features, girth),
        )
        ours = np.r_[np.arange(count), nearest_within(sheet.places, places, REACH * girth)]
        theirs = np.r_[nearest_within(places, sheet.places, REACH * girth), np.arange(count)]
        gaps = sheet.places.take(theirs, axis=0) - places.take(ours, axis=0)
        squares = dots(gaps, gaps) + np.float32(1e-3 * girth) ** 2
        kept = overlap.ours[ours] & overlap.theirs[theirs]
        weights = kept / (1 + squares / (OUTLIER * np.median(squares))) / np.float32(2 * count)
        tangents = sheet.tangents.take(theirs, axis=0)
        along = np.einsum("nij,nj->ni", tangents, gaps)
        forces = gaps[:, :3] - (1 - FRICTION) * np.einsum("nij,ni->nj", tangents[..., :3], along)
        total = sparse.csc_array((weights, ours, np.arange(2 * count + 1)), (count, 2 * count))
        springs = (total @ sheet.springs.take(theirs, axis=0)).reshape(-1, 3, 3)
        gap = float(
            np.average(np.sqrt(np.abs(squares - dots(along, along))), weights=kept + 1e-9) / girth
        )
        return cls(total @ forces, springs, np.sqrt(squares[:count]) / girth, gap)


def _usual(variation: Array | None, count: int) -> Array:
    """U, (m, 3 count), such that the prior's precision is I - U'U, by Woodbury's identity."""
    if variation is None:
        return np.empty((0, 3 * count), np.float32)
    flat = variation[:, :count].reshape(len(variation), 3 * count)
    values, vectors = np.linalg.eigh(flat @ flat.T)
    return ((vectors / np.sqrt(1 + values)).T @ flat).astype(np.float32)


def _along(usual: Array, coefficients: Array) -> Array:
    return (usual.T @ (usual @ coefficients.ravel())).reshape(-1, 3)


def _solve(
    basis: Array, springs: Array, rounded: Array, fixed: Array, usual: Array, force: Array
) -> Array:
    """A few conjugate gradients, preconditioned by the same problem with `rounded` springs."""
    factor = cho_factor((rounded + fixed).astype(float), check_finite=False)
    step, direction, previous = np.zeros_like(force), np.zeros_like(force), 1.0
    for _ in range(SOLVER_STEPS):
        guess = cho_solve(factor, force, check_finite=False).astype(np.float32)
        size = float(np.vdot(force, guess))
        if size < 1e-16:
            break
        direction, previous = guess + size / previous * direction, size
        response = basis.T @ np.einsum("nij,nj->ni", springs, basis @ direction)
        response += fixed @ direction - _along(usual, direction)
        length = size / float(np.vdot(direction, response))
        step, force = step + length * direction, force - length * response
    return step
