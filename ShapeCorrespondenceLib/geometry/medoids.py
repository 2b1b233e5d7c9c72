"""Choosing the few subjects that stand best for a cohort."""

from __future__ import annotations

import numpy as np

from .arrays import Array


def medoids(distances: Array, count: int) -> list[int]:
    """`count` rows that leave every row near a chosen one (k-medoids), the most typical first.

    The cost is a sum of plain distances, so one odd subject does not win a place by itself.
    """
    # Rounded, so that the last digit cannot choose between two that are equally typical.
    distances = (distances / (distances.max(initial=0) or 1)).round(4)
    chosen = list(range(len(distances)))
    if count < len(distances):
        chosen, before = [], list[int]()
        for _ in range(count):
            chosen.append(_best_addition(distances, chosen))
        while chosen != before:
            before = list(chosen)
            for slot in range(count):
                chosen[slot] = _best_addition(distances, chosen[:slot] + chosen[slot + 1 :])
    return sorted(chosen, key=lambda row: distances[row].sum().round(6))


def _best_addition(distances: Array, chosen: list[int]) -> int:
    nearest = distances[chosen].min(axis=0, initial=np.inf)
    costs = np.minimum(distances, nearest).sum(axis=1).round(6)
    costs[chosen] = np.inf
    return int(costs.argmin())
