import numpy as np
import pytest

from ShapeCorrespondenceLib.papers.guidance import (
    HALF,
    descend,
    distance_transform,
    overall_errors,
    target_and_basin_errors,
    thin,
)
from ShapeCorrespondenceLib.registration.contour.outline import SAMPLES


def digits(text):
    return np.array([digit == "1" for digit in text])


def test_thinning_and_the_distance_transform_give_the_papers_example():
    targets = thin(digits("0000001110000000"), closed=False)
    costs = 15 * distance_transform(targets, np.linspace(0, 1, 16), closed=False)
    assert "".join(f"{cost:.0f}" for cost in costs) == "7654321012345678"


def test_a_stretch_across_the_start_of_a_closed_outline_thins_to_one_target():
    assert sorted(8 * thin(digits("11001001"), closed=True)) == [0, 4]


@pytest.mark.parametrize(
    ("detected", "target", "basin"),
    [([10], 3, 0), ([1, 7, 12], 0, HALF - 5), ([3, 7, 9], 0, HALF - 2), ([], HALF, HALF)],
)
def test_target_and_basin_errors_are_the_papers(detected, target, basin):
    errors = target_and_basin_errors(np.array(detected) / SAMPLES, 7 / SAMPLES, closed=True)
    assert errors == pytest.approx((target, basin))


def test_equation_1_puts_target_error_first_only_if_one_subset_meets_both_limits():
    target, basin = np.array([1.0, 30]), np.array([200.0, 0])
    np.testing.assert_allclose(overall_errors(target, basin, 5), [1 + 200 / (HALF + 1), 30])
    basin[0] = HALF - 2
    np.testing.assert_allclose(overall_errors(target, basin, 5), [HALF - 1, 30 / 1.25])


def test_descent_reaches_the_nearest_target_unless_a_landmark_is_in_the_way():
    targets = [np.array([0.03, 0.6]), np.array([0.5]), np.array([0.35]), np.empty(0), np.empty(0)]
    reached = descend(np.array([0.95, 0.3, 0.4, 0.7, np.nan]), targets, closed=True)
    assert reached[0] % 1 == pytest.approx(0.03) and reached[3] == 0.7 and np.isnan(reached[4])
    assert 0.3 < reached[1] < reached[2] < 0.4
