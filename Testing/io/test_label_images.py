import json

import numpy as np
import pytest
from PIL import Image as Picture
from scipy.spatial.transform import Rotation

from ShapeCorrespondenceLib.errors import ShapeCorrespondenceError
from ShapeCorrespondenceLib.geometry.image import Image
from ShapeCorrespondenceLib.io.images import read_image, write_image
from ShapeCorrespondenceLib.io.segments import read_mask
from ShapeCorrespondenceLib.io.shapes import read_shape, read_shape_file

from .figures import LPS, ball, save_image, volume

OBLIQUE = Rotation.from_rotvec([0.3, -0.5, 0.8]).as_matrix()
ENDS = [".nrrd", ".nhdr", ".nii", ".nii.gz", ".mha", ".mhd"]


def issues_of(path, segment=None):
    return read_shape_file(path, segment).repaired.issues


def disc():
    return ball(9)[12]


@pytest.mark.parametrize("end", ENDS)
@pytest.mark.parametrize("direction", [np.eye(3), OBLIQUE, OBLIQUE * [1, -1, 1]])
@pytest.mark.parametrize("size", [1, 0.005])
def test_any_grid_gives_the_same_ball_with_its_volume(tmp_path, end, direction, size):
    spacing, origin = np.array([0.5, 0.8, 2]) * size, np.array([30, -20, 10]) * size
    places = np.indices((50, 32, 14)).T * spacing @ direction.T + origin
    centre = places.mean(axis=(0, 1, 2))
    mask = np.linalg.norm(places - centre, axis=-1) < 10 * size
    path = save_image(tmp_path / f"a{end}", mask.astype("u1") * 255, spacing, direction, origin)
    surface = read_shape(path)
    radii = np.linalg.norm(surface.points - centre * LPS, axis=1) / size
    assert np.abs(radii - 10).max() < 1.1 and np.abs(radii - 10).mean() < 0.3
    assert volume(surface) == pytest.approx(mask.sum() * spacing.prod(), rel=1e-3)
    assert not surface.boundary.any() and not issues_of(path)


def test_smoothing_removes_steps_and_keeps_a_small_bump_and_a_thin_plate(tmp_path):
    mask = ball(14, 40, [20, 20, 18])
    smooth = read_shape(save_image(tmp_path / "a.nrrd", mask))
    outward = (smooth.points * LPS - [20, 20, 18]) / 14
    assert np.degrees(np.arccos(np.clip((smooth.normals * LPS * outward).sum(1), 0, 1))).mean() < 8
    bumped = read_shape(save_image(tmp_path / "b.nrrd", mask | ball(2.6, 40, [20, 20, 32])))
    assert bumped.points[:, 2].max() == pytest.approx(34.5, abs=0.5)
    mask[20, 2:38, 2:38] = 1
    assert np.ptp(read_shape(save_image(tmp_path / "c.nrrd", mask)).points[:, 0]) > 35


@pytest.mark.parametrize("end", ENDS)
def test_files_are_read_under_any_name(tmp_path, end):
    path = save_image(tmp_path / "plain" / f"a{end}", ball())
    expected = read_shape(path).points
    folder = path.parent.rename(tmp_path / "Cráneos 1")
    assert np.array_equal(
        read_shape((folder / path.name).rename(folder / f"標本{end.upper()}")).points, expected
    )


@pytest.mark.parametrize("end", [".nrrd", ".nii.gz"])
def test_an_image_round_trips(tmp_path, end):
    to_world = np.vstack([np.column_stack([OBLIQUE * [1, -2, 3], [4, 5, 6]]), [0, 0, 0, 1]])
    write_image(tmp_path / f"標本{end}", Image(np.arange(24.0).reshape(2, 4, 3), to_world))
    image = read_image(tmp_path / f"標本{end}")
    assert np.allclose(image.to_world, to_world, atol=1e-5)
    assert np.array_equal(image.values, np.arange(24.0).reshape(2, 4, 3))


