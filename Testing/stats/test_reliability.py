import numpy as np
import pytest

from ShapeCorrespondenceLib.stats.reliability import ERROR_SQUARES, reliability


def test_it_is_the_share_of_the_true_variance_that_found_points_hold():
    random, errors = np.random.default_rng(0), np.r_[0.001, 0.03, 0.09, np.full(57, 0.03)]
    found = 10 * random.normal(size=(60, 3)) + random.normal(0, 0.03, (400, 60, 3))
    radii = np.tile(errors * np.sqrt(3 / ERROR_SQUARES["surface"]), (400, 1))
    radii[2:, 3] = np.nan
    sizes = random.uniform(1, 3, (400, 1))
    shares = reliability(found * sizes[..., None], radii * sizes, "surface")
    assert shares[:3] == pytest.approx([1, 0.5, 0.1], abs=0.04) and np.isnan(shares[3])
