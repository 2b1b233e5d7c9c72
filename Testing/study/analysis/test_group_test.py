import json

import numpy as np
import pytest
import statsmodels.formula.api as smf
from pandas import DataFrame, read_csv

from ShapeCorrespondenceLib.errors import Cancelled, ShapeCorrespondenceError
from ShapeCorrespondenceLib.geometry.arrays import dots
from ShapeCorrespondenceLib.stats.design.adjustment import Adjustment
from ShapeCorrespondenceLib.stats.design.plan import Request
from ShapeCorrespondenceLib.stats.displacement import outward_normals
from ShapeCorrespondenceLib.study.analysis.group_test import rerun_tests, run_test
from ShapeCorrespondenceLib.study.analysis.stored_test import stored_analyses
from Testing.stats.cohorts import bump_on, cohort, ellipse, ellipsoid
from Testing.study.known_results import known_results

SHAPE, ROWS = ellipse(), np.arange(24)
BUMP = bump_on(SHAPE)
COLUMNS = {
    "group": np.where(ROWS % 2, "patient", "control"),
    "age": np.random.default_rng(0).integers(40, 80, 24),
    "sex": np.where(ROWS % 5 < 2, "F", "M"),
    "site": ROWS % 3 + 1,
    "kind": ROWS % 3 + 1,
    "pair": ROWS // 2,
    "arm": np.where(ROWS < 12, "placebo", "drug"),
    "ill": ROWS % 2,
    "mixed": np.minimum(ROWS, 12) % 2,
    "ward": "A",
    "code": [f"x{row}" for row in ROWS],
}


def quickly(results, formula="group", term="group", **options):
    options.setdefault("categorical", [])
    stored = {name: options.pop(name, None) for name in ("name", "covariates", "progress")}
    return run_test(results, Request(formula, term, permutations=199, **options), **stored)


@pytest.fixture(scope="module")
def null(tmp_path_factory):
    return known_results(tmp_path_factory.mktemp("null"), SHAPE, cohort(SHAPE, 24), COLUMNS)


def planted(folder, heights, shape=SHAPE, **options):
    points = cohort(shape, 24, smooth=0.05, noise=0.03, heights=np.outer(heights, bump_on(shape)))
    return known_results(folder, shape, points, options.pop("columns", COLUMNS), **options)


@pytest.mark.parametrize("shape", [ellipse(), ellipsoid()], ids=["contour", "surface"])
def test_a_bump_is_written_as_an_outward_effect_of_the_second_level(tmp_path, shape):
    test = quickly(planted(tmp_path, ROWS % 2, shape), "group + age + sex")
    table, top = read_csv(test.folder / "points.csv"), bump_on(shape).argmax()
    assert test.name == "group-age-sex_group_size-and-shape"
    assert table.loc[top, ["effect", "p_fwe", "n"]].tolist() == pytest.approx([1, 0.005, 24], 0.1)
    assert test.maps()["effect_significant"] == pytest.approx(table.effect * (table.p_fwe <= 0.05))
    assert json.loads((test.folder / "summary.json").read_text())["p"] == 0.005
    assert "in mm: patient - control." in test.summary["effect"]


@pytest.mark.parametrize(
    ("formula", "term", "model", "names"),
    [
        ("group + age + sex", "group", "group + age + sex", "group[T.patient]"),
        ("group + age", "age", "group + age", "age"),
        ("group * age", "age:group", "group * age", "group[T.patient]:age"),
        ("group * age", "group", "group * center(age)", "group[T.patient]"),
        ("group * sex", "group", "group * C(sex, Sum)", "group[T.patient]"),
        ("site + age", "site", "C(site) + age", "C(site)[T.2] C(site)[T.3]"),
        ("site * sex", "site:sex", "C(site) * sex", "C(site)[T.2]:sex[T.M] C(site)[T.3]:sex[T.M]"),
        ("group + centroid_size", "group", "group + size", "group[T.patient]"),
    ],
)
def test_effects_agree_with_statsmodels(null, formula, term, model, names):
    maps = quickly(null, formula, term, categorical=["site"], name="compared").maps()
    offsets = null.model.align(null.points()[0]) - null.model.mean_
    table = DataFrame(COLUMNS).assign(size=null.model.sizes_)
    table["y"] = dots(offsets, outward_normals(null.mean))[:, 5]
    fit, names = smf.ols(f"y ~ {model}", table).fit(), names.split()
    largest = fit.params[names].abs().idxmax()
    assert maps["effect"][5] == pytest.approx(fit.params[largest], rel=1e-4)
    assert maps["standard_error"][5] == pytest.approx(fit.HC2_se[largest], rel=1e-4)


