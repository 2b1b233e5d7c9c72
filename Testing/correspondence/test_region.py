import numpy as np
import pytest

from ShapeCorrespondenceLib.correspondence.surface.region import facing_inward, shared_region
from ShapeCorrespondenceLib.errors import ShapeCorrespondenceError
from ShapeCorrespondenceLib.geometry.landmarks import Landmarks
from ShapeCorrespondenceLib.geometry.plane import Plane
from Testing.meshes import sphere

BALL = sphere(200)


@pytest.mark.parametrize(
    ("heights", "kept"), [([], -1), ([0.9], 1), ([0.9, 0.8, -1], 1), ([0.501, 0.501, -1], -1)]
)
def test_a_plane_keeps_the_side_with_more_landmarks_or_else_more_surface(heights, kept):
    landmarks = Landmarks(tuple("abc"[: len(heights)]), np.outer(heights, [0, 0, 1]))
    (plane,) = facing_inward([Plane([0, 0, 0.5], [0, 0, 1])], BALL, landmarks)
    assert plane.normal[2] == kept


def test_planes_that_leave_nothing_are_refused_by_name():
    heights = BALL.points[:, 2]
    with pytest.raises(ShapeCorrespondenceError, match="cutting planes of second"):
        shared_region(BALL, [("first", heights > 0.5), ("second", heights < 0)])
