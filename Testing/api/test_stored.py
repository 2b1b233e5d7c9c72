"""What earlier releases stored. Add a file for each new format version, and never replace one."""

import json
import shutil

import numpy as np
import pytest

import ShapeCorrespondenceLib as sc
from ShapeCorrespondenceLib.report.page import write_report
from ShapeCorrespondenceLib.samples.tubes import tubes
from ShapeCorrespondenceLib.study.analysis.group_test import rerun_tests
from ShapeCorrespondenceLib.study.analysis.stored_test import stored_analyses
from Testing.helpers import ROOT, peak_specimens
from Testing.meshes import lobed

pytestmark = pytest.mark.windows

STORED = ROOT / "Testing" / "stored"
# What the release that wrote each file found with it, on the subject in NEW.
ANSWERS = json.loads((STORED / "answers-1.json").read_bytes())
NEW = {
    "peaks": lambda: peak_specimens(1, seed=7)[0].shape,
    "tubes": lambda: tubes(1, seed=7)[0].shape,
    "lobes": lambda: lobed(7)[0],
}


def gap(found, expected):
    return np.linalg.norm(found - expected, axis=1).mean()


@pytest.mark.parametrize(
    ("name", "sample", "limit"),
    [
        ("peaks-1.detector", "peaks", 0.002),
        ("guided-peaks-1.detector", "peaks", 0.002),
        ("tubes-1.detector", "tubes", 0.1),
    ],
)
def test_a_stored_detector_finds_what_its_release_found(name, sample, limit):
    (found,) = sc.LandmarkDetector.load(STORED / name).predict([NEW[sample]()])
    assert gap(found.points, ANSWERS[name]["landmarks"]) < limit


@pytest.mark.parametrize(("sample", "limit"), [("peaks", 0.06), ("tubes", 0.25), ("lobes", 0.35)])
def test_a_stored_run_fits_and_scores_a_new_subject_as_its_release_did(sample, limit, tmp_path):
    name = f"{sample}-results-1.zip"
    shutil.unpack_archive(STORED / name, tmp_path / "old")
    sc.write_shape(tmp_path / "study/shapes/new.vtp", NEW[sample]())
    scored, expected = (
        sc.apply(tmp_path / "old", tmp_path / "study", tmp_path / "new"),
        ANSWERS[name],
    )
    points = scored.shape("new").points
    assert gap(points[:: len(points) // 8][:8], expected["points"]) < limit / 2
    assert gap(scored.landmarks("new").points, expected["landmarks"]) < limit
    scores = scored.subjects.loc["new", ["mode_1", "distance"]].tolist()
    assert scores == pytest.approx(expected["scores"], rel=0.08, abs=0.03)


def test_stored_results_can_still_be_tested_and_exported(tmp_path):
    shutil.unpack_archive(STORED / "peaks-results-1.zip", tmp_path / "old")
    assert sc.group_test(tmp_path / "old", "age", "age", permutations=99).summary["n"] == 5
    (path,) = sc.export(tmp_path / "old", "tps", tmp_path / "points.tps")
    assert path.read_text().count("LM=32") == 5


def test_a_stored_detector_whose_examples_frames_reflect_is_as_good_as_it_was():
    surface, truth = lobed(7)
    left = surface.with_points(surface.points * [-1, 1, 1]).turned_inside_out()
    (found,) = sc.LandmarkDetector.load(STORED / "left-lobes-1.detector", jobs=1).predict([left])
    assert np.linalg.norm(found.points * [-1, 1, 1] - truth.points, axis=1).mean() < 0.2


def test_a_stored_test_describes_itself_and_is_computed_again(tmp_path):
    for name in ("peaks-results-1.zip", "tubes-results-1.zip"):
        shutil.unpack_archive(STORED / name, tmp_path / name)
    (old,) = (
        test for path in tmp_path.iterdir() for test in stored_analyses(sc.Results(path), "test")
    )
    results, effect = sc.Results(old.folder.parents[1]), old.maps()["effect"]
    assert "permutations, which assume" in " ".join(old.describe())
    assert "Freedman and Lane" in write_report(results).read_text("utf-8")
    assert rerun_tests(results) == []
    (new,) = stored_analyses(results, "test")
    assert "wild bootstrap" in " ".join(new.describe())
    assert new.maps()["effect"] == pytest.approx(effect, abs=1e-6)


def test_a_stored_test_in_which_only_the_whole_shape_differs_does_not_stop_the_next(tmp_path):
    shutil.unpack_archive(STORED / "peaks-results-1.zip", tmp_path)
    (path,) = tmp_path.glob("tests/*/summary.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"p": 0.01}))
    sc.group_test(tmp_path, "age", "age", permutations=99)
    assert "The whole shape differs, but" in (tmp_path / "report.html").read_text("utf-8")
