"""Nearest neighbours by position, normal and shape together."""

from __future__ import annotations

import numpy as np

from ...geometry.arrays import Array, dots

# Scores computed at once: few enough to stay in the processor's cache.
BLOCK = 150_000
MANY, RUN = 2500, 128


def nearest(queries: Array, points: Array) -> Array:
    """The index of the nearest of `points`, (m, d), to each of `queries`, (..., d).

    In a dozen dimensions, one matrix product is several times quicker than a k-d tree.
    """
    table = np.vstack([points.T, -dots(points, points) / 2], dtype=np.float32)
    rows = np.ones((queries[..., 0].size, len(table)), np.float32)
    rows[:, :-1] = queries.reshape(len(rows), -1)
    size = max(1, BLOCK // len(points))
    blocks = [(rows[at : at + size] @ table).argmax(axis=1) for at in range(0, len(rows), size)]
    return np.concatenate(blocks).reshape(queries.shape[:-1])


def nearest_within(queries: Array, points: Array, reach: float) -> Array:
    """`nearest`, for queries, (n, d), whose neighbours in order are neighbours in space.

    Among many points, each run of queries meets only those within `reach` of its bounding box.
    """
    if len(points) < MANY:
        return nearest(queries, points)
    found, axes = [], np.ascontiguousarray(points[:, :3].T)
    for run in np.array_split(queries, len(queries) // RUN + 1):
        low, high = run[:, :3].min(axis=0)[:, None], run[:, :3].max(axis=0)[:, None]
        outside = np.maximum(low - axes, axes - high).max(axis=0)
        near = np.flatnonzero(outside <= max(outside.min(), 0) + reach)
        found.append(near[nearest(run, points.take(near, axis=0))])
    return np.concatenate(found)
