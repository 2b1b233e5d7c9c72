import numpy as np

from ShapeCorrespondenceLib.contours.chain import Consensus, LandmarkChain
from ShapeCorrespondenceLib.contours.outline import SAMPLES, even_places

EXPECTED, NOTHING = np.array([0.2, 0.25]), np.full(2, np.nan)
CONSENSUS = Consensus(EXPECTED, np.full(2, 0.02))


def chain(errors):
    return LandmarkChain.learn([CONSENSUS] * len(errors), EXPECTED + errors, closed=True)


def peak(place):
    return -20 * np.minimum(np.abs(even_places(SAMPLES, True) - place) / 0.01, 1)


def test_without_detectors_landmarks_stay_where_the_matches_put_them():
    errors = np.random.default_rng(0).normal(0, 0.005, (5, 2))
    places = chain(errors).place(CONSENSUS, np.zeros((2, SAMPLES)), NOTHING)[0]
    np.testing.assert_allclose(places, EXPECTED, atol=0.002)


def test_a_sure_landmark_takes_along_one_whose_spacing_never_varied():
    together = np.linspace(-0.03, 0.03, 5)[:, None] * [1, 1]
    places = chain(together).place(CONSENSUS, np.array([peak(0.23), np.zeros(SAMPLES)]), NOTHING)[0]
    np.testing.assert_allclose(places, [0.23, 0.28], atol=0.003)


def test_detectors_cannot_make_landmarks_change_places():
    errors = np.random.default_rng(0).normal(0, 0.02, (5, 2))
    places = chain(errors).place(CONSENSUS, np.array([peak(0.26), peak(0.19)]), NOTHING)[0]
    assert places[0] < places[1]
