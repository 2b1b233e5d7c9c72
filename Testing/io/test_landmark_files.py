import json

import numpy as np
import pytest

from ShapeCorrespondenceLib.errors import ShapeCorrespondenceError
from ShapeCorrespondenceLib.geometry.landmarks import UNSURE, Landmarks
from ShapeCorrespondenceLib.geometry.plane import Plane
from ShapeCorrespondenceLib.io.landmarks import parse_point_lists, read_landmarks, write_landmarks
from ShapeCorrespondenceLib.io.marks import Marks, describe_point, parse_description
from ShapeCorrespondenceLib.io.planes import read_planes, write_planes
from ShapeCorrespondenceLib.io.shapes import read_shape

from .figures import LPS, save_text

EXPECTED = np.array([[-1.5, 2.25, 3], [np.nan] * 3, [-1040.5, -5, 6]])
FCSV = "# Markups fiducial file version = 5.6\n# CoordinateSystem = {}\n"


def markups(points, **fields):
    return json.dumps({"markups": [{"type": "Fiducial", "controlPoints": points, **fields}]})


def three_points(first, last, **fields):
    stale = {"label": "b", "position": [7, 7, 7], "positionStatus": "missing"}
    return markups(
        [{"label": "a", "position": first}, stale, {"label": "ç", "position": last}], **fields
    )


FILES = {
    "lps.mrk.json": three_points([1.5, -2.25, 3], [1040.5, 5, 6]),
    "ras.json": three_points([-1.5, 2.25, 3], [-1040.5, -5, 6], coordinateSystem="RAS"),
    "um.mrk.json": three_points([1500, -2250, 3000], [1040500, 5000, 6000], coordinateUnits="um"),
    "coded.mrk.json": three_points(
        [0.15, -0.225, 0.3], [104.05, 0.5, 0.6], coordinateUnits=["cm", "UCUM", "centimeter"]
    ),
    "status.fcsv": FCSV.format("LPS") + "1,1.5,-2.25,3,0,0,0,1,1,1,0,a,,\r,2,0\n"
    '2,7,7,7,0,0,0,1,1,1,0,b,,,0,0\n3,1040.5,5,6,0,0,0,1,1,1,0,ç,"x, y",,2,0\n',
    "zero.fcsv": FCSV.format("0") + "1,-1.5,2.25,3,0,0,0,1,1,1,0,a,,\n"
    "2,NA,NA,NA,0,0,0,1,1,1,0,b,,\n3,-1040.5,-5,6,0,0,0,1,1,1,0,ç,,\n",
    "old.fcsv": "# Fiducial List file a\na,-1.5,2.25,3,1,1\nb,nan,0,0,1,1\nç,-1040.5,-5,6,1,1\n",
    "editor.pts": "Version 1.0\n3\na 1.5 -2.25 3\nb 9.999e+03 9999 9999\nç 1040.5 5 6\n",
    "meshlab.pp": '<!DOCTYPE PickedPoints>\n<PickedPoints><point y="-2.25" x="1.5" z="3" name="a"/>'
    '<point x="0" y="0" z="0" active="0" name="b"/><point x="1040.5" y="5" z="6" name="ç"/>'
    "</PickedPoints>",
    "plain.csv": "label,x,y,z\na,1.5,-2.25,3\nb,,,\nç,1040.5,5,6\n",
    "german.csv": "My points\n\nName;Z (mm);X (mm);Y (mm)\n"
    "a;3;1,5;-2,25\n;;;\nb;NA;NA;NA\nç;6;1.040,5;5\n",
    "grouped.csv": 'a,1.5,\N{MINUS SIGN}2.25,3\nb,NA,NA,NA\nç,"1,040.5",5,6\n',
    "slicer.csv": "label,r,a,s,defined\na,-1.5,2.25,3,1\nb,0,0,0,0\nç,-1040.5,-5,6,1\n",
    "r.txt": '"V1" "V2" "V3"\n"a" 1.5 -2.25 3\n"b" NA NA NA\n"ç" 1040.5 5 6\n',
    "r-named.txt": '"x" "y" "z"\n"a" 1.5 -2.25 3\n"b" NA NA NA\n"ç" 1040.5 5 6\n',
    "aligned.txt": "  a     1,5  -2,25  3,0 \n  b  NA  NA  NA\n  ç  1040,5   5,0   6,0\n",
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_every_format_gives_the_same_landmarks(tmp_path, name, encoding, newline):
    landmarks = read_landmarks(
        save_text(tmp_path / name, FILES[name].replace("\n", newline), encoding)
    )
    assert landmarks.names == ("a", "b", "ç")
    assert np.allclose(landmarks.points, EXPECTED, equal_nan=True)


def test_tps_specimens_are_scaled_and_chosen_by_id(tmp_path):
    text = "LM=2\n10 20\n-1 -1\nIMAGE=C:\\scans\\s1.jpg\nID=0\nSCALE=0,5\nlm=2\n1 2\n3 4\nID=s2\n"
    path = save_text(tmp_path / "all.tps", text)
    first = read_landmarks(path, specimen="S1")
    assert np.allclose(first.points, [[-5, -10, 0], [np.nan] * 3], equal_nan=True)
    assert read_landmarks(path, specimen=1).points[1].tolist() == [-3, -4, 0]
    with pytest.raises(ShapeCorrespondenceError, match="holds 2 specimens"):
        read_landmarks(path)


def test_real_files_are_read_as_expected(data):
    for name, facts in json.loads((data / "user-files/expected.json").read_text()).items():
        if "points" not in facts:
            continue
        path = data / "user-files" / name
        points = read_landmarks(path, specimen=0).points
        assert (len(parse_point_lists(path)), len(points)) == (facts["specimens"], facts["points"])
        if written := facts["first_as_written"]:
            assert points[0] == pytest.approx(facts["first_ras"] or [*written, 0][:3] * LPS)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.fcsv", FCSV.format("2") + "1,1,2,3,0,0,0,1,1,1,0,a,,\n", "coordinate system is '2'"),
        ("a.fcsv", FCSV.format("LPS") + "1,1,2,3.1", "line 3 is cut short"),
        ("a.mrk.json", FILES["lps.mrk.json"][:-9], "cut short"),
        ("a.mrk.json", markups([], coordinateUnits="furlong"), "unit 'furlong'"),
        ("a.pts", "Version 1.0\n3\na 1 2 3\nb 4 5 6\n", "states 3 points and holds 2"),
        ("a.tps", "LM=3\n1 2\n3 4\n", "states 3 points and holds 2"),
        ("a.csv", "x,y\n1,5,2,5\n3,5,4,5\n", "more cells than"),
        ("a.csv", "x,y\n1,2\n3,about 4\n", "line 3 has 'about 4'"),
        ("a.csv", "x,y,confidence\n1,2,5\n", "confidence of '' is 5"),
    ],
)
def test_doubtful_files_are_refused_with_the_cause(tmp_path, name, text, cause):
    with pytest.raises(ShapeCorrespondenceError, match=cause):
        read_landmarks(save_text(tmp_path / name, text))


