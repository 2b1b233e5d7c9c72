"""Registering a template to a subject, from any pose or from an earlier fit."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ...geometry.arrays import Array, norms
from ...geometry.similarity import Similarity
from ...work.archive import Record
from .deformable import Deformable, Kernel
from .deformation import Deformation, deform
from .description import Description
from .pairs import Pairs
from .pose import FLIP, LANDMARK, STRAY, candidates, chained, reflects

MISFIT_FLOOR, MISFIT_CEILING = 0.1, 0.2
TRIAL = ((0, 100.0), (0, 300.0), (0, 1e3), (0, 1e3))
FIT = (
    (0, 1e3),
    (0, 2e3),
    (0, 4e3),
    (1, 7e3),
    (1, 1e4),
    (1, 2e4),
    (1, 3e4),
    (2, 5e4),
    (2, 1e5),
    (2, 1e5),
    (3, 2e5),
    (3, 5e5),
    (3, 1e6),
    (3, 1e6),
)
REFIT = FIT[5:]
# How much cheaper, in log misfit, the mirror image must be.
DECISIVE = 0.05
STRAIN = 0.0


@dataclass(frozen=True, eq=False)
class Registration(Record):
    """A smooth map from a template's coordinates to a subject's."""

    inward: Similarity
    """From the template's coordinates to its own frame."""
    kernel: Kernel
    weights: Array
    """(centres, 3): the displacement in that frame."""
    outward: Similarity
    """From that frame to the subject's coordinates."""
    samples: Array
    """(n, 3): places on the template, in its own frame."""
    present: Array
    """(n,): whether the subject has each of them."""
    gaps: Array
    strain: float
    misfit: float
    """The mean gap in position, normal and shape together, free of units."""

    @property
    def mirrored(self) -> bool:
        """Whether the map reflects."""
        return reflects(self.inward, self.outward)

    def warp(self, points: Array) -> Array:
        """Where template points, (n, 3), go: close to the subject's surface, but not onto it."""
        own = self.inward(points)
        blocks = np.array_split(own, 1 + len(own) // 256)
        return self.outward(own + np.vstack([self.kernel(b) @ self.weights for b in blocks]))

    def matched(self, points: Array) -> Array:
        """Whether the subject has anything where template points, (n, 3), go."""
        if self.present.all():
            return np.ones(len(points), bool)
        return self.present[cKDTree(self.samples).query(self.inward(points), 5)[1]].mean(1) > 0.5


def register(
    model: Deformable, target: Description, pairs: Pairs | None = None, mirrored: bool | None = None
) -> Registration:
    """Fit a template to a subject in any pose and units.

    Unless `mirrored` says which, the template is reflected only on decisive evidence.
    """
    pairs = own_pairs(model, target, pairs)
    return register_at(model, target, pairs, best_pose(model, target, pairs, mirrored)[0])


def own_pairs(model: Deformable, target: Description, pairs: Pairs | None) -> Pairs:
    """The complete pairs, each side in its own frame, as the functions that take a pose expect."""
    return (pairs or Pairs.none()).moved(model.description.frame.inverse(), target.frame.inverse())


def best_pose(
    model: Deformable, target: Description, pairs: Pairs, mirrored: bool | None, odd: bool = False
) -> tuple[Similarity, float]:
    """The map from the target's own frame to the template's, and its cost.

    An `odd` template is itself mirrored: it is reflected unless the target is mirrored too.
    """
    same = -1 if reflects(model.description.frame, target.frame) != odd else 1
    hands = (same, -same) if mirrored is None else (-same if mirrored else same,)
    poses = candidates(model.description, target, pairs, hands, 2)
    costs = [
        trial_cost(model, target, pairs, pose) + DECISIVE * (reflects(pose) != (same < 0))
        for pose in poses
    ]
    return poses[int(np.argmin(costs))], min(costs)


def register_at(
    model: Deformable, target: Description, pairs: Pairs, pose: Similarity
) -> Registration:
    """Fit a template to a subject whose pose is known."""
    fit = deform(model, target, pose, pairs.moved(chained(), pose), FIT)
    return _registration(model, target, pose, fit)


def refit(
    model: Deformable,
    target: Description,
    points: Array,
    start: Array,
    mirrored: bool,
    pairs: Pairs | None = None,
    modes: Array | None = None,
) -> Registration:
    """Fit a template to a subject on which its `points`, (p, 3), are known to lie near `start`.

    `modes`, (m, p, 3), are usual displacements of the points, each of one standard deviation, in
    the template's coordinates. The fit then prefers them to other deformations.
    """
    inward, into_target = model.description.frame.inverse(), target.frame.inverse()
    rows = np.linspace(0, len(points) - 1, min(len(points), 1000)).astype(int)
    ours, theirs = inward(points[rows]), into_target(start[rows])
    flip = FLIP ** int(reflects(inward, into_target) != mirrored)
    pose = Similarity.fit(theirs * flip, ours)
    pose = Similarity(pose.rotation * flip, pose.scale, pose.shift)
    basis = model.basis(ours, model.modes.shape[1]).astype(float)
    ridge = len(rows) * model.description.girth**2 / 1e5 * np.eye(basis.shape[1])
    project = np.linalg.solve(basis.T @ basis + ridge, basis.T)
    variation = None if modes is None else project @ (inward(points[rows] + modes[:, rows]) - ours)
    pairs = own_pairs(model, target, pairs).moved(chained(), pose)
    fit = deform(model, target, pose, pairs, REFIT, project @ (pose(theirs) - ours), variation)
    return _registration(model, target, pose, fit)


def trial_cost(model: Deformable, target: Description, pairs: Pairs, pose: Similarity) -> float:
    """How badly a pose does after a quick, stiff deformation."""
    fit = deform(model, target, pose, Pairs.none(), TRIAL)
    moved = pairs.source + model.basis(pairs.source, len(fit.coefficients)) @ fit.coefficients
    strays = (norms(pose(pairs.target) - moved) / STRAY) ** 2
    return float(
        np.log(fit.misfit / min(pose.scale, 1) ** 0.5)
        + STRAIN * (fit.coefficients**2).sum()
        + LANDMARK * np.log1p(strays) @ pairs.confidence
    )


def _registration(
    model: Deformable, target: Description, pose: Similarity, fit: Deformation
) -> Registration:
    return Registration(
        model.description.frame.inverse(),
        model.kernel,
        model.modes[:, : len(fit.coefficients)].astype(float) @ fit.coefficients,
        chained(pose.inverse(), target.frame),
        model.levels[-1].samples.points,
        fit.matched,
        fit.gaps,
        float((fit.coefficients**2).sum()),
        fit.misfit,
    )
