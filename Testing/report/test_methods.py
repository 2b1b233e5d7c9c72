import pytest

from ShapeCorrespondenceLib.report.methods import describe_methods
from ShapeCorrespondenceLib.study.analysis.stored_test import stored_analyses
from Testing.figures.runs import a_run
from Testing.stats.cohorts import cohort, ellipse, ellipsoid
from Testing.study.known_results import known_results


@pytest.mark.parametrize(
    ("shape", "method", "names", "cited"),
    [
        (ellipse(), "mdl", ["tip"], ["Davies", "Gower"]),
        (ellipse(), "guided", ["tip"], ["Davies", "Gower", "Ward"]),
        (ellipse(), "joint", [], ["Davies", "Gower", "Srivastava"]),
        (ellipsoid(), "fitted", [], ["Gower", "Lüthi"]),
        (ellipsoid(), "mrf", [], ["Gower", "Paulsen"]),
    ],
)
def test_the_methods_cite_only_what_was_done(tmp_path, shape, method, names, cited):
    info = {"settings": {"method": method}, "landmark_names": names}
    text, references = describe_methods(
        known_results(tmp_path, shape, cohort(shape, 3), **info), []
    )
    assert [reference.split()[0].rstrip(",") for reference in references] == cited
    assert "permut" not in text
    assert "spline" not in text
    assert "s0000" not in text


def test_what_tests_share_is_said_once(tmp_path):
    results = a_run(tmp_path, ellipse())
    text, references = describe_methods(results, stored_analyses(results, "test"))
    assert "effect of group on size and shape, adjusted for height (19 subjects); and of" in text
    assert text.count("wild bootstrap") == text.count("family-wise") == 1
    assert all(f"{x.split()[0]}" in text and x.endswith(".") for x in references)
