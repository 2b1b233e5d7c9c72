import json
import shutil
from dataclasses import replace

import pytest

from Testing.slicer.logic import mrml

# isort: split
from ShapeCorrespondenceSlicer.logic import (
    ContourCorrespondenceLogic,
    LandmarkTrainingLogic,
    SceneStudy,
    SurfaceCorrespondenceLogic,
    intake,
)
from ShapeCorrespondenceSlicer.logic.export import exportStudy, readShape

from ShapeCorrespondenceLib import ShapeCorrespondenceError, Study, host, read_settings
from ShapeCorrespondenceLib.samples.outlines import textured_edge, two_peaks


@pytest.fixture
def logic():
    return LandmarkTrainingLogic()


def exported(study, folder):
    list(exportStudy(study, folder))
    return Study(folder / "subjects.csv")


def test_the_scene_gives_shapes_with_the_images_and_landmarks_of_their_names(logic):
    first, second = textured_edge(2)
    mrml.curve("rat", first.shape), mrml.curve("rat_1", second.shape)
    image, points = mrml.volume("rat", first.image), mrml.point_list("rat_1", second.truth)

    assert logic.addScene() == ["rat", "rat_1"]

    study = logic.study
    assert [study.nodeOf(one, "image") for one in study.subjects] == [image, None]
    assert [study.nodeOf(one, "landmarks") for one in study.subjects] == [None, points]
    assert study.names == ["spot"]


def test_an_extension_left_on_a_node_s_name_is_no_part_of_its_id(logic):
    (one,) = textured_edge(1)
    mrml.curve("a/rat.1.nii.gz", one.shape)
    image = mrml.volume("a/rat.1", one.image)
    assert logic.addScene() == ["a/rat.1"]
    assert logic.study.nodeOf(logic.study.subjects[0], "image") is image


def test_a_label_map_that_slicer_numbered_keeps_its_file_s_id_and_its_image(logic):
    (one,) = textured_edge(1)
    image, labels = mrml.volume("s1", one.image), mrml.volume("s1_1", one.image, "LabelMapVolume")
    labels.AddDefaultStorageNode("labels/s1.nii.gz")
    assert logic.addScene() == ["s1"]
    assert logic.study.nodeOf(logic.study.subjects[0], "image") is image


def test_adding_a_folder_again_takes_up_its_edits_and_keeps_the_user_s(logic, tmp_path):
    mrml.peaks_folder(tmp_path, 3)
    table, marks = tmp_path / "subjects.csv", tmp_path / "landmarks/peaks01.mrk.json"
    table.write_text("id,group,side\npeaks01,a,L\npeaks02,a,L\npeaks03,a,L\n")
    marks.rename(tmp_path / ".aside")
    logic.addFiles(tmp_path)
    logic.study.setColumn("peaks02", "group", "mine")
    table.write_text("id,group,side\npeaks01,b,L\npeaks02,a,L\npeaks03,a,\n")
    (tmp_path / ".aside").rename(marks)

    logic.addFiles(tmp_path)

    cells = [(one.columns["group"], one.columns["side"]) for one in logic.study.subjects]
    assert cells == [("b", "left"), ("mine", "left"), ("a", "")]
    assert logic.placed.counts()["peaks01"] == 2


def test_nodes_on_show_are_never_taken_for_subjects(logic, tmp_path):
    mrml.peaks_folder(tmp_path)
    logic.addFiles(tmp_path)
    logic.showSubject("peaks02")
    with pytest.raises(ShapeCorrespondenceError, match="no further"):
        logic.addScene()


def test_only_the_subject_being_looked_at_is_loaded(logic, scene, tmp_path):
    mrml.peaks_folder(tmp_path, 12)
    logic.addFiles(tmp_path)
    logic.showSubject("peaks02")
    count = scene.GetNumberOfNodes()
    for id in logic.study.ids:
        logic.showSubject(id)
    assert scene.GetNumberOfNodes() == count
    assert [n.GetName() for n in scene.GetNodesByClass("vtkMRMLModelNode")] == [
        "peaks12",
        "peaks01 example",
    ]


@pytest.mark.parametrize("id", ["=1+1", "007", "../x", 'a,"b"; c', "標本 <b>"])
def test_any_id_survives_saving_and_reaches_the_command_line(logic, tmp_path, id):
    logic.addSubject(mrml.curve("c", two_peaks(1)[0].shape), id=id, side="L", group="-x")
    mrml.save_and_reopen(tmp_path / "scene.mrb")
    (entry,) = exported(logic.study, tmp_path / "out").entries
    assert (entry.id, entry.side, entry.covariates) == (id, "left", {"group": "-x"})
    assert entry.shape.resolve().is_relative_to(tmp_path / "out")