def test_codes_are_numbers_until_declared_and_the_reference_can_be_set(tmp_path):
    results = planted(tmp_path, ROWS % 3 == 1)
    assert "--categorical kind" in quickly(results, "kind", "kind").summary["notes"][0]
    test = quickly(results, "kind", "kind", reference={"Kind": "2"})
    assert test.summary["columns"]["kind"]["reference"] == "2"
    for name in ("effect: 1 - 2", "effect: 3 - 2"):
        assert test.maps()[name][BUMP.argmax()] == pytest.approx(-1, abs=0.1)


@pytest.mark.parametrize(
    ("formula", "term", "exchanged"),
    [
        ("group + pair", "group", "within blocks"),
        ("group * arm", "group:arm", "within blocks"),
        ("group * arm", "arm", "whole blocks"),
    ],
)
def test_blocks_are_exchanged_as_the_term_allows(null, formula, term, exchanged):
    assert quickly(null, formula, term, block="pair").summary["exchanged"] == exchanged


def test_everyone_left_out_is_named_with_a_reason_and_counted_by_group(tmp_path):
    columns = COLUMNS | {"age": ["", *COLUMNS["age"][1:]]}
    rows = {"status": np.where(ROWS == 3, "check", "ok")}
    test = quickly(
        planted(tmp_path, ROWS % 2, columns=columns, rows=rows), "group+age", block="pair"
    )
    assert test.summary["left_out"] == {
        "s0000": "no value for age",
        "s0001": "the only usable scan of its pair",
        "s0002": "the only usable scan of its pair",
        "s0003": "flagged for checking",
    }
    assert "control: 10 (2 left out); patient: 10 (2 left out)." in " ".join(test.describe())


def test_a_refusal_names_the_group_that_was_flagged_away(tmp_path):
    results = planted(tmp_path, ROWS % 2, rows={"status": np.where(ROWS % 2, "check", "ok")})
    with pytest.raises(ShapeCorrespondenceError, match=r"flagged for checking: s0001, .* 7 more"):
        quickly(results)


@pytest.mark.parametrize(
    ("blank", "formula", "cause"),
    [(ROWS > 11, "group + mixed + age", "mixed cannot be told"), (ROWS > 0, "group + age", "left")],
)
def test_a_refusal_names_those_who_lack_a_value(tmp_path, blank, formula, cause):
    columns = COLUMNS | {"age": np.where(blank, "", COLUMNS["age"].astype(str))}
    rows = {"status": np.where(ROWS, "ok", "check")}
    results = planted(tmp_path, ROWS % 2, columns=columns, rows=rows)
    with pytest.raises(ShapeCorrespondenceError, match=f"{cause}.*s0000.*no value for age: s00"):
        quickly(results, formula)


def test_a_refusal_to_adjust_names_those_who_lack_a_value(tmp_path):
    columns = COLUMNS | {"age": np.where(ROWS > 2, "", COLUMNS["age"].astype(str))}
    sample = planted(tmp_path, ROWS % 2, columns=columns).sample
    with pytest.raises(ShapeCorrespondenceError, match=r"has 3\. .*no value for age: s0003, "):
        Adjustment("age", sample, np.ones(24))


