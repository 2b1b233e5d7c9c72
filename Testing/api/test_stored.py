"""What earlier releases stored. Add a file for each new format version, and never replace one."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

import ShapeCorrespondenceLib as sc
from ShapeCorrespondenceLib.report.page import write_report
from ShapeCorrespondenceLib.samples.catalogue import write_study
from ShapeCorrespondenceLib.samples.tubes import tubes
from ShapeCorrespondenceLib.study.analysis.group_test import rerun_tests, stored_tests
from Testing.helpers import ROOT, peak_specimens
from Testing.meshes import lobed

pytestmark = pytest.mark.windows

STORED = ROOT / "Testing" / "stored"
LATER = [replace(one, example=False) for one in peak_specimens(2, seed=7)]


@pytest.mark.parametrize("name", ["peaks-1.detector"])
def test_a_stored_detector_still_finds_its_landmarks(name):
    found = sc.LandmarkDetector.load(STORED / name).predict([one.shape for one in LATER])
    for marks, one in zip(found, LATER, strict=True):
        np.testing.assert_allclose(marks.points, one.truth.points, atol=0.1)


@pytest.mark.parametrize("name", ["peaks-results-1.zip"])
def test_stored_results_can_still_be_tested_applied_and_exported(name, tmp_path):
    shutil.unpack_archive(STORED / name, tmp_path / "old")
    results = sc.Results(tmp_path / "old")
    assert sc.group_test(results, "age", "age", permutations=99).summary["n"] == 5
    write_study(LATER, tmp_path / "study")
    scores = sc.apply(results, tmp_path / "study", tmp_path / "new").subjects.sort_index()
    # As the release that stored them scored these subjects.
    assert scores["mode_1"].tolist() == pytest.approx([1.29, -0.97], abs=0.03)
    assert scores["distance"].tolist() == pytest.approx([0.88, 0.75], abs=0.04)
    (path,) = sc.export(results, "tps", tmp_path / "points.tps")
    assert path.read_text().count("LM=32") == 5


@pytest.mark.parametrize(("detector", "run"), [("tubes-1.detector", "tubes-results-1.zip")])
def test_a_stored_surface_detector_and_run_still_serve_a_new_subject(detector, run, tmp_path):
    new = replace(tubes(1, seed=7)[0], example=False, planes=())
    write_study([new], tmp_path / "study")
    shutil.unpack_archive(STORED / run, tmp_path / "old")
    placed = sc.place(STORED / detector, tmp_path / "study", tmp_path / "placed")
    scored = sc.apply(tmp_path / "old", tmp_path / "study", tmp_path / "scored")
    for results in (placed, scored):
        assert results.ids == [new.id]
        errors = np.linalg.norm(results.landmarks(new.id).points - new.truth.points, axis=1)
        assert errors.mean() < 1.03 * 0.1069 * new.shape.radius
    # Those figures, and these, are the ones that the release which stored them gave.
    assert scored.subjects.loc[new.id, ["mode_1", "distance"]].tolist() == pytest.approx(
        [0.05, 0.73], abs=0.05
    )


def test_a_stored_detector_whose_examples_frames_reflect_is_as_good_as_it_was():
    surface, truth = lobed(7)
    left = surface.with_points(surface.points * [-1, 1, 1]).turned_inside_out()
    (found,) = sc.LandmarkDetector.load(STORED / "left-lobes-1.detector", jobs=1).predict([left])
    assert np.linalg.norm(found.points * [-1, 1, 1] - truth.points, axis=1).mean() < 0.2


def test_a_stored_test_describes_itself_and_is_computed_again(tmp_path):
    for name in ("peaks-results-1.zip", "tubes-results-1.zip"):
        shutil.unpack_archive(STORED / name, tmp_path / name)
    (old,) = (test for path in tmp_path.iterdir() for test in stored_tests(sc.Results(path)))
    results, effect = sc.Results(old.folder.parents[1]), old.maps()["effect"]
    assert "permutations, which assume" in " ".join(old.describe())
    assert "Freedman and Lane" in write_report(results).read_text("utf-8")
    assert rerun_tests(results) == []
    (new,) = stored_tests(results)
    assert "wild bootstrap" in " ".join(new.describe())
    assert new.maps()["effect"] == pytest.approx(effect, abs=1e-6)
