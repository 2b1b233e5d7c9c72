import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from ShapeCorrespondenceLib.core.sample import ShapeSample
from ShapeCorrespondenceLib.errors import ShapeCorrespondenceError
from ShapeCorrespondenceLib.geometry.arrays import norms, rms_radius
from ShapeCorrespondenceLib.stats.procrustes import align
from ShapeCorrespondenceLib.stats.shape_model import ShapeModel
from Testing.stats.cohorts import bump_on, cohort, ellipse, ellipsoid

# From shapes 1.2.7 in R 4.2.2, with x[point, axis, subject] as in `shapes_for_r`:
#   g <- procGPA(x, scale = FALSE, tangentcoords = "residual", tol1 = 1e-12, tol2 = 1e-12)
#   g$pcasd[1:5]; g$rawscores[, 1]; as.vector(dist(g$mshape))[1:6]
# and, for scaling, the same after
#   size <- centroid.size(x); x <- sweep(x, 3, mean(size) / size, "*")
FROM_R = {
    False: (
        [6.5861667378, 2.0687052303, 1.5681259330, 1.3642484472, 0.6196891841],
        [-9.272242635, -3.718409546, -3.529440256, 3.006371713, 5.293753194, 8.219967530],
        [21.25108109, 21.78320990, 20.29377946, 33.92764623, 28.30101161, 28.94733443],
    ),
    True: (
        [2.0695777149, 1.8736547024, 1.3382320365, 1.2184728264, 0.5875856184],
        [-3.9355957914, 2.1163206636, -0.2177801967, 0.5854086719, 0.7719843252, 0.6796623273],
        [21.35735245, 21.83730107, 20.30776820, 33.83446038, 28.28743959, 28.88975011],
    ),
}
SHAPE = ellipsoid()


def shapes_for_r():
    s, p, d = np.indices((6, 7, 3)) + 1
    return (1 + s / 10) * (10 * np.sin(p * d + p**2) + np.cos(s * p * d + s**2)) + s * d


@pytest.mark.parametrize("scaling", [False, True])
def test_procrustes_and_pca_agree_with_r_shapes(scaling):
    deviations, scores, distances = FROM_R[scaling]
    model = ShapeModel(scaling).fit(shapes_for_r())
    assert model.deviations_ == pytest.approx(deviations, abs=1e-6)
    assert model.scores_[:, 0] == pytest.approx(-np.array(scores), abs=1e-6)
    assert pdist(model.mean_)[:6] == pytest.approx(distances, abs=1e-6)


@given(st.integers(0, 1000), st.sampled_from([0.001, 1, 1000]), st.booleans())
def test_pose_order_and_units_do_not_change_the_scores(seed, factor, scaling):
    points, random = cohort(SHAPE, 8), np.random.default_rng(seed)
    order = random.permutation(8)
    moved = (points @ Rotation.random(8, random).as_matrix() + 1e4)[order] * factor
    first, second = (ShapeModel(scaling).fit(x, weights=SHAPE.weights) for x in (points, moved))
    assert second.scores_ / factor == pytest.approx(first.scores_[order], abs=1e-5)


def test_a_mirror_image_is_never_reflected_into_place():
    points = shapes_for_r()[0]
    aligned = align(np.array([points, points * [-1, 1, 1]])).points
    volumes = np.linalg.det(aligned[:, 1:4] - aligned[:, :1])
    assert volumes[0] == pytest.approx(-volumes[1])


def test_a_weight_counts_like_repeating_the_point():
    points, repeats = shapes_for_r(), np.array([1, 3, 1, 2, 1, 1, 5])
    weighted, repeated = (
        ShapeModel().fit(points, weights=repeats),
        ShapeModel().fit(points.repeat(repeats, 1)),
    )
    assert weighted.variances_ / 7 == pytest.approx(repeated.variances_ / repeats.sum())


@pytest.mark.parametrize("count", [6, 200])
def test_the_model_rebuilds_its_own_subjects(count):
    points = cohort(ellipse(), count)[..., :2]
    model = ShapeModel(scaling=True).fit(points)
    assert model.transform(points) == pytest.approx(model.scores_, abs=1e-5)
    rebuilt = model.instance(model.scores_[3] / model.deviations_)
    assert rebuilt == pytest.approx(model.align(points[3]), abs=1e-5)


def test_modes_that_are_not_kept_still_count_in_the_total():
    points = cohort(SHAPE, 10)
    whole, cut = ShapeModel().fit(points), ShapeModel(max_modes=2).fit(points)
    assert cut.explained_variance_ratio_ == pytest.approx(whole.explained_variance_ratio_[:2])
    assert cut.residuals_ == pytest.approx((whole.scores_[:, 2:] ** 2).sum(axis=1))


