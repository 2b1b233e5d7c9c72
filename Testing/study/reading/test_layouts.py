"""Studies as they already lie, and what only a whole cohort shows."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image as Picture

from ShapeCorrespondenceLib import Study
from ShapeCorrespondenceLib.errors import ShapeCorrespondenceError
from ShapeCorrespondenceLib.geometry.contour import Contour
from ShapeCorrespondenceLib.study.reading.affixes import pair_by_affix

from ...io.figures import LPS, ball, leaf, pebble, save_image, save_text, volume
from ...io.test_other_programs import code_of, rows, table
from ..test_study import paired, study_of
from .test_cohort import checked, five, loaded, only_flag, saved


def codes(cohort):
    return {id: [issue.code for issue in own] for id, own in cohort.issues.items()}


@pytest.mark.parametrize(
    ("shape", "role", "other"),
    [
        ("Models/{}_.ply", "landmarks", "LMs/{}_skull_.fcsv"),
        ("{}_mesh.ply", "landmarks", "LM_{}.mrk.json"),
        ("labelsTr/{}.nii.gz", "image", "imagesTr/{}_0000.nii.gz"),
        ("labelsTr/{}.nii.gz", "image", "imagesTr/{}.nii.gz"),
        ("{}_seg.nii.gz", "image", "{}.nii.gz"),
        ("{}.seg.nrrd", "image", "{}.nrrd"),
        ("shapes/segmentation-{}.nii", "image", "shapes/volume-{}.nii"),
        ("masks/{}.png", "image", "{}.jpg"),
    ],
)
def test_the_usual_layouts_are_recognised(tmp_path, shape, role, other):
    ids = ("A_J", "CBA_J", "s1", "s11")
    study = study_of(tmp_path, *map(shape.format, ids), *map(other.format, ids[1:]))
    found = {entry.shape: entry.paths.get(role) for entry in study.entries}
    expected = {tmp_path / shape.format(id): tmp_path / other.format(id) for id in ids[1:]}
    assert found == expected | {tmp_path / shape.format("A_J"): None}


def test_only_the_first_channel_and_the_local_particles_are_used(tmp_path):
    names = ["labelsTr/{}.nii", "imagesTr/{}_0000.nii", "imagesTr/{}_0001.nii"]
    names += ["landmarks/{}_local.particles", "landmarks/{}_world.particles"]
    study = study_of(tmp_path, *(name.format(id) for name in names for id in ("c_1", "c_2")))
    assert paired(study, "image")["c_2"] == "c_2_0000.nii"
    assert paired(study, "landmarks")["c_2"] == "c_2_local.particles"
    assert "c_1_0001.nii" in study.notes[0] and "c_1_0000.nii with c_1" in study.notes[1]


@pytest.mark.parametrize(
    ("ids", "names"),
    [
        (["s1"], ["s2"]),
        (["rat_1"], ["rat_2"]),
        (["s11", "s21"], ["s1"]),
        (["ab", "cb"], ["a", "c"]),
    ],
)
def test_a_number_or_a_word_is_never_cut_to_make_a_pair(ids, names):
    assert not pair_by_affix(ids, names)


def test_every_file_that_is_not_used_is_named(tmp_path):
    used = ("shapes/a.obj", "shapes/a.mtl", "landmarks/a.fcsv")
    others = ("shapes/b.wrl", "shapes/tex0.png", "landmarks/b.doc", "ages.csv", "shapes/old/c.obj")
    study = study_of(tmp_path, *used, *others)
    assert study.ids == ["a"]
    for name in ("b.wrl (VRML)", "tex0.png", "b.doc", "ages.csv", "old/"):
        assert name in " ".join(study.notes)
    (tmp_path / "landmarks/a.fcsv").unlink()
    with pytest.raises(ShapeCorrespondenceError, match=r"can be read: b\.doc"):
        Study(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "id,Catalogue no,age\n1,s2,5\n2,s1,3\n",
        '"",age\ns2,5\ns1,3\n',
        "age,scan\n5,raw/s2.nii.gz\n3,raw/s1.nii.gz\n",
        ",mouse,age\n1,2,5\n2,1,3\n",
    ],
)
def test_the_column_of_ids_is_known_by_its_values(tmp_path, text):
    study = study_of(tmp_path, "s1.ply", "s2.ply", table=text)
    assert study.covariates == {"s1": {"age": "3"}, "s2": {"age": "5"}}


@pytest.mark.parametrize("text", ["a,b\n1,2\n2,1\n", "who,age\nrat1,3\nrat2,5\n"])
def test_a_table_whose_ids_are_in_doubt_is_refused(tmp_path, text):
    with pytest.raises(ShapeCorrespondenceError, match="no column 'id'"):
        study_of(tmp_path, "s1.ply", "s2.ply", table=text)


def test_long_tables_hold_outlines_and_their_landmarks(tmp_path, work):
    shapes, landmarks = five(leaf)
    for name, items, end in (("shapes/all", shapes, "_outline"), ("landmarks/all", landmarks, "")):
        lines = [(id + end, *p[:2]) for id, item in items.items() for p in item.points * LPS]
        save_text(tmp_path / f"{name}.csv", table("wing,x,y", lines))
    scan = loaded(work, tmp_path).subjects[3]
    assert scan.id == "s3_outline" and scan.trusted
    assert np.allclose(scan.shape.load().points, shapes["s3"].points)
    assert np.allclose(scan.landmarks.points, landmarks["s3"].points)


def test_default_names_beside_shared_ones_are_matched_by_position(work):
    shapes, landmarks = five(pebble)
    for id, own in landmarks.items():
        landmarks[id] = replace(own, names=(*(f"{id}_LM-{n}" for n in "1235"), "semi-1", "semi-2"))
    landmarks["s4"] = landmarks["s4"].ordered(landmarks["s4"].names[1:])
    cohort = checked(work, shapes, landmarks)
    assert cohort.names == ("1", "2", "3", "4", "semi-1", "semi-2")
    assert np.array_equal(cohort.subjects[2].landmarks.points, landmarks["s2"].points)
    assert only_flag(cohort).code == "landmarks_unnamed"


def test_landmarks_joined_dot_to_dot_are_no_outline(work):
    shapes, _ = five(leaf)
    order = [0, 30, 60, 90, *range(5, 56, 5), *range(115, 64, -5)]
    shapes["s4"] = Contour(shapes["s4"].points[order])
    assert only_flag(checked(work, shapes)).code == "outline_crosses_itself"


@pytest.mark.parametrize("converted", [False, True])
@pytest.mark.parametrize("scale", [None, 0.25])
def test_tps_landmarks_go_onto_their_picture(tmp_path, work, converted, scale):
    row, column = np.indices((81, 100))
    mask = (np.hypot((column - 50) / 2, row - 40) < 20) | (np.hypot(column - 40, row - 60) < 8)
    points = np.array([[10, 40], [90, 40], [50, 20], [40, 68]])
    (tmp_path / "shapes").mkdir()
    Picture.fromarray(mask).save(tmp_path / "shapes/fish.png")
    written = points if converted else points * [1, -1] + [0, 80]
    save_text(tmp_path / "landmarks/fish.tps", f"LM=4\n{rows(written)}SCALE={scale or ''}\n")
    cohort = loaded(work, tmp_path)
    (scan,) = cohort.subjects
    assert np.allclose(scan.landmarks.points[:, :2], -points * (scale or 1)) and scan.trusted
    assert cohort.unit == ("mm" if scale else None)


@pytest.mark.parametrize(("units", "width"), [("", 10), ("mm", 10), ("0.5", 10), ("cm", 100)])
def test_an_outline_from_tpsdig_lies_on_its_photograph_in_any_unit(tmp_path, work, units, width):
    pixels = np.zeros((50, 40), "u1")
    pixels[5:16, 10:31] = 200
    (tmp_path / "images").mkdir()
    Picture.fromarray(pixels).save(tmp_path / "images/a.png")
    save_text(tmp_path / "shapes/a.tps", "LM=4\n10 44\n30 44\n30 34\n10 34\nSCALE=0.5\n")
    (scan,) = loaded(work, tmp_path, f"id,units\na,{units}\n").subjects
    assert np.allclose(scan.image.load().sample(scan.shape.load().points), 200)
    assert np.ptp(scan.shape.load().points[:, 0]) == pytest.approx(width)


def test_a_specimen_without_a_scale_is_flagged_until_it_is_given(tmp_path, work):
    records = (
        f"LM=120\n{rows(shape.points[:, :2])}ID={id}\nSCALE={'' if id == 's4' else 0.9}\n"
        for id, shape in five(leaf)[0].items()
    )
    save_text(tmp_path / "shapes/all.tps", "".join(records))
    cohort = loaded(work, tmp_path)
    assert only_flag(cohort).code == "no_scale" and cohort.unit == "mm"
    scan = loaded(work, tmp_path, "id,units\ns4,0.9\n").subjects[4]
    assert scan.trusted and scan.shape.load().radius == pytest.approx(0.9 * leaf(4)[0].radius)


def masks_study(folder, work, masks):
    for index, mask in enumerate(masks):
        save_image(folder / f"s{index}.nrrd", mask, origin=[index, 0, 0])
    return loaded(work, folder)


def test_parts_that_most_masks_have_are_no_fault(tmp_path, work):
    masks = [np.concatenate([ball(5, 14)] * count) for count in (2, 2, 2, 2, 3)]
    cohort = masks_study(tmp_path, work, masks)
    assert only_flag(cohort).code == "mask_parts" and codes(cohort)["s0"] == ["mask_parts_usual"]


def test_a_copy_of_a_solid_mask_among_hollow_ones_has_both_flags(tmp_path, work):
    masks = [ball(9) - ball(inner) for inner in (6, 5, 6, 0)]
    masks_study(tmp_path, work, masks[:3])
    for id in ("s3", "s4"):
        save_image(tmp_path / f"{id}.nrrd", masks[3])
    assert codes(loaded(work, tmp_path))["s4"] == ["mask_not_hollow", "identical_file"]


def test_inner_walls_are_kept_when_most_masks_have_them(tmp_path, work):
    masks = [ball(9) - ball(inner) for inner in (6, 5, 6, 2.5, 0)]
    cohort = masks_study(tmp_path / "hollow", work, masks)
    assert only_flag(cohort).code == "mask_not_hollow"
    volumes = [volume(scan.shape.load()) for scan in cohort.subjects]
    assert volumes == pytest.approx([mask.sum() for mask in masks], rel=1e-3)
    cohort = masks_study(tmp_path / "solid", work, [masks[0], masks[4], masks[4]])
    assert codes(cohort)["s0"] == ["mask_cavities_filled"]
    assert volume(cohort.subjects[0].shape.load()) == pytest.approx(ball(9).sum(), rel=1e-3)


def test_rings_in_one_slice_are_never_filled_in_silence(tmp_path, work):
    ring = (ball(9) - ball(6))[12:13]
    cohort = masks_study(tmp_path / "rings", work, [ring] * 3)
    assert cohort.structures == ("inner", "outer") and not any(codes(cohort).values())
    ring[:, 11:13, 4:20] = 1
    cohort = masks_study(tmp_path / "two holes", work, [ring] * 3)
    assert all(own == ["mask_ring_not_outlined"] for own in codes(cohort).values())


@pytest.mark.parametrize("structure", ["", "wall"])
def test_a_ring_is_flagged_if_its_landmarks_cannot_be_matched(tmp_path, work, structure):
    ring = (ball(9) - ball(6))[12:13]
    for index, count in enumerate((3, 3, 2)):
        points = np.array([[20.5, 11.5], [11.5, 20.5], [11.5, 5.5]]) + np.array([index, 0])
        text = "\n".join(f"{x},{y}" for x, y in points[:count])
        save_image(tmp_path / "shapes" / structure / f"s{index}.nrrd", ring, origin=[index, 0, 0])
        save_text(tmp_path / "landmarks" / structure / f"s{index}.csv", text)
    cohort = loaded(work, tmp_path)
    assert [scan.landmarks.present.sum() for scan in cohort.subjects] == [3, 3, 0]
    assert codes(cohort)["s2"] == ["landmarks_unnamed"]


@pytest.mark.parametrize(
    ("lines", "code"),
    [
        ("a,1,head,\nb,2,tail,", "segments_differ"),
        ("a,1,L4,\nb,2,L5,", "segments_differ"),
        ("a,1,1,\nb,1,2,\nc,2,1,\nd,2,2,", "labels_differ"),
        ("a,1,Left hippocampus,\nb,1,Hippocampus_R,\nc,2,RightHippocampus,", None),
        ("a,1,17,\nb,2,53,\nc,3,Segment_2,", None),
        ("a,1,17,L\nb,1,53,R\nc-left,2,17,\nc-right,2,53,", None),
        ("a,1,1,\nb,1,2,\nc,1,3,", None),
    ],
)
def test_rows_must_choose_one_structure(tmp_path, work, lines, code):
    saved(tmp_path, {str(seed): pebble(seed)[0] for seed in (1, 2, 3)}, {})
    text = f"id,shape,segment,side\n{lines}\n"
    if code:
        assert code_of(loaded, work, tmp_path, text) == code
    else:
        assert loaded(work, tmp_path, text).subjects and not work.failures
