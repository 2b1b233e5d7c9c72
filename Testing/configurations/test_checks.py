import numpy as np
import pytest

from ShapeCorrespondenceLib import Settings, Study
from ShapeCorrespondenceLib.configurations.cohort import learn
from ShapeCorrespondenceLib.study.reading.cohort import load_cohort
from Testing.configurations.landmark_studies import configurations, tps_study


def outcome(folder, work):
    """The codes of each subject that has any, and those that were reflected."""
    cohort = load_cohort(Study(folder), Settings(), work)
    fits = learn(cohort.subjects, cohort.scheme, work)[1]
    placed = {id: fit.load().placement for id, fit in fits.items()}
    issues = {id: [*cohort.issues[id], *one.issues] for id, one in placed.items()}
    issues |= {id: [issue] for id, issue in work.failures.items()}
    codes = {id: " ".join(x.code for x in own) for id, own in issues.items() if own}
    return codes, [id for id, one in placed.items() if one.mirrored]


@pytest.mark.parametrize("axes", [2, 3])
def test_each_slip_is_named_and_sound_subjects_pass(tmp_path, work, axes):
    points = list(configurations(20, axes))
    points[0][[0, 3]] = points[0][[3, 0]]
    points[1][5:] = points[1][5:][[1, 2, 3, 4, 5, 0]]
    points[2][4] += 14
    points[3] *= 1000
    points[4][:, 0] *= -1
    points[5][1] = np.nan
    points[6][4:9] = np.nan
    points[7][2:] = np.nan
    points[8] = points[8][:-1]
    points[10] = points[9]
    points[11] = np.random.default_rng(0).normal(0, 10, points[11].shape)
    codes, mirrored = outcome(tps_study(tmp_path, points), work)
    assert "stands_alone" in codes.pop("s11")
    assert codes == {
        "s00": "points_swapped",
        "s01": "points_shuffled",
        "s02": "point_stray",
        "s03": "other_units",
        "s04": "reflected",
        "s05": "points_estimated",
        "s06": "points_mostly_missing",
        "s07": "points_too_few",
        "s08": "points_miscounted",
        "s10": "points_identical",
    }
    assert set(mirrored) - {"s11"} == {"s04"}


def test_declared_sides_are_reflected_unless_they_were_already(tmp_path, work):
    points, sides = configurations(9), ["left", "left", "right"] * 3
    assert outcome(tps_study(tmp_path / "a", points, side=sides), work) == ({}, [])
    points[2::3, :, 1] *= -1
    rights = ["s02", "s05", "s08"]
    assert outcome(tps_study(tmp_path / "b", points, side=sides), work) == ({}, rights)
    sides[0] = "right"
    codes, _ = outcome(tps_study(tmp_path / "c", points, side=sides), work)
    assert codes == {"s00": "wrong_side"}


def test_a_mirror_image_of_a_symmetric_structure_is_in_doubt(tmp_path, work):
    points = configurations(8)
    points[3, :, 0] *= -1
    (tps_study(tmp_path, points) / "pairs.csv").write_text("left,right\n1,2\n")
    assert outcome(tmp_path, work)[0] == {"s03": "points_mirrored"}


def test_nobody_needs_to_be_complete(tmp_path, work):
    points = configurations(11, 3)
    lacking = np.where(np.eye(11, dtype=bool)[..., None], np.nan, points)
    cohort = load_cohort(Study(tps_study(tmp_path, lacking)), Settings(), work)
    fits = learn(cohort.subjects, cohort.scheme, work)[1]
    filled = np.array([fit.load().shape.points for fit in fits.values()]) * [-1, -1, 1]
    assert np.abs(filled - points).max() < 2