@pytest.mark.parametrize(("count", "noise", "modes"), [(1, 1, 0), (2, 1, 1), (5, 0, 0)])
def test_tiny_and_constant_cohorts_have_only_real_modes(count, noise, modes):
    model = ShapeModel().fit(cohort(SHAPE, count, noise=noise, smooth=0))
    assert len(model.modes_) == modes
    assert model.instance() == pytest.approx(model.mean_)
    assert np.isfinite(model.complete(model.mean_, SHAPE.points[:, 0] < 10)).all()


def test_missing_points_have_no_say_in_the_alignment():
    points, valid = cohort(SHAPE, 6), np.ones((6, 300), bool)
    valid[0, :70] = False
    spoilt = np.where(valid[..., None], points, points + 30)
    first, second = (align(x, valid=valid) for x in (points, spoilt))
    assert second.points == pytest.approx(first.points, abs=1e-5)


def test_a_missing_part_is_completed_far_better_than_by_the_mean():
    points = cohort(SHAPE, 31, noise=0.02, smooth=0.6)
    model, truth, gap = ShapeModel().fit(points[1:]), points[0], SHAPE.points[:, 0] > 12
    completed = model.complete(np.where(gap[:, None], np.nan, truth))
    by_mean = norms(model.align(truth) - model.mean_)[gap].mean()
    assert (completed[~gap] == truth[~gap]).all()
    assert norms(completed - truth)[gap].mean() < by_mean / 4


def test_a_batch_is_completed_shape_by_shape():
    points = cohort(SHAPE, 8)
    model, valid = ShapeModel().fit(points[2:]), SHAPE.points[:, :2].T < 5
    singly = [model.complete(own, known) for own, known in zip(points[:2], valid, strict=True)]
    assert np.array_equal(model.complete(points[:2], valid), singly)


def test_sizes_are_rms_radii_before_scaling():
    points = cohort(SHAPE, 3, sizes=[1, 2, 3])
    model = ShapeModel(scaling=True).fit(points, weights=SHAPE.weights)
    assert model.sizes_ == pytest.approx([rms_radius(x, SHAPE.weights) for x in points])


def test_a_saved_model_comes_back_the_same(tmp_path):
    points = cohort(SHAPE, 4)
    model = ShapeModel(scaling=True).fit(points)
    model.save(tmp_path / "model.npz")
    assert (
        ShapeModel.load(tmp_path / "model.npz").transform(points) == model.transform(points)
    ).all()
    (tmp_path / "model.npz").write_bytes((tmp_path / "model.npz").read_bytes()[:500])
    with pytest.raises(ShapeCorrespondenceError, match="damaged"):
        ShapeModel.load(tmp_path / "model.npz")


@pytest.mark.parametrize(
    "points",
    [np.ones((3, 5)), np.ones((3, 5, 3)), np.full((2, 4, 2), np.nan), [np.eye(3), np.eye(4, 3)]],
)
def test_unusable_points_are_refused(points):
    with pytest.raises(ShapeCorrespondenceError):
        ShapeModel().fit(points)


@pytest.mark.parametrize("given", ["array", "sample", "weighted array"])
def test_the_model_serves_in_scikit_learn(given):
    from sklearn.base import clone
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_score
    from sklearn.pipeline import make_pipeline

    labels = np.arange(20) % 2
    points = cohort(SHAPE, 20, heights=np.outer(labels, 3 * bump_on(SHAPE)))
    sample = ShapeSample(points, cells=SHAPE)
    shapes = {"array": points, "sample": sample, "weighted array": sample.as_array()}[given]
    model = clone(ShapeModel().set_params(max_modes=8))
    assert repr(model) == "ShapeModel(max_modes=8)"
    pipeline = make_pipeline(model, LogisticRegression())
    assert cross_val_score(pipeline, shapes, labels).mean() > 0.9
    assert (
        cross_val_score(model, shapes).mean()
        > cross_val_score(ShapeModel(max_modes=1), shapes).mean()
    )
    assert make_pipeline(model).fit(shapes).transform(shapes).shape == (20, 8)


def test_labels_are_ignored_even_when_there_is_one_for_each_point():
    points = cohort(ellipsoid(12), 12)
    assert (ShapeModel().fit(points, np.arange(12) % 2).weights_ == 1).all()
    assert ShapeModel().fit(points[:5], np.arange(12)).weights_[1] == pytest.approx(12 / 66)
