import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ShapeCorrespondenceLib.contours.outline import (
    Outline,
    apart,
    even_places,
    places_through,
    pull,
)
from ShapeCorrespondenceLib.geometry.contour import Contour

from .cohorts import blobs

SHAPE = blobs(1)[0].shape
PLACES = st.lists(st.floats(0, 1), min_size=1, max_size=8).map(np.array)


@given(st.integers(0, 299), st.sampled_from([1, -1]))
def test_the_standard_form_ignores_the_start_and_the_direction(start, direction):
    listed = Contour(np.roll(SHAPE.points, start, axis=0)[::direction])
    np.testing.assert_allclose(Outline.of(listed).samples, Outline.of(SHAPE).samples, atol=1e-9)


@given(PLACES, st.booleans())
def test_locating_a_place_gives_it_back(places, mirrored):
    outline = Outline.of(SHAPE).oriented(mirrored, backwards=False)
    np.testing.assert_allclose(outline.lift(outline.flat(places)), outline.world(places), atol=1e-9)
    assert apart(outline.locate(outline.world(places)), places, True) == pytest.approx(0, abs=1e-6)


@given(PLACES, st.booleans())
def test_places_through_any_anchors_stay_in_order(anchors, closed):
    places = places_through(anchors, 32, closed)
    assert np.diff(places).min() > 0.005 and np.ptp(places) <= 1


@given(PLACES, st.integers(0, 1000), st.booleans())
def test_pulling_keeps_the_order_whatever_the_targets(sources, seed, closed):
    targets = np.random.default_rng(seed).uniform(size=len(sources))
    run = pull(even_places(32, closed), sources, targets, closed)
    assert np.diff(run).min() >= -1e-12 and np.ptp(run) <= 1 + 1e-12
