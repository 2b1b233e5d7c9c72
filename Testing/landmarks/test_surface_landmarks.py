from dataclasses import replace

import numpy as np
import pytest

from ShapeCorrespondenceLib.core.scan import Scan
from ShapeCorrespondenceLib.correspondence.cohort import paint
from ShapeCorrespondenceLib.errors import ShapeCorrespondenceError
from ShapeCorrespondenceLib.geometry.arrays import norms, unit
from ShapeCorrespondenceLib.geometry.closest import Locator
from ShapeCorrespondenceLib.geometry.image import Image
from ShapeCorrespondenceLib.geometry.landmarks import Landmarks
from ShapeCorrespondenceLib.work.archive import Lazy
from Testing.io.figures import pebble
from Testing.knobs import AXES, HEIGHTS, cut, knobbly, posed, sphere
from Testing.methods import codes, place, stored, train

NAMES = tuple("abcde")
# The shapes' RMS radius is about 13, and their knobs wander by about 2.
CLOSE = 0.6


def subject(seed, given=(), *, side=None, **pose):
    surface, tips = posed(*knobbly(seed), seed, **pose)
    points = np.where(np.isin(NAMES, list(given))[:, None], tips, np.nan)
    return Scan(f"s{seed}", Lazy.of(surface), Landmarks(NAMES, points), side=side), tips


@pytest.fixture(scope="module")
def detector():
    """From a left and two rights, of which only the left says so."""
    examples = [subject(0, NAMES, mirror=True, side="left"), subject(1, NAMES), subject(2, NAMES)]
    return train([example for example, _ in examples])


@pytest.mark.parametrize(("mirror", "scale"), [(False, 1), (True, 0.001)])
def test_landmarks_are_found_on_the_surface_within_their_radius(detector, mirror, scale):
    one, tips = subject(10, mirror=mirror, scale=scale)
    placement = place(detector, one)
    found = placement.landmarks
    errors = norms(found.points - tips)
    assert placement.mirrored == mirror and not placement.flagged and found.found.all()
    assert errors.max() < CLOSE * scale and found.radius90.max() < 3 * CLOSE * scale
    assert (errors < found.radius90).sum() >= 4
    assert Locator(one.shape.load()).closest(found.points).distances.max() < 1e-9 * scale


def without_knob(seed, row):
    """A subject on which one knob is worn flat, and the tips that it had."""
    surface, tips = knobbly(seed)
    near = np.exp(-(norms(sphere().points - unit(tips[row] / AXES)) ** 2) / 0.07)
    worn = surface.with_points(surface.points / (1 + HEIGHTS[row] * near[:, None]))
    return Scan("worn", Lazy.of(worn), Landmarks.missing(NAMES)), tips


def blind(detector):
    """The detector, with no knowledge of how well its examples fit each other."""
    return replace(detector, atlases=replace(detector.atlases, misfit=np.nan))


def test_a_landmark_whose_knob_is_absent_gets_a_wider_radius(detector):
    worn = without_knob(10, 1)[0]
    growth = np.divide(*(place(x, worn).landmarks.radius90 for x in (detector, blind(detector))))
    assert growth.argmax() == 1 and growth[1] > 2


def test_a_landmark_may_lie_further_off_where_its_knob_is_absent(detector):
    worn, tips = without_knob(10, 1)
    tips[1:2] = Locator(worn.shape.load()).closest(tips[1:2] + np.array([12, 0, 0])).points
    marked = replace(worn, landmarks=Landmarks(NAMES, tips))
    assert not codes(place(detector, marked))
    assert codes(place(blind(detector), marked)) == ["landmarks_disagree"]


def test_placed_landmarks_stay_where_they_are(detector):
    one, tips = subject(11, "ac")
    found = place(detector, one).landmarks
    assert found.found.tolist() == [False, True, False, True, True]
    assert (found.points[[0, 2]] == tips[[0, 2]]).all()


def test_one_example_is_enough():
    one, tips = subject(10)
    found = place(train([subject(1, NAMES)[0]]), one).landmarks
    assert norms(found.points - tips).max() < CLOSE and (found.radius90 > 0).all()


def test_examples_may_each_have_only_some_landmarks():
    detector = train([subject(1, "ab")[0], subject(2, "bcd")[0]])
    one, tips = subject(10)
    found = place(detector, one).landmarks
    assert [summary.examples for summary in detector.summaries] == [1, 2, 1, 1, 0]
    assert norms(found.points - tips)[:4].max() < CLOSE and not found.present[4]


