import numpy as np
import pytest
from pandas import DataFrame

import ShapeCorrespondenceLib as sc
from ShapeCorrespondenceLib.geometry.arrays import norms
from ShapeCorrespondenceLib.stats.allometry import size_remark
from Testing.stats.cohorts import bump_on, cohort, ellipse
from Testing.stats.geomorph import reference

RING, GROUP = ellipse(), np.arange(30) % 2
LOGS = np.random.default_rng(0).normal(0, 0.2, 30) + 0.3 * GROUP
WAVE = np.cos(np.arange(64) * np.pi / 8)


def growing(difference=0.0):
    """Outlines that get wavier as they grow. One group is larger, and may have a bump."""
    heights = np.outer(LOGS, WAVE) + np.outer(GROUP * difference, bump_on(RING, 2))
    points = cohort(RING, 30, smooth=0, noise=0.02, heights=heights, sizes=np.exp(LOGS))
    return sc.ShapeSample(points[..., :2], cells=RING, table=DataFrame({"group": GROUP > 0}))


def test_the_regression_on_size_is_geomorphs():
    sample, answers = reference("ratland")
    found = sc.allometry(sample, permutations=99)
    assert found.r2 == pytest.approx(answers["procD.lm"]["size_type_I"]["table"][0]["Rsq"], 1e-4)


def test_the_scores_and_the_shapes_follow_the_size():
    found = sc.allometry(growing(), permutations=99)
    assert found.p == 0.01 and found.scores == pytest.approx(found.predicted, abs=0.03)
    assert np.polyfit(np.log(found.sizes), found.scores, 1)[0] == pytest.approx(
        np.sqrt(np.mean(norms(found.slope) ** 2)), rel=0.02
    )
    change = found.shape_at(20 * np.e) - found.shape_at(20)
    assert norms(change) == pytest.approx(np.exp(LOGS).mean() * abs(WAVE), abs=0.12)


def test_removing_size_removes_a_difference_that_size_made_and_keeps_one_that_it_did_not():
    def difference(sample):
        return norms(sample.points[1::2].mean(axis=0) - sample.points[::2].mean(axis=0)).max()

    def without_size(sample, **options):
        return sc.remove_covariates(sample, "log(centroid_size)", space="shape", **options)

    assert difference(without_size(growing())) < 0.04
    kept = difference(without_size(growing(1), keep="group"))
    assert kept == pytest.approx(np.exp(LOGS).mean(), rel=0.15)
    assert difference(without_size(growing(1))) < 0.8 * kept


def test_a_first_mode_that_is_mostly_size_is_pointed_out():
    assert "mostly size" in size_remark(sc.ShapeModel().fit(growing()))
    assert "other proportions" in size_remark(sc.ShapeModel(scaling=True).fit(growing()))
    points = cohort(RING, 30, smooth=0, heights=np.outer(GROUP, WAVE))
    assert size_remark(sc.ShapeModel().fit(points)) is None
