import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import least_squares

from ShapeCorrespondenceLib import (
    Contour,
    Curve,
    Landmarks,
    Settings,
    ShapeCorrespondenceError,
    measure,
    run,
)
from ShapeCorrespondenceLib.geometry.arrays import norms, unit
from ShapeCorrespondenceLib.measurements.figures import fit_sphere
from ShapeCorrespondenceLib.stats.response import choose_response
from Testing.joints import joint, tips, write_joints
from Testing.knobs import cut, knobbly, posed, sphere

BALL = sphere(200)
TURN = np.radians(30)
POINTS = {
    **{"o": (0, 0, 0), "x": (3, 0, 0), "y": (0, 4, 0), "z": (0, 0, 5), "gone": (np.nan,) * 3},
    "Neck tip": (2 * np.cos(TURN), 2 * np.sin(TURN), 2),
}
MARKS = Landmarks(tuple(POINTS), np.array(list(POINTS.values()), float))
KNOWN = {
    "floor": ({"plane": ["o", "x", "y"]}, None),
    "shaft": ({"line": ["o", "z"]}, None),
    "middle": ({"point": ["x", "y"]}, None),
    "span": ({"distance": ["x", "y"]}, 5),
    "reach": ({"distance": ["o", "middle"]}, 2.5),
    "height": ({"distance": ["floor", "z"]}, 5),
    "depth": ({"distance": ["z", "floor"], "along": "floor"}, -5),
    "offset": ({"distance": ["neck  TIP", "shaft"]}, 2),
    "drop": ({"distance": ["z", "x"], "along": "shaft"}, -5),
    "corner": ({"angle": ["x", "o", "y"]}, 90),
    "obtuse": ({"angle": [["Neck tip", "o"], "shaft"]}, 135),
    "rise": ({"angle": [["o", "Neck tip"], "floor"]}, 45),
    "walls": ({"angle": [["o", "z", "x"], ["o", "Neck tip", "z"]]}, 30),
    "version": ({"angle": [["o", "x"], ["o", "Neck tip"]], "about": "shaft"}, 30),
    "retro": ({"angle": [["o", "Neck tip"], ["o", "x"]], "about": "shaft"}, -30),
    "path": ({"length": ["o", "x", "y"]}, 8),
    "share": ({"ratio": ["reach", "span"]}, 0.5),
    "ball": ({"sphere": ["o", "x", "y", "z"]}, None),
    "ring": ({"circle": ["o", "x", "y"]}, None),
    "apart": ({"distance": ["ball", "ring"]}, 2.5),
    "lacking": ({"distance": ["o", "gone"]}, np.nan),
    "straight": ({"angle": [["o", "x", "o"], "floor"]}, np.nan),
}


@given(st.integers(0, 1000), st.booleans())
def test_measurements_are_the_same_in_any_pose_and_on_either_side(seed, left):
    shape, points = posed(BALL, MARKS.points, seed, mirror=left)
    definitions = {name: table for name, (table, _) in KNOWN.items()}
    found = measure(shape, MARKS.with_points(points), definitions=definitions, left=left)
    wanted = {name: value for name, (_, value) in KNOWN.items() if value is not None}
    wanted |= {"ball_diameter": 50**0.5, "ring_diameter": 5}
    del found["volume"], found["area"]
    assert found == pytest.approx(wanted, abs=1e-6, nan_ok=True)


def test_a_turn_about_a_plane_is_that_about_its_normal_on_both_sides():
    definitions = {"t": {"angle": [["o", "x"], ["o", "Neck tip"]], "about": ["o", "x", "y"]}}
    for left in (False, True):
        shape, points = posed(BALL, MARKS.points, 0, mirror=left)
        turn = measure(shape, MARKS.with_points(points), (), definitions, left=left)["t"]
        assert turn == pytest.approx(30)


def test_a_sphere_has_the_least_squared_distances():
    rng = np.random.default_rng(0)
    points = 20 * unit(rng.normal([0, 0, 2], 1, (30, 3))) + rng.normal(500, 1, (30, 3))
    best = least_squares(lambda x: norms(points - x[:3]) - x[3], [500, 500, 500, 20], xtol=1e-14).x
    found = fit_sphere(points, np.ones(30))
    assert [*found.centre, found.diameter / 2] == pytest.approx(best, abs=1e-5)


