import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from pandas import DataFrame
from PIL import Image

import ShapeCorrespondenceLib as sc
from ShapeCorrespondenceLib.study.analysis.stored_test import stored_analyses
from Testing.configurations.landmark_studies import SLIDERS, configurations, tps_study
from Testing.figures.runs import ODD, a_run
from Testing.helpers import shapecorr
from Testing.stats.cohorts import cohort, ellipse, ellipsoid

SMALL = {"dpi": 72, "width": 150}


@pytest.fixture(scope="module")
def surfaces(tmp_path_factory):
    return a_run(tmp_path_factory.mktemp("surfaces"), ellipsoid())


@pytest.fixture(scope="module")
def contours(tmp_path_factory):
    return a_run(tmp_path_factory.mktemp("contours"), ellipse())


@pytest.fixture(scope="module")
def landmarks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("landmarks")
    study = tps_study(folder / "study", configurations(shift=(0, 3, 0)), sliders=SLIDERS)
    sc.run(study, folder / "out", jobs=1)
    sc.group_test(folder / "out", "group", "group", name="group", permutations=199)
    return sc.Results(folder / "out")


def words(figure):
    texts = figure.findobj(lambda artist: hasattr(artist, "get_text"))
    return " | ".join(text.get_text() for text in texts).replace("\n", " ")


@pytest.mark.parametrize("run", ["surfaces", "contours", "landmarks"])
@pytest.mark.parametrize("kind", ["map", "modes", "groups", "landmarks"])
def test_shapes_have_a_title_and_a_scale_bar_in_their_unit(request, run, kind):
    results = request.getfixturevalue(run)
    figure = sc.figure(results, kind, **SMALL, **({"name": "group"} if kind == "map" else {}))
    assert figure.get_label() in words(figure)
    assert f" {results.unit or 'file units'} |" in words(figure) + " |"


def test_the_scale_bar_measures_the_shape(surfaces):
    axes = sc.figure(surfaces, "map", name="group", views="superior", **SMALL).axes[0]
    (bar,), (image,) = axes.lines, axes.images
    length = float(axes.texts[-1].get_text().removesuffix(" mm"))
    left, right, *_ = image.get_extent()
    columns = (image.get_array()[..., 3] > 0).any(axis=0)
    drawn = (right - left) * columns.mean() / np.ptp(bar.get_xdata()) * length
    assert drawn == pytest.approx(np.ptp(surfaces.mean.points[:, 0]), rel=0.01)


