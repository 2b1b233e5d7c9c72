"""The ANOVA table, pairwise tests and disparity; and tests of values in place of coordinates."""

import re

import numpy as np
import pytest
import statsmodels.formula.api as smf
from pandas import DataFrame
from scipy import stats
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.multitest import multipletests

import ShapeCorrespondenceLib as sc
from ShapeCorrespondenceLib.stats.anova import run_anova
from ShapeCorrespondenceLib.stats.design.plan import Request
from ShapeCorrespondenceLib.stats.group_test import run_plan
from ShapeCorrespondenceLib.stats.groups import holm
from ShapeCorrespondenceLib.stats.prepared import Prepared
from ShapeCorrespondenceLib.stats.response import Response
from ShapeCorrespondenceLib.study.analysis.group_test import prepare
from Testing.stats.cohorts import bump_on, cohort, ellipse
from Testing.stats.geomorph import reference

RING, ROWS = ellipse(), np.arange(30)
RANDOM = np.random.default_rng(0)
TABLE = DataFrame(
    {"group": np.array(list("abc"))[ROWS // 7 % 3], "age": RANDOM.uniform(20, 80, 30)}
)


def ring_sample(table=TABLE, points=None, **options):
    points = cohort(RING, len(table)) if points is None else points
    return sc.ShapeSample(points[..., :2], cells=RING, table=table, unit="mm", **options)


def measured(values, formula, term=None, table=TABLE):
    """The analysis of one measurement for each scan."""
    response = Response(ring_sample(table), "angle", values[:, None], "degrees", mapped=False)
    prepared = Prepared.of(response, Request(formula, term, permutations=199))
    return run_plan(prepared) if term else run_anova(prepared)


@pytest.mark.parametrize(
    ("study", "key"),
    [
        ("plethodon", "size_species_site_type_II"),
        ("pupfish", "size_sex_x_population_type_II"),
        ("larvalMorph-tails", "size_treatment_family_type_II"),
        ("teeth", "size_order_type_II"),
        ("femora", "sex_type_I"),
    ],
)
def test_the_table_is_geomorphs(study, key):
    sample, answers = reference(study)
    expected = answers["procD.lm"][key]
    formula = re.sub(r"\bC?size", "centroid_size", re.search("~(.*?),", expected["call"])[1])
    table = sc.anova(sample, formula, space="shape", permutations=1999).tables()["anova"]
    theirs = DataFrame(expected["table"])
    for ours, name in (("df", "Df"), ("ss", "SS"), ("f", "F")):
        assert table[ours].to_numpy() == pytest.approx(theirs[name], rel=1e-3, nan_ok=True)
    assert table["r2"][:-1].to_numpy() == pytest.approx(theirs["Rsq"][:-1], rel=1e-3)
    p = theirs["p"][:-2]
    assert (abs(table["p_equal_spread"][:-2] - p) < 4 * np.sqrt(p / 1600) + 1e-3).all()


@pytest.mark.parametrize(
    ("formula", "pairs", "spreads"),
    [
        ("species * site", "group", "about_group_means"),
        ("log(centroid_size) + species * site", "group_adjusted_for_size", "about_size_and_group"),
    ],
)
def test_distances_and_disparity_are_geomorphs(formula, pairs, spreads):
    sample, answers = reference("plethodon")
    tables = sc.anova(sample, formula, space="shape", permutations=99).tables()
    pairs, spreads = answers["pairwise"][pairs], answers["morphol.disparity"][spreads]
    names = [name.replace(".", ":") for name in pairs["groups"]]
    distances = DataFrame(pairs["distances"], names, names)
    ours = tables["pairwise"].query("term == 'species:site'")
    expected = [distances.at[row.first, row.second] for row in ours.itertuples()]
    assert len(ours) == 6 and ours["distance"].tolist() == pytest.approx(expected, rel=1e-4)
    ours = tables["disparity"].query("term == 'species:site'")["variance"]
    assert ours.tolist() == pytest.approx(spreads["procrustes_variances"], rel=1e-4)


def test_the_table_of_a_measurement_is_statsmodels_of_type_two():
    values = RANDOM.normal(size=30) + TABLE["age"].to_numpy() / 20 * (TABLE["group"] == "a")
    table = measured(values.to_numpy(), "group * log(age)").tables()["anova"]
    fit = smf.ols("y ~ group * np.log(age)", TABLE.assign(y=values)).fit()
    expected = anova_lm(fit, typ=2)
    assert table["term"].tolist() == ["group", "log(age)", "group:log(age)", "residual", "total"]
    assert table["ss"][:4].tolist() == pytest.approx(expected["sum_sq"].tolist())
    assert table["f"][:3].tolist() == pytest.approx(expected["F"][:3].tolist())


def test_two_sides_give_the_split_plot_table():
    table = DataFrame({"person": ROWS // 2, "group": ROWS < 12, "side": ["left", "right"] * 15})
    values = RANDOM.normal(size=15).repeat(2) + RANDOM.normal(0, 0.3, 30) + ROWS % 2
    rows = measured(values, "group + side", table=table).tables()["anova"].set_index("term")
    means = values.reshape(15, 2).mean(axis=1)
    assert rows.f["group"] == pytest.approx(stats.f_oneway(means[:6], means[6:]).statistic)
    assert rows.f["side"] == pytest.approx(stats.ttest_rel(values[::2], values[1::2])[0] ** 2)
    assert rows.df_error[:2].tolist() == [13, 14] and rows.ss[:3].sum() == pytest.approx(
        rows.ss["total"]
    )


def test_a_measurement_has_welchs_interval_and_no_map():
    table, values = DataFrame({"group": np.where(ROWS < 9, "b", "a")}), RANDOM.normal(size=30)
    test = measured(values, "group", "group", table)
    welch = stats.ttest_ind(values[:9], values[9:], equal_var=False).confidence_interval()
    (one,) = test.summary["estimates"]
    assert (one["low"], one["high"]) == pytest.approx(welch, abs=0.03)
    assert not test.maps() and "degrees (95% confidence interval" in test.describe()[2]


def test_a_field_is_mapped_in_place_of_the_shape_and_may_have_gaps():
    values = 2 + RANDOM.normal(0, 0.05, (30, 64)) - np.outer(ROWS % 2, bump_on(RING))
    values[3], values[:4, :5] = np.nan, np.nan
    table, fields = (
        DataFrame({"group": ROWS % 2 > 0, "person": ROWS}),
        {"thickness": sc.Field(values, "length")},
    )
    sample = ring_sample(table, fields=fields)
    test = sc.group_test(sample, "group", "group", on="Thickness", permutations=199)
    assert test.maps()["effect"] == pytest.approx(-bump_on(RING), abs=0.07)
    assert test.maps()["n"][[0, 9]].tolist() == [26, 29] and list(test.summary["left_out"]) == ["3"]
    assert "mm lower" in test.describe()[3]
    with pytest.raises(sc.ShapeCorrespondenceError, match=r"Use one of: points, .*thickness"):
        prepare(sample, Request("group", on="density"), table, {})


def test_only_the_pairs_and_the_spreads_that_differ_are_found():
    group = TABLE["group"].to_numpy()
    points = cohort(RING, 30, smooth=0.05, heights=np.outer(group == "c", bump_on(RING)))
    points[group == "a"] = cohort(RING, 30, 1, smooth=0.05, noise=0.3)[group == "a"]
    tables = sc.anova(ring_sample(points=points), "group", permutations=999).tables()
    pairs = tables["pairwise"].set_index(["first", "second"])
    assert (pairs["p_holm"] <= 0.05).tolist() == [False, True, True]
    assert (pairs["disparity_p_holm"] <= 0.05).tolist() == [True, True, False]
    assert tables["disparity"]["rms"].tolist() == pytest.approx([0.29, 0.1, 0.1], abs=0.03)


def test_a_group_of_one_has_no_disparity_and_the_others_are_still_compared():
    sample = ring_sample(DataFrame({"group": ["a", *"bc" * 7], "person": range(15)}))
    tables = sc.anova(sample, "group", permutations=99).tables()
    assert tables["disparity"]["variance"].isna().tolist() == [True, False, False]
    assert tables["pairwise"]["disparity_p"].isna().tolist() == [True, True, False]
    assert tables["disparity"]["p"][0] == tables["pairwise"]["disparity_p"][2]


def test_holms_adjustment_is_statsmodels():
    p = np.array([0.04, np.nan, 0.001, 0.03, 0.6])
    assert np.delete(holm(p), 1) == pytest.approx(multipletests(np.delete(p, 1), method="holm")[1])
    assert np.isnan(holm(p)[1])


def test_a_logarithm_needs_numbers_above_zero():
    with pytest.raises(sc.ShapeCorrespondenceError, match=r"0 has 0\.0 under 'dose'"):
        sc.anova(ring_sample(DataFrame({"dose": ROWS / 2})), "log(dose)")
