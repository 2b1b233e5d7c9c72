import numpy as np
import pytest
import trimesh

from ShapeCorrespondenceLib import ShapeCorrespondenceError
from ShapeCorrespondenceLib.figures.raster import Raster
from ShapeCorrespondenceLib.figures.rounding import round_below
from ShapeCorrespondenceLib.figures.views import FLAT, SIDES, Sides, read_view
from ShapeCorrespondenceLib.geometry.joining import joined, part_of
from ShapeCorrespondenceLib.geometry.surface import Surface
from Testing.stats.cohorts import ellipse, ellipsoid


def ball(radius=1.0, centre=(0, 0, 0)):
    mesh = trimesh.creation.icosphere(3, radius)
    return Surface(mesh.vertices + centre, mesh.faces)


def test_a_ball_covers_a_disc_and_shows_its_near_half():
    raster = Raster(sphere := ball(), 60)
    assert raster.covered.sum() / 60**2 == pytest.approx(np.pi, rel=0.01)
    seen = raster.interpolate(sphere.points)
    assert np.linalg.norm(seen, axis=1) == pytest.approx(1, abs=0.01)
    assert seen[:, 2].min() > -0.1
    left, right, bottom, top = raster.extent
    rows, columns = np.nonzero(raster.covered)
    assert seen[:, 0] == pytest.approx(
        left + (columns + 0.5) * (right - left) / raster.covered.shape[1]
    )
    assert seen[:, 1] == pytest.approx(bottom + (rows + 0.5) * (top - bottom) / len(raster.covered))


def test_a_box_on_the_pixel_grid_has_no_gaps():
    box = trimesh.creation.box((2, 2, 2))
    covered = Raster(Surface(box.vertices, box.faces), 10).covered
    assert covered.sum() == covered.any(axis=0).sum() * covered.any(axis=1).sum() >= 20**2


def test_what_is_behind_or_seen_from_inside_is_not_in_view():
    raster = Raster(joined([ball(), ball(0.3, (0.5, 0, 2))]), 60)
    points = np.array([(-0.6, 0, 0.8), (0.6, 0, 0.8), (-0.6, 0, -0.8), (0.5, 0, 2.3)])
    assert raster.sees(points).tolist() == [True, False, False, True]
    bowl = part_of(ball(), np.flatnonzero(ball().points[:, 2] < 0))
    assert not Raster(bowl, 60).sees(np.array([(0, 0, -1.0)]))


def test_views_are_never_mirror_images_and_name_the_side_that_is_seen():
    for view in (*map(read_view, [*SIDES, "left+superior"]), FLAT["y-down"], FLAT["y-up"]):
        assert np.linalg.det(view.axes) == pytest.approx(1)
    # Seen from the front, a patient's right hand is on the left, and the head is up.
    assert read_view("Anterior")(np.eye(3)) == pytest.approx(
        np.array([(-1, 0, 0), (0, 0, 1), (0, 1, 0)])
    )
    assert read_view("buccal=left").name == "buccal"
    assert [view.name for view in Sides().choose(ellipsoid(), 2)] == ["Superior", "Anterior"]
    (turned,) = Sides(degrees=90).choose(ellipse(), 2)
    assert turned(np.array([(-1, 0)]))[0] == pytest.approx([0, 1, 0])
    for wrong in ("up", "left+right"):
        with pytest.raises(ShapeCorrespondenceError, match="no view"):
            read_view(wrong)


def test_round_numbers():
    assert [round_below(x) for x in (0.1, 0.49, 1000, 7)] == pytest.approx([0.1, 0.2, 1000, 5])
