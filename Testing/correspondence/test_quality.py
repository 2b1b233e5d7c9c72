from dataclasses import replace

import numpy as np
import pytest

from ShapeCorrespondenceLib.core.issues import Issue
from ShapeCorrespondenceLib.correspondence import cohort
from ShapeCorrespondenceLib.correspondence.quality import isolation
from ShapeCorrespondenceLib.geometry.contour import Contour
from ShapeCorrespondenceLib.geometry.landmarks import Landmarks
from ShapeCorrespondenceLib.samples.specimen import Specimen
from ShapeCorrespondenceLib.work.workers import Workers
from Testing.methods import train
from Testing.outlines import blobs, flags, run, subjects

FINGERS = ("thumb", "index", "middle", "ring", "little")


def hand(seed, spread, example=False):
    """An open outline from wrist to wrist, with its fingers `spread` radians apart."""
    random = np.random.default_rng(seed)
    angles = np.pi / 2 + spread * (2 - np.arange(5) + random.normal(0, 0.1, 5)) + [0.5, 0, 0, 0, 0]
    bases = np.array([-42 + 40j, -30 + 85j, -10 + 92j, 10 + 90j, 30 + 82j])
    lengths = np.array([55, 70, 78, 72, 55]) * random.normal(1, 0.04, 5)
    tips, cap = bases + lengths * np.exp(1j * angles), np.exp(1j * np.linspace(1.57, -1.57, 9))
    fingers = [
        np.r_[base + 8j * way, tip + 8 * way * (cap - 1), base - 8j * way]
        for base, tip, way in zip(bases, tips, np.exp(1j * angles), strict=True)
    ]
    path = np.concatenate([[-30], *fingers, [40 + 40j, 30]])
    marks = Landmarks(FINGERS, np.c_[tips.real, tips.imag])
    return Specimen(f"h{seed:02}", Contour(np.c_[path.real, path.imag], False), marks, example)


def test_a_few_hands_with_the_fingers_together_are_variation():
    hands = [hand(seed, 0.01 if seed >= 14 else 0.3, seed in (0, 1, 2, 14)) for seed in range(17)]
    fits = run(hands)[1]
    assert not flags(fits)
    for one in hands[14:]:
        assert np.abs(fits[one.id].placement.landmarks.points - one.truth.points).max() < 4


@pytest.mark.parametrize(("broken", "cut", "flagged"), [(None, 1, 1), (False, 1, 0), (True, 0, 1)])
def test_an_outline_that_was_cut_off_is_flagged_unless_it_is_said_to_be_whole(broken, cut, flagged):
    *whole, last = blobs(5)
    points = last.shape.points[last.shape.points[:, 1] > (-60 if cut else -99)]
    found = flags(run([*whole, replace(last, shape=Contour(points))], b04={"broken": broken})[1])
    assert [(id, x.code) for id, x in found.items()] == [("b04", "outline_cut")] * flagged


@pytest.mark.parametrize(("size", "alone"), [(1.2, False), (2, True)])
def test_size_sets_a_subject_apart_only_far_beyond_what_people_vary(size, alone):
    random = np.random.default_rng(0)
    points = random.normal(size=(50, 3)) + random.normal(0, 0.01, (8, 50, 3))
    points *= np.r_[random.normal(1, 0.02, 7), size][:, None, None]
    ratios = isolation(points, np.arange(8))[1]
    assert (ratios > 1.7).tolist() == [False] * 7 + [alone]


def test_a_persons_other_scans_do_not_make_their_shape_usual():
    random = np.random.default_rng(0)
    points = random.normal(size=(50, 3)) + random.normal(0, 0.01, (11, 50, 3))
    points[8:, :10] += 0.5
    assert (isolation(points, np.arange(11))[1][8:] < 1.7).all()
    assert (isolation(points, np.arange(11).clip(max=8))[1][8:] > 1.7).all()


def test_a_left_out_subject_loses_exactly_the_landmarks_that_its_flag_names():
    # Judged again without itself among the examples, it could get another verdict.
    *examples, last = subjects(blobs(4, 4))
    points = last.landmarks.points.copy()
    points[3] = last.shape.load().points[260]
    slipped = replace(last, landmarks=last.landmarks.with_points(points))
    flag = Issue.of("landmarks_disagree", names=["ear"], distance=1.0)
    with Workers(jobs=1) as work:
        placed = cohort._place(train(examples), [slipped], {last.id: (flag,)}, work)[1][last.id]
    assert placed.issues == (flag,)
    assert placed.landmarks.taken(placed.landmarks.found).names == ("ear",)
