import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ShapeCorrespondenceLib.correspondence.surface.graph import Graph
from ShapeCorrespondenceLib.correspondence.surface.measures import edge_variation
from ShapeCorrespondenceLib.correspondence.surface.projection import folded, unfold
from ShapeCorrespondenceLib.correspondence.surface.sites import Sites
from ShapeCorrespondenceLib.geometry.closest import Locator
from ShapeCorrespondenceLib.papers.restoration import energy, restore
from ShapeCorrespondenceLib.settings import Restoration
from Testing.meshes import grid, lobed, sphere

VARIANTS = [
    {},
    {"p": 1},
    {"p": 1.5},
    {"update": "gaussian"},
    {"update": "adaptive"},
    {"update": "median"},
    {"alpha": 0.5, "q": 2},
    {"optimiser": "annealing"},
]
SHEET = grid(12, 12)
FLOOR = SHEET.with_points(SHEET.points * 5 - [2, 2, 0])


def projected(points, target):
    locator, none = Locator(target), np.zeros(len(points), bool)
    return Sites(locator, points, locator.closest(points).triangles, none, none.copy())


def jitter(mesh, size):
    return mesh.points + np.random.default_rng(0).normal(0, size, mesh.points.shape)


def test_no_two_sites_of_a_colour_are_neighbours():
    graph = Graph(sphere(500))
    assert sorted(np.concatenate(graph.colours)) == list(range(500))
    assert all(graph.adjacency[rows][:, rows].nnz == 0 for rows in graph.colours)


@pytest.mark.parametrize("p", [1, 1.5, 2])
def test_the_energy_is_the_papers_sum_over_neighbours(p):
    source = SHEET.with_points(SHEET.points * [3, 1, 1])
    sites, (first, second) = projected(jitter(source, 0.05), FLOOR), source.edges.T
    edge = np.linalg.norm(source.points[first] - source.points[second], axis=1).mean()
    field = (sites.points - source.points) / edge
    expected = 0.25 * (np.abs(field[first] - field[second]) ** p).sum()
    assert energy(source, Graph(source), sites, Restoration(p=p, alpha=0.25)) == pytest.approx(
        expected
    )


def test_the_normal_term_is_the_papers():
    source = SHEET.with_points(Rotation.from_euler("x", 60, degrees=True).apply(SHEET.points))
    sites, options = projected(source.points, FLOOR), Restoration(alpha=0, q=3)
    assert energy(source, Graph(source), sites, options) == pytest.approx(144 * 0.5**3)


def test_on_a_plane_the_gaussian_prior_ends_at_a_uniform_displacement():
    sites = projected(jitter(SHEET, 0.1), FLOOR)
    restore(SHEET, Graph(SHEET), sites, Restoration())
    assert np.ptp(sites.points - SHEET.points, axis=0).max() < 1e-4


def test_the_median_keeps_a_step_in_the_field_that_the_mean_smears():
    step = np.outer(SHEET.points[:, 0] > 0.5, [0.3, 0, 0])
    kept = {}
    for update in ("median", "mean"):
        sites = projected(SHEET.points + step, FLOOR)
        restore(SHEET, Graph(SHEET), sites, Restoration(update=update, sweeps=3))
        kept[update] = np.isclose(sites.points, SHEET.points + step, atol=1e-3).all(axis=1).mean()
    assert kept["median"] > 0.8 and kept["mean"] < 0.7


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_every_variant_lowers_its_energy_and_evens_the_mesh_on_the_target(variant):
    source, target = lobed(0, count=300)[0], lobed(1)[0]
    sites, graph = projected(jitter(source, 1.2), target), Graph(source)
    options = Restoration(sweeps=16, **variant)
    before = energy(source, graph, sites, options), edge_variation(source.with_points(sites.points))
    restore(source, graph, sites, options)
    assert energy(source, graph, sites, options) < 0.6 * before[0]
    assert edge_variation(source.with_points(sites.points)) < before[1]
    assert sites.locator.closest(sites.points).distances.max() < 1e-9


@pytest.mark.parametrize("variant", [{"p": 1}, {"optimiser": "annealing", "alpha": 0.7}], ids=str)
def test_pose_and_units_do_not_change_the_restoration(variant):
    source, target = lobed(0, count=200)[0], lobed(1)[0]
    results = []
    for linear in (np.eye(3), 1000 * Rotation.random(None, 0).as_matrix()):
        moved = source.with_points(source.points @ linear)
        sites = projected(moved.points, target.with_points(target.points @ linear))
        restore(moved, Graph(moved), sites, Restoration(sweeps=8, **variant))
        results.append(sites.points @ np.linalg.inv(linear))
    np.testing.assert_allclose(*results, atol=1e-5)


def test_sites_on_the_boundary_stay_there():
    source, graph = SHEET.with_points(SHEET.points * 0.8 + 0.1), Graph(SHEET)
    sites = projected(source.points, SHEET)
    sites.on_boundary[:] = graph.boundary
    restore(source, graph, sites, Restoration())
    assert np.abs(sites.points[graph.boundary, :2] - 0.5).max(axis=1) == pytest.approx(0.5)


def test_unfolding_mends_a_fold_and_leaves_the_rest_alone():
    points = SHEET.points.copy()
    points[[65, 66]] = points[[66, 65]]
    sites = projected(points, FLOOR)
    assert folded(SHEET.triangles, sites).any()
    unfold(SHEET.triangles, Graph(SHEET), sites, (0, 1, 1, 2))
    assert not folded(SHEET.triangles, sites).any()
    assert np.isclose(sites.points, points).all(axis=1).mean() > 0.85
