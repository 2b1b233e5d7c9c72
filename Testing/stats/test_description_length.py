import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import orthogonal_procrustes
from scipy.spatial.transform import Rotation

from ShapeCorrespondenceLib.stats.description_length import Codebook, description_length

CUT = 1e-3
SIZES = st.sampled_from([(5, 9, 2), (30, 6, 2), (6, 9, 3), (40, 5, 3)])


def cohort(size, seed):
    random = np.random.default_rng(seed)
    target = random.normal(size=size[1:])
    return target + random.normal(0, 0.1, size), target, random


@given(SIZES, st.integers(0, 1000))
def test_the_value_is_thodbergs_sum_over_the_eigenvalues(size, seed):
    shapes, target, _ = cohort(size, seed)
    rows = []
    for shape in shapes - shapes.mean(axis=1, keepdims=True):
        turned = shape @ orthogonal_procrustes(shape, target - target.mean(axis=0))[0]
        rows.append(turned.ravel() / np.linalg.norm(shape))
    variances = np.linalg.eigvalsh(np.cov(np.transpose(rows), bias=True))
    expected = sum(1 + np.log(v / CUT) if v >= CUT else v / CUT for v in variances)
    assert description_length(shapes, target, CUT)[0] == pytest.approx(expected)


@given(SIZES, st.integers(0, 1000))
def test_gradients_agree_with_finite_differences(size, seed):
    shapes, target, random = cohort(size, seed)
    step = random.normal(0, 1e-6, size)
    for cost in (
        lambda x: description_length(x, target, CUT),
        Codebook.fit(shapes[:4], target).cost,
    ):
        change = (cost(shapes + step)[0] - cost(shapes - step)[0]) / 2
        assert np.sum(cost(shapes)[1] * step) == pytest.approx(change, rel=1e-4)


def test_pose_and_size_cost_nothing_but_a_reflection_does():
    target = cohort((1, 9, 3), 0)[1]
    shapes = np.array(
        [size * Rotation.random(None, size).apply(target) + size for size in (1, 2, 3)]
    )
    assert description_length(shapes, target)[0] == pytest.approx(0, abs=1e-9)
    shapes[0, :, 0] *= -1
    assert description_length(shapes, target)[0] > 5


def test_the_codebook_pushes_a_member_as_the_cohort_does():
    shapes, target, _ = cohort((8, 9, 2), 0)
    alone = Codebook.fit(shapes, target, CUT).cost(shapes[:1])[1]
    np.testing.assert_allclose(alone, 8 * description_length(shapes, target, CUT)[1][:1], atol=1e-9)