def test_sizes_agree_with_another_library_and_only_small_holes_leave_a_volume():
    shape = knobbly(0)[0]
    other = trimesh.Trimesh(shape.points, shape.triangles)
    assert measure(shape) == pytest.approx({"volume": other.volume, "area": other.area})
    assert measure(cut(sphere(), 0.98))["volume"] == pytest.approx(4 * np.pi / 3, rel=0.005)
    assert np.isnan(measure(cut(sphere(), 0.5))["volume"])


def test_a_cavity_is_not_part_of_the_volume():
    outer = sphere()
    triangles = np.vstack([outer.triangles, outer.triangles[:, ::-1] + len(outer.points)])
    hollow = type(outer)(np.vstack([outer.points, outer.points / 2]), triangles)
    assert measure(hollow)["volume"] == pytest.approx(7 * np.pi / 6, rel=0.005)


def test_an_outline_has_its_area_and_length_in_any_plane():
    square = np.array([[0, 0, 0], [2, 0, 0], [2, 0, 3], [0, 0, 3.0]]) + 7
    assert measure(Contour(square)) == pytest.approx({"area": 6, "length": 10})
    assert np.isnan(measure(Contour(square, closed=False))["area"])


@pytest.mark.parametrize("way", [1, -1])
def test_a_closed_curve_gives_its_length_and_the_area_and_sphere_of_its_cap(way):
    turns = way * np.linspace(0, 2 * np.pi, 100, endpoint=False)
    ring = np.column_stack([0.8 * np.cos(turns), 0.8 * np.sin(turns), np.full(100, 0.6)])
    definitions = {"head": {"sphere": "cap"}, "neck": {"circle": "cap"}}
    found = measure(sphere(), None, [Curve("cap", ring, True)], definitions)
    wanted = {"cap_length": 1.6 * np.pi, "cap_area": 0.8 * np.pi}
    wanted |= {"head_diameter": 2, "neck_diameter": 1.6}
    assert {name: found[name] for name in wanted} == pytest.approx(wanted, rel=0.01)


def test_structures_are_measured_apart_together_and_across(tmp_path):
    joints = {f"j{seed}": joint(seed, left=seed == 2) for seed in range(4)}
    study = write_joints(tmp_path / "study", joints, examples=4)
    (study / "measurements.toml").write_text('span.distance = ["ball/tip", "socket/tip"]')
    results = run(study, tmp_path / "out", Settings(points=32), jobs=1)
    for name, shapes in joints.items():
        wanted = measure(shapes) | {"span": norms(np.subtract(*tips(shapes).points))}
        assert wanted["ball_length"] == shapes["ball"].length
        assert wanted["area"] == wanted["ball_area"] + wanted["socket_area"]
        assert results.measurements.loc[name].to_dict() == pytest.approx(wanted, rel=1e-5)
    with pytest.raises(ShapeCorrespondenceError, match="no direction"):
        measure(shapes, definitions={"axis": {"line": "ball"}})
    assert choose_response(results.sample, "area", "ball").name == "ball_area"


@pytest.mark.parametrize(
    ("definitions", "cause"),
    [
        ({"m": {"distance": ["o", "neck"]}}, "perhaps it means 'Neck tip'"),
        ({"m": {"distanse": ["o", "x"]}}, "exactly one of distance"),
        ({"m": {"distance": ["o", "x"], "about": "z"}}, "only 'along'"),
        ({"m": {"distance": ["o"]}}, "needs two points"),
        ({"m": {"distance": ["o", 1.5]}}, "name in quotes"),
        ({"m": ["o", "x"]}, "must be a heading"),
        ({"m": {"angle": ["o", "x"]}}, "where a line or a plane belongs"),
        ({"m": {"sphere": ["o", "x", "y"]}}, "4 or more points"),
        ({"m": {"line": []}}, "2 or more points"),
        ({"m": {"area": "o"}}, "closed curves"),
        ({"m": {"ratio": ["o", "volume"]}}, "two sizes"),
        ({"m": {"point": "n"}, "n": {"point": "m"}}, "depends on it"),
        ({"m": {"point": "o"}, "M": {"point": "x"}}, "differs from the others"),
        ({"Volume": {"distance": ["o", "x"]}}, "needs another name"),
    ],
)
def test_a_faulty_definition_is_refused_with_its_cause(definitions, cause):
    with pytest.raises(ShapeCorrespondenceError, match=cause):
        measure(BALL, MARKS, definitions=definitions)
