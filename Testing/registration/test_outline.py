import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ShapeCorrespondenceLib.geometry.contour import Contour
from ShapeCorrespondenceLib.registration.contour.outline import (
    Outline,
    apart,
    arcs_through,
    constrain,
    even_arcs,
)
from Testing.outlines import blobs

SHAPE = blobs(1)[0].shape
ARCS = st.lists(st.floats(0, 1), min_size=1, max_size=8).map(np.array)


@given(st.integers(0, 299), st.sampled_from([1, -1]))
def test_the_standard_form_ignores_the_start_and_the_direction(start, direction):
    listed = Contour(np.roll(SHAPE.points, start, axis=0)[::direction])
    np.testing.assert_allclose(Outline.of(listed).samples, Outline.of(SHAPE).samples, atol=1e-9)


@given(ARCS, st.booleans())
def test_locating_an_arc_gives_it_back(arcs, mirrored):
    outline = Outline.of(SHAPE).oriented(mirrored, backwards=False)
    np.testing.assert_allclose(outline.lift(outline.flat(arcs)), outline.world(arcs), atol=1e-9)
    assert apart(outline.locate(outline.world(arcs)), arcs, True) == pytest.approx(0, abs=1e-6)


@given(ARCS, st.booleans())
def test_arcs_through_any_anchors_stay_in_order(anchors, closed):
    arcs = arcs_through(anchors, 32, closed)
    assert np.diff(arcs).min() > 0.005 and np.ptp(arcs) <= 1


@given(ARCS, st.integers(0, 1000), st.booleans())
def test_constraining_keeps_the_order_whatever_the_targets(sources, seed, closed):
    targets = np.random.default_rng(seed).uniform(size=len(sources))
    moved = constrain(even_arcs(32, closed), sources, targets, closed)
    assert np.diff(moved).min() >= -1e-12 and np.ptp(moved) <= 1 + 1e-12
