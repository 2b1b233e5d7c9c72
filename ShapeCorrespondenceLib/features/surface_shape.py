"""How a surface bends, at several scales. No feature changes with pose, units or side."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.polynomial.chebyshev import chebpow

from ..geometry.arrays import Array, dots, unit
from .surface_cloud import Cloud

KINDS = ("prominence", "greatest curvature", "least curvature")


def shape_features(cloud: Cloud, steps: Sequence[int]) -> Array:
    """Each of `KINDS` after each number of averaging `steps`: (n, steps, kinds).

    Prominence is the height above the averaged surface. The two curvatures tell a ridge from a
    peak. Each has mean 0 and variance 1 over the surface, so a worn cusp still matches a sharp one.
    """
    scales = []
    for smooth in diffused(cloud, np.column_stack([cloud.points, cloud.normals]), steps):
        normals = unit(smooth[:, 3:])
        bend = cloud.slopes(normals) @ cloud.tangents.mT
        mean = (bend[:, 0, 0] + bend[:, 1, 1]) / 2
        half_gap = np.hypot(bend[:, 0, 0] - bend[:, 1, 1], bend[:, 0, 1] + bend[:, 1, 0]) / 2
        height = dots(cloud.points - smooth[:, :3], normals) / cloud.cell**2
        scales.append(np.column_stack([height, mean + half_gap, mean - half_gap]))
    # On a sphere there is nothing but rounding and meshing to magnify.
    return standardised(np.stack(scales, axis=1), cloud.areas, floor=0.2)


def diffused(cloud: Cloud, values: Array, steps: Sequence[int]) -> list[Array]:
    """`values`, (n, f), after each number of averaging `steps`.

    A power of the averaging matrix is within 1% of a Chebyshev series whose length is only its
    square root's order.
    """
    degree = min(max(steps), int(2.6 * max(steps) ** 0.5))
    series = [chebpow([0, 1], count, maxpower=count)[: degree + 1] for count in steps]
    series = [(terms / terms.sum()).tolist() for terms in series]
    averaging, now = cloud.averaging.astype(np.float32), values.astype(np.float32)
    before, sums = now, [terms[0] * now for terms in series]
    for order in range(1, degree + 1):
        before, now = now, averaging @ now if order == 1 else 2 * (averaging @ now) - before
        for total, terms in zip(sums, series, strict=True):
            if order < len(terms) and terms[order]:
                total += terms[order] * now
    return sums


def standardised(values: Array, areas: Array, *, floor: float) -> Array:
    """`values`, (n, ...), less their mean, over a standard deviation of at least `floor`."""
    values = values - np.average(values, axis=0, weights=areas)
    return values / np.sqrt(np.average(values**2, axis=0, weights=areas) + floor**2)
