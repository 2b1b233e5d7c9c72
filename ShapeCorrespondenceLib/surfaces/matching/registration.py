"""Registering a template to a subject in any pose."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ...geometry.arrays import Array
from ...geometry.similarity import Similarity
from ...work.archive import Record
from .choice import best_pose
from .deformable import Deformable, Kernel
from .deformation import Schedule, deform, settled
from .description import Description
from .pairs import Pairs
from .pose import chained, reflects

# The gap, in grains, that unrelated shapes leave.
UNIT_GAP = 0.13
# Below the first misfit any fit is good, and above the second none is.
MISFIT_FLOOR, MISFIT_CEILING = 0.22, 1.0
FIT: Schedule = ((1e3, 2e3, 4e3), (7e3, 1e4, 2e4, 3e4), (5e4, 1e5, 1e5), (3e5, 1e6, 1e6))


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
    """(n,): how far each is from the subject in position, normal and shape together, in girths."""
    strain: float
    """The deformation's squared length, in standard deviations."""
    misfit: float
    """The square of the mean gap that sliding cannot close, in units of `UNIT_GAP`."""

    @property
    def mirrored(self) -> bool:
        """Whether the map reflects."""
        return reflects(self.inward, self.outward)

    def warp(self, points: Array) -> Array:
        """Where template points, (n, 3), go: close to the subject's surface, but not onto it."""
        own = self.inward(points)
        return self.outward(own + self.kernel.times(own, self.weights))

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
    return register_at(model, target, pairs, best_pose(model, target, pairs, mirrored).winner.pose)


def own_pairs(model: Deformable, target: Description, pairs: Pairs | None) -> Pairs:
    """The complete pairs, each side in its own frame, as the functions that take a pose expect."""
    return (pairs or Pairs.none()).moved(model.description.frame.inverse(), target.frame.inverse())


def register_at(
    model: Deformable, target: Description, pairs: Pairs, pose: Similarity
) -> Registration:
    """Fit a template to a subject whose pose is known."""
    pose = settled(model, target, pose)
    fit = deform(model, target, pose, pairs.moved(chained(), pose), FIT)
    return Registration(
        model.description.frame.inverse(),
        model.kernel,
        model.modes[:, : len(fit.coefficients)] @ fit.coefficients,
        chained(pose.inverse(), target.frame),
        model.levels[-1].samples.points,
        fit.matched,
        fit.gaps,
        fit.strain,
        (fit.gap / UNIT_GAP) ** 2,
    )
