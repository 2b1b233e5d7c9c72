"""Deforming a template onto a posed target, so that ridges meet ridges.

A surface is treated as a sheet in the joint space of position, normal and shape features. Each
step pairs nearest samples both ways in that space, and minimises their distance from the target's
tangent plane there. A smooth region then slides freely, a ridge only along itself, and a peak not
at all. Everything here is in the template's own frame.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve

from ...geometry.arrays import Array, dots, norms, unit
from ...geometry.similarity import Similarity
from .deformable import Deformable, Level
from .description import Description, Samples
from .neighbours import nearest
from .pairs import Pairs

# What a unit of difference in the normal, and in all the features, counts as, in girths.
NORMAL, FEATURE = 0.15, 0.06
# The pull along the surface, against 1 across it. It keeps a step within reach of its pairs.
FRICTION = 0.05
# A pair with this many times the median squared distance counts half.
OUTLIER = 6.0
# The pull of one sure landmark, against 1 for the whole surface.
LANDMARK = 0.02
# A template sample is off a broken target when this many times farther than the target's are.
BROKEN = 3.0
SOLVER_STEPS = 5
RIM = True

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
    sheets: dict[int, _Sheet] = {}
    for index, weight in schedule:
        if index == len(model.levels):
            break
        level = model.levels[index]
        if index not in sheets:
            sheets[index] = _Sheet.of(target.subset(len(level.samples)).moved(pose), girth)
        count, weight = level.basis.shape[1], weight / girth**2
        used, held = coefficients[:count], anchors[:, :count]
        pull = _Pull.of(level, used, sheets[index], girth)
        holds = (weight * LANDMARK * pairs.confidence[:, None]).astype(np.float32)
        force = level.basis.T @ (weight * pull.forces) + held.T @ (holds * (gaps - held @ used))
        usual = _usual(variation, count)
        used += _solve(
            level.basis,
            weight * pull.springs,
            held.T @ (holds * held) + np.eye(count, dtype=np.float32),
            usual,
            force - used + (usual.T @ (usual @ used.ravel())).reshape(-1, 3),
        )
    return Deformation(used, pull.matched, pull.gaps, pull.gap)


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
    rim: Array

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
        return cls(places, tangents, springs.reshape(-1, 9), samples.rim)


@dataclass(frozen=True, eq=False)
class _Pull:
    """The gradient and the Gauss-Newton Hessian of the surface's energy at the template samples."""

    forces: Array
    springs: Array
    matched: Array
    gaps: Array
    gap: float

    @classmethod
    def of(cls, level: Level, coefficients: Array, sheet: _Sheet, girth: float) -> _Pull:
        samples, count = level.samples, len(level.samples)
        first, second = samples.tangents.swapaxes(0, 1) + level.slopes @ coefficients
        points = samples.points + level.basis @ coefficients
        places = joint(points, unit(np.cross(first, second)), samples.features, girth)
        ours = np.r_[np.arange(count), nearest(sheet.places, places)]
        theirs = np.r_[nearest(places, sheet.places), np.arange(count)]
        gaps = sheet.places.take(theirs, axis=0) - places.take(ours, axis=0)
        squares = dots(gaps, gaps) + np.float32(1e-3 * girth) ** 2
        distances = norms(gaps[:, :3])
        matched = ~_beyond(points, distances[:count], distances[count:], girth)
        wanted = ~_beyond(sheet.places[:, :3], distances[count:], distances[:count], girth)
        if RIM:
            past = sheet.rim[theirs[:count]] & ~samples.rim
            matched &= ~past | (distances[:count] < 2 * np.median(distances))
        kept = np.r_[matched, wanted]
        weights = kept / (1 + squares / (OUTLIER * np.median(squares))) / np.float32(2 * count)
        tangents = sheet.tangents.take(theirs, axis=0)
        along = np.einsum("nij,nj->ni", tangents, gaps)
        forces = gaps[:, :3] - (1 - FRICTION) * np.einsum("nij,ni->nj", tangents[..., :3], along)
        total = sparse.csc_array((weights, ours, np.arange(2 * count + 1)), (count, 2 * count))
        springs = (total @ sheet.springs.take(theirs, axis=0)).reshape(-1, 3, 3)
        gap = float(np.sqrt(np.abs(squares - dots(along, along))[kept]).mean() / girth)
        return cls(total @ forces, springs, matched, np.sqrt(squares[:count]) / girth, gap)


def _beyond(points: Array, distances: Array, others: Array, girth: float) -> Array:
    """Which points lie where the other surface has nothing, given both sides' distances.

    The other surface does not enter the ball round a far point, so all in that ball are beyond it.
    """
    limit = max(BROKEN * np.sort(others)[len(others) * 9 // 10], 0.2 * girth)
    far = np.flatnonzero(distances > limit)
    if len(far) < 0.02 * len(points):
        return np.zeros(len(points), bool)
    far = far[:: 1 + len(far) // 64]
    return (norms(points[:, None] - points[far]) < distances[far]).any(axis=1)


def _usual(variation: Array | None, count: int) -> Array:
    """U, (m, 3 count), such that the prior's precision is I - U'U, by Woodbury's identity."""
    if variation is None:
        return np.empty((0, 3 * count), np.float32)
    flat = variation[:, :count].reshape(len(variation), 3 * count)
    values, vectors = np.linalg.eigh(flat @ flat.T)
    return ((vectors / np.sqrt(1 + values)).T @ flat).astype(np.float32)


def _solve(basis: Array, springs: Array, stiffness: Array, usual: Array, force: Array) -> Array:
    """A few conjugate gradients, preconditioned by the same problem with round springs."""
    scaled = basis * np.sqrt(np.einsum("nii->n", springs) / 3)[:, None]
    factor = cho_factor((scaled.T @ scaled + stiffness).astype(float), check_finite=False)
    step, direction, previous = np.zeros_like(force), np.zeros_like(force), 1.0
    for _ in range(SOLVER_STEPS):
        guess = cho_solve(factor, force, check_finite=False).astype(np.float32)
        size = float(np.vdot(force, guess))
        if size < 1e-12:
            break
        direction, previous = guess + size / previous * direction, size
        response = basis.T @ np.einsum("nij,nj->ni", springs, basis @ direction)
        response += stiffness @ direction - (usual.T @ (usual @ direction.ravel())).reshape(-1, 3)
        length = size / float(np.vdot(direction, response))
        step, force = step + length * direction, force - length * response
    return step
