import numpy as np

from ShapeCorrespondenceLib.landmarks.calibration import Calibration
from ShapeCorrespondenceLib.landmarks.chain import LandmarkChain
from ShapeCorrespondenceLib.landmarks.fusion import Estimate
from ShapeCorrespondenceLib.registration.contour.outline import SAMPLES, even_arcs

EXPECTED, NOTHING, FLAT = np.array([0.2, 0.25]), np.full(2, np.nan), np.zeros(SAMPLES)


def solved(scores, spacing_error):
    matching = Calibration(np.full(2, 0.02), np.full(2, 2.0), 0.0005)
    chain = LandmarkChain(matching, np.full((2, 2), spacing_error), closed=True, tails=3)
    fused = Estimate(EXPECTED[:, None], np.full(2, 0.02))
    return chain.solve(fused, np.array(scores), NOTHING).positions[:, 0]


def peak(arc):
    return -20 * np.minimum(np.abs(even_arcs(SAMPLES, True) - arc) / 0.01, 1)


def test_without_detectors_landmarks_stay_where_the_atlases_put_them():
    np.testing.assert_allclose(solved([FLAT, FLAT], 0.01), EXPECTED, atol=0.002)


def test_a_sure_landmark_takes_along_one_whose_spacing_never_varied():
    np.testing.assert_allclose(solved([peak(0.23), FLAT], 0.005), [0.23, 0.28], atol=0.003)


def test_detectors_cannot_make_landmarks_change_their_order():
    first, second = solved([peak(0.26), peak(0.19)], 0.03)
    assert first < second
