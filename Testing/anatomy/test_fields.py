import numpy as np
import pytest
from numpy.testing import assert_allclose
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkIOLegacy import vtkPolyDataWriter

import ShapeCorrespondenceLib as sc
from ShapeCorrespondenceLib.core.fit import Fit, Placement
from ShapeCorrespondenceLib.core.scan import Scan
from ShapeCorrespondenceLib.core.structures import joined_fit, joined_scan
from ShapeCorrespondenceLib.correspondence.fields import take_fields
from ShapeCorrespondenceLib.geometry.arrays import norms
from ShapeCorrespondenceLib.geometry.masks import shape_of_mask
from ShapeCorrespondenceLib.geometry.polydata import to_polydata
from ShapeCorrespondenceLib.io.shapes import read_shape_file, write_shape
from ShapeCorrespondenceLib.samples.joint import GAP, PATCH, WALL, joint
from ShapeCorrespondenceLib.work.archive import Lazy
from Testing import joints
from Testing.meshes import sphere

NOWHERE = Placement(sc.Landmarks.missing(), False, {"reconstruction_rms": 0})


def taken(shapes, names, depth=0.0, image=None):
    """The fields at each shape's own points, by structure."""
    fits = {x: Fit(own, np.ones(len(own.points), bool), NOWHERE) for x, own in shapes.items()}
    image = image and Lazy.of(image)
    scan = joined_scan({x: Scan("s", Lazy.of(own), image=image) for x, own in shapes.items()})
    fields = take_fields(joined_fit(fits), scan, names, depth)
    ends = np.cumsum([len(own.points) for own in shapes.values()])[:-1]
    return {
        x: dict(zip(shapes, np.split(own.values, ends), strict=True)) for x, own in fields.items()
    }


def test_thickness_and_gap_of_a_shell_are_within_a_quarter_of_a_voxel():
    radii = norms(np.moveaxis(np.indices((36,) * 3), 0, -1) - [17.3, 17.6, 17.4])
    masks = {"core": radii < 8.2, "shell": (radii > 11.5) & (radii < 15.2)}
    shapes = {x: shape_of_mask(sc.Image(own, np.eye(4))).shape for x, own in masks.items()}
    fields = taken(shapes, ["thickness", "gap"])
    assert np.abs(fields["thickness"]["shell"] - 3.7).mean() < 0.25
    assert np.abs(fields["gap"]["core"] - 3.3).mean() < 0.25
    assert np.median(fields["thickness"]["core"]) == pytest.approx(16.4, abs=0.25)


def test_the_sample_has_its_thin_patch_and_no_long_rays_from_its_rim():
    patient = joint(2)[1]
    shapes = {
        x: shape_of_mask(sc.Image(y.values > 0, y.to_world)).shape for x, y in patient.shape.items()
    }
    fields = taken(dict(sorted(shapes.items())), ["thickness", "gap"])
    walls, socket = fields["thickness"]["socket"], shapes["socket"].points
    centre = norms(socket - patient.truth.ordered([PATCH]).points) < 1.5
    assert walls[centre].mean() == pytest.approx(WALL - 2, abs=0.35)
    assert np.quantile(walls[patient.curves[0].distances(socket) < 1], 0.8) < 1.2 * WALL
    assert np.quantile(fields["gap"]["socket"], 0.1) == pytest.approx(GAP, abs=0.25)


def test_values_on_outlines_in_any_plane():
    def circle(radius, x):
        turns = np.linspace(0, 2 * np.pi, 200, endpoint=False)
        return sc.Contour(
            np.column_stack([0 * turns, x + radius * np.cos(turns), 20 - radius * np.sin(turns)])
        )

    shapes = {"large": circle(10, 15), "small": circle(4, 27)}
    ramp = sc.Image(np.tile(np.arange(29.0)[:, None], (40, 1, 1)), np.eye(4))
    fields = taken(shapes, ["thickness", "gap", "intensity"], 2, ramp)
    large, small = (own.points for own in shapes.values())
    assert_allclose(fields["thickness"]["large"], 20, atol=0.1)
    assert_allclose(fields["gap"]["small"], norms(small - [0, 15, 20]) - 10, atol=0.01)
    assert_allclose(fields["intensity"]["large"], 15 + 0.8 * (large[:, 1] - 15), atol=0.01)
    # This is beyond the image.
    assert np.isnan(taken(shapes, ["intensity"], -2, ramp)["intensity"]["small"][0])


@pytest.mark.parametrize("name", ["a.vtp", "a.ply", "text.vtk", "binary.vtk"])
def test_a_meshs_own_arrays_follow_its_repair(tmp_path, name):
    mesh, path = sphere(200), tmp_path / name
    mesh = sc.Surface(np.vstack([[9, 9, 9], mesh.points]), mesh.triangles + 1)
    arrays = {"Height": mesh.points[:, 2], "label": (mesh.points[:, 2] > 0).astype(np.uint8) + 3}
    if name.endswith(".vtk"):
        data, writer = to_polydata(mesh), vtkPolyDataWriter()
        for key, values in (arrays | {"normals": mesh.normals}).items():
            array = numpy_to_vtk(values, deep=True)
            array.SetName(key)
            data.GetPointData().AddArray(array)
        data.GetPointData().SetActiveScalars("Height")
        writer.SetInputData(data)
        writer.SetFileName(str(path))
        writer.SetFileType(1 + (name == "binary.vtk"))
        writer.Write()
    else:
        write_shape(path, mesh, arrays)
    file = read_shape_file(path, arrays=["height"])
    heights = file.repaired.shape.points[:, 2]
    assert (set(file.array_names), file.labels.names) == ({"Height", "label"}, ("3", "4"))
    assert_allclose(file.arrays["height"], heights, atol=1e-4)
    assert list(file.labels.values) == list(heights > 0)


def test_fields_are_written_tested_and_applied(tmp_path):
    for row in range(8):
        for name, outline in joints.joint(row, 5.0 * row).items():
            values = {"density": np.full(120, 100.0 + 20 * (row % 2) + row)} if row else {}
            write_shape(tmp_path / "study/shapes" / name / f"s{row}.vtp", outline, values)
    rows = "".join(f"s{row},{'ab'[row % 2]},cm\n" for row in range(8))
    (tmp_path / "study/subjects.csv").write_text(f"id,group,units\n{rows}")
    settings = sc.Settings(points=32, fields=["Gap", "density"])
    results = sc.run(tmp_path / "study", tmp_path / "out", settings, jobs=1)
    assert results.subjects.at["s0", "issues"] == "field_lacking"
    assert_allclose(results.sample.fields["gap"].values[1], 10 * results.scalars("s1")["gap"], 1e-5)
    test = sc.group_test(results, "group", "group", on="density", structure="ball", permutations=99)
    assert_allclose(test.maps()["effect"], np.full(32, 20), atol=1e-3)
    assert sc.group_test(results, "group", "group", on="pose", permutations=99).p > 0.05
    new = sc.apply(results, sc.Study(tmp_path / "study").only(["s3"]), tmp_path / "new", jobs=1)
    assert_allclose(new.scalars("s3")["density"], 123)
    for name, cause in (("dens", "gap, density"), ("intensity", "no subject has a grey image")):
        with pytest.raises(sc.ShapeCorrespondenceError, match=cause):
            sc.run(tmp_path / "study", tmp_path / name, sc.Settings(fields=name), jobs=1)
