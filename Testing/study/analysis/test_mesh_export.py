import numpy as np
import pytest
import trimesh

import ShapeCorrespondenceLib as sc
from ShapeCorrespondenceLib.io.meshes import read_vtp
from Testing.stats.cohorts import bump_on, cohort, ellipse, ellipsoid
from Testing.study.known_results import known_results

# The first person has three scans, and a bump that the second lacks.
PERSON, GROUP = [0, 0, 0, 1, 2, 3], ["ill, badly"] * 4 + ["well"] * 2


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    shape = ellipsoid()
    heights = np.outer([2, 2, 2, 0, 0, 0], bump_on(shape))
    points = cohort(shape, 6, noise=0.001, smooth=0, heights=heights)
    columns = {"person": PERSON, "group": GROUP}
    return known_results(tmp_path_factory.mktemp("run"), shape, points, columns)


@pytest.mark.windows
@pytest.mark.parametrize("form", ["ply", "stl", "vtp"])
def test_a_mesh_at_some_scores_is_lps_and_faces_outward(results, tmp_path, form):
    (path,) = sc.export(results, form, tmp_path / f"a.{form}", shape="Mode_1 = 2, mode_3=-1.5")
    wanted = results.mean.with_points(results.model.instance([2, 0, -1.5]))
    shape = read_vtp(path)[0]
    assert shape.points[shape.triangles] == pytest.approx(wanted.points[wanted.triangles], abs=1e-4)
    if form != "vtp":
        mesh = trimesh.load(path)
        assert mesh.volume > 0
        assert mesh.triangles == pytest.approx(
            wanted.points[wanted.triangles] * [-1, -1, 1], abs=1e-4
        )


def test_a_group_mean_counts_each_person_once(results, tmp_path):
    sc.export(results, "vtp", tmp_path / "ill.vtp", shape="Group=ill, badly")
    sc.export(results, "vtp", tmp_path / "well.vtp", shape="group=well")
    ill, well = (read_vtp(tmp_path / f"{x}.vtp")[1]["outward_from_mean"] for x in ("ill", "well"))
    assert (ill - well).max() == pytest.approx(1, abs=0.15)


def test_a_group_mean_keeps_its_own_difference_when_a_covariate_is_removed(tmp_path):
    shape, group, age = ellipse(), np.arange(12) // 6, np.arange(12)
    heights = np.outer(group, bump_on(shape)) + 0.2 * age[:, None]
    points = cohort(shape, 12, noise=0.001, smooth=0, heights=heights)
    results = known_results(tmp_path / "run", shape, points, {"group": group, "age": age})
    for level in "01":
        sc.export(results, "vtp", tmp_path / f"{level}.vtp", shape=f"group={level}", adjust="age")
    first, second = (read_vtp(tmp_path / f"{x}.vtp")[1]["outward_from_mean"] for x in "01")
    assert second - first == pytest.approx(bump_on(shape), abs=0.2)


def test_a_mean_outline_is_written_only_as_vtp(tmp_path):
    results = known_results(tmp_path / "run", ellipse(), cohort(ellipse(), 4))
    sc.export(results, "vtp", tmp_path / "mean.vtp")
    assert read_vtp(tmp_path / "mean.vtp")[0].points == pytest.approx(results.mean.points)
    with pytest.raises(sc.ShapeCorrespondenceError, match="only surfaces"):
        sc.export(results, "stl", tmp_path / "mean.stl")


@pytest.mark.parametrize(
    ("form", "name", "shape", "message"),
    [
        ("ply", "a.stl", None, "End its name with .ply"),
        ("tps", "a.tps", "mean", "written as a mesh"),
        ("ply", "a.ply", "average", "no shape 'average'"),
        ("ply", "a.ply", "mode_0=1", "no mode 0"),
        ("ply", "a.ply", "mode_1=nan", "one score"),
        ("ply", "a.ply", "mode_1=1,mode_1=2", "one score"),
        ("ply", "a.ply", "group=sick", "Use one of: ill, badly, well"),
    ],
)
def test_refusals(results, tmp_path, form, name, shape, message):
    with pytest.raises(sc.ShapeCorrespondenceError, match=message):
        sc.export(results, form, tmp_path / name, shape=shape)
    assert not list(tmp_path.iterdir())
