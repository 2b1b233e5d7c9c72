"""Analyses of every kind in a results folder."""

import json
from functools import partial

import numpy as np
import pytest
from pandas import read_csv
from pandas.testing import assert_frame_equal

import ShapeCorrespondenceLib as sc
from ShapeCorrespondenceLib.stats.design.plan import Request
from ShapeCorrespondenceLib.study.analysis.group_test import rerun_tests, run_test
from ShapeCorrespondenceLib.study.analysis.stored_test import stored_analyses
from Testing.helpers import shapecorr
from Testing.stats.cohorts import bump_on, cohort, ellipse
from Testing.study.known_results import known_results

RING, ROWS = ellipse(), np.arange(24)
COLUMNS = {"person": [f"0{row // 2}" for row in ROWS], "group": np.where(ROWS < 12, "a", "b")}


def hips(folder, columns=COLUMNS):
    points = cohort(RING, 24, heights=np.outer(ROWS >= 12, 2 * bump_on(RING)))
    return known_results(folder, RING, points, columns, rows={"side": ["left", "right"] * 12})


@pytest.mark.windows
def test_the_commands_write_their_tables_and_a_rerun_repeats_them(tmp_path):
    results = hips(tmp_path)
    for command, *options in (
        ("test", "--formula", "group + side", "--name", "all", "--permutations", "99"),
        ("classify", "--by", "group"),
        ("symmetry", "--permutations", "99"),
    ):
        shapecorr(command, tmp_path, *options)
    table = read_csv(tmp_path / "tests/all/anova.csv")
    assert table.columns[:7].tolist() == ["term", "df", "ss", "r2", "f", "z", "p"]
    summary = json.loads((tmp_path / "classifications/group/summary.json").read_text())
    assert summary["accuracy"] == 1
    terms = read_csv(tmp_path / "symmetry/anova.csv")["term"].tolist()
    assert terms == ["person", "side", "person:side", "error", "total"]
    (stored,) = stored_analyses(results, "classification")
    assert_frame_equal(
        stored.tables()["subjects"],
        sc.classify(results.sample, "group").tables()["subjects"],
        check_dtype=False,
    )
    assert set(stored.shapes()) == {"axis_1_low", "axis_1_high"}
    assert "person: 011" in stored_analyses(results, "symmetry")[0].maps()

    problems = rerun_tests(results := hips(tmp_path, COLUMNS | {"group": "a"}))
    assert len(problems) == 2 and len(stored_analyses(results, "symmetry")) == 1
    assert [path.name for path in stored.folder.iterdir()] == ["summary.json"]
    assert rerun_tests(hips(tmp_path)) == []
    assert stored_analyses(results, "classification")[0].summary == summary


def test_an_export_can_have_a_covariate_removed(tmp_path):
    results = hips(tmp_path / "run", COLUMNS | {"group": ["", *COLUMNS["group"][1:]]})
    sc.export(results, "csv", tmp_path / "left.csv", adjust="group")
    rows = read_csv(tmp_path / "left.csv", index_col="id").to_numpy()
    assert len(rows) == 23 and rows.std(axis=0).max() > 0.1
    assert rows[:11].mean(axis=0) == pytest.approx(rows[11:].mean(axis=0))


@pytest.mark.windows
def test_an_edited_table_is_kept_when_its_analysis_is_repeated(tmp_path):
    results = hips(tmp_path)
    for analyse, table in (
        (partial(sc.classify, by="group"), "subjects"),
        (partial(sc.symmetry, permutations=19), "people"),
    ):
        folder = analyse(results).folder
        (folder / f"{table}.csv").write_text("mine")
        (folder / "notes.txt").write_text("mine")
        assert f"{table}.csv" in analyse(results).remarks[0]
        (kept,) = folder.glob(f"{table}-edited-*")
        assert kept.read_text() == (folder / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(("height", "verdict"), [(0, "would not change"), (-12, "would change")])
def test_a_test_says_whether_an_outlier_would_change_its_conclusion(tmp_path, height, verdict):
    heights = np.where(ROWS == 0, height, ROWS < 8)[:, None] * bump_on(RING)
    issues = ["stands_alone", "stands_alone barely_present", *[""] * 22]
    rows = {"status": ["check"] * 2 + ["ok"] * 22, "issues": issues}
    points = cohort(RING, 24, heights=heights, smooth=0.05)
    results = known_results(tmp_path, RING, points, {"group": ROWS < 8}, rows=rows)
    test = run_test(results, Request("group", "group", permutations=499))
    assert test.summary["if_kept"] == [{"subjects": ["s0000"], "changes": bool(height)}]
    assert f"unlike the other subjects, {verdict} the conclusion" in test.describe()[-1]
