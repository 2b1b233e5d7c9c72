import json

import numpy as np
import pytest
from scipy.interpolate import RBFInterpolator
from scipy.optimize import minimize
from scipy.spatial.distance import pdist, squareform
from scipy.stats import special_ortho_group

from ShapeCorrespondenceLib.geometry.arrays import centroid_sizes, unit
from ShapeCorrespondenceLib.geometry.similarity import nearest_rotations
from ShapeCorrespondenceLib.io.landmarks import parse_point_lists
from ShapeCorrespondenceLib.stats import bending
from ShapeCorrespondenceLib.stats.bending import Sliders

NONE = np.empty(0, int)
CURVE = np.array([[row - 1, row, row + 1] for row in range(1, 7)])


def arcs(count, axes=2, seed=0):
    """One arc of eight points, digitised unevenly, and three fixed points beside it."""
    random = np.random.default_rng(seed)
    angles = np.linspace(0, 2, 8) + np.pad(random.normal(0, 0.04, (count, 6)), ((0, 0), (1, 1)))
    arc = np.stack([np.cos(angles), np.sin(angles), angles / 4], axis=2)
    fixed = np.tile([[0, 0, 0], [0.3, -0.5, 1], [-1, 0, -0.4]], (count, 1, 1))
    return np.concatenate([arc, fixed], axis=1)[..., :axes]


@pytest.mark.parametrize(("axes", "kernel"), [(2, "thin_plate_spline"), (3, "linear")])
def test_a_missing_point_is_where_the_thin_plate_spline_puts_it(axes, kernel):
    random = np.random.default_rng(0)
    mean = random.normal(size=(12, axes))
    shapes = 1e4 + 30 * (mean + random.normal(0, 0.1, (2, 12, axes)))
    shapes[0, :3] = np.nan
    filled = bending.estimate_missing(shapes, mean)
    spline = RBFInterpolator(mean[3:], shapes[0, 3:], kernel=kernel, degree=1)
    assert filled[0, :3] == pytest.approx(spline(mean[:3]), abs=1e-6)
    assert (filled[:, 3:] == shapes[:, 3:]).all()


@pytest.mark.parametrize("axes", [2, 3])
def test_a_pass_finds_the_least_energy_along_the_tangents(axes):
    reference, shape = arcs(2, axes)
    matrix, tangents = bending.bending_matrix(reference), unit(shape[2:8] - shape[:6])

    def moved(steps):
        return shape + np.pad(steps[:, None] * tangents, ((1, 4), (0, 0)))

    best = minimize(lambda x: np.vdot(moved(x), matrix @ moved(x)), np.zeros(6), tol=1e-12).x
    assert Sliders(CURVE, NONE).slide_to(shape[None], [reference])[0] == pytest.approx(
        moved(best), abs=1e-5
    )


def test_sliding_removes_uneven_spacing_in_any_pose():
    shapes, sliders = arcs(20), Sliders(CURVE, NONE)
    slid, passes = sliders.slide(shapes)
    assert slid.var(axis=0).sum() < 0.02 * shapes.var(axis=0).sum()
    assert slid[:, 7:] == pytest.approx(shapes[:, 7:])
    assert sliders.slide_to(shapes[:1], passes) == pytest.approx(slid[:1])
    turns = special_ortho_group(2, seed=0).rvs(20)
    assert sliders.slide(7 * shapes @ turns + 3)[0] == pytest.approx(7 * slid @ turns + 3)


def test_coincident_and_coplanar_landmarks_slide_soundly():
    shapes = arcs(10)
    shapes = np.concatenate([shapes, shapes[:, :1]], axis=1)
    tilted = np.pad(shapes, ((0, 0), (0, 0), (0, 1))) @ special_ortho_group(3, seed=0).rvs()
    for own in (shapes, tilted):
        slid = Sliders(CURVE, NONE).slide(own)[0]
        assert slid.var(axis=0).sum() < 0.02 * own.var(axis=0).sum()
        assert np.abs(slid - own).max() < 0.2


def reference_study(data, name):
    folder = data / "geomorph" / name
    expected = json.loads((folder / "expected.json").read_text())
    points = np.array([one.points for one in parse_point_lists(folder / "landmarks.tps")])
    return folder, points[..., : expected["dimensions"]], expected


@pytest.mark.parametrize("name", ["hummingbirds", "scallops", "larvalMorph-tails"])
def test_points_slide_as_in_geomorph(data, name):
    folder, points, expected = reference_study(data, name)
    curves, surfaces = (
        np.loadtxt(path, int, delimiter=",", skiprows=1) - 1 if path.exists() else NONE
        for path in (folder / "sliders.csv", folder / "surface_sliders.csv")
    )
    slid, passes = Sliders(curves, surfaces).slide(points)
    # geomorph keeps the centres and sizes from before sliding, and so counts their drift as shape.
    shapes = (slid - points.mean(axis=1, keepdims=True)) / centroid_sizes(points)[:, None, None]
    rows = (shapes @ nearest_rotations(shapes.mT @ passes[-1])).reshape(len(shapes), -1)
    mean = bending.unit_size(rows.mean(axis=0).reshape(points.shape[1:])).ravel()
    rows -= np.outer(rows @ mean, mean)
    wanted = np.array(expected["gpagen"]["bending_energy"]["distances"])
    assert squareform(pdist(rows[: len(wanted)])) == pytest.approx(wanted, rel=1e-6)


@pytest.mark.parametrize("name", ["plethodon", "scallops"])
def test_missing_points_are_estimated_as_in_geomorph(data, name):
    _, points, expected = reference_study(data, name)
    wanted = expected["estimate.missing"]
    row, gone = expected["ids"].index(wanted["specimen"]), np.array(wanted["removed_landmarks"]) - 1
    size = centroid_sizes(points[row])
    points[row, gone] = np.nan
    filled = bending.estimate_missing(points, bending.mean_of_complete(points))
    assert filled[row, gone] == pytest.approx(np.array(wanted["estimated"]), abs=1e-5 * size)
