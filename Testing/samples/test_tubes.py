import numpy as np

from ShapeCorrespondenceLib.geometry.closest import Locator
from ShapeCorrespondenceLib.geometry.remesh import euler_number
from ShapeCorrespondenceLib.samples.tubes import tubes


def test_tubes_are_open_with_18_landmarks_of_varying_confidence_between_two_planes():
    for tube in tubes(3):
        assert euler_number(tube.shape) == 0 and tube.shape.boundary.any()
        assert len(tube.truth.names) == 18 and np.ptp(tube.truth.confidence) > 0.5
        assert Locator(tube.shape).closest(tube.truth.points).distances.max() < 0.1
        first, last = (plane.heights(tube.truth.points) for plane in tube.planes)
        assert (first > 0).all() and (last < 0).all()


def test_a_tube_depends_on_the_seed_and_not_on_the_count():
    assert np.array_equal(tubes(1)[0].truth.points, tubes(2)[0].truth.points)
    assert not np.allclose(tubes(1)[0].truth.points, tubes(1, seed=1)[0].truth.points)
