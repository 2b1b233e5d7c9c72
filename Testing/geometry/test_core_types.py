import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import orthogonal_procrustes
from scipy.spatial.transform import Rotation

from ShapeCorrespondenceLib import Contour, Image, Landmarks, ShapeCorrespondenceError, Surface
from ShapeCorrespondenceLib.geometry.similarity import Similarity, nearest_rotations

CORNERS = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]]
FACES = [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]


def test_a_tetrahedron_has_its_area_outward_normals_and_no_boundary():
    solid = Surface(CORNERS, FACES)
    assert solid.weights.sum() == pytest.approx(1.5 + np.sqrt(3) / 2)
    assert (np.sum(solid.normals * (solid.points - 0.25), axis=1) > 0).all()
    assert len(solid.edges) == 6
    assert not solid.boundary.any()
    assert Surface(CORNERS, FACES[:3]).boundary.tolist() == [False, True, True, True]


def test_contour_weights_share_out_the_length():
    square = [[0, 0], [2, 0], [2, 2], [0, 2]]
    assert Contour(square).weights.tolist() == [2, 2, 2, 2]
    assert Contour(square, closed=False).weights.tolist() == [1, 2, 2, 1]


def test_an_image_is_sampled_through_its_grid():
    to_world = np.array([[0, 2.0, 0, 10], [-3, 0, 0, 0], [0, 0, 1, 5], [0, 0, 0, 1]])
    image = Image(np.arange(6).reshape(1, 2, 3), to_world)
    assert image.sample(np.array([[11, -4.5, 5]])) == pytest.approx([1.5 + 3 * 0.5])


def test_found_landmarks_fill_only_the_gaps():
    placed = Landmarks(("b",), [[1, 2, 3]]).ordered(["a", "b"])
    full = placed.completed(np.zeros((2, 3)), np.array([0.5, 0.7]))
    assert full.points.tolist() == [[0, 0, 0], [1, 2, 3]]
    assert full.found.tolist() == [True, False]
    np.testing.assert_array_equal(full.radius90, [0.5, np.nan])


def test_names_and_points_must_agree():
    with pytest.raises(ShapeCorrespondenceError, match="2 landmark names for 1 points"):
        Landmarks(("a", "b"), [[0, 0, 0]])


@given(st.integers(0, 10**6))
def test_a_similarity_is_recovered_and_never_reflects(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(8, 3))
    truth = Similarity(Rotation.random(None, rng).as_matrix(), rng.uniform(0.1, 9), points[0])
    fitted = Similarity.fit(points, truth(points), rng.uniform(0.1, 1, 8))
    np.testing.assert_allclose(fitted.inverse()(truth(points)), points, atol=1e-9)
    assert np.linalg.det(Similarity.fit(points, -points).rotation) == pytest.approx(1)


@pytest.mark.parametrize("dimensions", [2, 3])
def test_nearest_rotations_are_scipys_with_the_determinant_asked_for(dimensions):
    matrices = np.random.default_rng(0).normal(size=(12, dimensions, dimensions))
    polar = [orthogonal_procrustes(np.eye(dimensions), matrix)[0] for matrix in matrices]
    own = np.sign(np.linalg.det(matrices))
    np.testing.assert_allclose(nearest_rotations(matrices, own), polar, atol=1e-9)
    np.testing.assert_allclose(np.linalg.det(nearest_rotations(matrices)), 1)
    np.testing.assert_allclose(np.linalg.det(nearest_rotations(matrices[0], -1)), -1)
