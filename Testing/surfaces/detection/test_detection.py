from dataclasses import replace

import numpy as np
import pytest

from ShapeCorrespondenceLib.core.scan import Scan
from ShapeCorrespondenceLib.errors import ShapeCorrespondenceError
from ShapeCorrespondenceLib.geometry.arrays import norms, unit
from ShapeCorrespondenceLib.geometry.closest import Locator
from ShapeCorrespondenceLib.geometry.image import Image
from ShapeCorrespondenceLib.geometry.landmarks import Landmarks
from ShapeCorrespondenceLib.settings import Settings
from ShapeCorrespondenceLib.surfaces.detection import jury, learn, paint, place
from ShapeCorrespondenceLib.surfaces.matching.doubts import DOUBTS
from ShapeCorrespondenceLib.work import archive
from ShapeCorrespondenceLib.work.archive import Lazy
from ShapeCorrespondenceLib.work.workers import Workers
from Testing.io.figures import pebble
from Testing.surfaces.matching.knobs import AXES, cut, knobbly, posed, sphere

NAMES = tuple("abcde")
# The shapes' RMS radius is about 13, and their knobs wander by about 2.
CLOSE = 0.6


def subject(seed, given=(), *, side=None, **pose):
    surface, tips = posed(*knobbly(seed), seed, **pose)
    points = np.where(np.isin(NAMES, list(given))[:, None], tips, np.nan)
    return Scan(f"s{seed}", Lazy.of(surface), Landmarks(NAMES, points), side=side), tips


def placed(knowledge, one, work):
    return place(knowledge, [one], work)[one.id].load()


@pytest.fixture(scope="module")
def knowledge():
    """From a left and two rights, of which only the left says so."""
    examples = [subject(0, NAMES, mirror=True, side="left"), subject(1, NAMES), subject(2, NAMES)]
    with Workers(jobs=1) as work:
        return learn([example for example, _ in examples], Settings(), work)


@pytest.mark.parametrize(("mirror", "scale"), [(False, 1), (True, 0.001)])
def test_landmarks_are_found_on_the_surface_within_their_radius(knowledge, work, mirror, scale):
    one, tips = subject(10, mirror=mirror, scale=scale)
    placement = placed(knowledge, one, work)
    found = placement.landmarks
    errors = norms(found.points - tips)
    assert placement.mirrored == mirror and not placement.issues and found.found.all()
    assert errors.max() < CLOSE * scale and found.radius90.max() < 3 * CLOSE * scale
    assert (errors < found.radius90).sum() >= 4
    assert Locator(one.shape.load()).closest(found.points).distances.max() < 1e-9 * scale


def test_placed_landmarks_stay_where_they_are(knowledge, work):
    one, tips = subject(11, "ac")
    found = placed(knowledge, one, work).landmarks
    assert found.found.tolist() == [False, True, False, True, True]
    assert (found.points[[0, 2]] == tips[[0, 2]]).all()


def test_one_example_is_enough(work):
    one, tips = subject(10)
    found = placed(learn([subject(1, NAMES)[0]], Settings(), work), one, work).landmarks
    assert norms(found.points - tips).max() < CLOSE and (found.radius90 > 0).all()


def test_examples_may_each_have_only_some_landmarks(work):
    knowledge = learn([subject(1, "ab")[0], subject(2, "bcd")[0]], Settings(), work)
    one, tips = subject(10)
    found = placed(knowledge, one, work).landmarks
    assert [summary.examples for summary in knowledge.summaries] == [1, 2, 1, 1, 0]
    assert norms(found.points - tips)[:4].max() < CLOSE and not found.present[4]


def test_examples_beyond_the_jury_still_move_the_landmark(work, monkeypatch):
    monkeypatch.setattr(jury, "JURORS", 1)
    surface, tips = knobbly(0)
    # Inside the shape, so that neither a detector nor the surface has a say.
    centres = [[3, 0, 0], [0, 0, 0], [0, 0, 0], [-3, 2, 0]]
    examples = [
        Scan(f"s{at}", Lazy.of(surface), Landmarks((*NAMES, "centre"), np.vstack([tips, centre])))
        for at, centre in enumerate(centres)
    ]
    knowledge = learn(examples, Settings(), work)
    found = placed(knowledge, Scan("new", Lazy.of(surface)), work).landmarks
    assert len(knowledge.jury.models) == 1
    np.testing.assert_allclose(found.points[-1], np.mean(centres, axis=0), atol=0.1)