@pytest.mark.parametrize(("unit", "scale"), [("mm", 1), (None, 1), ("um", 0.001), ("cm", 10)])
def test_marks_round_trip(tmp_path, unit, scale):
    written = Landmarks(
        ("=a", "b", "標本"), EXPECTED / 3, [1, 1, 0.4], [1, 0, 0], [0.7, np.nan, np.nan]
    )
    write_landmarks(tmp_path / "a.mrk.json", written, unit)
    back = read_landmarks(tmp_path / "a.mrk.json")
    assert json.loads((tmp_path / "a.mrk.json").read_text())["@schema"].endswith("v1.0.3.json#")
    assert (back.names, back.found.tolist()) == (written.names, [True, False, False])
    assert np.array_equal(back.confidence, written.confidence)
    assert np.array_equal(back.points, written.points * scale, equal_nan=True)
    assert back.radius90[0] == 0.7 * scale


def test_a_found_point_counts_as_placed_once_it_is_moved():
    position = np.array([100 / 3, -2e-5, 7])
    text = describe_point(position, Marks(0.5, True, 1.5), "on the ridge; unsure")
    assert text.startswith("on the ridge; confidence=0.5; found")
    assert parse_description(text, position.astype(np.float32)) == (0.5, True, 1.5)
    assert not parse_description(text, position + 0.01).found
    assert describe_point(position, Marks(), text) == "on the ridge"
    assert parse_description("Unsure: worn", position).confidence == UNSURE


def test_planes_round_trip_and_may_be_three_points(tmp_path):
    planes = [Plane([1, 2, 3], [1, 2, 2]), Plane([0, 0, 9], [0, 0, -1])]
    write_planes(tmp_path / "a.mrk.json", planes)
    for written, back in zip(planes, read_planes(tmp_path / "a.mrk.json"), strict=True):
        assert np.allclose([back.origin, back.normal], [written.origin, written.normal])
    points = [{"position": point} for point in ([1, 0, 0], [1, 1, 0], [1, 0, 1])]
    (plane,) = read_planes(save_text(tmp_path / "b.mrk.json", markups(points, type="Plane")))
    assert plane.heights(np.array([-1, 5, 5])) == 0


def test_a_curve_passes_smoothly_through_its_control_points(tmp_path):
    angles = np.linspace(0, 2 * np.pi, 8, endpoint=False)
    points = [{"position": [np.cos(angle), 4, np.sin(angle)]} for angle in angles]
    contour = read_shape(save_text(tmp_path / "a.mrk.json", markups(points, type="ClosedCurve")))
    assert contour.closed and contour.length == pytest.approx(2 * np.pi, rel=0.005)
    assert not read_shape(save_text(tmp_path / "a.mrk.json", markups(points, type="Curve"))).closed
    with pytest.raises(ShapeCorrespondenceError, match="where a curve is needed"):
        read_shape(save_text(tmp_path / "a.mrk.json", markups(points)))