def test_a_level_with_one_subject_is_pointed_out(tmp_path):
    results = planted(tmp_path, ROWS % 2, columns={"group": ["contrl", *COLUMNS["group"][1:]]})
    assert "Only one subject has group = contrl" in quickly(results).summary["notes"][0]


def test_side_is_a_term_where_it_is_known(tmp_path):
    results = planted(tmp_path, ROWS % 2, rows={"side": np.where(ROWS % 2, "right", "left")})
    test = quickly(results, "side", "side", block="pair")
    assert test.summary["contrasts"] == ["right - left"]
    assert test.p <= 0.05


def test_a_broken_part_counts_only_the_subjects_that_have_it(tmp_path):
    points, valid = cohort(SHAPE, 24), np.ones((24, 64), bool)
    valid[1:12:2, :10] = False
    whole = quickly(known_results(tmp_path / "a", SHAPE, points, COLUMNS, valid=valid))
    points[~valid] += [4, 0, 0]
    maps = quickly(known_results(tmp_path / "b", SHAPE, points, COLUMNS, valid=valid)).maps()
    assert maps["n"].tolist() == [18] * 10 + [24] * 54
    assert maps["effect"] == pytest.approx(whole.maps()["effect"], abs=0.01)


@pytest.mark.parametrize(
    ("formula", "term", "options", "cause"),
    [
        ("group + ill", "group", {}, "ill cannot be told from that of group"),
        ("group + ward", "group", {}, "has ward = A"),
        ("group + code", "group", {}, "from only 24 subjects"),
        ("group * mixed", "group", {}, "group:mixed cannot be estimated"),
        ("group + age", "sex", {}, "not a term"),
        ("group + age", "group + age", {}, "not a term"),
        ("group + weight", "group", {}, "no column called 'weight'"),
        ("group", "group", {"alignment": "none"}, "no alignment"),
        ("group", "group", {"block": "group"}, "both the block and the term"),
        ("group", "group", {"reference": {"group": "healthy"}}, "control, patient"),
        ("group", "group", {"space": "form"}, "no space"),
        ("group", "group", {"name": "../x"}, "cannot name"),
    ],
)
def test_a_design_that_cannot_be_estimated_is_refused(null, formula, term, options, cause):
    with pytest.raises(ShapeCorrespondenceError, match=cause):
        quickly(null, formula, term, **options)


def test_a_table_of_its_own_joins_by_id_and_outlives_its_file(tmp_path):
    results, path = planted(tmp_path / "out", ROWS % 2), tmp_path / "table.csv"
    rows = [f"s{row:04};{COLUMNS['group'][row]};{COLUMNS['age'][row]},0" for row in ROWS[::-1]]
    path.write_text("\n".join(["Clinic", "ID;Diagnose;Alter", *rows]), encoding="utf-16")
    test = quickly(results, "Diagnose + Alter", "Diagnose", covariates=path)
    path.unlink()
    assert rerun_tests(results) == []
    assert test.maps()["F"] == pytest.approx(quickly(results, "group + age").maps()["F"])


def test_a_rerun_recomputes_tests_and_leaves_nothing_stale(tmp_path):
    test = quickly(planted(tmp_path, ROWS % 2), name="mine")
    (test.folder / "figure.png").write_bytes(b"the user's")
    rerun_tests(planted(tmp_path, -(ROWS % 2)))
    assert test.maps()["effect"][BUMP.argmax()] == pytest.approx(-1, abs=0.1)

    results = planted(tmp_path, ROWS % 2, columns={"age": COLUMNS["age"]})
    assert "mine can no longer be computed" in rerun_tests(results)[0]
    assert stored_analyses(results, "test") == []
    assert {path.name for path in test.folder.iterdir()} == {"summary.json", "figure.png"}

    assert rerun_tests(planted(tmp_path, ROWS % 2)) == []
    assert [again.summary for again in stored_analyses(results, "test")] == [test.summary]


