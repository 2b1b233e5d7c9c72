"""Where and whether shapes depend on a term: alignment, then the permutation tests."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array, dots
from ..geometry.shape import Shape
from .displacement import SmallMotions, outward_normals
from .permutation import PointTests, ShapeTest, Shuffles, point_tests, shape_test
from .procrustes import Alignment
from .regression import Design, Regression, regressions

# The second alignment looks at the design, which permutations do not allow for. It follows only a
# first pass that is clearly significant, so it cannot raise the rate of findings where none is due.
_PILOT_PERMUTATIONS, _PILOT_LEVEL = 499, 0.01
# Differences under this share of the size are rounding, which must not pass for a finding.
_ROUNDING = 1e-7


@dataclass(frozen=True, eq=False)
class Comparison:
    shape: ShapeTest
    points: PointTests
    realigned: bool
    """Whether the points were tested after aligning again on the part that did not change."""
    understatement: float
    """Over 1 if the subjects that weigh most in the term vary most, which makes p too small."""


def compare(
    alignment: Alignment,
    valid: Array,
    cells: Shape,
    weights: Array,
    design: Design,
    shuffles: Shuffles,
) -> Comparison:
    """Test aligned shapes, of which `valid`, (n, p), says who has each point.

    `cells` is any shape with the cohort's cells, and `weights`, (p,), the points' areas or lengths.
    The alignment's points are overwritten, to save memory.
    """
    fits = regressions(design, valid)
    if not fits:
        raise ShapeCorrespondenceError(
            "No point is present on enough subjects for this formula. Use fewer terms."
        )
    offsets = alignment.points
    offsets -= alignment.mean
    offsets[:, np.ptp(offsets, axis=0).max(axis=1) < _ROUNDING * alignment.sizes.mean()] = 0
    normals = outward_normals(cells.with_points(alignment.mean))
    heights = dots(offsets, normals)

    pilot = point_tests(fits, heights, Shuffles(shuffles.strata, _PILOT_PERMUTATIONS))
    realigned = bool(np.nanmin(pilot.p_fwe) <= _PILOT_LEVEL)
    if realigned:
        motions = SmallMotions(alignment.mean, normals, weights)
        changes = zip(_changes(fits, offsets), np.nanmedian(pilot.errors, axis=1), strict=True)
        steady = np.min([motions.steadiness(*change) for change in changes], axis=0)
        heights = motions.heights(offsets, valid * steady, scaling=alignment.scaling)
    points = point_tests(fits, heights, shuffles)
    widest = max(fits, key=lambda fit: len(fit.points))
    understatement = widest.understatement(heights[:, widest.points])
    whole = shape_test(fits, offsets, weights, shuffles)
    return Comparison(whole, points, realigned, understatement)


def _changes(fits: Sequence[Regression], offsets: Array) -> Array:
    """Each contrast's effect on the coordinates, (contrasts, p, d)."""
    changes = np.full((fits[0].contrasts, *offsets.shape[1:]), np.nan)
    for fit in fits:
        changes[:, fit.points] = fit.effects(offsets[:, fit.points])
    return changes
