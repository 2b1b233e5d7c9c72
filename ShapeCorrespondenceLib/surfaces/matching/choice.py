"""Choosing among poses, and between a subject and its mirror image, by trying them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from ...geometry.arrays import norms
from ...geometry.similarity import Similarity
from .deformable import Deformable
from .deformation import Schedule, deform, settled
from .description import Description
from .pairs import Pairs
from .pose import LANDMARK, STRAY, apart, candidates, refined, reflects, rules_out_reflection

# A quick, stiff fit ranks poses. A closer one decides what the quick one leaves open.
TRIAL: Schedule = ((100, 300, 1e3, 1e3),)
HEARING: Schedule = ((1e3, 3e3), (1e4, 3e4), (5e4, 1e5))
# Costs are logarithms. A trial that wins by the first needs no hearing; the second is a tie.
PLAIN, TIE = 0.25, 0.02
# How much cheaper the mirror image must be: several times what sampling alone gives a skull, and
# more again if the template is nearly symmetric, when chance asymmetries can favour either side.
DECISIVE, DECISIVE_IF_SYMMETRIC = 0.05, 0.15
# A template is nearly symmetric if a trial makes it its own mirror image with less strain.
SYMMETRIC_STRAIN = 1.3
# Poses this far apart, in RMS radii, would not lead to the same fit.
RIVAL = 0.7


@dataclass(frozen=True, eq=False)
class Contender:
    """A pose, which maps the target's own frame to the template's. `pairs` are in those frames."""

    model: Deformable
    target: Description
    pairs: Pairs
    pose: Similarity

    @cached_property
    def cost(self) -> float:
        """How badly it does: by the gap left, the strain needed and the landmarks missed."""
        return self._cost(TRIAL)

    def lead_over(self, other: Contender) -> float:
        """How much better it does than `other`."""
        lead = other.cost - self.cost
        return lead if abs(lead) > PLAIN else other._heard - self._heard

    @cached_property
    def _heard(self) -> float:
        return self._cost(HEARING)

    def _cost(self, schedule: Schedule) -> float:
        fit, pairs = deform(self.model, self.target, self.pose, Pairs.none(), schedule), self.pairs
        moves = self.model.basis(pairs.source, len(fit.coefficients)) @ fit.coefficients
        strays = (norms(self.pose(pairs.target) - pairs.source - moves) / STRAY) ** 2
        # The constants keep the ratio of two nearly perfect fits from meaning anything, and a
        # target from gaining by shrinking into a corner of the template.
        return float(
            np.log(np.hypot(fit.gap, 0.025) / min(self.pose.scale, 1) ** 0.5)
            + 0.1 * np.log(fit.strain + 5)
            + 0.3 * (1 - fit.matched.mean())
            + LANDMARK * np.log1p(strays) @ pairs.confidence
        )


@dataclass(frozen=True, eq=False)
class Choice:
    winner: Contender
    tied: bool
    """Whether a quite different pose does as well."""
    sure: bool = False
    """Whether it won so plainly that another template need not be asked."""
    forgone: float = 0.0
    """The lead of a mirror image that was not chosen."""

    @property
    def suspect(self) -> bool:
        """Whether the mirror image does better, but not decisively."""
        return self.forgone > DECISIVE


def best_pose(
    model: Deformable, target: Description, pairs: Pairs, mirrored: bool | None, odd: bool = False
) -> Choice:
    """Search for the target's pose, and for its side unless `mirrored` gives it.

    An `odd` template is itself mirrored, so it is reflected unless the target is mirrored too.
    """
    same = -1 if reflects(model.description.frame, target.frame) != odd else 1
    if mirrored is None and rules_out_reflection(model.description, pairs, same):
        mirrored = False
    hands = (same, -same) if mirrored is None else (-same if mirrored else same,)
    contenders = [
        Contender(model, target, pairs, settled(model, target, pose))
        for pose in candidates(model.description, target, pairs, hands)
    ]
    if mirrored is not None:
        return _choose(contenders)
    first, second = ([c for c in contenders if reflects(c.pose) == (hand < 0)] for hand in hands)
    plain, reflected = (min(side, key=lambda each: each.cost) for side in (first, second))
    if abs(plain.cost - reflected.cost) < 2 * TIE and _symmetric(model):
        return _choose(first)
    lead = reflected.lead_over(plain)
    reflect = lead > DECISIVE_IF_SYMMETRIC or (lead > DECISIVE and not _symmetric(model))
    choice = _choose(second if reflect else first)
    sure = choice.sure and abs(lead) > DECISIVE_IF_SYMMETRIC
    return replace(choice, sure=sure, forgone=0.0 if reflect else lead)


def _choose(contenders: list[Contender]) -> Choice:
    """The best pose of one hand. A tie goes to the way that both shapes already lie."""
    best, *rest = sorted(contenders, key=lambda each: each.cost) if contenders[1:] else contenders
    rival = next((each for each in rest if apart(each.pose, best.pose) > RIVAL), None)
    lead = best.lead_over(rival) if rival else np.inf
    best = rival if rival and lead < 0 else best
    if abs(lead) > TIE:
        return Choice(best, tied=False, sure=abs(lead) > PLAIN)
    template, target = best.model.description, best.target
    unturned = Similarity(template.frame.rotation.T @ target.frame.rotation, 1.0, np.zeros(3))
    if reflects(unturned, best.pose):
        return Choice(best, tied=True)
    lying = replace(best, pose=refined(template, target, best.pairs, unturned))
    if apart(lying.pose, unturned) < RIVAL and best.lead_over(lying) < 2 * TIE:
        return Choice(lying, tied=False)
    return Choice(best, tied=True)


@lru_cache(maxsize=3)
def _symmetric(model: Deformable) -> bool:
    own = model.description
    pose = best_pose(model, own, Pairs.none(), mirrored=True).winner.pose
    return deform(model, own, pose, Pairs.none(), TRIAL).strain < SYMMETRIC_STRAIN
