import numpy as np
import pytest

from ShapeCorrespondenceLib.landmarks.calibration import Calibration


@pytest.mark.parametrize("dimensions", [1, 2])
@pytest.mark.parametrize("truth", [1, 3])
def test_five_examples_give_radii_that_cover_about_nine_in_ten(dimensions, truth):
    random, covered = np.random.default_rng(0), []
    for _ in range(100):
        doubts = random.lognormal(0, 0.4, (25, 6))
        sizes = truth * random.lognormal(0, 0.3, 6) * doubts / np.sqrt(dimensions)
        errors = sizes * np.linalg.norm(random.normal(size=(25, 6, dimensions)), axis=-1)
        fitted = Calibration.fit(errors[:5], doubts[:5], floor=0.01, dimensions=dimensions)
        covered.append(errors[5:] <= fitted.radius90(doubts[5:]))
    assert 0.85 < np.mean(covered) < 0.97


def test_with_nothing_left_out_a_disagreement_is_taken_at_its_word():
    nothing = np.full((1, 2), np.nan)
    radii = Calibration.fit(nothing, nothing, floor=1e-6, dimensions=1).radius90(np.array([1.0, 2]))
    assert 1.6 < radii[0] < 2.5 and radii[1] == pytest.approx(2 * radii[0])


def test_a_radius_grows_faster_than_its_disagreement():
    usual = np.ones((5, 3))
    fitted = Calibration.fit(usual, usual, floor=1e-6, dimensions=2)
    disagreements = np.array([4.0, 1, 0.25])
    assert fitted.radius90(disagreements) / fitted.radii(disagreements) == pytest.approx(
        [2, 1, 0.5]
    )


def test_unlike_anatomy_widens_its_own_radius_most_and_the_others_a_little():
    usual = np.ones((5, 10))
    fitted = Calibration.fit(usual, usual, floor=1e-6, dimensions=2)
    growth = fitted.radius90(usual[0], np.array([4.0, *[1] * 9])) / fitted.radius90(usual[0])
    assert growth[0] > 2 and (growth[1:] > 1).all() and (growth[1:] < 1.2).all()
