import numpy as np
import pytest

from ShapeCorrespondenceLib import Landmarks, Settings
from ShapeCorrespondenceLib.surfaces.caps import cap_of
from ShapeCorrespondenceLib.surfaces.detection import learn, place
from ShapeCorrespondenceLib.surfaces.matching.doubts import DOUBTS
from Testing.surfaces.meshes import box, capped, lobed, sphere, subject, torus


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


@pytest.mark.parametrize("examples_are_cut", [False, True])
def test_a_detector_flags_a_cut_end_unless_its_examples_have_one(examples_are_cut, work):
    def example(seed):
        surface, marks = lobed(seed)
        return subject(f"s{seed}", capped(surface, 18) if examples_are_cut else surface, marks)

    knowledge = learn([example(0), example(1)], Settings(), work)
    bare = Landmarks.missing(lobed(0)[1].names)
    placed = place(knowledge, [subject("cut", capped(lobed(9)[0], 18), bare)], work)["cut"].load()
    assert (DOUBTS["cut"] in placed.issues) != examples_are_cut