def test_bad_cells_settings_and_ids_are_refused_and_change_nothing(logic):
    node = mrml.curve("c", two_peaks(1)[0].shape)
    logic.addSubject(node)
    before = logic.study.state
    for bad, message in [
        (lambda: logic.study.setColumn("c", "side", "up"), "left or right"),
        (lambda: logic.study.setColumn("c", "Shape", "x"), "cannot be called"),
        (lambda: logic.study.configure(points=3), "points"),
        (lambda: logic.addSubject(node, id="C"), "ID of its own"),
        (lambda: logic.addSubject(mrml.add("Table", "t")), "Cannot use 't'"),
        (lambda: logic.study.addNames(["tip", " TIP"]), "name of its own"),
    ]:
        with pytest.raises(ShapeCorrespondenceError, match=message):
            bad()
    assert logic.study.state == before


def test_settings_reach_the_command_line_unchanged(logic, tmp_path):
    settings = logic.study.settings
    restoration = replace(settings.restoration, p=1.5, sweeps=0)
    logic.study.configure(template='a"\\b', confidence={"tip 🦴": 0.5}, restoration=restoration)
    assert (
        read_settings(host.write_settings(logic.study.settings, tmp_path)) == logic.study.settings
    )


def test_a_table_without_shapes_gives_covariates_by_id(logic, tmp_path):
    mrml.peaks_folder(tmp_path / "study", 3)
    logic.addFiles(tmp_path / "study")
    (tmp_path / "ages.csv").write_text("ID;age;Units\npeaks03;4,5;cm\npeaks01;7;\nother;1;\n")
    logic.addFiles(tmp_path / "ages.csv")
    entries = exported(logic.study, tmp_path / "out").entries
    assert [entry.covariates["age"] for entry in entries] == ["7", "", "4.5"]
    assert entries[2].units == 10
    assert "2 of 3" in logic.notes[0]


def test_a_study_too_large_to_copy_is_found_again_after_it_moves(logic, tmp_path, monkeypatch):
    monkeypatch.setattr(intake, "MOST_COPIED_BYTES", 100)
    specimens = mrml.peaks_folder(tmp_path / "here")
    logic.addFiles(tmp_path / "here")
    logic.placed.place("peaks02", "large peak", specimens[1].truth.points[0])
    assert logic.study.state.filesLeftOut
    shutil.move(tmp_path / "here", tmp_path / "there")
    with pytest.raises(ShapeCorrespondenceError, match="peaks02: Cannot read"):
        logic.showSubject("peaks02")
    assert logic.placed.counts()["peaks01"] == 2

    logic.addFiles(tmp_path / "there")

    assert readShape(logic.study, logic.study.subject("peaks02")).kind == "contour"
    assert logic.placed.counts() == {"peaks01": 2, "peaks02": 1, "peaks03": 0, "peaks04": 0}


def test_a_removed_subject_s_files_leave_the_scene(logic, tmp_path):
    mrml.peaks_folder(tmp_path, 2)
    logic.addFiles(tmp_path)
    logic.removeSubjects(["peaks01"])
    assert [path.name for path in logic.study.filesArchive.folder.glob("*/*")] == ["peaks02.vtp"]
    assert (tmp_path / "shapes/peaks01.vtp").is_file()


def test_another_folder_with_the_same_ids_is_refused(logic, tmp_path):
    mrml.peaks_folder(tmp_path / "a"), mrml.peaks_folder(tmp_path / "b")
    logic.addFiles(tmp_path / "a")
    with pytest.raises(ShapeCorrespondenceError, match="already has another subject"):
        logic.addFiles(tmp_path / "b")


def test_a_deleted_node_is_reported_by_its_subject(logic, scene, tmp_path):
    node = mrml.curve("gone", two_peaks(1)[0].shape)
    logic.addSubject(node)
    scene.RemoveNode(node)
    with pytest.raises(ShapeCorrespondenceError, match="gone: Its node has been deleted"):
        exported(logic.study, tmp_path)


def test_contours_are_sent_to_their_own_module(logic):
    logic.addSubject(mrml.curve("c", two_peaks(1)[0].shape))
    with pytest.raises(ShapeCorrespondenceError, match="Use Contour Correspondence"):
        SurfaceCorrespondenceLogic().run()


def test_a_study_from_a_newer_version_is_refused_and_kept():
    node = SceneStudy.current().node
    newer = json.dumps(json.loads(node.GetParameter("state")) | {"format_version": 99})
    node.SetParameter("state", newer)
    with pytest.raises(ShapeCorrespondenceError, match="Update ShapeCorrespondence"):
        ContourCorrespondenceLogic().run()
    assert node.GetParameter("state") == newer


def test_a_new_study_leaves_the_old_one(logic):
    logic.addSubject(mrml.curve("c", two_peaks(1)[0].shape))
    old = logic.study
    SceneStudy.create()
    assert logic.study.ids == []
    old.makeCurrent()
    assert logic.study.ids == ["c"]
