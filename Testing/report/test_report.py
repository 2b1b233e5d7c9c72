import re
import shutil
from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

import ShapeCorrespondenceLib as sc
from ShapeCorrespondenceLib.report import subjects
from ShapeCorrespondenceLib.report.page import write_report
from ShapeCorrespondenceLib.stats.design.plan import Request
from ShapeCorrespondenceLib.study.analysis.apply import score_subjects
from ShapeCorrespondenceLib.study.analysis.group_test import run_test
from ShapeCorrespondenceLib.study.analysis.stored_test import stored_analyses
from ShapeCorrespondenceLib.study.results import Results
from Testing.configurations.landmark_studies import SLIDERS, configurations, tps_study
from Testing.figures.runs import IDS, NAMES, ODD, a_run
from Testing.stats.cohorts import bump_on, cohort, ellipse, ellipsoid, normals_of
from Testing.study.known_results import known_results

SCREEN = {"width": 1100, "height": 800}


@pytest.fixture(scope="module")
def tab():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "chrome"))), None)
    if path is None:
        pytest.skip("No chromium on PATH, so the report is not opened in a browser")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-3d-apis"])
        yield browser.new_page(viewport=SCREEN)


@pytest.fixture
def show(tab):
    """Open a folder's report, and afterwards check that it logged no error and fetched nothing."""
    problems = []
    tab.on("pageerror", lambda error: problems.append(error))
    tab.on("console", lambda line: line.type == "error" and problems.append(line.text))
    tab.on("request", lambda ask: ask.url[:5] in ("file:", "blob:") or problems.append(ask.url))

    def opened(results):
        # A page that is open already only forgets its choices, which is far quicker.
        if not tab.url.startswith(results.folder.as_uri()):
            tab.goto(write_report(results).as_uri())
        tab.evaluate(
            "location.hash && choose(Object.fromEntries([...chosen()].map(([x]) => [x, null])))"
        )
        return tab

    yield opened
    assert not problems


@pytest.fixture(scope="module", params=[ellipsoid(), ellipse()], ids=["surface", "contour"])
def run(request, tmp_path_factory):
    return a_run(tmp_path_factory.mktemp("run"), request.param)


def drawn(page, viewer, what):
    return page.evaluate(f"[...byId('{viewer}').viewer.{what}]")


def hover(page, viewer, point):
    """Put the mouse on a point, in the side that faces it best, and read the tip."""
    x, y = page.evaluate(
        """([id, i]) => {
          const { panes, scene } = byId(id).viewer;
          const facing = (pane) => dot(pane.axes[2], pointAt(scene.shape.normals, i));
          const pane = panes.reduce((a, b) => (facing(b) > facing(a) ? b : a));
          return [pane.left + pane.at[3 * i], pane.top + pane.at[3 * i + 1]];
        }""",
        [viewer, int(point)],
    )
    page.locator(f"#{viewer} canvas").hover(position={"x": x, "y": y})
    return page.locator(f"#{viewer} .tip").text_content()


def is_whole(page, viewer):
    return page.evaluate(
        f"""byId('{viewer}').viewer.panes.every(({{ at, width, height }}) =>
          at.every((x, i) => i % 3 === 2 || (x > 0 && x < [width, height][i % 3])))"""
    )


def saved(page, button):
    with page.expect_download() as download:
        button.click()
    image = Image.open(BytesIO(download.value.path().read_bytes())).convert("L")
    return download.value.suggested_filename, np.asarray(image)


def test_hovering_reads_the_effect_whether_or_not_it_is_significant(show, run):
    page, maps = show(run), stored_analyses(run, "test")[0].maps()
    effect, p = maps["effect"], maps["p_fwe"]
    for point in (effect.argmax(), np.abs(effect * (p > 0.05)).argmax()):
        tip = hover(page, "map", point)
        number, value, read = re.match(r"Point (\d+): (\S+) mm; .* p = ([\d.]+)", tip).groups()
        assert int(number) == point
        assert (float(value), float(read)) == pytest.approx((effect[point], p[point]), rel=0.05)
        assert ("not significant" in tip) == (p[point] > 0.05)
    assert drawn(page, "map", "scene.significant") == (p <= 0.05).tolist()
    assert "out of sight" not in page.locator("#shown").text_content()


