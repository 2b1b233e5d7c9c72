"""Where and whether shapes depend on a term."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array
from .aligned import Aligned
from .bootstrap import Flips, PointTests, ShapeTest, point_tests, shape_test
from .displacement import SmallMotions
from .movement import along_largest, moves_of
from .regression import Design, regressions

# The second alignment looks at the design, which the bootstrap does not allow for. It follows only
# a clearly significant first pass, so it cannot raise the rate of findings where none is due.
_PILOT_DRAWS, _PILOT_LEVEL = (99, 499), 0.01


@dataclass(frozen=True, eq=False)
class Comparison:
    shape: ShapeTest
    points: PointTests
    p_fdr: Array
    widths: Array
    """(p,): the width of the filter that gave each point's `p_fwe`; 0 for the point itself."""
    heights: Array
    """(n, p): the outward displacements that were tested."""
    realigned: bool
    """Whether the points were tested after aligning again on the part that did not change."""
    moves: Array | None = None
    """(contrasts, p, d), if the points are landmarks. `heights` are then along the largest."""


def compare(
    shapes: Aligned,
    design: Design,
    flips: Flips,
    *,
    robust: bool = True,
    tolerance: Array | None = None,
) -> Comparison:
    """Test the whole shape and each point. `robust` lets the points be aligned a second time.

    `tolerance`, (p,), is a bias that the outward effect may have, and which is no evidence.
    """
    scales, heights = shapes.scales, shapes.offsets if shapes.of_vectors else shapes.heights
    fits = regressions(design, scales.present(shapes.valid))
    size = len(shapes.mean)
    own = [fit.of_points(fit.points[fit.points < size]) for fit in fits if fit.points[0] < size]
    if not own:
        raise ShapeCorrespondenceError(
            "No point is present on enough subjects for this formula. Use fewer terms."
        )

    bounds = None if tolerance is None else scales.bounds(tolerance)

    def tested(heights: Array, flips: Flips) -> tuple[PointTests, Array]:
        return scales.at_points(
            point_tests(fits, scales.filtered(heights), flips, scales.penalties, bounds)
        )

    draws = int(np.clip(flips.count, *_PILOT_DRAWS)) if robust else flips.count
    points, widths = tested(heights, replace(flips, count=draws))
    realigned = robust and bool(np.nanmin(points.p_fwe) <= _PILOT_LEVEL)
    if realigned:
        changes, noises = moves_of(own, shapes.offsets), np.nanmedian(points.errors, axis=1)
        normals = None if shapes.of_vectors else shapes.normals
        motions = SmallMotions(shapes.mean, normals, shapes.weights, shapes.bodies)
        steady = np.min(list(map(motions.steadiness, changes, noises)), axis=0)
        heights = motions.heights(shapes.offsets, shapes.valid * steady, scaling=shapes.scaling)
    if realigned or draws != flips.count:
        points, widths = tested(heights, flips)
    p_fdr, known = points.p.copy(), np.isfinite(points.p)
    p_fdr[known] = benjamini_hochberg(points.p[known])
    # What a wider scale shows at the family-wise level holds at the weaker levels too.
    points = replace(points, p=np.minimum(points.p, points.p_fwe))
    p_fdr = np.minimum(p_fdr, points.p_fwe)
    columns, present = shapes.compact
    counted = 1.0
    if tolerance is not None:
        bias, effect = (
            np.nansum(x**2 * shapes.weights * known) for x in (tolerance, points.effects)
        )
        counted = max(1 - bias / effect, 0) if effect else 0
    whole = shape_test(regressions(design, present), columns, flips, counted)
    moves = moves_of(own, heights) if shapes.of_vectors else None
    heights = heights if moves is None else along_largest(heights, moves)
    return Comparison(whole, points, p_fdr, widths, heights, realigned, moves)


def benjamini_hochberg(p: Array) -> Array:
    """P-values adjusted for the false discovery rate. scipy.stats takes half a second to load."""
    order, adjusted = np.argsort(-p), np.empty_like(p)
    adjusted[order] = np.minimum.accumulate(p[order] * len(p) / np.arange(len(p), 0, -1))
    return adjusted
