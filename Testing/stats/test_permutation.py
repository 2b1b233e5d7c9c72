from itertools import combinations

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from ShapeCorrespondenceLib.stats.permutation import Shuffles, point_tests, shape_test
from ShapeCorrespondenceLib.stats.regression import Design, regressions


def run(design, values, valid=None, count=999):
    valid = np.ones(values.shape, bool) if valid is None else valid
    return point_tests(regressions(design, valid), values, Shuffles(design.strata, count))


@pytest.mark.parametrize("contrasts", [1, 2])
def test_each_point_agrees_with_statsmodels_on_the_subjects_that_have_it(contrasts):
    random = np.random.default_rng(0)
    tested = np.eye(3)[np.arange(36) % 3, :contrasts]
    nuisance = random.normal(size=(36, 2)) + tested[:, :1]
    values, valid = random.normal(size=(36, 8)) + nuisance[:, :1], random.random((36, 8)) > 0.15
    found = run(Design.of(tested, nuisance), values, valid, count=4999)
    for point, rows in enumerate(valid.T):
        columns = np.column_stack([tested, nuisance, np.ones(36)])
        fit = sm.OLS(values[rows, point], columns[rows]).fit()
        test = fit.f_test(np.eye(contrasts, contrasts + 3))
        assert found.effects[:, point] == pytest.approx(fit.params[:contrasts])
        assert found.errors[:, point] == pytest.approx(fit.bse[:contrasts])
        assert found.f[point] == pytest.approx(test.fvalue)
        assert found.p[point] == pytest.approx(test.pvalue, abs=0.03)
    assert found.p_fdr == pytest.approx(stats.false_discovery_control(found.p))
    assert (found.p_fwe >= found.p).all()


def test_family_wise_p_values_match_a_full_enumeration():
    values = np.random.default_rng(1).normal(size=(8, 5)) + np.outer(np.arange(8) < 4, range(5))
    splits = [np.isin(range(8), chosen) for chosen in combinations(range(8), 4)]
    t = np.abs([stats.ttest_ind(values[x], values[~x]).statistic for x in splits])
    exact = (t.max(axis=1)[:, None] >= t[0] - 1e-9).mean(axis=0)
    found = run(Design.of(splits[0][:, None] * 1.0, np.empty((8, 0))), values, count=20_000)
    assert found.p_fwe == pytest.approx(exact, abs=0.012)


def test_permuting_within_pairs_is_the_paired_t_test():
    random, after, person = np.random.default_rng(2), np.arange(30) // 15, np.arange(30) % 15
    values = random.normal(0, 5, (15, 4))[person] + random.normal(size=(30, 4)) + after[:, None] / 2
    design = Design.of(after[:, None] * 1.0, person[:, None] % 2 * 1.0, person, within=True)
    found, paired = run(design, values, count=4999), stats.ttest_rel(values[15:], values[:15])
    assert found.f == pytest.approx(paired.statistic**2)
    assert found.p == pytest.approx(paired.pvalue, abs=0.03)


def test_repeating_scans_adds_no_evidence_between_people():
    values, group = np.random.default_rng(3).normal(size=(12, 4)), np.arange(12)[:, None] % 2 * 1.0
    person = np.repeat(np.arange(12), np.arange(12) % 3 + 1)
    once = run(Design.of(group, np.empty((12, 0))), values)
    again = run(Design.of(group[person], np.empty((len(person), 0)), person), values[person])
    assert again.p_fwe == pytest.approx(once.p_fwe)
    assert again.effects == pytest.approx(once.effects)


@pytest.mark.parametrize("broken", [0, 6])
def test_one_null_study_in_twenty_has_a_finding_despite_a_confounder(broken):
    random, group, findings = np.random.default_rng(4), np.arange(24)[:, None] // 12 * 1.0, []
    valid = np.ones((24, 30), bool)
    valid[:broken, :15] = False
    for _ in range(400):
        age = random.normal(size=(24, 1)) + 2 * group
        values = random.normal(size=(24, 30)) + random.normal(size=(24, 1)) + 2 * age
        findings.append(run(Design.of(group, age), values, valid, count=99).p_fwe.min() <= 0.05)
    assert 0.02 <= np.mean(findings) <= 0.08


def test_a_point_that_one_group_lacks_is_not_tested():
    group, valid = np.arange(10)[:, None] % 2 * 1.0, np.ones((10, 2), bool)
    valid[::2, 1] = False
    found = run(Design.of(group, np.empty((10, 0))), np.arange(20.0).reshape(10, 2), valid)
    assert np.isfinite(found.p_fdr).tolist() == np.isfinite(found.p_fwe).tolist() == [True, False]


def test_the_whole_shape_test_sums_the_squares_of_every_coordinate():
    random, group = np.random.default_rng(5), np.arange(16)[:, None] % 2 * 1.0
    age, offsets = random.normal(size=(16, 1)), random.normal(size=(16, 20, 3)) + group[..., None]
    design = Design.of(group, age)
    fits = regressions(design, np.ones((16, 20), bool))
    found = shape_test(fits, offsets, np.ones(20), Shuffles(design.strata, 199))
    full, reduced, total = (
        sum(
            sm.OLS(y, np.hstack([np.ones((16, 1)), *x])).fit().ssr
            for y in offsets.reshape(16, -1).T
        )
        for x in ([group, age], [age], [])
    )
    assert found.f == pytest.approx((reduced - full) / (full / 13))
    assert found.explained == pytest.approx((reduced - full) / total)
    assert found.p <= 0.02


def test_the_understatement_of_variance_agrees_with_statsmodels():
    random = np.random.default_rng(0)
    group, age = np.arange(30) < 8, random.normal(size=30)
    values = random.normal(size=30) * (1 + 2 * group)
    (fit,) = regressions(Design.of(group[:, None] * 1.0, age[:, None]), np.ones((30, 1), bool))
    other = sm.OLS(values, np.column_stack([group, age, np.ones(30)])).fit()
    assert fit.understatement(values) == pytest.approx((other.HC2_se[0] / other.bse[0]) ** 2)
