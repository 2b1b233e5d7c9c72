"""Choosing among poses, and between a subject and its mirror image, by trying them."""

from __future__ import annotations

import numpy as np

from ...geometry.arrays import norms
from ...geometry.similarity import Similarity
from .deformable import Deformable
from .deformation import Deformation, Schedule, deform, settled
from .description import Description
from .pairs import Pairs
from .pose import LANDMARK, STRAY, candidates, reflects

# A quick, stiff fit ranks poses. A closer one settles the side, if the quick one leaves it open.
TRIAL: Schedule = ((100, 300, 1e3, 1e3),)
HEARING: Schedule = ((1e3, 3e3), (1e4, 3e4), (5e4, 1e5))
# Costs are logarithms. A trial that wins by this much needs no hearing.
PLAIN = 0.3
# How much cheaper the mirror image must be: several times what sampling alone gives a skull, and
# more again if the template is nearly symmetric, when chance asymmetries can favour either side.
DECISIVE, DECISIVE_IF_SYMMETRIC = 0.035, 0.15
# A template is nearly symmetric if a trial makes it its own mirror image with less strain.
SYMMETRIC_STRAIN = 0.6


def best_pose(
    model: Deformable, target: Description, pairs: Pairs, mirrored: bool | None, odd: bool = False
) -> tuple[Similarity, float]:
    """The map from the target's own frame to the template's, and its cost.

    `pairs` are in those frames. An `odd` template is itself mirrored, so it is reflected unless the
    target is mirrored too.
    """
    same = -1 if reflects(model.description.frame, target.frame) != odd else 1
    hands = (same, -same) if mirrored is None else (-same if mirrored else same,)
    poses = candidates(model.description, target, pairs, hands)
    poses = [settled(model, target, pose) for pose in poses]
    tried = [(pose, cost(model, target, pairs, pose)) for pose in poses]
    best = [
        min((each for each in tried if reflects(each[0]) == (hand < 0)), key=lambda each: each[1])
        for hand in hands
    ]
    if mirrored is not None:
        return best[0]
    gain = best[0][1] - best[1][1]
    if abs(gain) < PLAIN:
        plain, reflected = (cost(model, target, pairs, pose, HEARING) for pose, _ in best)
        gain = plain - reflected
    decisive = gain > DECISIVE_IF_SYMMETRIC or (gain > DECISIVE and not _symmetric(model))
    return best[decisive]


def cost(
    model: Deformable,
    target: Description,
    pairs: Pairs,
    pose: Similarity,
    schedule: Schedule = TRIAL,
) -> float:
    """How badly a pose does: by the gap left, the strain needed and the landmarks missed."""
    fit = _fit(model, target, pose, schedule)
    moved = pairs.source + model.basis(pairs.source, len(fit.coefficients)) @ fit.coefficients
    strays = (norms(pose(pairs.target) - moved) / STRAY) ** 2
    # The constants keep the ratio of two nearly perfect fits from meaning anything.
    return float(
        np.log(np.hypot(fit.gap, 0.025) / min(pose.scale, 1) ** 0.5)
        + 0.1 * np.log(fit.strain + 5)
        + 0.3 * (1 - fit.matched.mean())
        + LANDMARK * np.log1p(strays) @ pairs.confidence
    )


def _fit(model: Deformable, target: Description, pose: Similarity, steps: Schedule) -> Deformation:
    return deform(model, target, pose, Pairs.none(), steps)


def _symmetric(model: Deformable) -> bool:
    pose = best_pose(model, model.description, Pairs.none(), mirrored=True)[0]
    return _fit(model, model.description, pose, TRIAL).strain < SYMMETRIC_STRAIN
