"""Deforming a template onto a posed target, so that ridges meet ridges.

Each step pairs nearest samples both ways in the joint space, then takes a Gauss-Newton step in the
coefficients of the template's modes. Everything here is in the template's own frame.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve

from ...geometry.arrays import Array
from ...geometry.similarity import Similarity
from .deformable import Deformable
from .description import Description, Samples
from .neighbours import nearest_within
from .overlap import Overlap
from .pairs import Pairs
from .sheet import Pull, Sheet, joint

# The pull of one sure landmark, against 1 for the whole surface.
LANDMARK = 0.02
# Among many samples, pairs are sought no farther than this, in girths.
REACH = 0.12
# Pairs change at every step, so solving any one step more exactly gains nothing.
SOLVER_STEPS = 5

Schedule = Sequence[Sequence[float]]
"""For each level, from the coarsest, each step's weight of the data against the stiffness."""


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
    coefficients += 0 if start is None else start
    for level, weights in zip(model.levels, schedule, strict=False):
        if not weights:
            continue
        used = coefficients[: level.basis.shape[1]]
        theirs = target.subset(len(level.samples)).moved(pose)
        overlap = Overlap.of(level.deformed(used), target, pose, theirs, girth)
        sheet, solver = Sheet.of(theirs, girth), _Solver(model, level.basis, pairs, variation)
        for weight in weights:
            pull, kept, totals = _pair(level.deformed(used), sheet, overlap, girth)
            springs = (totals @ pull.springs).reshape(-1, 3, 3)
            used += solver.step(used, totals @ pull.forces, springs, girth**2 / weight)
    gap = float(np.average(pull.heights, weights=kept + 1e-9))
    return Deformation(used, overlap.ours, pull.distances[: len(theirs)] / girth, gap / girth)


def _pair(
    samples: Samples, sheet: Sheet, overlap: Overlap, girth: float
) -> tuple[Pull, Array, sparse.csc_array]:
    """The pull of each pair, whether it counts, and the weighted sum onto the template samples."""
    count, places = len(samples), joint(samples.points, samples.normals, samples.features, girth)
    ours = np.r_[np.arange(count), nearest_within(sheet.places, places, REACH * girth)]
    theirs = np.r_[nearest_within(places, sheet.places, REACH * girth), np.arange(count)]
    pull = sheet.pull(places.take(ours, axis=0), theirs)
    kept = overlap.ours[ours] & overlap.theirs[theirs]
    weights = kept * pull.weights / (2 * count)
    totals = sparse.csc_array((weights, ours, np.arange(2 * count + 1)), (count, 2 * count))
    return pull, kept, totals


class _Solver:
    """Gauss-Newton steps at one level, for the surface, the landmarks and the prior together."""

    def __init__(
        self, model: Deformable, basis: Array, pairs: Pairs, variation: Array | None
    ) -> None:
        count = basis.shape[1]
        held = model.basis(pairs.source, count)
        pulled = held.T * (LANDMARK * pairs.confidence).astype(np.float32)
        self._basis = basis
        self._landmark_springs = pulled @ held
        self._landmark_forces = pulled @ (pairs.target - pairs.source).astype(np.float32)
        self._usual = np.empty((0, 3 * count), np.float32)
        if variation is not None:
            # By Woodbury's identity, the prior's precision is I - U'U for this U.
            flat = variation[:, :count].reshape(len(variation), 3 * count)
            values, vectors = np.linalg.eigh(flat @ flat.T)
            self._usual = ((vectors / np.sqrt(1 + values)).T @ flat).astype(np.float32)
        self._rounded: Array | None = None

    def step(self, coefficients: Array, forces: Array, springs: Array, stiffness: float) -> Array:
        """A few conjugate gradients, preconditioned by the first step's springs made round."""
        basis = self._basis
        if self._rounded is None:
            scaled = basis * np.sqrt(np.einsum("nii->n", springs) / 3)[:, None]
            self._rounded = scaled.T @ scaled + self._landmark_springs
        factor = cho_factor(self._rounded + stiffness * np.eye(basis.shape[1]), check_finite=False)
        force = basis.T @ forces + self._landmark_forces - self._resistance(coefficients, stiffness)
        step, direction, previous = np.zeros_like(force), np.zeros_like(force), 1.0
        for _ in range(SOLVER_STEPS):
            guess = cho_solve(factor, force, check_finite=False).astype(np.float32)
            size = float(np.vdot(force, guess))
            if size < 1e-16:
                break
            direction, previous = guess + size / previous * direction, size
            response = basis.T @ np.einsum("nij,nj->ni", springs, basis @ direction)
            response += self._resistance(direction, stiffness)
            length = size / float(np.vdot(direction, response))
            step, force = step + length * direction, force - length * response
        return step

    def _resistance(self, coefficients: Array, stiffness: float) -> Array:
        usual = (self._usual.T @ (self._usual @ coefficients.ravel())).reshape(-1, 3)
        return self._landmark_springs @ coefficients + stiffness * (coefficients - usual)
