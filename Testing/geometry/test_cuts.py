import numpy as np
import pytest
import SimpleITK as sitk

from ShapeCorrespondenceLib import read_shape
from ShapeCorrespondenceLib.geometry.cuts import flat_cuts
from Testing.meshes import box, capped, lobed, sphere, torus


@pytest.mark.parametrize("scale", [0.001, 1, 1000])
def test_the_flat_cuts_a_cut_ball_is_its_section_in_any_units(scale):
    ball = capped(sphere(4000), 0.5)
    area = ball.areas[flat_cuts(ball.with_points(scale * ball.points))].sum()
    assert area == pytest.approx(np.pi * (1 - 0.5**2), rel=0.1)


@pytest.mark.parametrize("mesh", [lobed(0)[0], lobed(0, count=200)[0], torus(), box([3, 2, 1])])
def test_smooth_shapes_and_coarse_facets_are_no_cuts(mesh):
    assert not flat_cuts(mesh).any()


def test_the_flat_top_of_a_dome_is_no_cut():
    assert not flat_cuts(capped(sphere(4000), 0.97)).any()


def test_both_ends_may_be_cut():
    ball = sphere(4000)
    ball = ball.with_points(ball.points.clip([-0.5, -1, -1], [0.5, 1, 1]))
    assert ball.areas[flat_cuts(ball)].sum() == pytest.approx(2 * np.pi * 0.75, rel=0.1)


@pytest.mark.parametrize("shift", np.linspace(0, 1, 4, endpoint=False))
def test_the_last_of_some_thick_slices_is_no_cut(tmp_path, shift):
    z, y, x = np.ogrid[-11:12, -27:28, -27:28]
    inside = ((z + shift) * 1.4 / 13) ** 2 + (y * 0.7 / 15) ** 2 + (x * 0.7 / 11) ** 2 < 1
    image = sitk.GetImageFromArray(inside.astype("u1"))
    image.SetSpacing((0.7, 0.7, 1.4))
    sitk.WriteImage(image, tmp_path / "mask.nrrd")
    assert not flat_cuts(read_shape(tmp_path / "mask.nrrd")).any()
