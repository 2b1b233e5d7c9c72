import numpy as np
import pytest

from ShapeCorrespondenceLib.geometry.landmarks import Landmarks
from ShapeCorrespondenceLib.study.reading.landmark_names import match_names


def match(*lists, names=None):
    """The common names, each list's places under them, and the issues."""
    given = {}
    for row, text in enumerate(lists):
        labels = text.split(",")
        given[row] = Landmarks(labels, np.arange(len(labels)).repeat(3).reshape(-1, 3))
    matching = match_names(given, names)
    places = [np.nan_to_num(x.points[:, 0], nan=-1).tolist() for x in matching.landmarks.values()]
    return matching.names, places, list(matching.issues.values())


def test_order_case_and_spaces_do_not_matter():
    names, places, issues = match("Apex,left horn,base", " BASE,apex,Left  Horn", "base")
    assert names == ("Apex", "left horn", "base")
    assert places == [[0, 1, 2], [1, 2, 0], [-1, -1, 0]] and not any(issues)


@pytest.mark.parametrize(
    "lists",
    [
        ("F-1,F-2,F-3", "F_2-1,F_2-2,F_2-3", "s07-1,s07-2,s07-3"),
        ("F-1,F-2,F-3", "F-1,F-2,F-3", "F-1,F-3,F-4"),
        ("apex,horn,base", "F-1,F-2,F-3", ",,"),
        ("apex,horn,base", "p,p,p", "1,2,3"),
        (",,", ",,", ",,"),
    ],
)
def test_default_names_are_matched_by_position_and_said_so(lists):
    names, places, issues = match(*lists)
    assert len(names) == 3 and places == [[0, 1, 2]] * 3
    assert issues[-1][0].code == "landmarks_by_position" and not issues[-1][0].flag


@pytest.mark.parametrize("short", ["s3-1,s3-2", ","])
def test_default_names_of_another_count_are_flagged_and_not_used(short):
    _, places, issues = match("s1-1,s1-2,s1-3", "s2-1,s2-2,s2-3", short)
    assert places[-1] == [-1] * 3 and issues[-1][0].flag


@pytest.mark.parametrize("stem", ["LM_", "L", ""])
def test_numbered_names_that_subjects_share_are_names(stem):
    lists = [",".join(stem + digit for digit in digits) for digits in ("123", "321", "24")]
    assert match(*lists)[1] == [[0, 1, 2, -1], [2, 1, 0, -1], [-1, 0, -1, 1]]


def test_a_name_used_twice_is_flagged_unless_everyone_does_so():
    _, places, issues = match("a,b,c", "a,b,c", "a,b,b")
    assert places[-1] == [0, -1, -1] and issues[-1][0].flag
    assert match("a,semi,semi", "a,semi,semi")[0] == ("a", "semi", "semi (2)")


def test_a_slip_in_a_name_is_pointed_out():
    assert match("apex,bregma", "apex,bregma", "apex,bregna")[2][-1][0]["usual"] == "bregma"


def test_given_names_are_kept_exactly():
    names, places, issues = match("B,other", "F-1,F-2", names=("a", "b"))
    assert (names, places) == (("a", "b"), [[-1, 0], [0, 1]]) and "other" in issues[0][0]["names"]
