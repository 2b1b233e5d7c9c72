"""The examples that are kept, in one frame, and matching them to a subject.

Nothing here depends on exactly where an example's landmarks are, so moving one repeats no match.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from ...core.scan import Scan
from ...geometry.arrays import Array, norms
from ...geometry.sides import reflected_if
from ...geometry.similarity import Similarity
from ...stats.misfits import misfit_limit
from ...work.archive import Lazy, Record
from ...work.workers import Workers
from ..matching import MISFIT_CEILING, Deformable, Description, Pairs, Registration, deformable
from ..matching.choice import PLAIN, Choice, Contender, best_pose
from ..matching.pose import apart, chained, refined, reflects
from ..matching.registration import own_pairs, register_at

# The most examples kept whole, matched to one subject, and tried in the search for its pose.
JURORS, VOTERS, SCOUTS = 12, 6, 3
# Where examples lack landmarks, more are matched until each landmark has this many.
QUORUM = 3
# Any misfit below this is sound. A few examples may be more alike than the subjects are to them.
UNLIKE_FLOOR = 0.32
# A mirror image that leads by this much on average over the scouts does not do so by chance.
SHARED_LEAD = 0.1


@dataclass(frozen=True, eq=False)
class Jury(Record):
    """Examples that cover the others' shapes, the most typical first."""

    models: tuple[Deformable, ...]
    poses: tuple[Similarity, ...]
    """From each one's own frame to the common frame, which has most examples' handedness."""
    knows: Array
    """(jurors, landmarks): which landmarks each has."""

    def mirrored(self, juror: int) -> bool:
        return reflects(self.poses[juror], self.models[juror].description.frame)


@dataclass(frozen=True, eq=False)
class Matches(Record):
    """Some jurors' fits to one subject."""

    fits: dict[int, Registration]
    mirrored: bool
    doubts: tuple[str, ...] = ()
    """Keys of `matching.doubts.DOUBTS`."""

    @property
    def misfit(self) -> float:
        """The best juror's: a subject is sound if it is like any example."""
        return min(fit.misfit for fit in self.fits.values())


@dataclass(frozen=True, eq=False)
class Standing(Record):
    """How one example stands to the reference example."""

    pose: Similarity
    """From its own frame to the reference's."""
    mirrored: bool
    outline: Array
    """A few corresponding points, flattened, by which examples are compared."""
    misfit: float


def empanel(
    examples: Sequence[Scan], described: Mapping[str, Lazy[Description]], work: Workers
) -> tuple[Jury, list[str], dict[str, Similarity]]:
    """The jury, its members' IDs, and the pose in its frame of every example that fits."""
    standings = _standings(examples, described, work)
    ids = list(standings)
    knows = np.array([each.landmarks.present for each in examples if each.id in standings])
    rows = _covering(np.array([standing.outline for standing in standings.values()]), knows)
    # The reference's own frame may itself reflect.
    first = standings[ids[0]]
    improper = reflects(first.pose, described[ids[0]].load().frame) != first.mirrored
    other_side = 2 * sum(standing.mirrored for standing in standings.values()) > len(ids)
    flip = Similarity(reflected_if(np.eye(3), improper != other_side), 1.0, np.zeros(3))
    poses = {name: chained(standing.pose, flip) for name, standing in standings.items()}
    members = [ids[row] for row in rows]
    items = {name: (described[name],) for name in members}
    models = work.map("Preparing examples", deformable, items, strict=True).values()
    jury = Jury(
        tuple(m.load() for m in models), tuple(map(poses.__getitem__, members)), knows[rows]
    )
    return jury, members, poses


def match(
    target: Description,
    pairs: Sequence[Pairs] | None,
    mirrored: bool | None,
    wanted: Array,
    jury: Jury,
) -> Matches:
    """Find a subject's pose, and fit the jurors most like it that have the `wanted` landmarks.

    `pairs` are its landmarks against each juror's, if it has any.
    """
    given = pairs or [Pairs.none()] * len(jury.models)
    own = [own_pairs(model, target, each) for model, each in zip(jury.models, given, strict=True)]
    pose, doubts = _scout(target, own, mirrored, jury)
    doubts = [name for name in doubts if name != "pose" or wanted.any()]
    return replace(_fit_voters(target, pose, own, wanted, jury, None), doubts=tuple(doubts))


def match_example(target: Description, pose: Similarity, seat: int | None, jury: Jury) -> Matches:
    """Fit the other jurors to an example, whose `pose` in the common frame is known."""
    pairs = [Pairs.none()] * len(jury.models)
    return _fit_voters(target, pose, pairs, jury.knows.sum(axis=0) > 0, jury, seat)


def limit_of(misfits: Sequence[float]) -> float:
    """The misfit above which a fit among these is in doubt."""
    return misfit_limit(misfits or [MISFIT_CEILING], floor=UNLIKE_FLOOR, ceiling=MISFIT_CEILING)


