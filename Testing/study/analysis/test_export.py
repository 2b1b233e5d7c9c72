import csv

import numpy as np
import pytest

from ShapeCorrespondenceLib.errors import ShapeCorrespondenceError
from ShapeCorrespondenceLib.study.analysis.export import export
from ShapeCorrespondenceLib.study.study import Study
from Testing.stats.cohorts import cohort, ellipse, ellipsoid
from Testing.study.known_results import known_results

pytestmark = pytest.mark.windows

IDS = ["007", "FILM=2", "標本 1", "flagged"]
LPS = np.array([-1, -1, 1])


@pytest.fixture(params=[ellipsoid(50), ellipse()], ids=["surface", "contour"])
def run(request, tmp_path):
    """Results in which the first subject is a mirror image, and the points to expect of them."""
    shape = request.param
    points = cohort(shape, 4)
    own = np.concatenate([points[:1] * [-1, 1, 1], points[1:]])
    rows = {"status": ["ok", "ok", "ok", "check"], "reflected": ["yes", "no", "no", "no"]}
    results = known_results(tmp_path / "out", shape, own, ids=IDS, rows=rows)
    return results, (points * LPS)[:3, :, : 3 if shape.kind == "surface" else 2]


def test_tps_holds_the_models_subjects_on_one_side(run, tmp_path):
    results, expected = run
    (path,) = export(results, "tps", tmp_path / "points.tps")
    lines = path.read_text(encoding="utf-8").splitlines()
    numbers = np.loadtxt(line for line in lines if "=" not in line)
    assert numbers.reshape(expected.shape) == pytest.approx(expected, abs=1e-5)
    assert lines[0] == ("LM3=50" if results.kind == "surface" else "LM=64")
    # geomorph takes any line that holds LM= for the start of a specimen.
    assert [line[3:] for line in lines if line.startswith("ID=")] == ["007", "FILM_2", "標本 1"]


def test_csv_has_a_row_for_each_subject(run, tmp_path):
    results, expected = run
    (path,) = export(results, "csv", tmp_path / "points.csv")
    header, *rows = csv.reader(path.read_text(encoding="utf-8-sig").splitlines())
    assert header[:3] == ["id", "x1", "y1"]
    assert [row[0] for row in rows] == IDS[:3]
    numbers = np.array([row[1:] for row in rows], float)
    assert numbers.reshape(expected.shape) == pytest.approx(expected, abs=1e-5)


def test_particles_are_local_as_given_and_aligned_in_the_world(run, tmp_path):
    results = run[0]
    assert len(export(results, "particles", tmp_path / "particles")) == 6
    local = np.loadtxt(tmp_path / "particles" / "007_local.particles")
    assert local == pytest.approx(results.shape("007").points * LPS)
    world = [np.loadtxt(path) for path in tmp_path.glob("particles/*_world.particles")]
    assert np.mean(world, axis=0) == pytest.approx(results.mean.points * LPS, abs=1e-5)


def test_only_an_earlier_export_is_replaced(run, tmp_path):
    results = run[0]
    assert export(results, "csv", tmp_path / "a.csv") == export(results, "csv", tmp_path / "a.csv")
    with pytest.raises(ShapeCorrespondenceError, match="may hold your own work"):
        export(results, "csv", results.folder / "subjects.csv")
    with pytest.raises(ShapeCorrespondenceError, match="tps, csv, particles"):
        export(results, "nts", tmp_path / "a.nts")


def test_an_export_among_a_study_s_meshes_is_not_taken_for_its_landmarks(tmp_path):
    shape = ellipsoid()
    results = known_results(tmp_path, shape, cohort(shape, 3))
    export(str(tmp_path), "tps", tmp_path / "correspondence" / "points.tps")
    study = Study(tmp_path / "correspondence")
    assert study.ids == results.ids
    assert not any(entry.landmarks for entry in study.entries)