def test_labels_are_chosen_or_listed(tmp_path):
    mask = ball()
    mask[12:] *= 5
    path = save_image(tmp_path / "a.nii.gz", mask.astype(np.float32))
    assert volume(read_shape(path, segment="1, 5")) == pytest.approx((mask > 0).sum(), rel=1e-3)
    assert volume(read_shape(path, segment="5")) == pytest.approx((mask == 5).sum(), rel=1e-3)
    for segment, cause in ((None, "several structures"), ("1,2", "no segment or label called '2'")):
        with pytest.raises(ShapeCorrespondenceError, match=f"{cause}; its segments are 1, 5"):
            read_shape(path, segment=segment)


def test_overlapping_segments_are_told_apart_by_layer(tmp_path):
    fields = {}
    for layer, name in enumerate(["Left lobe", "tumeur élargie"]):
        values = {"ID": f"s{layer}", "Name": name, "Layer": str(layer), "LabelValue": "1"}
        fields |= {f"Segment{layer}_{key}": value for key, value in values.items()}
    layers = np.stack([ball(8), ball(4)], axis=-1)
    path = save_image(tmp_path / "a.seg.nrrd", layers, fields=fields, vector=True)
    assert read_mask(path, " left LOBE").values.sum() == ball(8).sum()
    assert read_mask(path, "tumeur élargie").values.sum() == ball(4).sum()
    with pytest.raises(ShapeCorrespondenceError, match="2 segments called '1'"):
        read_mask(path, "1")


def test_real_segmentations_have_their_voxels_where_expected(data):
    expected = json.loads((data / "user-files/expected.json").read_text())
    for name, facts in expected.items():
        for segment in facts.get("segments", ()):
            mask = read_mask(data / "user-files" / name, segment["name"])
            centre = mask.to_world @ [*np.argwhere(mask.values.T).mean(axis=0), 1]
            assert mask.values.sum() == segment["voxels"]
            assert centre[:3] == pytest.approx(segment["centroid_ras"], abs=0.01)
    assert read_mask(data / "user-files/SlicerRT_Rectum_old.seg.nrrd").values.sum() == 34608


@pytest.mark.parametrize("flat", [False, True])
def test_strays_and_cavities_are_dropped_and_counted(tmp_path, flat):
    clean = ball(8)
    messy = clean.copy()
    messy[12, 0, 0] = messy[12, 22, 21] = 1
    messy[12, 12, 12] = 0
    pick = np.s_[12:13] if flat else np.s_[:]
    path = save_image(tmp_path / "a.nrrd", messy[pick])
    expected = read_shape(save_image(tmp_path / "b.nrrd", clean[pick]))
    assert np.allclose(read_shape(path).points, expected.points, atol=1e-3)
    strays, cavity = issues_of(path)
    assert (strays.code, strays["count"]) == ("mask_strays_dropped", 2)
    assert (cavity.code, cavity["count"]) == ("mask_cavities_filled", 1)
    assert not (strays.flag or cavity.flag)


@pytest.mark.parametrize("pick", [np.s_[:], np.s_[12:13]])
def test_two_parts_of_like_size_are_flagged(tmp_path, pick):
    mask = np.concatenate([ball(8), ball(7)], axis=1)[pick]
    (issue,) = issues_of(save_image(tmp_path / "a.nrrd", mask))
    assert issue.flag and issue.code.startswith("mask_parts") and issue["count"] == 2


@pytest.mark.parametrize("pick", [np.s_[:], np.s_[12:13]])
@pytest.mark.parametrize("side", [np.s_[8:], np.s_[:16]])
def test_a_cut_mask_is_closed_and_flagged_but_a_tight_crop_is_not(tmp_path, pick, side):
    path = save_image(tmp_path / "a.nrrd", ball(8)[pick, side])
    (issue,) = issues_of(path)
    assert issue.flag and issue.code == "mask_cut"
    assert getattr(read_shape(path), "closed", None) or not read_shape(path).boundary.any()
    assert not issues_of(save_image(path, ball(8)[pick, 4:20, 4:20]))


