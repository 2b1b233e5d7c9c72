"""Choosing the few subjects that cover a cohort best."""

import numpy as np
from scipy.spatial.distance import cdist

from ...geometry.arrays import Array


def representatives(scores: Array, count: int) -> list[int]:
    """Rows of `scores` that leave every row near a chosen one: k-medoids, most typical first.

    The cost is the sum of plain distances, so one odd subject does not win a place by itself.
    """
    distances = cdist(scores, scores)
    chosen: list[int] = []
    for _ in range(min(count, len(scores))):
        chosen.append(_best_addition(distances, chosen))
    for _ in range(len(scores)):
        before = list(chosen)
        for slot in range(len(chosen)):
            chosen[slot] = _best_addition(distances, chosen[:slot] + chosen[slot + 1 :])
        if chosen == before:
            break
    return sorted(chosen, key=lambda row: distances[row].sum())


def _best_addition(distances: Array, chosen: list[int]) -> int:
    nearest = distances[chosen].min(axis=0, initial=np.inf)
    costs = np.minimum(distances, nearest).sum(axis=1)
    costs[chosen] = np.inf
    return int(costs.argmin())