def test_menus_and_figures_agree_after_back(show, run):
    def state():
        menu = page.locator("#test option:checked").text_content()
        assert menu == page.locator("#test-title").text_content()
        assert page.locator("#map canvas").get_attribute("aria-label").startswith(menu)
        return menu, page.input_value("#threshold"), max(drawn(page, "map", "scene.values"))

    page = show(run)
    first = state()
    page.locator("#overview a").nth(1).click()
    page.select_option("#threshold", "fdr")
    second = state()
    assert second[:2] == ("The effect of height on size and shape, adjusted for group", "fdr")
    # The slope is 10 mm for a metre.
    assert second[2] == pytest.approx(1, abs=0.2)
    assert "per increase of 0.1 in height" in page.locator("#tests article").nth(1).inner_text()
    page.goto("about:blank")
    page.go_back()
    assert state() == second
    page.go_back()
    page.wait_for_function("byId('test').selectedIndex === 0")
    assert state() == first


def test_saved_images_are_titled_and_wide_enough_to_print(show, run):
    page = show(run)
    for button, name in (
        (page.locator("#map").get_by_text("Save image"), "The-effect-of-group-on-size"),
        (page.locator("#scores [data-title='Save image']"), "Size-and-shape-scores"),
    ):
        file, grey = saved(page, button)
        assert file.startswith(name)
        assert grey.shape[1] == 2550
        assert (grey[:150] < 100).sum() > 1000
        assert (grey[300:-300] < 230).mean() > 0.002


def test_any_subject_opens_with_its_problem_and_its_landmarks(show, run):
    page = show(run)
    assert page.locator("#subject-message").text_content() == "Its landmarks far lie <u>here"
    assert page.locator("#subject-marks .doubtful").all_text_contents() == ["far: placed; in doubt"]
    page.locator("#subjects tbody a").nth(5).click()
    assert page.locator("#subject-title").text_content() == f"{IDS[5]} ok"
    points = np.reshape(drawn(page, "subject-shape", "scene.shape.points"), (-1, 3))
    marks = drawn(page, "subject-shape", "scene.marks.map(({ name, point }) => [name, point])")
    assert tuple(name for name, _ in marks) == NAMES
    own = run.landmarks(IDS[5]).points[:, None] - run.shape(IDS[5]).points
    shown = np.array([point for _, point in marks])[:, None] - points
    assert np.linalg.norm(shown, axis=2) == pytest.approx(np.linalg.norm(own, axis=2), abs=0.01)


def test_one_landmark_is_shown_on_every_subject(show, run):
    page = show(run)
    page.select_option("#landmark", NAMES[1])
    assert len(drawn(page, "landmark-shape", "panes[0].marks")) == len(IDS)
    assert page.locator("#gallery canvas").count() == len(IDS)
    text = (picture := page.locator("#gallery button").last).text_content()
    picture.click()
    assert text.startswith(page.input_value("#subject"))


def test_a_slider_moves_the_shape_and_nothing_crops_it(show, run):
    page = show(run)
    page.locator("input[type=range]").first.fill("3")
    points = np.reshape(drawn(page, "model", "scene.shape.points"), (-1, 3))
    wanted = run.model.instance([3])
    assert points[:, : wanted.shape[1]] == pytest.approx(wanted, abs=0.01)
    page.locator("#model canvas").press("ArrowRight")
    assert drawn(page, "model", "panes[0].at") != (
        before := page.evaluate(
            "byId('model').viewer.reset(), [...byId('model').viewer.panes[0].at]"
        )
    )
    for key in "+++":
        page.locator("#model canvas").press(key)
    assert not is_whole(page, "model")
    page.locator("#model").get_by_text("Reset view").click()
    assert drawn(page, "model", "panes[0].at") == before
    page.set_viewport_size({"width": 360, "height": 640})
    page.wait_for_function("byId('model').viewer.width < 360 && document.body.scrollWidth <= 360")
    assert all(is_whole(page, viewer) for viewer in ("model", "map", "subject-shape"))
    page.set_viewport_size(SCREEN)
    page.wait_for_function("byId('model').viewer.width > 360")


def test_users_text_stays_text_and_nine_levels_can_be_coloured(show, run):
    page = show(run)
    assert page.locator("#subjects tbody a").first.text_content() == ODD
    assert page.locator("#scores .legendtext").all_text_contents() == ["<a>control", "<i>ill</i>"]
    assert not page.locator("b, i, s, u").count()
    page.select_option("#colour", "site")
    assert page.locator("#scores .legendtext").count() == 9
    page.select_option("#colour", "age")
    assert page.locator("#scores .cbtitle").text_content() == "age"


def test_printing_draws_every_map(show, run):
    page = show(run)
    # Subject, two maps, model and landmark, besides the close-ups.
    assert page.pdf().count(b"/Subtype /Image") >= 5 + len(IDS) // 2
    assert page.locator(".printed canvas").count() == 2


