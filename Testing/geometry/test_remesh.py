import numpy as np
import pytest

from ShapeCorrespondenceLib.correspondence.surface.measures import edge_variation
from ShapeCorrespondenceLib.geometry.arrays import dots
from ShapeCorrespondenceLib.geometry.closest import Locator, opposite_corners
from ShapeCorrespondenceLib.geometry.remesh import coarsen, euler_number, remesh, subdivide
from ShapeCorrespondenceLib.geometry.surface import Surface
from Testing.meshes import box, grid, lobed, part, sphere, torus

BOWL = part(sphere(), sphere().points[:, 2] < 0.5)


@pytest.mark.parametrize(
    ("surface", "count"),
    [(torus(), 300), (box([3, 2, 1]), 600), (BOWL, 500), (subdivide(lobed(0)[0], 1.2), 300)],
)
def test_a_remesh_is_even_on_the_surface_and_of_the_same_topology(surface, count):
    mesh, locator = remesh(surface, count), Locator(surface)
    assert len(mesh.points) == pytest.approx(count, rel=0.05)
    assert edge_variation(mesh) < 0.2
    assert euler_number(mesh) == euler_number(surface)
    opposite = opposite_corners(mesh)
    assert (opposite[opposite] == np.arange(len(opposite))).all()
    assert locator.closest(mesh.points).distances.max() < 0.01 * surface.radius
    under = locator.closest(mesh.points[mesh.triangles].mean(axis=1)).triangles
    assert (dots(surface.area_vectors[under], mesh.area_vectors) > 0).all()


@pytest.mark.parametrize("surface", [grid(30, 30), box([1, 0.7, 0.01])])
def test_boundaries_and_the_edges_of_thin_plates_do_not_wear_away(surface):
    assert remesh(surface, 300).areas.sum() == pytest.approx(surface.areas.sum(), rel=0.04)


def test_units_do_not_change_the_remesh():
    surface = lobed(0)[0]
    ours, small = remesh(surface, 400), remesh(surface.with_points(surface.points / 1000), 400)
    np.testing.assert_allclose(small.points * 1000, ours.points, atol=1e-6)


def test_coarsening_keeps_the_two_faces_of_a_thin_wall_apart():
    mesh = coarsen(subdivide(box([1, 1, 0.004]), 0.02), 400)
    inner = mesh.points[np.abs(mesh.points[:, :2]).max(axis=1) < 0.35]
    assert len(mesh.points) < 800
    np.testing.assert_allclose(np.abs(inner[:, 2]), 0.002)


def test_a_surface_with_too_many_pieces_for_its_points_still_gets_about_that_many():
    big, small = sphere(3000), sphere(20)
    centres = 1.3 * sphere(30).points
    points = np.vstack([big.points, *(0.02 * small.points + centre for centre in centres)])
    triangles = np.vstack([big.triangles, *(small.triangles + 3000 + 20 * i for i in range(30))])
    mesh = remesh(Surface(points, triangles), 400)
    assert len(mesh.points) == pytest.approx(400, rel=0.05)
    assert Locator(mesh).closest(big.points).distances.mean() < 0.015
