import pytest

from ShapeCorrespondenceLib.errors import ShapeCorrespondenceError
from ShapeCorrespondenceLib.study.study import Study

from ..io.figures import save_text

pytestmark = pytest.mark.windows


def study_of(folder, *names, table=None):
    for name in names:
        save_text(folder / name, "unread")
    if table:
        save_text(folder / "subjects.csv", table)
    return Study(folder)


def paired(study, role):
    return {entry.id: entry.paths[role].name for entry in study.entries if role in entry.paths}


def test_files_are_paired_by_their_whole_id(tmp_path):
    shapes = [
        "rat.1.ply",
        "rat.2.nii.gz",
        "s1.PLY",
        "s10.seg.nrrd",
        "A_J.stl",
        "CBA_J.stl",
        "007.obj",
    ]
    litter = [".DS_Store", "._s1.ply", "Thumbs.db", "notes.txt", "007.mtl", "007.png"]
    study = study_of(
        tmp_path,
        *(f"Shapes/{name}" for name in shapes + litter),
        *(f"landmarks/{name}" for name in ("s1.mrk.json", "A_J.fcsv", "s2.fcsv")),
        "images/rat.2.nii.gz",
    )
    assert study.ids == ["007", "A_J", "CBA_J", "rat.1", "rat.2", "s1", "s10"]
    assert paired(study, "landmarks") == {"A_J": "A_J.fcsv", "s1": "s1.mrk.json"}
    assert paired(study, "image") == {"rat.2": "rat.2.nii.gz"}
    assert "No shape has the ID of s2.fcsv" in study.notes[-1]
    assert len(study.files) == 10


def test_a_flat_folder_pairs_meshes_with_landmarks(tmp_path):
    study = study_of(tmp_path, "a.ply", "b.ply", "a.mrk.json", "b.csv", "ages.csv", "view.png")
    assert paired(study, "landmarks") == {"a": "a.mrk.json", "b": "b.csv"}
    assert study.notes == ["Ignored ages.csv, view.png."]


def test_accents_pair_however_the_disk_stores_them(tmp_path):
    study = study_of(tmp_path, "Cra\u0301neo.ply", "Cráneo.fcsv", table="id,age\nCráneo,3\n")
    assert study.covariates == {"Cráneo": {"age": "3"}} and study.entries[0].landmarks


def test_a_table_names_files_by_relative_or_absolute_path(tmp_path):
    table = f"ID;Shape;Landmarks;Side;Units;Age\n../x;scans\\a.ply;{tmp_path / 'a.fcsv'};R;cm;3,5\n"
    (entry,) = Study(save_text(tmp_path / "tables/study.csv", table)).entries
    assert (entry.id, entry.side, entry.units, entry.covariates) == (
        "../x",
        "right",
        10,
        {"Age": "3.5"},
    )
    assert (entry.shape, entry.landmarks) == (tmp_path / "tables/scans/a.ply", tmp_path / "a.fcsv")


def test_one_label_map_gives_a_left_and_a_right_subject(tmp_path):
    table = "id,shape,segment,side\ns1-l,s1,17,L\ns1-r,s1.nii.gz,53,R\n"
    study = study_of(
        tmp_path, "shapes/s1.nii.gz", "images/s1.nrrd", "landmarks/s1-l.fcsv", table=table
    )
    assert paired(study, "shape") == {"s1-l": "s1.nii.gz", "s1-r": "s1.nii.gz"}
    assert paired(study, "image") == {"s1-l": "s1.nrrd", "s1-r": "s1.nrrd"}
    assert [entry.segment for entry in study.entries] == ["17", "53"]


def test_rows_are_joined_in_any_order_and_strays_are_reported(tmp_path):
    table = "id,age\nghost,1\nB.ply,2\n7,3\n"
    study = study_of(tmp_path, "007.ply", "b.ply", "c.ply", table=table)
    assert study.covariates == {"007": {"age": "3"}, "b": {"age": "2"}, "c": {"age": ""}}
    assert all(word in " ".join(study.notes) for word in ("7 as 007", "ghost", "no row for c"))


def test_a_tps_file_of_many_specimens_is_paired_by_their_ids(tmp_path):
    save_text(tmp_path / "landmarks/all.tps", "LM=1\n1 2\nIMAGE=a.jpg\nID=0\nLM=1\n1 2\nID=c\n")
    study = study_of(tmp_path, "shapes/a.png", "shapes/b.png", "shapes/c.png")
    assert paired(study, "landmarks") == {"a": "all.tps", "c": "all.tps"}


def test_a_subset_keeps_the_named_subjects(tmp_path):
    study = study_of(tmp_path, "a.ply", "b.ply")
    assert (study.only(["b"]).ids, study.ids) == (["b"], ["a", "b"])
    with pytest.raises(ShapeCorrespondenceError, match="no subject 'c'"):
        study.only(["c"])


@pytest.mark.parametrize(
    ("names", "table", "cause"),
    [
        (["s1.ply", "s1.stl"], None, "'s1' in s1.ply and 's1' in s1.stl"),
        (["shapes/S1.ply", "shapes/s1.nrrd"], None, "S1.ply.*s1.nrrd|s1.nrrd.*S1.ply"),
        (["a.ply", "a.fcsv", "a.pts"], None, "a.fcsv and 'a' in a.pts"),
        (["a.ply"], "id\na\nA\n", "'a' in line 2 and 'A' in line 3"),
        (["a.ply"], "id,side\na,both\n", "'both' under 'side'. Write left or right"),
        (["a.ply"], "id,units\na,ell\n", "'ell' under 'units'"),
        (["a.ply"], "name,age\nb,3\n", "no column 'id'"),
        (["shapes/a.ply", "landmarks/b.fcsv"], None, "such as a.fcsv"),
        (["notes.docx"], None, "no shapes"),
    ],
)
def test_a_study_that_cannot_be_paired_is_refused(tmp_path, names, table, cause):
    with pytest.raises(ShapeCorrespondenceError, match=cause):
        study_of(tmp_path, *names, table=table)
