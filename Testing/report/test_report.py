import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from ShapeCorrespondenceLib.report.methods import describe_methods
from ShapeCorrespondenceLib.report.page import write_report
from ShapeCorrespondenceLib.stats.design.plan import Request
from ShapeCorrespondenceLib.study.analysis.apply import score_subjects
from ShapeCorrespondenceLib.study.analysis.group_test import run_test
from ShapeCorrespondenceLib.study.results import Results
from Testing.stats.cohorts import bump_on, cohort, ellipse, ellipsoid, normals_of
from Testing.study.known_results import known_results

ODD = "</script><b>{{7*7}}</b>"
GROUP = np.arange(16) % 2


@pytest.fixture(scope="module")
def tab():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "chrome"))), None)
    if path is None:
        pytest.skip("No chromium on PATH, so the report is not opened in a browser")
    with sync_playwright() as playwright:
        # Without a graphics card, WebGL runs in software only on request.
        chromium = playwright.chromium
        yield chromium.launch(executable_path=path, args=["--enable-unsafe-swiftshader"]).new_page()


@pytest.fixture
def show(tab):
    """Open a folder's report, and afterwards check that it logged no error and fetched nothing."""
    problems = []
    tab.on("pageerror", lambda error: problems.append(error))
    tab.on("console", lambda line: line.type == "error" and problems.append(line.text))
    tab.on("request", lambda ask: ask.is_navigation_request() or problems.append(ask.url))

    def opened(results):
        tab.goto(write_report(results).as_uri())
        return tab

    yield opened
    assert not problems


def a_run(folder, shape):
    points = cohort(shape, 16, smooth=0.05, heights=2 * np.outer(GROUP, bump_on(shape)))
    columns = {"group": np.where(GROUP, "<i>ill</i>", "<a>control"), "age": ["", *range(50, 65)]}
    rows = {"status": ["check"] + ["ok"] * 15, "message": [f"{ODD}: Look <u>here"] + [""] * 15}
    ids = [ODD, *(f"<s>{number}" for number in range(15))]
    results = known_results(folder, shape, points, columns, ids=ids, rows=rows)
    run_test(results, Request("group", "group", permutations=199))
    return results


@pytest.mark.parametrize("shape", [ellipsoid(), ellipse()], ids=["surface", "contour"])
def test_a_slider_moves_the_shape_and_the_family_wise_map_is_shown(show, tmp_path, shape):
    results = a_run(tmp_path, shape)
    page, drawn = show(results), "document.getElementById('{}').data.at(-1)"
    assert page.evaluate(drawn.format("model") + ".x") == pytest.approx(
        results.model.mean_[:, 0], abs=0.01
    )
    before = page.locator("#model").screenshot()
    page.locator("input[type=range]").first.fill("2")
    moved = page.evaluate(drawn.format("model") + ".x")
    assert moved == pytest.approx(results.model.instance([2])[:, 0], abs=0.01)
    assert page.locator("#model").screenshot() != before

    colours = drawn.format("map") + (".intensity" if shape.kind == "surface" else ".marker.color")
    maps = run_test(results, Request("group", "group", permutations=199)).maps()
    assert page.evaluate(colours) == pytest.approx(maps["effect_significant"], abs=0.001)
    page.select_option("#threshold", "")
    assert page.evaluate(colours) == pytest.approx(maps["effect"], abs=0.001)


def test_a_persons_rate_is_drawn_and_a_diffuse_effect_opens_everywhere(show, tmp_path):
    shape, rows = ellipse(), np.arange(24)
    along = np.cross(normals_of(shape), [0, 0, 1]) * np.sin(np.arange(64) * np.pi / 8)[:, None]
    points = cohort(shape, 24, smooth=0, posed=False) + np.multiply.outer(rows % 3 / 5, along)
    results = known_results(tmp_path, shape, points, {"person": rows // 3, "years": rows % 3})
    test = run_test(results, Request("years", "years", permutations=199))
    page, colours = show(results), "document.getElementById('map').data.at(-1).marker.color"
    assert page.evaluate(colours) == pytest.approx(test.maps()["effect"], abs=0.001)
    page.select_option("#contrast", label="5's own rate (mm a year)")
    assert page.evaluate(colours) == pytest.approx(test.rates()["5"], abs=0.001)
    assert "24 scans of 8 people" in page.locator("#methods").inner_text()


def test_users_text_stays_text(show, tmp_path):
    page = show(a_run(tmp_path, ellipse()))
    assert (
        page.locator("#subjects tbody tr").first.inner_text().startswith(f"{ODD}\tcheck\tLook <u>")
    )
    assert page.locator("#scores .legendtext").all_text_contents() == ["<a>control", "<i>ill</i>"]
    assert "<i>ill</i> - <a>control" in page.locator("#map .cbtitle").text_content()
    assert not page.locator("b, i, s, u").count()
    page.select_option("#colour", label="By age")
    assert page.locator("#scores .cbtitle").text_content() == "age"


def test_new_subjects_are_shown_furthest_first(show, tmp_path):
    shape = ellipse()
    frozen = known_results(tmp_path / "run", shape, cohort(shape, 20))
    points = cohort(shape, 3, 1, heights=np.outer([0, 6, 0], bump_on(shape)), sizes=[1, 1, 10])
    score_subjects(frozen, known_results(tmp_path / "new", shape, points, command="apply"))
    page = show(Results(tmp_path / "new"))
    assert "Beyond the 95% limit" in page.locator("#subjects tbody tr").nth(1).inner_text()
    assert page.locator("#newcomer option").all_text_contents() == ["s0001", "s0000"]


@pytest.mark.parametrize(("count", "status"), [(1, "ok"), (2, "check")])
def test_a_run_with_hardly_a_model_still_has_a_report(show, tmp_path, count, status):
    results = known_results(tmp_path, ellipse(), cohort(ellipse(), count), rows={"status": status})
    assert show(results).locator("#subjects tbody tr").count() == count


def test_lengths_without_a_scale_are_never_called_millimetres(show, tmp_path):
    page = show(known_results(tmp_path, ellipse(), cohort(ellipse(), 2), unit=None))
    titles = page.locator(".xtitle, .ytitle, th").all_text_contents()
    assert "x (file units)" in titles
    assert not [title for title in titles if "mm" in title]


@pytest.mark.parametrize(
    ("shape", "method", "names", "cited"),
    [
        (ellipse(), "mdl", ["tip"], ["Davies", "Gower"]),
        (ellipse(), "guided", ["tip"], ["Davies", "Gower", "Ward"]),
        (ellipse(), "joint", [], ["Davies", "Gower"]),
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
