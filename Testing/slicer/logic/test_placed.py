from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from Testing.slicer.logic import mrml

# isort: split
from ShapeCorrespondenceSlicer.logic import LandmarkTrainingLogic
from ShapeCorrespondenceSlicer.logic.export import exportStudy
from ShapeCorrespondenceSlicer.logic.placed import Status

from ShapeCorrespondenceLib import Landmarks, ShapeCorrespondenceError, Study, read_landmarks
from ShapeCorrespondenceLib.io.landmarks import write_landmarks
from ShapeCorrespondenceLib.samples.outlines import two_peaks

LARGE, SMALL = "large peak", "small peak"


@pytest.fixture
def specimens(tmp_path):
    return mrml.peaks_folder(tmp_path / "study")


@pytest.fixture
def logic(specimens, tmp_path):
    logic = LandmarkTrainingLogic()
    logic.addFiles(tmp_path / "study")
    return logic


def exported(logic, id, folder):
    list(exportStudy(logic.study, folder))
    return read_landmarks(Study(folder / "subjects.csv").only([id]).entries[0].landmarks)


def test_skipped_and_unsure_points_reach_the_run_as_missing_and_weak(logic, specimens, tmp_path):
    logic.placed.skip("peaks01", LARGE)
    logic.placed.setUnsure("peaks01", SMALL)
    assert logic.statuses("peaks01") == {LARGE: Status.SKIPPED, SMALL: Status.UNSURE}
    marks = exported(logic, "peaks01", tmp_path / "out")
    assert marks.present.tolist() == [False, True]
    assert marks.confidence[1] == 0.3
    assert_allclose(marks.points[1], specimens[0].truth.points[1])


def test_a_dragged_point_is_kept_and_its_file_is_never_written(logic, specimens, tmp_path):
    file = tmp_path / "study/landmarks/peaks01.mrk.json"
    before = file.read_bytes()
    logic.showSubject("peaks01").editable[0].SetNthControlPointPositionWorld(1, 5, 6, 0)
    logic.showSubject("peaks02")
    assert_allclose(logic.placed.get("peaks01").points, [specimens[0].truth.points[0], [5, 6, 0]])
    assert file.read_bytes() == before


def test_a_drag_that_was_saved_before_anything_noticed_it_is_kept(logic, tmp_path):
    logic.showSubject("peaks01").editable[0].SetNthControlPointPositionWorld(1, 5, 6, 0)
    mrml.save_and_reopen(tmp_path / "scene.mrb")
    assert_allclose(exported(logic, "peaks01", tmp_path / "out").points[1], [5, 6, 0])


def test_looking_at_a_subject_does_not_copy_its_landmarks(logic, tmp_path):
    logic.showSubject("peaks01")
    mrml.save_and_reopen(tmp_path / "scene.mrb")
    logic.showSubject("peaks02")
    assert logic.study.nodeOf(logic.study.subject("peaks01"), "landmarks") is None


def test_a_renamed_landmark_keeps_its_points_and_its_confidence(logic, specimens):
    logic.placed.place("peaks02", SMALL, [1, 2, 0])
    logic.study.configure(confidence={SMALL: 0.5})
    logic.placed.rename(SMALL, "hill")
    assert logic.study.names == [LARGE, "hill"]
    assert logic.study.settings.confidence == {"hill": 0.5}
    assert_allclose(logic.placed.get("peaks01").points, specimens[0].truth.points)
    assert_allclose(logic.placed.get("peaks02").points[1], [1, 2, 0])


def test_a_point_list_with_default_names_is_matched_by_position(logic, specimens):
    points = mrml.point_list("F", replace(specimens[1].truth, names=("F-1", "F-2")))
    logic.setNode("peaks02", "landmarks", points)
    assert "matched by position" in logic.notes[0]
    logic.study.addNames(["corner"])
    logic.placed.place("peaks02", "corner", [0, 0, 0])
    assert_allclose(logic.placed.get("peaks02").points, [*specimens[1].truth.points, [0, 0, 0]])


def test_a_point_list_in_another_order_and_case_is_matched_by_name(logic, specimens):
    truth = specimens[1].truth
    points = mrml.point_list("F", Landmarks(("Small Peak ", "LARGE PEAK"), truth.points[::-1]))
    logic.setNode("peaks02", "landmarks", points)
    assert_allclose(logic.placed.get("peaks02").points, truth.points)


def test_a_file_s_own_unit_and_the_units_column_are_not_both_applied(logic, specimens, tmp_path):
    write_landmarks(tmp_path / "study/landmarks/peaks01.mrk.json", specimens[0].truth, "um")
    logic.study.setColumn("peaks01", "units", "um")
    assert_allclose(exported(logic, "peaks01", tmp_path / "out").points, specimens[0].truth.points)


def test_new_points_move_with_their_shape(logic):
    node = mrml.curve("moving", two_peaks(1)[0].shape)
    moved = mrml.put_under_transform(node)
    logic.addSubject(node)
    logic.placed.place("moving", LARGE, moved(np.array([1.0, 2, 0])))
    node.GetParentTransformNode().SetAndObserveTransformToParent(None)
    assert_allclose(logic.placed.get("moving").points[0], [1, 2, 0], atol=1e-9)


def test_training_without_landmarks_says_what_to_do(logic):
    logic.study.remove(["peaks01"])
    with pytest.raises(ShapeCorrespondenceError, match="Place them on at least one"):
        logic.train()
