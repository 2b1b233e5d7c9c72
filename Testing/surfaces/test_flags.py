import pytest

from ShapeCorrespondenceLib.surfaces.flags import FitLimits, limit_of_folds, remarks

LIMITS = FitLimits(misfit=0.3, folds=0.01)


@pytest.mark.parametrize(
    ("misfit", "folds", "present", "cause"),
    [
        (0.5, 0.2, 0.3, "template_misfit"),
        (0.1, 0.2, 0.3, "template_barely_present"),
        (0.1, 0.2, 1, "mesh_folds"),
    ],
)
def test_a_doubtful_fit_is_flagged_for_its_gravest_cause(misfit, folds, present, cause):
    (issue,) = remarks(misfit, folds, present, 0, LIMITS)
    assert issue.flag and issue.code == cause


def test_a_specimen_with_a_quarter_missing_is_not_in_doubt():
    (issue,) = remarks(0.1, 0.001, 0.75, 0, LIMITS)
    assert not issue.flag and (issue.code, issue["share"]) == ("part_missing", 0.25)


def test_a_cap_is_flagged_unless_the_fit_continues_past_it():
    squashed, continued = (remarks(0.1, 0, present, 0.04, LIMITS)[0] for present in (0.96, 0.75))
    assert squashed.flag and not continued.flag


def test_folds_are_judged_against_the_cohort_but_a_tangle_never_passes():
    assert 0.002 < limit_of_folds([0, 0, 0, 0.002, 0.05], "fitted") < 0.05
    assert limit_of_folds([0.06, 0.07, 0.08], "fitted") > 0.08
    assert limit_of_folds([0.45, 0.5, 0.5], "fitted") < 0.45