def test_a_landmark_that_only_the_image_shows_is_found_by_intensity(work):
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

    knowledge = learn([spotted(angle, True)[0] for angle in (0, 1.6, 3.1, 4.7)], Settings(), work)
    one, spot = spotted(0.8, False)
    assert knowledge.summaries[0].features[0].startswith("intensity")
    assert norms(placed(knowledge, one, work).landmarks.points - spot)[0] < 1


def test_another_structure_is_flagged_and_teaches_nothing(knowledge, work):
    surface = sphere().with_points(sphere().points.clip(-0.4, 0.4) * AXES * [2, 1, 0.5])
    box = Scan("box", Lazy.of(surface), Landmarks.missing(NAMES))
    assert any(n.code.startswith("examples_") for n in placed(knowledge, box, work).issues)
    box = replace(box, landmarks=Landmarks(NAMES, surface.points[::500]))
    learned = learn([box, subject(1, NAMES)[0], subject(2, NAMES)[0]], Settings(), work)
    assert learned.summaries[0].examples == 2


def test_a_declared_side_is_obeyed_and_flagged_if_the_shape_contradicts_it(knowledge, work):
    placement = placed(knowledge, subject(10, side="left")[0], work)
    assert knowledge.side == "right" and placement.mirrored
    assert any(issue.code == "wrong_side" for issue in placement.issues)


def test_chance_asymmetries_do_not_reflect_a_symmetric_cohort(work):
    def twin(seed, given):
        surface, tips = posed(*knobbly(seed, symmetric=True), seed)
        marks = Landmarks(NAMES, tips) if given else Landmarks.missing(NAMES)
        return Scan(f"s{seed}", Lazy.of(surface), marks)

    knowledge = learn([twin(seed, True) for seed in range(3)], Settings(), work)
    placements = place(knowledge, [twin(seed, False) for seed in (11, 15, 16)], work)
    assert [each.load().mirrored for each in placements.values()] == [False] * 3


def test_a_tie_between_poses_goes_to_the_way_the_shapes_lie_or_else_is_flagged(work):
    egg, tips = sphere().with_points(sphere().points * AXES), np.diag(AXES)
    example = Scan("egg", Lazy.of(egg), Landmarks(NAMES[:3], tips))
    knowledge = learn([example], Settings(), work)
    other = sphere(2000).with_points(sphere(2000).points * AXES * [-1.05, -1, 1])
    lying = placed(knowledge, Scan("lying", Lazy.of(other)), work)
    turned = placed(knowledge, Scan("turned", Lazy.of(posed(other, tips, 1)[0])), work)
    assert not lying.issues and norms(lying.landmarks.points - tips * [1.05, 1, 1]).max() < CLOSE
    assert turned.issues == (DOUBTS["pose"],)


def test_a_mirror_image_of_a_nearly_symmetric_shape_is_reflected_or_flagged(work):
    examples = [Scan(f"s{i}", Lazy.of(pebble(i)[0]), pebble(i)[1]) for i in range(3)]
    surface = pebble(6)[0]
    left = surface.with_points(surface.points * [-1, 1, 1]).turned_inside_out()
    placement = placed(learn(examples, Settings(), work), Scan("left", Lazy.of(left)), work)
    assert placement.mirrored or DOUBTS["likely side"] in placement.issues


def test_a_landmark_on_a_missing_part_is_an_estimate(knowledge, work):
    surface, tips = knobbly(10)
    placement = placed(knowledge, Scan("broken", Lazy.of(cut(surface, 8))), work)
    (issue,) = placement.issues
    errors, radii = norms(placement.landmarks.points - tips), placement.landmarks.radius90
    assert issue.code == "landmarks_estimated" and issue["names"] == ("a",) and not issue.flag
    assert errors[1:].max() < CLOSE and errors[0] < radii[0]


def test_painted_scores_peak_at_the_landmarks(knowledge, work):
    one, tips = subject(10)
    scores = paint(knowledge, one, work)
    assert scores.min() == 0 and (scores.max(axis=1) == 1).all()
    assert norms(one.shape.load().points[scores.argmax(axis=1)] - tips).max() < 2 * CLOSE


def test_stored_knowledge_places_the_same_and_holds_no_ids(knowledge, work, tmp_path):
    archive.write(tmp_path / "detector.npz", knowledge)
    stored, one = archive.read(tmp_path / "detector.npz"), subject(10)[0]
    first, second = (placed(each, one, work).landmarks.points for each in (knowledge, stored))
    assert (first == second).all()
    assert b'"s1"' not in (tmp_path / "detector.npz").read_bytes()


def test_nothing_is_learned_from_untrusted_subjects(work):
    with pytest.raises(ShapeCorrespondenceError, match="No sound subject"):
        learn([replace(subject(1, NAMES)[0], trusted=False)], Settings(), work)