def test_a_cancelled_test_leaves_the_earlier_one(null):
    def stop(*_):
        raise Cancelled

    earlier = quickly(null, name="kept")
    with pytest.raises(Cancelled):
        quickly(null, "age", "age", name="kept", progress=stop)
    assert earlier.summary in [test.summary for test in stored_analyses(null, "test")]


def test_each_contrast_of_an_interaction_has_its_own_label(tmp_path):
    rows = np.arange(36)
    points = cohort(
        SHAPE, 36, smooth=0, heights=np.outer((rows % 3 == 1) & (rows // 12 == 2), BUMP)
    )
    columns = {"dose": np.array(list("xyz"))[rows // 12], "site": rows % 3}
    maps = quickly(
        known_results(tmp_path, SHAPE, points, columns), "site * dose", "site:dose"
    ).maps()
    peaks = {name: x.max() for name, x in maps.items() if name.startswith("effect: ")}
    assert [name for name, peak in peaks.items() if peak > 0.6] == ["effect: (1 - 0) by (z - x)"]


def test_patches_and_rates_are_written_and_leave_with_their_test(tmp_path):
    columns = {"person": ROWS // 2, "years": ROWS % 2 * 2}
    test = quickly(planted(tmp_path, ROWS % 2 * 2, columns=columns), "years", "years", name="t")
    assert read_csv(test.folder / "patches.csv").peak[0] == pytest.approx(1, abs=0.1)
    assert read_csv(test.folder / "rates.csv").unit.tolist() == ["mm a year"] * 12
    assert test.rates()["7"] == pytest.approx(BUMP, abs=0.15)
    quickly(planted(tmp_path, 0 * ROWS), name="t")
    assert {path.name for path in test.folder.iterdir()} == {
        "summary.json",
        "points.csv",
        "map.vtp",
        "pairwise.csv",
        "disparity.csv",
    }


@pytest.mark.parametrize(("cast", "term"), [("C(site)", "C(site)"), ("factor( Site )", "site")])
def test_a_formula_can_say_that_numbers_are_categories(null, cast, term):
    declared = quickly(null, "site + age", "site", categorical=["site"]).summary
    summary = quickly(null, f"{cast} + age", term).summary
    assert (summary["columns"], summary["p"]) == (declared["columns"], declared["p"])


def test_a_test_s_own_table_can_leave_subjects_out(tmp_path):
    results = planted(tmp_path / "run", ROWS % 2)
    (tmp_path / "mine.csv").write_text("id,include\ns0000,no\ns0001,yes\n")
    first = quickly(results, covariates=tmp_path / "mine.csv").summary
    assert first["left_out"] == {"s0000": "left out by include = no"}
    rerun_tests(results)
    assert [test.summary["n"] for test in stored_analyses(results, "test")] == [23]


def test_only_left_and_right_are_sides(tmp_path):
    sides = {"side": ["left", "right", "as template"]}
    results = known_results(tmp_path, ellipse(), cohort(ellipse(), 3), rows=sides)
    assert results.table["side"].tolist() == ["left", "right", ""]


@pytest.mark.parametrize(("voxel", "sources"), [("1", {"one file"}), ("", {""})])
def test_segments_of_one_image_share_a_source_and_outlines_of_one_file_do_not(
    tmp_path, voxel, sources
):
    ids = ["a", "b", "c"]
    files = {
        "segments": dict.fromkeys(ids, "1"),
        "inputs": {id: {"shape": "one file"} for id in ids},
    }
    results = known_results(tmp_path, ellipse(), cohort(ellipse(), 3), ids=ids, **files)
    rows = "".join(f"{id},{voxel},{voxel},,mm\n" for id in ids)
    (tmp_path / "acquisition.csv").write_text(f"id,voxel_size,image_size,edge_length,unit\n{rows}")
    assert {made.source for made in results.sample.acquisitions.values()} == sources
