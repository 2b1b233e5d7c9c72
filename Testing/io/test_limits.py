"""A file past a limit is refused before the parser or library that would load it is called."""

import struct
import tracemalloc

import pytest
from openpyxl import Workbook
from PIL import Image

from ShapeCorrespondenceLib import limits
from ShapeCorrespondenceLib.errors import ShapeCorrespondenceError
from ShapeCorrespondenceLib.io import meshes
from ShapeCorrespondenceLib.io.formats import pictures, through_itk, through_vtk
from ShapeCorrespondenceLib.io.landmarks import read_landmarks
from ShapeCorrespondenceLib.io.shapes import read_shape
from ShapeCorrespondenceLib.io.tables import read_cells

from .figures import MESH_FORMS, ball, same_surface, save_image, save_mesh, save_text, sphere


def loading(*_):
    pytest.fail("The file was loaded")


@pytest.fixture
def lower(monkeypatch):
    return lambda what, limit: monkeypatch.setitem(limits.LIMITS, what, (limit, "Make it smaller"))


def test_an_stl_of_41_million_faces_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(through_vtk, "_read", loading)
    with (path := tmp_path / "a.stl").open("wb") as file:
        file.write(bytes(80) + struct.pack("<I", 41_000_000))
        file.seek(84 + 50 * 41_000_000 - 1)
        file.write(b"\0")
    tracemalloc.start()
    with pytest.raises(ShapeCorrespondenceError, match="41,000,000 faces, and the limit is 40,"):
        read_shape(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    path.unlink()
    assert peak < 50e6


@pytest.mark.parametrize(
    ("form", "what"),
    # An STL file does not say how many of its corners are the same vertex.
    [(form, "faces") for form in MESH_FORMS]
    + [(form, "vertices") for form in MESH_FORMS if form[0] != ".stl"],
    ids=str,
)
def test_a_mesh_is_counted_before_it_is_parsed(tmp_path, monkeypatch, lower, form, what):
    path = save_mesh(tmp_path / f"a{form[0]}", sphere(30), *form[1:])
    monkeypatch.setattr(meshes, "_OWN_PARSERS", dict.fromkeys(meshes._OWN_PARSERS, loading))
    monkeypatch.setattr(through_vtk, "_read", loading)
    lower(what, {"vertices": 29, "faces": 55}[what])
    with pytest.raises(ShapeCorrespondenceError, match=f"{what}, and the limit is"):
        read_shape(path)


def test_a_corner_that_facets_share_counts_as_one_vertex(tmp_path, lower):
    lower("vertices", 30)
    assert same_surface(read_shape(save_mesh(tmp_path / "a.stl", sphere(30))), sphere(30))


@pytest.mark.parametrize("end", [".nrrd", ".nhdr", ".nii", ".nii.gz", ".mha", ".mhd"])
def test_a_volume_is_neither_copied_nor_loaded(tmp_path, monkeypatch, lower, end):
    path = save_image(tmp_path / "Cráneos" / f"a{end}", ball(size=128))
    monkeypatch.setattr(through_itk.shutil, "copyfile", loading)
    monkeypatch.setattr(through_itk.sitk.ImageFileReader, "Execute", loading)
    lower("voxels", 1000)
    with pytest.raises(ShapeCorrespondenceError, match="2,097,152 voxels"):
        read_shape(path)


def test_no_page_of_a_stack_is_loaded(tmp_path, monkeypatch, lower):
    page = Image.new("L", (10, 10))
    page.save(tmp_path / "a.tif", save_all=True, append_images=[page, page])
    monkeypatch.setattr(pictures, "_values", loading)
    lower("voxels", 250)
    with pytest.raises(ShapeCorrespondenceError, match="300 voxels"):
        read_shape(tmp_path / "a.tif")


@pytest.mark.parametrize(
    ("name", "read", "what"),
    [
        ("a.csv", read_cells, "subjects"),
        ("a.csv", read_shape, "outline points"),
        ("a.pts", read_landmarks, "landmarks"),
        ("a.fcsv", read_landmarks, "landmarks"),
    ],
)
def test_reading_rows_stops_soon_after_the_limit(tmp_path, lower, name, read, what):
    lower(what, 10)
    with pytest.raises(ShapeCorrespondenceError, match=f"more {what} than the limit of 10"):
        read(save_text(tmp_path / name, "a,1,2,3\n" * 2000))


@pytest.mark.parametrize("what", ["subjects", "bytes of text", "bytes in a workbook"])
def test_a_workbook_has_limits_too(tmp_path, lower, what):
    book = Workbook()
    for row in range(1100):
        book.active.append([row or "id"])
    book.save(tmp_path / "a.xlsx")
    lower(what, 10)
    with pytest.raises(ShapeCorrespondenceError, match=f"more {what} than|{what}, and the limit"):
        read_cells(tmp_path / "a.xlsx")
