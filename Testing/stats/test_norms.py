import numpy as np
import pytest

from ShapeCorrespondenceLib.stats.norms import Norms
from ShapeCorrespondenceLib.stats.shape_model import ShapeModel
from Testing.stats.cohorts import bump_on, cohort, ellipsoid

SHAPE = ellipsoid(120)
WHOLE = np.ones(120, bool)


def norms_of(points):
    model = ShapeModel().fit(points, weights=SHAPE.weights)
    return Norms(model, SHAPE.with_points(model.mean_), points, np.ones(points.shape[:2], bool))


@pytest.mark.parametrize(
    ("count", "valid"), [(12, WHOLE), (30, WHOLE), (200, WHOLE), (30, SHAPE.points[:, 0] < 10)]
)
def test_one_normal_subject_in_twenty_exceeds_the_limit(count, valid):
    scores = []
    for seed in range(1200 // count):
        points = cohort(SHAPE, count + count // 2, seed)
        norms = norms_of(points[:count])
        scores += [norms.score(own, valid) for own in points[count:]]
    assert 0.02 < np.mean([score.distance > score.limit for score in scores]) < 0.085
    assert np.median([score.distance for score in scores]) == pytest.approx(1, abs=0.07)
    assert np.std([score.standard_scores[valid] for score in scores]) == pytest.approx(1, abs=0.15)


def test_a_dent_that_the_cohort_never_had_is_far_out_and_in_its_place():
    dent = bump_on(SHAPE)
    score = norms_of(cohort(SHAPE, 30)).score(cohort(SHAPE, 1, 1, heights=-4 * dent)[0], WHOLE)
    assert score.distance > score.limit
    assert score.p == pytest.approx(1 / 31)
    assert dent[score.standard_scores.argmin()] > 0.5
