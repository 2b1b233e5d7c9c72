"""Seeded damage to a file of every format must give a result or our own error, in silence."""

import json
import os
import re
import struct
import tracemalloc
import zlib
from contextlib import suppress

import numpy as np
import pytest
from openpyxl import Workbook

from ShapeCorrespondenceLib import ShapeModel, limits
from ShapeCorrespondenceLib.errors import ShapeCorrespondenceError
from ShapeCorrespondenceLib.geometry.plane import Plane
from ShapeCorrespondenceLib.io.images import read_image
from ShapeCorrespondenceLib.io.landmarks import read_landmarks
from ShapeCorrespondenceLib.io.planes import read_planes, write_planes
from ShapeCorrespondenceLib.io.shapes import read_shape, write_shape
from ShapeCorrespondenceLib.study.study import Study
from ShapeCorrespondenceLib.work import archive

from .figures import MESH_FORMS, ball, leaf, save_image, save_mesh, save_text, sphere
from .test_landmark_files import FILES, markups

pytestmark = pytest.mark.filterwarnings("error")

ROUNDS = int(os.environ.get("SHAPECORR_FUZZ_ROUNDS", "40"))
LIES = [b"0", b"-1", b"1", b"999", b"99999999", b"2000000000", b"1e999", b"nan", b"9" * 30, b""]
SEGMENT = {"Segment0_ID": "a", "Segment0_Layer": "0", "Segment0_LabelValue": "1"}


def damaged(data, random):
    data, start = bytearray(data), int(random.integers(len(data)))
    numbers = list(re.finditer(rb"\d+", data[:3000]))
    match random.integers(5 if numbers else 4):
        case 0:
            del data[start:]
        case 1:
            for place in random.integers(min(len(data), random.choice([360, len(data)])), size=3):
                data[place] = random.integers(256)
        case 2:
            del data[start : start + random.integers(1, 40)]
        case 3:
            data[start:start] = data[start : start + random.integers(1, 80)]
        case _:
            span, lie = numbers[random.integers(len(numbers))].span(), random.integers(len(LIES))
            data = data[: span[0]] + LIES[lie] + data[span[1] :]
    return data


def survives(read, path, capfd):
    read(path)
    sound, random = path.read_bytes(), np.random.default_rng(zlib.crc32(path.name.encode()))
    for _ in range(ROUNDS):
        path.write_bytes(damaged(sound, random))
        with suppress(ShapeCorrespondenceError):
            read(path)
        assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("form", MESH_FORMS, ids=" ".join)
def test_damaged_meshes(tmp_path, capfd, form):
    survives(read_shape, save_mesh(tmp_path / f"a{form[0]}", sphere(30), *form[1:]), capfd)


@pytest.mark.parametrize("end", [".seg.nrrd", ".nhdr", ".nii", ".nii.gz", ".mha", ".mhd"])
@pytest.mark.parametrize("packed", [False, True])
def test_damaged_volumes(tmp_path, capfd, end, packed):
    path = save_image(tmp_path / f"a{end}", ball(3, 8), fields=SEGMENT, useCompression=packed)
    survives(read_shape, path, capfd)


@pytest.mark.parametrize("end", [".png", ".tif", ".bmp", ".jpg"])
@pytest.mark.parametrize("read", [read_shape, read_image])
def test_damaged_pictures(tmp_path, capfd, end, read):
    survives(read, save_image(tmp_path / f"a{end}", ball()[12] * 255, useCompression=True), capfd)


@pytest.mark.parametrize("name", FILES)
def test_damaged_landmarks(tmp_path, capfd, name):
    survives(read_landmarks, save_text(tmp_path / name, FILES[name]), capfd)


def test_damaged_outlines_and_planes(tmp_path, capfd):
    write_shape(tmp_path / "a.csv", leaf()[0])
    survives(read_shape, tmp_path / "a.csv", capfd)
    tps = "LM=1\n1 2\nOUTLINES=1\nPOINTS=4\n0 0\n9 0\n9 5\n1 7\nID=a\nSCALE=0.5\n"
    survives(read_shape, save_text(tmp_path / "a.tps", tps), capfd)
    curve = markups([{"position": row} for row in np.eye(3).tolist()], type="ClosedCurve")
    survives(read_shape, save_text(tmp_path / "a.mrk.json", curve), capfd)
    write_planes(tmp_path / "b.mrk.json", [Plane([1, 2, 3], [0, 3, 4])])
    survives(read_planes, tmp_path / "b.mrk.json", capfd)


def test_damaged_tables(tmp_path, capfd):
    text, book = "id;shape;side;units;age\na;a.ply;L;mm;3,5\nb;b.ply;R;um;1.200\n", Workbook()
    survives(Study, save_text(tmp_path / "a.csv", text), capfd)
    for line in text.splitlines()[:2]:
        book.active.append(line.split(";"))
    book.save(tmp_path / "a.xlsx")
    survives(Study, tmp_path / "a.xlsx", capfd)


