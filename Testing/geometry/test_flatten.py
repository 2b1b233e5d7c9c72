import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from ShapeCorrespondenceLib.geometry.contour import Contour
from ShapeCorrespondenceLib.geometry.flatten import flatten

TRIANGLE = Contour([[0, 0], [4, 0], [1, 2]])


def turning(points):
    return np.sign(np.linalg.det(points[1:] - points[0]))


def test_a_picture_keeps_its_own_coordinates():
    np.testing.assert_allclose(flatten(TRIANGLE), TRIANGLE.points[:, :2], atol=1e-12)


def test_a_straight_line_stays_in_the_picture_plane():
    line = Contour([[0, 0], [1, 2], [2, 4]], closed=False)
    np.testing.assert_allclose(flatten(line), line.points[:, :2], atol=1e-3)


@given(st.integers(0, 1000))
def test_any_plane_keeps_its_distances(seed):
    tilted = Contour(Rotation.random(None, seed).apply(TRIANGLE.points.copy()) + 50)
    np.testing.assert_allclose(pdist(flatten(tilted)), pdist(TRIANGLE.points))


@given(st.sampled_from(["x", "y"]), st.sampled_from([0, 45, 90, 135]))
def test_slices_that_wobble_about_a_usual_direction_share_a_handedness(axis, degrees):
    turns = Rotation.from_euler(axis, degrees + np.array([[-8], [0], [8]]), degrees=True)
    flats = [flatten(Contour(TRIANGLE.points @ turn.T)) for turn in turns.as_matrix()]
    assert len({turning(flat) for flat in flats}) == 1
