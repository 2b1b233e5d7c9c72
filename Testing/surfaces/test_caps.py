import numpy as np
import pytest

from ShapeCorrespondenceLib.surfaces.caps import cap_of
from Testing.surfaces.meshes import box, capped, lobed, sphere, torus


@pytest.mark.parametrize("scale", [0.001, 1, 1000])
def test_the_cap_of_a_cut_ball_is_its_section_in_any_units(scale):
    ball = capped(sphere(4000), 0.5)
    area = ball.areas[cap_of(ball.with_points(scale * ball.points))].sum()
    assert area == pytest.approx(np.pi * (1 - 0.5**2), rel=0.1)


@pytest.mark.parametrize("mesh", [lobed(0)[0], lobed(0, count=200)[0], torus(), box([3, 2, 1])])
def test_smooth_shapes_and_coarse_facets_are_no_caps(mesh):
    assert not cap_of(mesh).any()


def test_the_flat_top_of_a_dome_is_no_cap():
    assert not cap_of(capped(sphere(4000), 0.97)).any()
