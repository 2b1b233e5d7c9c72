from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ShapeCorrespondenceLib.core.parameters import SlidingParameters
from ShapeCorrespondenceLib.correspondence.contour.sliding import Sliding
from ShapeCorrespondenceLib.registration.contour.outline import Outline, even_arcs
from ShapeCorrespondenceLib.stats.description_length import description_length
from Testing.outlines import blobs


@pytest.fixture(scope="module", params=[True, False], ids=["closed", "open"])
def sliding(request):
    closed = request.param
    samples = np.array([Outline.of(s.shape).samples for s in blobs(4, closed=closed)])
    grid, anchors = even_arcs(40, closed), np.array([0.31, 0.99, np.nan])
    targets = np.array([[0.3, 0.98, np.nan], [np.nan, 0.97, 0.5]] * 2)
    return Sliding(
        samples,
        np.tile(grid, (4, 1)),
        grid,
        anchors,
        targets,
        targets / 50,
        closed,
        SlidingParameters(),
    )


@given(st.integers(0, 1000))
def test_the_gradient_agrees_with_finite_differences(sliding, seed):
    waves, step = np.random.default_rng(seed).normal(size=(2, 4, 9)) * [[[0.005]], [[1e-9]]]
    cost = partial(description_length, target=sliding.shapes(sliding.starts)[0][0])
    ahead, behind = (sliding.objective(waves + sign * step, cost)[0] for sign in (1, -1))
    slope = np.sum(sliding.objective(waves, cost)[1] * step)
    assert slope == pytest.approx((ahead - behind) / 2, rel=1e-3)


@given(st.integers(0, 1000))
def test_points_keep_their_order_and_go_round_once(sliding, seed):
    arcs = sliding.arcs_at(np.random.default_rng(seed).normal(0, 0.02, (4, 33)))[0]
    assert np.diff(arcs).min() > 0 and np.ptp(arcs, axis=1).max() < 1 + 1e-12