def test_a_landmark_that_only_the_image_shows_is_found_by_intensity():
    grid = np.diag([1.0, 1, 1, 1])
    grid[:3, 3] = -24
    voxels = np.moveaxis(np.indices((49, 49, 49))[::-1], 0, -1) - 24.0
    surface = knobbly(0)[0]

    def spotted(angle, given):
        direction = unit(np.array([-0.3 + 0.2 * np.cos(angle), 0.5 + 0.25 * np.sin(angle), -1]))
        spot = direction * AXES
        image = Image(np.exp(-(norms(voxels - spot) ** 2) / 8), grid)
        marks = Landmarks(("spot",), spot[None]) if given else Landmarks.missing(("spot",))
        return Scan(f"s{angle}", Lazy.of(surface), marks, Lazy.of(image)), spot

    detector = train([spotted(angle, True)[0] for angle in (0, 1.6, 3.1, 4.7)])
    one, spot = spotted(0.8, False)
    assert detector.summaries[0].features[0].startswith("intensity")
    assert norms(place(detector, one).landmarks.points - spot)[0] < 1


def test_another_structure_is_flagged(detector):
    surface = sphere().with_points(sphere().points.clip(-0.4, 0.4) * AXES * [2, 1, 0.5])
    box = Scan("box", Lazy.of(surface), Landmarks.missing(NAMES))
    assert codes(place(detector, box))[0] == "poor_fit"


def test_a_declared_side_is_obeyed_and_flagged_if_the_shape_contradicts_it(detector):
    placement = place(detector, subject(10, side="left")[0])
    assert placement.mirrored
    assert any(issue.code == "wrong_side" for issue in placement.issues)


def test_chance_asymmetries_do_not_reflect_a_symmetric_cohort():
    def twin(seed, given):
        surface, tips = posed(*knobbly(seed, symmetric=True), seed)
        marks = Landmarks(NAMES, tips) if given else Landmarks.missing(NAMES)
        return Scan(f"s{seed}", Lazy.of(surface), marks)

    detector = train([twin(seed, True) for seed in range(3)])
    assert not any(place(detector, twin(seed, False)).mirrored for seed in (11, 15, 16))


def test_a_tie_between_poses_goes_to_the_way_the_shapes_lie_or_else_is_flagged():
    egg, tips = sphere().with_points(sphere().points * AXES), np.diag(AXES)
    example = Scan("egg", Lazy.of(egg), Landmarks(NAMES[:3], tips))
    detector = train([example])
    other = sphere(2000).with_points(sphere(2000).points * AXES * [-1.05, -1, 1])
    lying = place(detector, Scan("lying", Lazy.of(other)))
    turned = place(detector, Scan("turned", Lazy.of(posed(other, tips, 1)[0])))
    assert not lying.issues and norms(lying.landmarks.points - tips * [1.05, 1, 1]).max() < CLOSE
    assert codes(turned) == ["pose_in_doubt"]


def test_a_mirror_image_of_a_nearly_symmetric_shape_is_reflected_or_flagged():
    examples = [Scan(f"s{i}", Lazy.of(pebble(i)[0]), pebble(i)[1]) for i in range(3)]
    surface = pebble(6)[0]
    left = surface.with_points(surface.points * [-1, 1, 1]).turned_inside_out()
    placement = place(train(examples), Scan("left", Lazy.of(left)))
    assert placement.mirrored or "side_in_doubt" in codes(placement)


def test_a_landmark_on_a_missing_part_is_an_estimate(detector):
    surface, tips = knobbly(10)
    placement = place(detector, Scan("broken", Lazy.of(cut(surface, 8))))
    (issue,) = placement.issues
    errors, radii = norms(placement.landmarks.points - tips), placement.landmarks.radius90
    assert issue.code == "landmarks_estimated" and issue["names"] == ("a",) and not issue.flag
    assert errors[1:].max() < CLOSE and errors[0] < radii[0]


def test_painted_scores_peak_at_the_landmarks(detector, work):
    one, tips = subject(10)
    scores = paint(detector, one, work)
    assert scores.min() == 0 and (scores.max(axis=1) == 1).all()
    assert norms(one.shape.load().points[scores.argmax(axis=1)] - tips).max() < 2 * CLOSE


def test_stored_detector_places_the_same_and_holds_no_ids(detector, tmp_path):
    again, one = stored(detector, tmp_path), subject(10)[0]
    first, second = (place(each, one).landmarks.points for each in (detector, again))
    assert (first == second).all()
    assert b'"s1"' not in (tmp_path / "stored.npz").read_bytes()


def test_nothing_is_learned_from_untrusted_subjects():
    with pytest.raises(ShapeCorrespondenceError, match="No sound subject"):
        train([replace(subject(1, NAMES)[0], trusted=False)])
