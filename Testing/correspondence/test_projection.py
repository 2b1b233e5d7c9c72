import numpy as np

from ShapeCorrespondenceLib.correspondence.surface.projection import opened
from Testing.meshes import sphere


def test_a_collapsed_triangle_regains_an_area_and_nothing_else_moves():
    warped = sphere(200)
    corners, points = warped.triangles[0], warped.points.copy()
    points[corners] = points[corners[0]]
    collapsed = warped.with_points(points)
    mesh = warped.with_points(opened(collapsed, warped))
    assert collapsed.areas.min() == 0 and mesh.areas.min() > 1e-5 * mesh.areas.mean()
    assert set(np.flatnonzero((mesh.points != points).any(axis=1))) <= set(corners)
    assert np.abs(mesh.points - points).max() < 0.01
