import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

import ShapeCorrespondenceLib as sc
from ShapeCorrespondenceLib.samples.catalogue import write_study
from ShapeCorrespondenceLib.samples.tubes import tubes
from ShapeCorrespondenceLib.study.store import files
from Testing.helpers import peak_specimens, peak_study

Refused = sc.ShapeCorrespondenceError
SPECIMENS = peak_specimens()
SHAPES, TRUTH = [one.shape for one in SPECIMENS], [one.truth for one in SPECIMENS]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("detector")
    sc.LandmarkDetector().fit(sc.Study(peak_study(folder / "study"))).save(
        folder / "peaks.detector"
    )
    return folder / "peaks.detector"


def test_a_detector_finds_landmarks_on_shapes_in_memory():
    detector = sc.LandmarkDetector().fit(SHAPES[:3], TRUTH[:3])
    for found, truth in zip(detector.predict(SHAPES[3:]), TRUTH[3:], strict=True):
        assert found.names == truth.names
        assert found.found.all()
        assert (found.radius90 > 0).all()
        np.testing.assert_allclose(found.points, truth.points, atol=1)


def test_painted_scores_peak_at_the_landmark(saved):
    shape, scores = sc.LandmarkDetector.load(saved).paint(SHAPES[4])
    for name, point in zip(TRUTH[4].names, TRUTH[4].points, strict=True):
        assert np.linalg.norm(shape.points[scores[name].argmax()] - point) < 2


def test_a_saved_detector_serves_a_later_cohort(saved, tmp_path):
    later = [replace(one, example=False) for one in peak_specimens(4, seed=3)]
    write_study(later, tmp_path / "study")
    placed = sc.place(saved, tmp_path / "study", tmp_path / "placed")
    guided = sc.run(tmp_path / "study", tmp_path / "run", detector=saved)
    for one in later:
        for results in (placed, guided):
            assert results.landmarks(one.id).found.all()
            np.testing.assert_allclose(results.landmarks(one.id).points, one.truth.points, atol=1)
    with pytest.raises(Refused, match="would destroy"):
        sc.place(saved, tmp_path / "study", tmp_path / "run")


def test_placing_states_its_errors_in_the_new_units_and_keeps_the_user_s_files(saved, tmp_path):
    large = [
        replace(one, shape=one.shape.with_points(one.shape.points * 1000), example=False)
        for one in SPECIMENS[2:5]
    ]
    write_study(large, tmp_path / "study")
    placed = sc.place(saved, tmp_path / "study", tmp_path / "placed")
    ratio = placed.summaries[0].radius90 / sc.LandmarkDetector.load(saved).summaries_[0].radius90
    assert 300 < ratio < 3000
    mine = tmp_path / "placed" / "tests" / "mine.txt"
    mine.parent.mkdir()
    mine.write_text("mine")
    sc.place(saved, tmp_path / "study", tmp_path / "placed")
    assert mine.read_text() == "mine"


def test_a_study_s_path_gives_landmarks_by_id(saved):
    found = sc.LandmarkDetector.load(saved).predict(str(saved.with_name("study")))
    assert list(found) == [one.id for one in SPECIMENS]


def test_a_saved_detector_holds_no_ids(saved):
    with zipfile.ZipFile(saved) as file:
        everything = b"".join(file.read(name) for name in file.namelist())
    assert not any(json.dumps(one.id).encode() in everything for one in SPECIMENS)


def test_saving_never_replaces_another_kind_of_file(saved, tmp_path):
    (tmp_path / "mine.ply").write_text("mine")
    with pytest.raises(Refused, match="may hold your own work"):
        sc.LandmarkDetector.load(saved).save(tmp_path / "mine.ply")
    assert (tmp_path / "mine.ply").read_text() == "mine"


def test_a_newer_detector_is_refused_by_name(saved, tmp_path, monkeypatch):
    detector = sc.LandmarkDetector.load(saved)
    with monkeypatch.context() as future:
        future.setattr(files, "FORMAT_VERSION", 99)
        detector.save(tmp_path / "newer")
    with pytest.raises(Refused, match="detector format version 99"):
        sc.LandmarkDetector.load(tmp_path / "newer")


def test_a_damaged_detector_is_refused_or_reads_the_same(saved, tmp_path):
    whole, rng = saved.read_bytes(), np.random.default_rng(0)
    expected = sc.LandmarkDetector.load(saved).summaries_
    for trial in range(200):
        damaged = bytearray(whole[: rng.integers(1, len(whole))] if trial % 4 == 0 else whole)
        damaged[rng.integers(len(damaged))] = rng.integers(256)
        (tmp_path / "damaged").write_bytes(damaged)
        try:
            assert sc.LandmarkDetector.load(tmp_path / "damaged").summaries_ == expected
        except Refused as error:
            assert "damaged" in str(error)


def test_any_classifier_works_but_cannot_be_saved(tmp_path):
    settings = sc.Settings(method="guided", classifier=KNeighborsClassifier(1))
    detector = sc.LandmarkDetector(settings).fit(SHAPES[:2], TRUTH[:2])
    assert detector.predict(SHAPES[2:4])[0].present.all()
    with pytest.raises(Refused, match="cannot be saved"):
        detector.save(tmp_path / "detector")
    assert not list(tmp_path.iterdir())


def test_a_contour_detector_refuses_surfaces(saved):
    with pytest.raises(Refused, match="is for contours"):
        sc.LandmarkDetector.load(saved).predict([tubes(1)[0].shape])
