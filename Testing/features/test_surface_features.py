import numpy as np
import pytest
from scipy.sparse.csgraph import dijkstra

from ShapeCorrespondenceLib.core.parameters import SurfaceParameters
from ShapeCorrespondenceLib.features.surface_cloud import cloud_of, own_frame
from ShapeCorrespondenceLib.features.surface_detail import NAMES, detail_of
from ShapeCorrespondenceLib.features.surface_shape import diffused, shape_features
from ShapeCorrespondenceLib.geometry.arrays import norms
from ShapeCorrespondenceLib.geometry.image import Image
from ShapeCorrespondenceLib.geometry.sampling import equal_shares
from ShapeCorrespondenceLib.geometry.similarity import Similarity
from ShapeCorrespondenceLib.geometry.surface import Surface
from Testing.knobs import knobbly, posed, sphere

IDENTITY = Similarity(np.eye(3), 1.0, np.zeros(3))
SQUARE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]])


@pytest.fixture(scope="module")
def ball():
    return cloud_of(sphere(), IDENTITY, 1500)


def test_patches_do_not_depend_on_pose_units_side_or_vertex_order():
    surface, tips = knobbly(0)
    other = posed(surface, tips, 1, scale=0.001, mirror=True)[0]
    order = np.random.default_rng(0).permutation(len(other.points))
    other = Surface(other.points[order], np.argsort(order)[other.triangles][::-1])
    first, second = (cloud_of(each, own_frame(each), 1000) for each in (surface, other))
    np.testing.assert_allclose(first.points, second.points, atol=1e-8)
    np.testing.assert_allclose(first.normals, second.normals, atol=1e-8)


def test_two_large_triangles_give_even_patches_and_their_boundary():
    cloud = cloud_of(Surface(SQUARE, [[0, 1, 2], [0, 2, 3]]), IDENTITY, 400)
    assert cloud.areas.sum() == pytest.approx(1)
    assert cloud.areas.max() < 3 * cloud.cell**2
    assert cloud.boundary.sum() == pytest.approx(4)
    beside = np.abs(cloud.points[:, :2] - 0.5).max(axis=1) > 0.5 - cloud.cell / 2
    assert (cloud.boundary[beside] > 0).mean() > 0.8


def test_averaging_does_not_cross_a_thin_wall():
    points = np.vstack([SQUARE, SQUARE - [0, 0, 0.001]])
    cloud = cloud_of(Surface(points, [[0, 1, 2], [0, 2, 3], [6, 5, 4], [7, 6, 4]]), IDENTITY, 400)
    np.testing.assert_allclose(cloud.averaging @ cloud.normals, cloud.normals, atol=1e-12)


def test_diffusion_equals_repeated_averaging(ball):
    values = expected = np.random.default_rng(0).normal(size=(len(ball.points), 1)) + ball.points
    for _ in range(30):
        expected = ball.averaging @ expected
    np.testing.assert_allclose(diffused(ball, values, [2, 30])[1], expected, atol=0.03)


def test_the_slope_of_a_unit_spheres_normal_is_one(ball):
    bend = ball.slopes(ball.normals) @ ball.tangents.mT
    np.testing.assert_allclose(np.median(bend, axis=0), np.eye(2), atol=0.05)


def test_steps_add_up_to_distances_along_the_surface(ball):
    angles = np.arccos((ball.normals @ ball.normals[0]).clip(-1, 1))
    np.testing.assert_allclose(dijkstra(ball.steps, indices=0), angles, rtol=0.1, atol=0.08)


def test_the_tips_of_knobs_are_prominent_and_curved_both_ways():
    surface, tips = knobbly(0)
    frame = own_frame(surface)
    cloud = cloud_of(surface, frame, 2000)
    rows = norms(frame(cloud.points)[:, None] - tips).argmin(axis=0)
    assert shape_features(cloud, [2])[rows].min() > 0.8


def test_intensities_do_not_depend_on_the_images_range():
    values = np.random.default_rng(0).random((6, 6, 6))
    grid = np.array([[0.5, 0, 0, -1.2], [0, 0.5, 0, -1.2], [0, 0, 0.5, -1.2], [0, 0, 0, 1]])
    images = Image(values, grid), Image(900 * values - 40, grid), None
    first, second, blind = (
        detail_of(sphere(), each, IDENTITY, 500, SurfaceParameters()).features for each in images
    )
    np.testing.assert_allclose(first, second, atol=1e-4)
    assert np.isnan(blind[0]).tolist() == [name.startswith("intensity") for name in NAMES]


def test_a_spread_follows_the_weights():
    assert np.bincount(equal_shares(np.array([1.0, 0.0, 3.0]), 8)).tolist() == [2, 0, 6]
