"""Masks that were not stored as whole labels, and masks with holes."""

import numpy as np
import pytest
from PIL import Image as Picture
from scipy import ndimage

from ShapeCorrespondenceLib.geometry.topology import handles
from ShapeCorrespondenceLib.io.segments import read_mask
from ShapeCorrespondenceLib.io.shapes import read_shape, read_shape_file

from .figures import ball, save_image, volume
from .test_other_programs import code_of

BALL = ball(9, 28)
HALVES = BALL * np.where(np.arange(28) < 12, 1, 2)[:, None, None]
DISTANCE = ndimage.distance_transform_edt(1 - BALL) - ndimage.distance_transform_edt(BALL)
SOFT = ndimage.gaussian_filter(BALL.astype("f4"), 0.8)
NOISE = np.random.default_rng(0).random(BALL.shape)


@pytest.mark.parametrize("labels", [(1.00002, 2.00004), (0.988, 2.024), (17.00003, 7014.9999)])
def test_labels_within_rounding_are_whole(tmp_path, labels):
    path = save_image(tmp_path / "a.nii.gz", np.array([0, *labels])[HALVES])
    for label, stored in enumerate(labels, 1):
        assert np.array_equal(read_mask(path, str(round(stored))).values, label == HALVES)
    assert code_of(read_mask, path) == "file_unreadable"


@pytest.mark.parametrize(
    "values",
    [SOFT, (SOFT * 255).astype("u1"), SOFT * 100, DISTANCE, -DISTANCE.clip(-4, 4), DISTANCE / 2],
)
def test_soft_masks_and_distance_maps_give_their_shape(tmp_path, values):
    mask = read_mask(save_image(tmp_path / "a.nrrd", values)).values
    assert np.count_nonzero(mask != BALL) < 0.04 * BALL.sum()


@pytest.mark.parametrize(
    ("values", "code"),
    [
        ((BALL * (20 + 70 * NOISE)).astype("i2"), "grey_image"),
        ((2000 * NOISE - 1000).astype("i2"), "grey_image"),
        (ndimage.gaussian_filter(HALVES.astype("f4"), 0.5), "labels_interpolated"),
    ],
)
def test_what_is_no_mask_is_refused_as_what_it_is(tmp_path, values, code):
    assert code_of(read_mask, save_image(tmp_path / "a.nrrd", values)) == code


def test_an_atlas_of_many_small_labels_stays_labels(tmp_path):
    k, j, i = np.indices(BALL.shape) // 3
    atlas = (BALL * (1 + (i + 3 * j + 9 * k) % 60)).astype("u1")
    path = save_image(tmp_path / "a.nrrd", atlas)
    assert np.array_equal(read_mask(path, "1").values, atlas == 1)
    assert code_of(read_mask, path) == "file_unreadable"


@pytest.mark.parametrize("end", [".jpg", ".png"])
@pytest.mark.parametrize("ground", [(255, 255, 255), (20, 40, 160)])
@pytest.mark.parametrize("texture", [0, 80])
def test_a_specimen_of_any_colour_is_taken_from_its_plain_ground(tmp_path, end, ground, texture):
    disc = np.hypot(*np.indices((100, 100)) - 48.3) < 35
    noise = np.random.default_rng(0).random((100, 100, 3))
    colours = np.where(disc[..., None], [150, 100, 10] + texture * noise, ground)
    Picture.fromarray(colours.astype("u1")).save(tmp_path / f"a{end}")
    assert np.count_nonzero(read_mask(tmp_path / f"a{end}").values[0] != disc) < 0.02 * disc.sum()
    Picture.fromarray((255 * noise).astype("u1")).save(tmp_path / f"b{end}")
    assert code_of(read_mask, tmp_path / f"b{end}") == "photograph"


@pytest.mark.parametrize(("width", "closed"), [(1, True), (2, True), (4, False)])
def test_only_pinhole_tunnels_are_closed(tmp_path, width, closed):
    mask = BALL.copy()
    mask[:, 12 : 12 + width, 13 : 13 + width] = 0
    mask[8:20, 20:, 14] = 0  # A groove, which stays.
    repaired = read_shape_file(save_image(tmp_path / "a.nrrd", mask)).repaired
    assert handles(repaired.shape) == (not closed)
    assert [issue.code for issue in repaired.issues] == ["mask_tunnels_closed"] * closed
    assert volume(repaired.shape) < mask.sum() + 19 * width**2 * closed + 1


def test_a_shell_keeps_its_inner_wall_and_loses_its_flaws(tmp_path):
    shell = BALL - ball(6, 28)
    flawed = shell.copy()
    flawed[21, 14, 14] = 0
    surface = read_shape(save_image(tmp_path / "a.nrrd", flawed))
    assert volume(surface) == pytest.approx(shell.sum(), rel=1e-3)
    radii = np.linalg.norm(surface.points - surface.points.mean(axis=0), axis=1)
    assert np.minimum(abs(radii - 6), abs(radii - 9)).max() < 0.5 and radii.min() < 6.5


def test_a_soft_mask_answers_to_its_highest_value(tmp_path):
    path = save_image(tmp_path / "a.nrrd", np.rint(SOFT * 255).astype("u1"))
    assert np.array_equal(read_mask(path, "255").values, read_mask(path).values)
