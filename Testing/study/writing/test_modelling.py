import numpy as np
import pytest

from ShapeCorrespondenceLib import ShapeModel
from ShapeCorrespondenceLib.report.methods import describe_methods
from Testing.stats.cohorts import cohort, ellipsoid
from Testing.study.known_results import known_results


def test_a_broken_specimen_is_completed_and_its_break_is_no_mode(tmp_path):
    shape = ellipsoid()
    whole = cohort(shape, 12)
    valid = np.ones(whole.shape[:2], bool)
    valid[3] = shape.points[:, 0] < np.quantile(shape.points[:, 0], 0.75)
    broken = whole.copy()
    broken[3, ~valid[3]] = (whole[3, ~valid[3]] + whole[3].mean(axis=0)) / 2

    truth = known_results(tmp_path / "whole", shape, whole).model
    results = known_results(tmp_path / "broken", shape, broken, valid=valid)
    points, kept = results.points()
    assert results.model.total_variance_ < 1.1 * truth.total_variance_
    np.testing.assert_allclose(results.model.sizes_, truth.sizes_, rtol=0.02)
    assert results.model.transform(results.sample) == pytest.approx(results.model.scores_, abs=0.2)
    np.testing.assert_array_equal(points[kept], whole[valid])
    assert ShapeModel().fit(results.sample).scores_ == pytest.approx(
        results.model.scores_, abs=1e-4
    )
    assert "missing parts of 1 subject " in describe_methods(results, [])[0]
