"""Scans that are alike because they are of one person."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.distance import pdist, squareform

from ...core.acquisition import Acquisition
from ...core.text import SIDE_WORDS, words_of
from ...errors import ShapeCorrespondenceError
from ...geometry.arrays import Array
from ...wording import some_of
from ..aligned import Aligned
from ..regression import Design, membership, unexplained
from .plan import Plan

_MOST_CORRELATION = 0.95  # At 1, the differences between people would not count at all.
_POINTS, _MOST_SCANS = 300, 12  # Enough to tell people apart; and the most that one person has.
# Twins' next neighbour is this many times further off than they are from each other, by a gap this
# many times the usual one.
_APART, _UNUSUAL = 1.25, 4.5
# A cohort that varies in fewer ways than this has close pairs by chance. Only copies count there.
_FEWEST_WAYS, _COPIES = 5, 100
_MANY = 0.2  # With a smaller share of twins, the p-values hardly change.
_VISIT = re.compile(r" (ses|session|visit|timepoint|tp) \w+")


def with_correlation(design: Design, heights: Array) -> Design:
    """A "mixed" design with the correlation of one person's scans, pooled over the shape."""
    if design.compared != "mixed":
        return design
    rows, sums = unexplained(design.columns, heights), membership(design.persons)
    means = sums @ rows / sums.sum(axis=1)[:, None]
    within = ((rows - means[design.persons]) ** 2).sum() / (len(rows) - len(means))
    total = max((rows**2).sum() / (len(rows) - 1), np.finfo(float).tiny)
    return replace(design, correlation=float(np.clip(1 - within / total, 0, _MOST_CORRELATION)))


def check_independent(
    plan: Plan, design: Design, shapes: Aligned, made: Sequence[Acquisition | None]
) -> list[str]:
    """Refuse scans that seem to be of one person, unless a column says whose they are.

    Returns a note if only a few do.
    """
    if plan.knows_persons:
        return []
    sets = shared = _sharing([one.source if one else None for one in made])
    cause = "come from one file"
    if not shared:
        sets, cause = _sharing([_whose(id) for id in plan.ids]), "are named alike"
    if not shared and not are_many(sets, len(made)):
        cause = "are near twins"
        # Along a shape, its points slide with the correspondence.
        values = shapes.heights if shapes.cells else shapes.offsets
        step = max(len(shapes.mean) // _POINTS, 1)
        # Less the whole formula, so that a group's own likeness is not taken for a person's.
        sets = near_twins(unexplained(design.columns, values[:, ::step].reshape(len(values), -1)))
    listed = some_of((" and ".join(plan.ids[row] for row in rows) for rows in sets), 3)
    remedy = (
        "Add a column 'person' that says whose each scan is. If they are all different people, "
        "give each a value of its own there."
    )
    if shared or are_many(sets, len(made)):
        raise ShapeCorrespondenceError(
            f"Some scans {cause} ({listed}), as the sides or visits of one person are. Counting "
            f"them as different people would give false findings. {remedy}"
        )
    return [f"A few scans {cause} ({listed}), and were counted apart. {remedy}"] if sets else []


def _sharing(keys: Sequence[str | None]) -> list[list[int]]:
    """The sets of rows that have one key."""
    rows: dict[str, list[int]] = {}
    for row, key in enumerate(keys):
        if key:
            rows.setdefault(key, []).append(row)
    return [own for own in rows.values() if len(own) > 1]


def _whose(id: str) -> str:
    """An ID without its words for a side or a visit."""
    return _VISIT.sub("", " ".join(word for word in words_of(id) if word not in SIDE_WORDS))


def are_many(sets: Sequence[Sequence[int]], count: int) -> bool:
    """Whether twins are the rule. One or two sets may be chance, or a kind of shape."""
    return len(sets) > 2 and sum(map(len, sets)) >= _MANY * count


def near_twins(rows: Array) -> list[list[int]]:
    """Sets of rows that lie far closer to each other than to any other row.

    Among independent rows, k times the step in log distance from the k-th neighbour to the next is
    exponential, with a mean of one over the number of ways in which they vary (Denti et al., 2022).
    So a step is judged against the steps that follow it.
    """
    most = min(_MOST_SCANS, len(rows) // 3) - 1
    if most < 1 or not rows.any():
        return []
    # Half-whitened, or everyone of one size would be alike.
    scores, strengths, _ = np.linalg.svd(rows, full_matrices=False)
    distances = squareform(pdist(scores * np.sqrt(strengths) * (strengths > 1e-6 * strengths[0])))
    np.fill_diagonal(distances, -1)
    order = np.argsort(distances, axis=1)[:, : most + 5]
    near = np.maximum(np.take_along_axis(distances, order[:, 1:], 1), 1e-6 * distances.max())
    steps = np.diff(np.log(near), axis=1)
    gaps = steps * np.arange(1, steps.shape[1] + 1)
    usual = np.array([np.median(gaps[:, k + 1 : k + 4]) for k in range(most)])
    least = np.log(np.where(usual < np.log(2) / _FEWEST_WAYS, _APART, _COPIES))
    apart = (steps[:, :most] > least) & (gaps[:, :most] > _UNUSUAL * usual)
    found: set[frozenset[int]] = set()
    for row, size in np.argwhere(apart) + np.array([0, 2]):
        members = frozenset(order[row, :size].tolist())
        if all(set(order[other, :size]) == members for other in members):
            found.add(members)
    return sorted(sorted(one) for one in found if not any(one < other for other in found))
