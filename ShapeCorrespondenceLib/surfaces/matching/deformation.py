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
from scipy.spatial.transform import Rotation

from ...geometry.arrays import Array
from ...geometry.similarity import Similarity
from .deformable import Deformable
from .description import Description, Samples
from .neighbours import nearest_within
from .overlap import Overlap
from .pairs import Pairs
from .pose import chained
from .sheet import Pull, Sheet, joint

# The pull of one sure landmark, against 1 for the whole surface. It stands for less of a
# convoluted one.
LANDMARK = 0.02
# Among many samples, pairs are sought no farther than this, in girths.
REACH = 0.12
# Pairs change at every step, so solving any one step more exactly gains nothing.
SOLVER_STEPS = 5
SETTLING_STEPS = 6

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
    """The mean distance between the two sheets, in grains."""

    @property
    def strain(self) -> float:
        return float((self.coefficients**2).sum())


def deform(
    model: Deformable,
    target: Description,
    pose: Similarity,
    pairs: Pairs,
    schedule: Schedule,
) -> Deformation:
    """Fit the template to the target, which `pose` brings into its frame, where `pairs` are."""
    girth, grain = model.description.girth, model.description.grain
    coefficients = np.zeros((model.modes.shape[1], 3), np.float32)
    for level, weights in zip(model.levels, schedule, strict=False):
        used = coefficients[: level.basis.shape[1]]
        theirs = target.subset(len(level.samples)).moved(pose)
        overlap = Overlap.of(level.deformed(used), target, pose, theirs, girth)
        sheet, solver = Sheet.of(theirs, grain), _Solver(model, level.basis, pairs)
        for weight in weights:
            pull, kept, totals = _pair(level.deformed(used), sheet, overlap, girth)
            springs = (totals @ pull.springs).reshape(-1, 3, 3)
            used += solver.step(used, totals @ pull.forces, springs, girth**2 / weight)
    gap = float(np.average(pull.heights, weights=kept + 1e-9))
    return Deformation(used, overlap.ours, pull.distances[: len(theirs)] / girth, gap / grain)


def settled(model: Deformable, target: Description, pose: Similarity) -> Similarity:
    """The pose fitted again to the part that the target has, if it is broken.

    Closest points leave a fragment about as large as it was first guessed to be, and a deformation
    would keep that length. These steps slide freely, so only its details decide.
    """
    ours, girth = model.levels[0].samples, model.description.girth
    # How each sample moves with a turn, a growth and a shift of the template, (n, 3, 7).
    shifts = np.broadcast_to(np.eye(3), (len(ours), 3, 3))
    motions = np.dstack([np.cross(shifts, ours.points[:, None]).mT, ours.points, shifts])
    samples = target.subset(len(ours))
    for _ in range(SETTLING_STEPS):
        theirs = samples.moved(pose)
        overlap = Overlap.of(ours, target, pose, theirs, girth)
        if not 0.1 < overlap.ours.mean() < 0.9:
            break
        pull, _, totals = _pair(ours, Sheet.of(theirs, model.description.grain), overlap, girth)
        springs = (totals @ pull.springs).reshape(-1, 3, 3)
        hessian = (motions.mT @ springs @ motions).sum(axis=0) + 1e-6 * np.eye(7)
        step = np.linalg.solve(hessian, np.einsum("nij,ni->j", motions, totals @ pull.forces))
        motion = Similarity(Rotation.from_rotvec(step[:3]).as_matrix(), np.exp(step[3]), step[4:])
        pose = chained(pose, motion.inverse())
    return pose


def _pair(
    samples: Samples, sheet: Sheet, overlap: Overlap, girth: float
) -> tuple[Pull, Array, sparse.csc_array]:
    """The pull of each pair, whether it counts, and the weighted sum onto the template samples."""
    count = len(samples)
    places = joint(samples.points, samples.normals, samples.features, sheet.grain)
    ours = np.r_[np.arange(count), nearest_within(sheet.places, places, REACH * girth)]
    theirs = np.r_[nearest_within(places, sheet.places, REACH * girth), np.arange(count)]
    pull = sheet.pull(places.take(ours, axis=0), theirs)
    kept = overlap.ours[ours] & overlap.theirs[theirs]
    weights = kept * pull.weights / (2 * count)
    totals = sparse.csc_array((weights, ours, np.arange(2 * count + 1)), (count, 2 * count))
    return pull, kept, totals


class _Solver:
    """Gauss-Newton steps at one level, for the surface, the landmarks and the prior together."""

    def __init__(self, model: Deformable, basis: Array, pairs: Pairs) -> None:
        count = basis.shape[1]
        held = model.basis(pairs.source, count)
        pull = LANDMARK * (model.description.grain / model.description.girth) ** 2
        pulled = held.T * (pull * pairs.confidence).astype(np.float32)
        self._basis = basis
        self._landmark_springs = pulled @ held
        self._landmark_forces = pulled @ (pairs.target - pairs.source).astype(np.float32)
        self._rounded: Array | None = None

    def step(self, coefficients: Array, forces: Array, springs: Array, stiffness: float) -> Array:
        """A few conjugate gradients, preconditioned by the first step's springs made round."""
        basis = self._basis
        if self._rounded is None:
            scaled = basis * np.sqrt(np.einsum("nii->n", springs) / 3)[:, None]
            self._rounded = scaled.T @ scaled
        fixed = self._landmark_springs + stiffness * np.eye(basis.shape[1], dtype=np.float32)
        factor = cho_factor((self._rounded + fixed).astype(float), check_finite=False)
        force = basis.T @ forces + self._landmark_forces - fixed @ coefficients
        step, direction, previous = np.zeros_like(force), np.zeros_like(force), 1.0
        for _ in range(SOLVER_STEPS):
            guess = cho_solve(factor, force, check_finite=False).astype(np.float32)
            size = float(np.vdot(force, guess))
            if size < 1e-16:
                break
            direction, previous = guess + size / previous * direction, size
            response = basis.T @ np.einsum("nij,nj->ni", springs, basis @ direction)
            response += fixed @ direction
            length = size / float(np.vdot(direction, response))
            step, force = step + length * direction, force - length * response
        return step
