import numpy as np
import pytest
from scipy.spatial.distance import cdist

from ShapeCorrespondenceLib.geometry.contour import Contour
from ShapeCorrespondenceLib.stats.procrustes import align
from ShapeCorrespondenceLib.stats.quality import model_quality
from ShapeCorrespondenceLib.stats.shape_model import ShapeModel
from Testing.stats.cohorts import cohort, ellipse

POINTS = cohort(ellipse(), 12)[..., :2]
EVEN = np.linspace(0, 2 * np.pi, 200, endpoint=False)


def test_generalisation_equals_refitting_without_each_subject():
    rows, errors = align(POINTS).points.reshape(12, -1), []
    for row in range(12):
        others = np.delete(rows, row, axis=0)
        axes, offset = np.linalg.svd(others - others.mean(0))[2][:3], rows[row] - others.mean(0)
        errors.append(np.linalg.norm(offset - offset @ axes.T @ axes) / np.sqrt(64))
    quality = model_quality(ShapeModel().fit(POINTS))
    assert quality["generalisation"][2] == pytest.approx(np.mean(errors))
    assert quality["generalisation_error"][2] == pytest.approx(np.std(errors, ddof=1) / np.sqrt(12))


def test_specificity_equals_drawing_whole_shapes():
    model = ShapeModel().fit(POINTS)
    draws = [model.instance(x).ravel() for x in np.random.default_rng(5).normal(size=(3000, 3))]
    nearest = cdist(draws, model.align(POINTS).reshape(12, -1)).min(axis=1) / np.sqrt(64)
    quality = model_quality(model)
    assert abs(quality["specificity"][2] - nearest.mean()) < 3 * quality["specificity_error"][2]


def test_the_error_of_compactness_is_that_of_a_standard_deviation():
    sizes = np.random.default_rng(0).normal(1, 0.05, 400)
    quality = model_quality(ShapeModel().fit(cohort(ellipse(), 400, smooth=0, sizes=sizes)))
    expected = quality["compactness"][0] / np.sqrt(2 * 400)
    assert quality["compactness_error"][0] == pytest.approx(expected, rel=0.3)
    assert quality["explained"][0] > 0.98


def bumped_circles(angles):
    """Circles that differ only round the angle pi."""
    heights = np.random.default_rng(0).normal(2, 0.5, (15, 3))
    radii = 20 + heights @ np.exp(-(((angles - [[2.8], [3.14], [3.5]]) / 0.2) ** 2))
    return radii[..., None] * np.column_stack([np.cos(angles), np.sin(angles)])


def measured(angles):
    points, fine = bumped_circles(angles), bumped_circles(EVEN)
    pairs = zip(fine, points, strict=True)
    ends = [(own, np.linspace(x, np.roll(x, 1, 0), 30).reshape(-1, 2)) for own, x in pairs]
    gaps = np.array([np.mean(cdist(own, line).min(axis=1) ** 2) for own, line in ends]) ** 0.5
    quality = model_quality(
        ShapeModel().fit(points, weights=Contour(points.mean(axis=0)).weights), gaps
    )
    return np.array([quality["generalisation"][0], quality["specificity"][0]])


@pytest.mark.parametrize("angles", [EVEN - 0.7 * np.sin(EVEN), np.linspace(-2.2, 2.2, 200)])
def test_bunching_the_points_away_from_the_variation_gains_nothing(angles):
    assert (measured(angles) > 0.98 * measured(EVEN)).all()


def test_two_subjects_give_empty_columns():
    assert not len(model_quality(ShapeModel().fit(POINTS[:2]))["specificity"])


def test_a_persons_other_scans_are_left_out_with_them():
    twice = np.arange(24) // 2
    once, model = model_quality(ShapeModel().fit(POINTS)), ShapeModel().fit(POINTS[twice])
    by_person = model_quality(model, persons=twice)
    for name in ("generalisation", "generalisation_error"):
        assert by_person[name] == pytest.approx(once[name], abs=1e-5)
    assert model_quality(model)["generalisation"][9] < once["generalisation"][9] / 2
