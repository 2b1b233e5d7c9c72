import numpy as np
import pytest

from ShapeCorrespondenceLib.geometry.arrays import dots
from ShapeCorrespondenceLib.geometry.contour import Contour
from ShapeCorrespondenceLib.stats.comparison import compare
from ShapeCorrespondenceLib.stats.displacement import outward_normals
from ShapeCorrespondenceLib.stats.permutation import Shuffles
from ShapeCorrespondenceLib.stats.procrustes import align
from ShapeCorrespondenceLib.stats.regression import Design
from Testing.stats.cohorts import bump_on, cohort, ellipse, ellipsoid, normals_of

GROUP = np.arange(40)[:, None] % 2 * 1.0
SHAPES = pytest.mark.parametrize("shape", [ellipsoid(), ellipse()], ids=["surface", "contour"])


def compared(shape, points, scaling=False):
    points = points[..., : 2 if shape.kind == "contour" else 3]
    design, valid = Design.of(GROUP, np.empty((40, 0))), np.ones(points.shape[:2], bool)
    alignment = align(points, shape.weights, scaling=scaling)
    return compare(alignment, valid, shape, shape.weights, design, Shuffles(design.strata, 499))


@SHAPES
@pytest.mark.parametrize("scaling", [False, True])
def test_a_bump_stays_local_even_when_the_noise_is_faint(shape, scaling):
    bump = 2 * bump_on(shape, 4)
    points = cohort(shape, 40, noise=0.02, smooth=0, heights=GROUP * bump)
    found = compared(shape, points, scaling).points
    assert found.effects[0] == pytest.approx(bump, abs=0.06)
    assert found.p_fwe[bump > 0.2].max() <= 0.05
    assert (found.p_fwe[bump < 0.002] <= 0.05).mean() < 0.02


@SHAPES
def test_a_uniform_shrinkage_shows_in_size_and_shape_but_not_in_shape(shape):
    points = cohort(shape, 40, smooth=0.05, sizes=1 - 0.05 * GROUP)
    found = compared(shape, points)
    expected = -0.05 * dots(shape.points, normals_of(shape))
    assert found.points.effects[0] == pytest.approx(expected, abs=0.15)
    assert max(found.shape.p, *found.points.p_fwe) <= 0.05
    assert compared(shape, points, scaling=True).shape.p > 0.05


def test_identical_shapes_give_no_finding():
    found = compared(ellipsoid(), cohort(ellipsoid(), 40, noise=0, smooth=0))
    assert found.shape.p == found.points.p.min() == 1
    assert not found.realigned


@pytest.mark.parametrize("rows", [slice(None), slice(None, None, -1), slice(25), slice(25, 0, -1)])
def test_a_contours_normals_point_outward_whichever_way_it_runs(rows):
    points = ellipse().points[rows]
    normals = outward_normals(Contour(points, closed=len(points) == 64))
    assert dots(normals, normals_of(ellipse())[rows, :2]).min() > 0.99
