from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from ShapeCorrespondenceLib.core.issues import Issue
from ShapeCorrespondenceLib.core.scan import Scan
from ShapeCorrespondenceLib.correspondence.cohort import check
from ShapeCorrespondenceLib.geometry.surface import Surface
from ShapeCorrespondenceLib.settings import Settings
from ShapeCorrespondenceLib.work.archive import Lazy
from ShapeCorrespondenceLib.work.workers import Workers
from Testing.meshes import lobed
from Testing.methods import method
from Testing.outlines import blobs


def posed(kind, seed, stretch=1):
    """A scan in its own pose, size and side."""
    outline = blobs(seed + 1)[seed]
    shape, marks = lobed(seed) if kind == "surface" else (outline.shape, outline.truth)
    turn = Rotation.from_rotvec([0, 0, 2 * seed]).as_matrix()
    matrix = turn * [(-1) ** seed, stretch, 1] * (1 + seed / 5)
    shape, marks = (each.with_points(each.points @ matrix.T) for each in (shape, marks))
    shape = shape.turned_inside_out() if isinstance(shape, Surface) and seed % 2 else shape
    return Scan(f"s{seed}", Lazy.of(shape), marks)


@pytest.fixture(scope="module", params=["contour", "surface"])
def examples(request):
    return [posed(request.param, seed) for seed in range(3)]


@pytest.fixture(scope="module")
def issues(tmp_path_factory):
    """The issues of some scans, when one of them has its landmarks at other points."""
    with Workers(jobs=1, cache=tmp_path_factory.mktemp("steps")) as work:

        def found(scans, row=0, points=None):
            marks, scans = scans[row].landmarks, list(scans)
            if points is not None:
                scans[row] = replace(scans[row], landmarks=marks.with_points(points))
            quick = method(scans, Settings(points=300, groupwise=False))
            return {id: own for id, own in check(scans, quick, work).items() if own}

        yield found


def test_sound_examples_have_no_issue(examples, issues):
    assert issues(examples) == {}


@pytest.mark.parametrize(("row", "pair"), [(0, (0, 1)), (1, (1, 3)), (2, (2, 3))])
def test_a_swap_on_any_one_of_three_is_named_there_alone(examples, issues, row, pair):
    marks = examples[row].landmarks
    points = marks.points.copy()
    points[list(pair)] = points[list(pair[::-1])]
    expected = Issue.of("landmarks_swapped", pairs=[[marks.names[at] for at in pair]])
    assert issues(examples, row, points) == {f"s{row}": (expected,)}


@pytest.mark.parametrize("row", range(3))
def test_a_landmark_that_slipped_is_named(examples, issues, row):
    shape, marks = examples[row].shape.load(), examples[row].landmarks
    points, gaps = marks.points.copy(), np.linalg.norm(shape.points - marks.points[3], axis=1)
    points[3] = shape.points[np.abs(gaps - 0.5 * shape.radius).argmin()]
    ((id, (issue,)),) = issues(examples, row, points).items()
    assert (id, issue.code, issue["names"]) == (f"s{row}", "landmarks_disagree", marks.names[3:4])


def test_two_landmarks_on_one_spot_name_the_wrong_one(examples, issues):
    marks = examples[2].landmarks
    points = marks.points[[0, 0, *range(2, len(marks.names))]]
    assert issues(examples, 2, points)["s2"][0]["names"] == marks.names[1:2]


def test_a_list_in_another_order_is_flagged(examples, issues):
    found = issues(examples, 1, np.roll(examples[1].landmarks.points, 1, axis=0))
    assert found == {"s1": (Issue.of("landmarks_shuffled"),)}


def test_an_unusual_shape_with_sound_landmarks_has_no_issue(examples, issues):
    unusual = posed(examples[0].shape.load().kind, 4, stretch=1.5)
    assert issues([*examples, unusual]) == {}