def test_a_persons_rate_is_drawn_and_a_diffuse_effect_opens_in_full_colour(show, tmp_path):
    shape, rows = ellipse(), np.arange(24)
    along = np.cross(normals_of(shape), [0, 0, 1]) * np.sin(np.arange(64) * np.pi / 8)[:, None]
    points = cohort(shape, 24, smooth=0, posed=False) + np.multiply.outer(rows % 3 / 5, along)
    results = known_results(tmp_path, shape, points, {"person": rows // 3, "years": rows % 3})
    test = run_test(results, Request("years", "years", permutations=199))
    page = show(results)
    assert page.input_value("#threshold") == "none"
    assert drawn(page, "map", "scene.values") == pytest.approx(test.maps()["effect"], abs=0.001)
    page.select_option("#contrast", "5's own rate")
    assert drawn(page, "map", "scene.values") == pytest.approx(test.rates()["5"], abs=0.001)
    assert "24 scans of 8 people" in page.locator("#methods").inner_text()


def test_new_subjects_are_shown_furthest_first(show, tmp_path):
    shape = ellipse()
    frozen = known_results(tmp_path / "run", shape, cohort(shape, 20))
    points = cohort(shape, 3, 1, heights=np.outer([0, 6, 0], bump_on(shape)), sizes=[1, 1, 10])
    score_subjects(frozen, known_results(tmp_path / "new", shape, points, command="apply"))
    page = show(new := Results(tmp_path / "new"))
    assert "Beyond the 95% limit" in page.locator("#subjects tbody tr").nth(1).inner_text()
    assert page.locator("#subject option").all_text_contents() == ["s0002", "s0001", "s0000"]
    page.click("#next")
    listed = new.subjects.loc[new.ids, "mode_1"].tolist()
    assert page.evaluate("byId('scores').data.at(-1).x") == pytest.approx(listed, abs=0.001)
    scores = new.scalars("s0001")["standard_score"]
    assert drawn(page, "subject-shape", "scene.values") == pytest.approx(scores, abs=0.01)


def test_landmarks_alone_have_named_dots_and_an_anova_table(show, tmp_path):
    points = configurations(axes=3, shift=(0, 3, 0))
    results = sc.run(tps_study(tmp_path / "in", points, sliders=SLIDERS), tmp_path / "out", jobs=1)
    sc.group_test(results, "group", "group", permutations=199)
    table = sc.anova(results, "group + log(centroid_size)", permutations=199).tables()["anova"]
    accuracy = sc.classify(results, "group").summary["accuracy"]
    page = show(results)
    assert hover(page, "map", 2).startswith("3: ")
    assert "file units" in page.locator("#map .tip").text_content()
    assert "mm" not in page.locator("#subjects thead").text_content()
    page.select_option("#test", index=1)
    cells = page.locator("#tests article:not(.other) tbody tr").first.locator("td")
    assert float(cells.nth(2).text_content()) == pytest.approx(table["r2"][0], rel=0.01)
    assert page.locator("#plot-1 .scatterlayer .point").count() == 2 * len(points)
    page.select_option("#test", "classifications/group")
    assert f"{accuracy:.0%} correct" in page.locator("#overview tr.current").text_content()
    assert page.locator("#plot-2 .scatterlayer .point").count() == len(points)


@pytest.mark.parametrize(("count", "status"), [(1, "ok"), (2, "check")])
def test_a_run_with_hardly_a_model_still_shows_its_subjects(show, tmp_path, count, status):
    results = known_results(tmp_path, ellipse(), cohort(ellipse(), count), rows={"status": status})
    assert len(drawn(show(results), "subject-shape", "scene.shape.points")) == 3 * 64


@pytest.mark.parametrize("shape", [ellipsoid(1500), ellipse(1500)], ids=["surface", "contour"])
def test_a_large_cohort_is_thinned_to_its_budget(tmp_path, monkeypatch, shape):
    results = known_results(tmp_path, shape, cohort(shape, 6, noise=0))
    monkeypatch.setattr(subjects, "BUDGET", 6 * 1000)
    packer = subjects.Packer(y_up=False)
    data = subjects.subject_data(results, results.ids, packer)
    assert sum(len(packer.arrays[fit["offsets"]["at"]]) for fit in data["fits"]) <= 8 * 1000
    rows, coarse = subjects._thinned(results.mean, 333)
    assert data["thinned"] == len(rows) > 250
    assert coarse.weights.sum() == pytest.approx(results.mean.weights.sum(), rel=0.05)