def ply_header(count):
    return (
        f"ply\nformat binary_little_endian 1.0\nelement vertex {count}\nproperty float x\n"
        "property float y\nproperty float z\nend_header\n"
    ).encode()


def nrrd_header(size, encoding):
    return (
        f"NRRD0004\ntype: short\ndimension: 3\nsizes: {size} {size} {size}\nendian: little\n"
        f"encoding: {encoding}\n\n"
    ).encode()


@pytest.mark.parametrize(
    ("name", "header", "cause"),
    [
        ("a.ply", ply_header(19_000_000), "less data than its header"),
        ("a.ply", ply_header(10**12), "limit is 20,000,000"),
        ("a.stl", bytes(80) + struct.pack("<I", 2**32 - 1), "less data than its header"),
        ("a.nrrd", nrrd_header(1200, "raw"), "less data than its header"),
        ("a.nrrd", nrrd_header(1200, "gzip"), "less data than its header"),
        ("a.nrrd", nrrd_header(100_000, "raw"), "voxels, and the limit is"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_header_that_claims_too_much_is_refused_before_memory_is_taken(
    tmp_path, name, header, cause
):
    (tmp_path / name).write_bytes(header + bytes(1000))
    tracemalloc.start()
    with pytest.raises(ShapeCorrespondenceError, match=cause):
        read_shape(tmp_path / name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


def test_counts_past_their_limits_are_refused(tmp_path, monkeypatch):
    with pytest.raises(ShapeCorrespondenceError, match="10,001 landmarks, and the limit is 10,000"):
        read_landmarks(save_text(tmp_path / "a.csv", "1.5,2,3\n" * 10_001))
    monkeypatch.setitem(limits.LIMITS, "subjects", (1, "Run a part"))
    with pytest.raises(ShapeCorrespondenceError, match="2 subjects, and the limit is 1"):
        Study(save_text(tmp_path / "b.csv", "1,2\n").parent)


@pytest.mark.parametrize("fault", [TypeError, AttributeError, KeyError, IndexError, ValueError])
def test_a_fault_in_our_code_is_not_blamed_on_the_file(tmp_path, monkeypatch, fault):
    def faulty(*_):
        raise fault("ours")

    mesh = save_mesh(tmp_path / "a.ply", sphere(30))
    ShapeModel().fit(np.random.default_rng(0).normal(size=(4, 9, 3))).save(tmp_path / "model.npz")
    monkeypatch.setattr("ShapeCorrespondenceLib.io.formats.ply.tagged_frame", faulty)
    monkeypatch.setattr("ShapeCorrespondenceLib.work.archive._build", faulty)
    for read, path in [(read_shape, mesh), (ShapeModel.load, tmp_path / "model.npz")]:
        with pytest.raises(fault, match="ours"):
            read(path)


def test_a_wrong_call_of_a_library_is_not_blamed_on_the_file(tmp_path, monkeypatch):
    Workbook().save(tmp_path / "a.xlsx")
    monkeypatch.setattr("openpyxl.load_workbook", lambda file: None)
    with pytest.raises(TypeError, match="read_only"):
        Study(tmp_path / "a.xlsx")


def test_another_stored_thing_is_not_a_shape_model(tmp_path):
    archive.write(tmp_path / "model.npz", {"mean": np.zeros(3)})
    with pytest.raises(ShapeCorrespondenceError, match="is not a shape model"):
        ShapeModel.load(tmp_path / "model.npz")


@pytest.mark.parametrize("value", [None, 1, "a", [1], [[1, 2, 3]], {"a": 1}], ids=str)
@pytest.mark.parametrize("key", ["controlPoints", "coordinateUnits", "center", "normal"])
def test_json_of_another_structure_is_read_or_refused(tmp_path, key, value):
    plane = {"type": "Plane", "center": [1, 2, 3], "normal": [0, 0, 1], key: value}
    path = save_text(tmp_path / "a.mrk.json", json.dumps({"markups": [plane]}))
    with suppress(ShapeCorrespondenceError):
        assert read_planes(path)[0].origin.tolist() == [-1, -2, 3]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("a.nrrd", b"unsigned char", b"x" * 5000), ("a.mha", b"1 0 0 0 1 0 0", b"1 0 0 0 1 0 1e308")],
    ids=["crash", "hang"],
)
def test_a_header_that_would_stop_itk_is_refused(tmp_path, name, old, new):
    path = save_image(tmp_path / name, ball())
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(ShapeCorrespondenceError, match="its header is damaged at"):
        read_shape(path)