def _scout(
    target: Description, pairs: Sequence[Pairs], mirrored: bool | None, jury: Jury
) -> tuple[Similarity, list[str]]:
    """A subject's pose in the common frame, and the keys of any `DOUBTS` about it."""

    def search(juror: int, reflected: bool | None) -> Choice:
        return best_pose(jury.models[juror], target, pairs[juror], reflected, jury.mirrored(juror))

    choices = [search(0, mirrored)]
    if not choices[0].sure:
        choices += [search(juror, mirrored) for juror in range(1, min(SCOUTS, len(pairs)))]
    if len(choices) == SCOUTS and np.mean([each.forgone for each in choices]) > SHARED_LEAD:
        choices = [search(juror, True) for juror in range(SCOUTS)]
    scout = int(np.argmin([each.winner.cost for each in choices]))
    best = choices[scout]
    doubts = ["pose"] * best.tied
    if mirrored is not None:
        doubts += ["declared"] * (
            best.winner.cost - search(scout, not mirrored).winner.cost > PLAIN
        )
    elif max(each.forgone for each in choices) > SHARED_LEAD:
        doubts.append("likely side")
    elif best.suspect:
        doubts.append("side")
    return chained(best.winner.pose, jury.poses[scout]), doubts


def _fit_voters(
    target: Description,
    pose: Similarity,
    pairs: Sequence[Pairs],
    wanted: Array,
    jury: Jury,
    absent: int | None,
) -> Matches:
    # A lone example has only itself to meet.
    absent = absent if len(jury.models) > 1 else None
    poses = {
        juror: refined(model.description, target, pairs[juror], chained(pose, own.inverse()))
        for juror, (model, own) in enumerate(zip(jury.models, jury.poses, strict=True))
        if juror != absent
    }
    order = list(poses)
    if len(order) > VOTERS:
        order.sort(key=lambda at: Contender(jury.models[at], target, pairs[at], poses[at]).cost)
    fits: dict[int, Registration] = {}
    for juror in order:
        short = wanted & (jury.knows[list(fits)].sum(axis=0) < QUORUM)
        if len(fits) < (VOTERS if wanted.any() else 2) or (short & jury.knows[juror]).any():
            fits[juror] = register_at(jury.models[juror], target, pairs[juror], poses[juror])
    return Matches(fits, reflects(pose, target.frame))


def _standings(
    examples: Sequence[Scan], described: Mapping[str, Lazy[Description]], work: Workers
) -> dict[str, Standing]:
    """The standing of each example that is sound."""
    signatures = np.array([_signature(described[each.id].load()) for each in examples])
    reference = examples[int(cdist(signatures, signatures).sum(axis=1).argmin())]
    model = work.once("Preparing examples", deformable, described[reference.id])
    items = {
        each.id: (
            described[each.id],
            Pairs.between(reference.landmarks, each.landmarks),
            each.side != reference.side if each.side and reference.side else None,
        )
        for each in examples
    }
    found = work.map("Aligning examples", _stand, items, model, strict=True)
    standings = {name: standing.load() for name, standing in found.items()}
    misfits = sorted(standings[name].misfit for name in standings if name != reference.id)
    # Among so few, one stray would widen the limit enough to pass itself.
    limit = limit_of(misfits[: (len(misfits) + 1) // 2] if len(misfits) < 5 else misfits)
    return {
        each.id: standings[each.id]
        for each in examples
        if each is reference or each.accepted or standings[each.id].misfit <= limit
    }


def _signature(description: Description) -> Array:
    """Proportions that need no pose, so that a stray structure is never the reference."""
    points = description.subset(500).points
    spreads = np.append(points.std(axis=0), np.sqrt(description.area))
    return np.append(np.log(spreads + 0.01), np.quantile(norms(points), [0.1, 0.5, 0.9]))


def _stand(target: Description, pairs: Pairs, mirrored: bool | None, model: Deformable) -> Standing:
    guided = best_pose(model, target, own_pairs(model, target, pairs), mirrored).winner.pose
    mirrored = reflects(guided, target.frame, model.description.frame)
    # The pose from shape alone stays the same when a landmark is moved.
    free = best_pose(model, target, Pairs.none(), mirrored).winner.pose
    pose = free if apart(free, guided) < 0.3 else guided
    fit = register_at(model, target, Pairs.none(), pose)
    points = fit.warp(model.description.frame(model.description.subset(100).points))
    return Standing(pose, mirrored, pose(target.frame.inverse()(points)).ravel(), fit.misfit)


def _covering(outlines: Array, knows: Array) -> list[int]:
    """Rows that leave every row near a chosen one, then any needed to have every landmark."""
    distances = cdist(outlines, outlines)
    nearest, rows = np.full(len(outlines), np.inf), list[int]()
    while len(rows) < len(outlines):
        lacking = (knows & ~knows[rows].any(axis=0)).any(axis=1)
        totals = np.minimum(distances, nearest).sum(axis=1)
        totals[rows] = np.inf
        if len(rows) >= JURORS:
            if not lacking.any():
                break
            totals[~lacking] = np.inf
        rows.append(int(totals.argmin()))
        nearest = np.minimum(nearest, distances[rows[-1]])
    return rows
