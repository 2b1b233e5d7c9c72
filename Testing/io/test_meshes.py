import numpy as np
import pytest
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOPLY import vtkPLYReader

from ShapeCorrespondenceLib.errors import ShapeCorrespondenceError
from ShapeCorrespondenceLib.geometry.contour import Contour
from ShapeCorrespondenceLib.geometry.polydata import from_polydata, to_polydata
from ShapeCorrespondenceLib.io.meshes import read_vtp
from ShapeCorrespondenceLib.io.shapes import read_shape, write_shape

from .figures import LPS, MESH_FORMS, leaf, pebble, same_surface, save_mesh, save_text, volume

CORNERS = "0 0 0\n1 0 0\n1 1 0\n0 1 0\n0 0 1\n"
PYRAMID = {
    "a.ply": "ply\nformat ascii 1.0\ncomment {tag}\nelement vertex 5\nproperty float x\n"
    "property float y\nproperty float z\nelement face 5\nproperty list uchar int vertex_index\n"
    f"property uchar red\nend_header\n{CORNERS}"
    "4 3 2 1 0 9\n3 0 1 4 9\n3 1 2 4 9\n3 2 3 4 9\n3 3 0 4 9\n",
    "a.obj": "# {tag}\nmtllib a.mtl\n"
    + "".join(f"v {line} 0.5 0.5 0.5\n" for line in CORNERS.splitlines())
    + "vn 0 0 1\nf 4//1 3//1 2//1 1//1\nf 1//1 2//1 5//1\nf 2//1 3//1 5//1\nf 3//1 4//1 5//1\n"
    "f -2//1 -5//1 -1//1\n",
    "a.vtk": "# vtk DataFile Version 3.0\n{tag}\nASCII\nDATASET POLYDATA\nPOINTS 5 float\n"
    f"{CORNERS}POLYGONS 3 13\n4 3 2 1 0\n3 2 3 4\n3 3 0 4\nTRIANGLE_STRIPS 1 5\n4 0 1 4 2\n"
    "POINT_DATA 5\nSCALARS lines float\nLOOKUP_TABLE default\n1 2 3 4 5\n",
}


@pytest.mark.parametrize("form", MESH_FORMS, ids=" ".join)
def test_every_form_that_vtk_writes_gives_the_same_surface(tmp_path, form):
    surface = pebble()[0]
    (folder := tmp_path / "Cráneos 1").mkdir()
    path = save_mesh(folder / f"a{form[0]}", surface, *form[1:])
    path = path.rename(folder / f"標本{form[0].upper()}")
    assert same_surface(read_shape(path), surface, 1e-3)
    assert len(read_shape(path).points) == len(surface.points)


@pytest.mark.parametrize("name", PYRAMID)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("tag", "sign"), [("SPACE=RAS", 1), ("SPACE=LPS", -1), ("none", -1)])
def test_quads_strips_and_frame_tags_are_read(tmp_path, name, newline, tag, sign):
    text = PYRAMID[name].format(tag=tag).replace("\n", newline)
    surface = read_shape(save_text(tmp_path / name, text))
    assert volume(surface) == pytest.approx(1 / 3)
    assert surface.points.sum(axis=0) == pytest.approx([2 * sign, 2 * sign, 1])


def test_binary_stl_may_start_with_solid_and_carry_a_tag(tmp_path):
    surface = pebble()[0]
    path = save_mesh(tmp_path / "a.stl", surface, "SetFileTypeToBinary")
    path.write_bytes(b"solid SPACE=RAS".ljust(80) + path.read_bytes()[80:])
    assert same_surface(read_shape(path), surface.with_points(surface.points * LPS))


@pytest.mark.parametrize("end", [".vtp", ".ply"])
def test_a_surface_far_from_the_origin_round_trips_exactly(tmp_path, end):
    surface = pebble()[0]
    surface = surface.with_points(surface.points + 1e7)
    write_shape(tmp_path / f"a{end}", surface)
    back = read_shape(tmp_path / f"a{end}")
    assert np.array_equal(back.points, surface.points)
    assert np.array_equal(back.triangles, surface.triangles)


def test_vtk_reads_our_ply_as_lps(tmp_path):
    surface, reader = pebble()[0], vtkPLYReader()
    write_shape(tmp_path / "a.ply", surface, {"a name": surface.weights})
    reader.SetFileName(str(tmp_path / "a.ply"))
    reader.Update()
    assert np.allclose(vtk_to_numpy(reader.GetOutput().GetPoints().GetData()) * LPS, surface.points)
    assert reader.GetComments().GetValue(0) == "SPACE=LPS"


@pytest.mark.parametrize("closed", [True, False])
def test_contours_and_point_arrays_round_trip(tmp_path, closed):
    contour = Contour(leaf()[0].points[:80], closed)
    scalars = {'<b> & "標本"': contour.weights, "valid": contour.weights > 1, "v": contour.points}
    write_shape(tmp_path / "a.vtp", contour, scalars)
    write_shape(tmp_path / "a.csv", contour)
    back, arrays = read_vtp(tmp_path / "a.vtp")
    for shape in (back, read_shape(tmp_path / "a.csv"), from_polydata(to_polydata(contour))):
        assert shape.closed == closed
        assert np.array_equal(shape.points, contour.points)
    assert all(np.array_equal(arrays[name], values) for name, values in scalars.items())


def test_loose_line_segments_are_joined_into_one_contour(tmp_path):
    head = f"# vtk DataFile Version 3.0\n\nASCII\nDATASET POLYDATA\nPOINTS 5 float\n{CORNERS}"
    path = save_text(tmp_path / "a.vtk", head + "LINES 4 12\n2 0 1\n2 3 2\n2 0 3\n2 1 2\n")
    assert (read_shape(path).closed, read_shape(path).length) == (True, 4)
    with pytest.raises(ShapeCorrespondenceError, match="do not join up"):
        read_shape(save_text(path, head + "LINES 2 6\n2 0 1\n2 3 2\n"))


@pytest.mark.parametrize("form", MESH_FORMS, ids=" ".join)
@pytest.mark.parametrize("share", [0, 0.01, 0.3, 0.7, 0.95])
def test_a_truncated_mesh_is_refused_by_name_and_in_silence(tmp_path, capfd, form, share):
    path = save_mesh(tmp_path / f"s07{form[0]}", pebble()[0], *form[1:])
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ShapeCorrespondenceError, match=f"Cannot read {path.name}"):
        read_shape(path)
    assert capfd.readouterr() == ("", "")


def test_a_face_beyond_the_vertices_is_refused(tmp_path):
    with pytest.raises(ShapeCorrespondenceError, match="refers to a vertex beyond"):
        read_shape(save_text(tmp_path / "a.ply", PYRAMID["a.ply"].replace("3 3 0 4", "3 3 0 5")))
