import numpy as np
import pytest

from ShapeCorrespondenceLib.core.parameters import ContourParameters
from ShapeCorrespondenceLib.features.outline import PAPER_KINDS, outline_features
from ShapeCorrespondenceLib.features.patches import patches, unlikeness

SCALES = ContourParameters().feature_scales
CIRCLE = np.exp(2j * np.pi * np.arange(512) / 512)


def kinds(samples, closed=True, intensity=None):
    table = outline_features(samples, closed, intensity, SCALES).reshape(
        len(samples), -1, len(SCALES)
    )
    return table.swapaxes(0, 1)[: len(PAPER_KINDS)]


def test_a_circle_has_even_curvature_and_the_area_of_a_lens():
    bends, slopes, areas, *appearance = kinds(CIRCLE)
    np.testing.assert_allclose(bends / (2 * np.pi * np.array(SCALES)), 1, rtol=0.04)
    np.testing.assert_allclose(slopes, 0, atol=1e-9)
    r = 4 * np.pi * np.array(SCALES)
    lens = r**2 * np.arccos(r / 2) + np.arccos(1 - r**2 / 2) - r * np.sqrt(4 - r**2) / 2
    np.testing.assert_allclose(areas / (lens / (np.pi * r**2)), 1, rtol=0.01)
    assert np.isnan(appearance).all()


def test_a_straight_open_curve_is_flat_and_halves_every_disc_up_to_its_ends():
    bends, _, areas, *_ = kinds(np.linspace(-1.7, 1.7, 512) * np.exp(0.4j), closed=False)
    np.testing.assert_allclose(bends, 0, atol=1e-9)
    np.testing.assert_allclose(areas, 0.5, atol=1e-3)


@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (1000, -300)])
def test_intensities_tell_inside_from_outside_in_any_range(gain, offset):
    disc, inward, outward = kinds(CIRCLE, True, lambda z: gain * (np.abs(z) < 1) + offset)[3:]
    assert inward == pytest.approx(1.24, abs=0.05) and outward == pytest.approx(-1.2, abs=0.05)
    assert np.abs(disc).max() < 0.5


def test_a_patch_is_most_like_itself_and_a_plain_stretch_like_nothing():
    features = outline_features(
        CIRCLE, True, lambda z: np.exp(-(np.abs(z - 1.1j) ** 2) / 0.02), SCALES
    )
    own = patches(features, True, ContourParameters().patch_reaches)
    distances = unlikeness(own, own[:, 128])
    assert list(distances[:, :3].argmin(axis=0)) == [128] * 3
    assert distances[:, 3:].max() < 1e-4