@pytest.mark.parametrize(("first", "cut"), [(-5, False), (0, True)])
def test_a_cropped_segmentation_is_cut_only_at_the_edge_of_its_scan(tmp_path, first, cut):
    scan = f"-1;0;0;0;0;-1;0;0;0;0;1;0;0;0;0;1;{first};40;-5;40;-5;40;"
    fields = {
        "Segment0_ID": "box",
        "Segmentation_ConversionParameters": f"Reference image geometry|{scan}|Its meaning&",
    }
    path = save_image(tmp_path / "a.seg.nrrd", np.ones((8, 8, 8), "u1"), fields=fields)
    assert bool(issues_of(path)) == cut


def test_a_mask_on_one_oblique_slice_is_a_contour_in_its_plane(tmp_path):
    mask = np.zeros((24, 5, 24), "u1")
    mask[:, 3] = disc()
    contour = read_shape(save_image(tmp_path / "a.nrrd", mask, [0.5, 3, 0.5], OBLIQUE))
    assert np.allclose(contour.points * LPS @ OBLIQUE[:, 1], 9)
    assert contour.closed and contour.length == pytest.approx(2 * np.pi * 4.5, rel=0.02)


@pytest.mark.parametrize(
    ("name", "mode", "inverted"),
    [
        ("a.png", "L", False),
        ("a.png", "L", True),
        ("a.png", "RGBA", False),
        ("a.png", "P", False),
        ("a.bmp", "1", False),
        ("a.tif", "RGB", True),
        ("a.jpg", "RGB", False),
    ],
)
def test_a_picture_gives_its_outline_in_pixels(tmp_path, name, mode, inverted):
    pixels = np.pad(disc(), ((0, 0), (10, 0)))
    Picture.fromarray((pixels ^ inverted) * 255).convert(mode).save(tmp_path / name, dpi=(72, 72))
    file = read_shape_file(tmp_path / name)
    x, y, z = (file.repaired.shape.points * LPS).T
    assert np.abs(np.hypot(x - 21.7, y - 11.7) - 9).max() < 0.4
    assert abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 == pytest.approx(pixels.sum(), rel=1e-3)
    assert file.scale is None and not z.any()


def test_grey_and_empty_images_are_refused_as_shapes(tmp_path):
    grey = np.random.default_rng(0).random((12, 12, 12))
    for values, cause in ((grey, "grey image"), (0 * grey, "Nothing is labelled")):
        with pytest.raises(ShapeCorrespondenceError, match=cause):
            read_shape(save_image(tmp_path / "a.nrrd", values))


@pytest.mark.parametrize(
    "end", [".nrrd", ".nii", ".nii.gz", ".mha", ".png", ".bmp", ".tif", ".jpg"]
)
@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("share", [0.01, 0.5, 0.9])
def test_a_truncated_image_is_refused_in_silence(tmp_path, capfd, end, packed, share):
    values = np.random.default_rng(0).integers(0, 200, (40, 40), np.uint8)
    path = save_image(tmp_path / f"a{end}", values, useCompression=packed)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ShapeCorrespondenceError, match=f"Cannot read a{end}"):
        read_image(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("end", [".nhdr", ".mhd"])
@pytest.mark.parametrize(
    ("stated", "on_disk"),
    [
        ("標本 à.raw".encode(), "標本 à.raw"),
        ("crâne.raw".encode("cp1252"), "crâne.raw"),
        ("crâne.raw".encode(), "cra\N{COMBINING CIRCUMFLEX ACCENT}ne.raw"),
        ("données/a.raw".encode(), "données/a.raw"),
    ],
    ids=["utf-8", "code page", "from macOS", "in a folder"],
)
def test_a_header_s_data_file_may_have_any_name(tmp_path, end, stated, on_disk):
    path = save_image(tmp_path / f"a{end}", ball())
    expected = read_shape(path).points
    (tmp_path / on_disk).parent.mkdir(exist_ok=True)
    (tmp_path / "a.raw").rename(tmp_path / on_disk)
    path.write_bytes(path.read_bytes().replace(b"a.raw", stated))
    assert np.array_equal(read_shape(path).points, expected)
