import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonTransforms import vtkThinPlateSplineTransform

from ShapeCorrespondenceLib.geometry.spline import Spline


def landmarks(seed):
    random = np.random.default_rng(seed)
    source = random.normal(size=(12, 3))
    return source, source + random.normal(0, 0.2, (12, 3)), random.normal(size=(30, 3))


@given(st.integers(0, 1000))
def test_the_spline_agrees_with_vtk(seed):
    source, target, points = landmarks(seed)
    theirs, sets = vtkThinPlateSplineTransform(), (vtkPoints(), vtkPoints())
    for vtk_points, values in zip(sets, (source, target), strict=True):
        vtk_points.SetData(numpy_to_vtk(values))
    theirs.SetSourceLandmarks(sets[0])
    theirs.SetTargetLandmarks(sets[1])
    theirs.SetBasisToR()
    expected = [theirs.TransformDoublePoint(point) for point in points]
    np.testing.assert_allclose(Spline.fit(source, target)(points), expected, atol=1e-8)


def test_a_less_confident_landmark_is_missed_by_more_and_sure_ones_are_met():
    source, target, _ = landmarks(0)
    misses = [
        np.linalg.norm(
            Spline.fit(source, target, np.r_[first, np.ones(11)])(source) - target, axis=1
        )
        for first in (0.9, 0.5, 0.1)
    ]
    assert 0 < misses[0][0] < misses[1][0] < misses[2][0]
    assert np.max(np.array(misses)[:, 1:]) < 1e-9


@given(st.integers(0, 1000), st.sampled_from([1e-3, 1e3]))
def test_pose_and_units_do_not_change_the_map(seed, scale):
    source, target, points = landmarks(seed)
    confidence, turn = np.linspace(0.2, 1, 12), Rotation.random(None, seed)

    def move(values):
        return scale * (turn.apply(values) + 1e4)

    moved = Spline.fit(move(source), target, confidence)(move(points))
    np.testing.assert_allclose(moved, Spline.fit(source, target, confidence)(points), atol=1e-7)


@pytest.mark.parametrize(
    "source",
    [
        [[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 1e-4], [2, 1, 0]],
        [[0, 0, 0], [1, 0, 0], [3, 0, 0], [4, 0, 0]],
        [[0, 0, 0], [0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]],
        [[0, 0, 0], [1, 0, 0], [0, 1, 0]],
        [[0, 0, 0], [1, 1, 0]],
        [[1, 2, 3], [1, 2, 3]],
        [[1, 2, 3]],
    ],
)
def test_degenerate_landmarks_never_collapse_space(source):
    source, points = np.array(source, float), landmarks(0)[2]
    target = Rotation.random(None, 1).apply(source) + 5 + 0.002 * np.sin(7 * source[:, ::-1])
    spline = Spline.fit(source, target)
    np.testing.assert_allclose(spline(source), target, atol=1e-6)
    np.testing.assert_allclose(pdist(spline(points)), pdist(points), rtol=0.05)