def test_a_bump_is_red_on_its_own_side_and_a_hidden_finding_is_counted(surfaces):
    def redness(side):
        figure = sc.figure(surfaces, "map", name="group", views=side, **SMALL)
        red, _, blue, _ = np.asarray(figure.axes[0].images[0].get_array(), int).T
        return (red - blue).max(), words(figure)

    bump = surfaces.mean.points[len(surfaces.mean.points) // 3]
    near, far = ("anterior", "posterior")[:: 1 if bump[1] > 0 else -1]
    assert redness(near)[0] > 100 > 2 * redness(far)[0]
    assert "cannot be seen from these sides" in redness(far)[1]
    assert "cannot be seen" not in words(sc.figure(surfaces, "map", name="group", **SMALL))


def test_a_slope_is_drawn_for_a_step_that_occurs(contours):
    figure = sc.figure(contours, "map", name="height", **SMALL)
    assert "(mm): per increase of 0.1 in height" in words(figure)
    assert figure.axes[1].get_xlim()[1] == pytest.approx(1, abs=0.15)


def test_a_landmarks_arrow_points_the_way_that_it_moves(landmarks):
    (arrows,) = [x for x in sc.figure(landmarks, "map").axes[0].collections if hasattr(x, "U")]
    table = stored_analyses(landmarks, "test")[0].tables()["landmarks"]
    move = table.loc[table["distance"].idxmax(), ["x", "y"]].to_numpy(float)
    drawn = np.array([arrows.U[0], arrows.V[0]])
    assert drawn / np.linalg.norm(drawn) == pytest.approx(move / np.linalg.norm(move))


def test_scores_are_the_models_with_a_hull_for_each_of_nine_groups(contours):
    (axes,) = sc.figure(contours, "scores", by="Site", modes=[2, 1], **SMALL).axes
    drawn = np.vstack([dots.get_offsets() for dots in axes.collections])
    scores = contours.model.scores_[:, [1, 0]] / np.sqrt(64)
    assert np.sort(drawn, axis=0).data == pytest.approx(np.sort(scores, axis=0))
    assert len(axes.patches) == 9
    assert {text.get_text() for text in axes.texts} == set(contours.ids)
    looks = {(*x.get_facecolor()[0], x.get_paths()[0].vertices.tobytes()) for x in axes.collections}
    assert len(looks) == 9


def test_allometry_shows_the_regression_of_a_sample_in_memory(contours):
    found = sc.allometry(contours.sample)
    figure = sc.figure(contours.sample, "allometry", by="none", **SMALL)
    x, y = figure.axes[0].collections[0].get_offsets().data.T
    assert (x, y) == (pytest.approx(found.sizes), pytest.approx(found.scores))
    assert f"explains {found.r2:.1%}" in words(figure)


def test_removing_a_covariate_takes_its_mode_away(contours):
    def first_bar(**options):
        return sc.figure(contours, "variance", **options).axes[0].patches[0].get_height()

    assert first_bar() == pytest.approx(100 * contours.model.explained_variance_ratio_[0])
    assert first_bar(adjust="height + group") < 50 < first_bar()


@pytest.mark.windows
def test_files_are_fit_to_print_and_users_text_stays_text(contours, tmp_path):
    for end in ("png", "pdf", "SVG"):
        sc.figure(contours, "landmarks", tmp_path / "new" / f"a.{end}", subject=ODD, width=90)
    with Image.open(tmp_path / "new/a.png") as image:
        assert (image.width, round(image.info["dpi"][0])) == (pytest.approx(1063, abs=1), 300)
    assert b"/FontFile2" in (tmp_path / "new/a.pdf").read_bytes()
    svg = ElementTree.parse(tmp_path / "new/a.SVG")
    text = " ".join(x.text for x in svg.iterfind(".//{*}text"))
    assert f"Landmarks on {ODD}" in text
    assert "<u>bump" in text
    assert svg.find(".//{*}image") is None


@pytest.mark.windows
def test_a_figure_replaces_only_an_unedited_figure_of_the_same_run(contours, tmp_path):
    sc.figure(contours, "variance", path := tmp_path / "a.svg")
    sc.figure(contours, "variance", path, title="Mine")
    path.write_text(edited := path.read_text("utf-8").replace("Mine", "Edited"), "utf-8")
    with pytest.raises(sc.ShapeCorrespondenceError, match="may hold your own work"):
        sc.figure(contours, "variance", path)
    assert path.read_text("utf-8") == edited


def test_a_map_is_refused_once_its_covariates_are_edited(tmp_path):
    study = tps_study(tmp_path / "study", configurations())
    sc.run(study, tmp_path / "out", jobs=1)
    sc.group_test(tmp_path / "out", "group", "group", permutations=99)
    table = study / "subjects.csv"
    header, *rows = (original := table.read_text()).splitlines()
    table.write_text(
        "\n".join([f"{header},person", *(f"{x},p{n // 2}" for n, x in enumerate(rows))])
    )
    with pytest.raises(sc.ShapeCorrespondenceError, match="person has been edited"):
        sc.figure(tmp_path / "out", "map")
    table.write_text(original.replace(",b", ",renamed"))
    assert "renamed (6)" in words(sc.figure(tmp_path / "out", "scores", labels="none"))
    with pytest.raises(sc.ShapeCorrespondenceError, match="group has been edited"):
        sc.figure(tmp_path / "out", "map")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("map -o a.png", "Give --name with one of: group, height"),
        ("map -o a.jpg", ".png, .pdf or .svg"),
        ("pie -o a.png", "Use one of: map, modes"),
        ("scores -o a.png --subject x", "no use for subject"),
        ("scores -o a.png --modes 1,99", "no mode 99"),
        ("modes -o a.png --modes one", "not a list of modes"),
        ("modes -o a.png --view left", "lie in a plane"),
        ("modes -o a.png --dpi 5000", "from 72 to 1200"),
        ("modes -o a.png --limit nan", "above 0"),
        ("groups -o a.png --by height", "has 19 values"),
        ("groups -o a.png --reference nobody", "<a>control, <i>ill</i>"),
        ("landmarks -o a.png --subject nobody", "No subject called 'nobody'"),
    ],
)
def test_refusals_name_the_remedy(contours, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert message in shapecorr("figure", contours.folder, *arguments.split(), status=2)
    assert not list(tmp_path.iterdir())


def test_drawing_loads_no_window_system_and_no_opengl(surfaces, tmp_path):
    script = (
        "import sys, ShapeCorrespondenceLib as sc;"
        "sc.figure(sys.argv[1], 'modes', sys.argv[2], dpi=72, modes=1);"
        "assert not [x for x in sys.modules if 'pyplot' in x or 'vtkRendering' in x]"
    )
    subprocess.run([sys.executable, "-c", script, surfaces.folder, tmp_path / "a.png"], check=True)


def test_a_classification_is_drawn_from_its_held_out_scores(contours):
    found = sc.classify(contours.sample, "group", adjust="height")
    figure = sc.figure(contours.sample, "classification", name=found, **SMALL)
    drawn = np.vstack([dots.get_offsets() for dots in figure.axes[0].collections[:2]])
    assert np.sort(drawn[:, 0]).data == pytest.approx(
        np.sort(found.tables()["subjects"]["canonical_1"])
    )
    ill = found.tables()["subjects"].groupby("group")["fitted_1"].mean().idxmax() == "<i>ill</i>"
    assert f"{'High' if ill else 'Low'} end, towards <i>ill</i>" in words(
        sc.figure(contours.sample, "axis", name=found, **SMALL)
    )
    with pytest.raises(sc.ShapeCorrespondenceError, match="of a test, and not of a classification"):
        sc.figure(contours.sample, "map", name=found)


def test_asymmetry_has_a_map_for_each_person(contours):
    sample = contours.sample[:18]
    sample.table = sample.table.assign(person=np.arange(18) // 2, side=["left", "right"] * 9)
    found = sc.symmetry(sample, permutations=199)
    figure = sc.figure(sample, "symmetry", name=found, map="person 3", **SMALL)
    assert figure.axes[1].get_xlim()[1] == pytest.approx(np.abs(found.maps()["person: 3"]).max())
    assert "right - left: directional" in words(sc.figure(sample, "symmetry", name=found, **SMALL))


def test_a_fields_mean_counts_each_person_once_and_skips_gaps():
    shape, values = ellipse(), np.repeat([[1.0], [1], [1], [5], [np.nan]], 64, axis=1)
    values[:, 0] = 0
    sample = sc.ShapeSample(
        cohort(shape, 5)[..., :2],
        cells=shape,
        fields={"thickness": sc.Field(values, "length")},
        table=DataFrame({"person": list("aaabc")}),
        unit="mm",
    )
    figure = sc.figure(sample, "field", **SMALL)
    assert (figure.axes[1].get_xlim(), figure.axes[1].get_xlabel()) == (
        (0, 3),
        "Mean thickness (mm)",
    )


def test_a_measurement_has_a_row_for_each_group(landmarks):
    sample = landmarks.sample[:]
    sample.measurements = {"jaw_angle": (dict(zip(sample.ids, range(12), strict=True)), "degrees")}
    (axes,) = sc.figure(sample, "measurement", **SMALL).axes
    assert axes.get_xlabel() == "Jaw angle (degrees)"
    x, y = axes.collections[1].get_offsets().data.T
    assert (x.tolist(), set(y.round())) == ([1, 3, 5, 7, 9, 11], {1})
