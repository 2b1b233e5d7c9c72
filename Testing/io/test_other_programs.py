"""Files as other programs write them. Each is generated here, and is also damaged at random."""

import gzip
import json
import struct

import nibabel
import numpy as np
import pydicom
import pytest
import tifffile
import trimesh
from openpyxl import Workbook
from scipy.spatial.transform import Rotation

from ShapeCorrespondenceLib.errors import ShapeCorrespondenceError
from ShapeCorrespondenceLib.io.images import read_image, with_data_file
from ShapeCorrespondenceLib.io.landmarks import read_landmarks
from ShapeCorrespondenceLib.io.segments import read_mask
from ShapeCorrespondenceLib.io.shapes import read_shape, read_shape_file
from ShapeCorrespondenceLib.io.tables import read_cells

from .figures import LPS, ball, leaf, same_surface, save_image, save_text, sphere, volume
from .test_damage import survives

BALL = sphere(30).with_points(sphere(30).points * [9, 6, 4] + [70, -40, 25])
WRITTEN = BALL.points * LPS
OBLIQUE = Rotation.from_rotvec([0.3, -0.5, 0.8]).as_matrix()


def rows(values, start="", end=""):
    return "".join(f"{start}{' '.join(map(str, row))}{end}\n" for row in values.tolist())


def code_of(read, *arguments, **options):
    with pytest.raises(ShapeCorrespondenceError) as refusal:
        read(*arguments, **options)
    return refusal.value.code


def save_off(path):
    counts = f"COFF\n# made by hand\n{len(WRITTEN)} {len(BALL.triangles)} 0\n"
    save_text(path, counts + rows(WRITTEN, end=" 9 9 9 1") + rows(BALL.triangles, "3 ", " 0.5 0 1"))


def save_grid(path):
    count = len(BALL.triangles)
    head = "# vtk DataFile Version 3.0\nball\nASCII\nDATASET UNSTRUCTURED_GRID\n"
    cells = f"CELLS {count} {4 * count}\n{rows(BALL.triangles, '3 ')}CELL_TYPES {count}\n"
    save_text(path, f"{head}POINTS 30 float\n{rows(WRITTEN)}{cells}" + "5\n" * count)


def save_windows_ply(path):
    axes = "".join(f"property float {name}\n" for name in ("x", "y", "z", "nx", "ny"))
    faces = f"element face {len(BALL.triangles)}\nproperty list uchar int vertex_indices\n"
    body = rows(WRITTEN, end=" -1.#IND 1.#QNAN0") + rows(BALL.triangles, "3 ")
    save_text(path, f"ply\nformat ascii 1.0\nelement vertex 30\n{axes}{faces}end_header\n{body}")


def save_mimics_obj(path):
    unit = "# vertex coordinates are measured in units, where 1 unit = 1000.000000 mm\n"
    save_text(path, unit + rows(WRITTEN / 1000, "v ") + rows(BALL.triangles + 1, "f "))


def save_unended_obj(path):
    spare = "v 0 0 0\n" * 5
    save_text(path, (rows(WRITTEN, "v ") + spare + rows(BALL.triangles + 1, "f ")).strip())


def save_gifti(path):
    arrays = {"pointset": BALL.points.astype("f4"), "triangle": BALL.triangles.astype("i4")}
    parts = [nibabel.gifti.GiftiDataArray(values, intent) for intent, values in arrays.items()]
    data = nibabel.GiftiImage(darrays=parts).to_bytes()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)


def save_freesurfer(path):
    centre = np.array([5.0, -7, 11])
    scan = {"head": [2, 0, 20], "valid": "1", "filename": "a", "volume": [256] * 3, "cras": centre}
    scan |= {"voxelsize": [1] * 3, "xras": [-1, 0, 0], "yras": [0, 0, -1], "zras": [0, 1, 0]}
    nibabel.freesurfer.write_geometry(path, BALL.points - centre, BALL.triangles, "test", scan)


def save_gltf(path):
    moved, scene = np.eye(4), trimesh.Scene()
    moved[:3, :3], moved[:3, 3] = OBLIQUE, [1, 2, 3]
    mesh = trimesh.Trimesh((WRITTEN - [1, 2, 3]) @ OBLIQUE, BALL.triangles)
    scene.add_geometry(mesh, transform=moved)
    if path.suffix == ".glb":
        path.write_bytes(scene.export(file_type="glb"))
        return
    for name, data in scene.export(file_type="gltf").items():
        (path if name.endswith(".gltf") else path.parent / name).write_bytes(data)


MESHES = {
    "a.off": save_off,
    "grid.vtk": save_grid,
    "windows.ply": save_windows_ply,
    "mimics.obj": save_mimics_obj,
    "unended.obj": save_unended_obj,
    "a.surf.gii": save_gifti,
    "a.gii.gz": save_gifti,
    "lh.white": save_freesurfer,
    "lh.hippocampus": save_freesurfer,
    "a.glb": save_gltf,
    "a.gltf": save_gltf,
}


@pytest.mark.parametrize("name", MESHES)
def test_every_mesh_is_the_same_surface(tmp_path, capfd, name):
    MESHES[name](tmp_path / name)
    assert same_surface(read_shape(tmp_path / name), BALL, 1e-3)
    survives(read_shape, tmp_path / name, capfd)


def test_gltf_has_no_scale_and_its_buffers_are_inputs(tmp_path):
    save_gltf(tmp_path / "a.gltf")
    assert read_shape_file(tmp_path / "a.gltf").scale is None
    assert sorted(with_data_file(tmp_path / "a.gltf")) == sorted(tmp_path.iterdir())


def test_a_sound_file_that_is_not_read_is_not_called_damaged(tmp_path):
    save_grid(solid := tmp_path / "solid.vtk")
    save_text(solid, solid.read_text().replace("\n5\n", "\n10\n"))
    scan = save_image(tmp_path / "scan.dcm", ball()[12].astype("i2"))
    cloud = save_text(tmp_path / "cloud.obj", rows(WRITTEN, "v "))
    for path in (solid, scan, cloud, save_text(tmp_path / "a.wrl", "#VRML")):
        assert code_of(read_shape, path) == "format_not_read"


def centre_of(mask):
    return (mask.to_world @ [*np.argwhere(mask.values.T).mean(axis=0), 1])[:3]


@pytest.mark.parametrize(
    ("name", "kind", "shear"),
    [
        ("a.mgz", nibabel.MGHImage, 0),
        ("a.mgh", nibabel.MGHImage, 0),
        ("a.nii.gz", nibabel.Nifti1Image, 0.001),
        ("a.nii", nibabel.Nifti1Image, 0.2),
        ("two.nii", nibabel.Nifti2Image, 0),
    ],
)
def test_volumes_lie_on_the_grid_that_they_state(tmp_path, capfd, name, kind, shear):
    to_ras, mask = np.eye(4), ball(3, 10, [3.7, 4.2, 5.4])
    to_ras[:3, :3] = OBLIQUE @ [[0.5, 0, 0], [0, 0.8, 2 * shear], [0, 0, 2]]
    to_ras[:3, 3] = [30, -20, 10]
    nibabel.save(kind(mask.T, to_ras), path := tmp_path / name)
    expected = to_ras @ [*np.argwhere(mask.T).mean(axis=0), 1]
    assert centre_of(read_mask(path)) == pytest.approx(expected[:3], abs=1e-3)
    assert volume(read_shape(path)) == pytest.approx(mask.sum() * 0.8, rel=0.01)
    survives(read_shape, path, capfd)


def test_the_first_of_several_channels_is_the_image(tmp_path):
    values = np.random.default_rng(0).random((5, 6, 7, 4), np.float32)
    nibabel.save(nibabel.Nifti1Image(values, np.eye(4)), tmp_path / "a.nii.gz")
    assert np.array_equal(read_image(tmp_path / "a.nii.gz").values, values[..., 0].T)


def dataset(**values):
    data = pydicom.Dataset()
    data.update(values)
    return data


def save_dicom_seg(path, masks):
    """Pixels are 0.5 mm along a row and 0.8 mm down a column, and slices are 2 mm apart."""
    frames, groups = [], []
    for number, mask in enumerate(masks.values(), 1):
        for k in np.flatnonzero(mask.any(axis=(1, 2)))[::-1]:
            place = dataset(ImagePositionPatient=(OBLIQUE[:, 2] * 2 * k + 7).round(4).tolist())
            owner = dataset(ReferencedSegmentNumber=number)
            groups += [
                dataset(PlanePositionSequence=[place], SegmentIdentificationSequence=[owner])
            ]
            frames.append(mask[k])
    facing = dataset(ImageOrientationPatient=OBLIQUE.T[:2].ravel().round(6).tolist())
    sizes = dataset(PixelSpacing=[0.8, 0.5], SliceThickness=3)
    data = dataset(
        Modality="SEG",
        SegmentationType="BINARY",
        SegmentSequence=[dataset(SegmentNumber=n, SegmentLabel=s) for n, s in enumerate(masks, 1)],
        SharedFunctionalGroupsSequence=[
            dataset(PlaneOrientationSequence=[facing], PixelMeasuresSequence=[sizes])
        ],
        PerFrameFunctionalGroupsSequence=groups,
        NumberOfFrames=len(frames),
        PhotometricInterpretation="MONOCHROME2",
        PixelData=pydicom.pixels.pack_bits(np.array(frames)),
        **dict.fromkeys(("Rows", "Columns"), 11),
        **dict.fromkeys(("SamplesPerPixel", "BitsAllocated", "BitsStored"), 1),
        **dict.fromkeys(("HighBit", "PixelRepresentation"), 0),
        **dict.fromkeys(("SOPClassUID", "SOPInstanceUID"), pydicom.uid.SegmentationStorage),
    )
    data.file_meta = pydicom.FileMetaDataset()
    data.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
    data.save_as(path, enforce_file_format=True)
    return path


def test_dicom_segments_may_overlap_and_leave_out_empty_slices(tmp_path, capfd):
    masks = {"liver": ball(4, 11), "tumour": ball(2, 11, [6, 4, 5])}
    path = save_dicom_seg(tmp_path / "a.dcm", masks)
    for name, mask in masks.items():
        centre = OBLIQUE @ (np.argwhere(mask.T).mean(axis=0) * [0.5, 0.8, 2]) + 7
        assert centre_of(read_mask(path, name)) == pytest.approx(centre * LPS, abs=1e-3)
        repaired = read_shape_file(path, name).repaired
        assert volume(repaired.shape) == pytest.approx(mask.sum() * 0.8, rel=0.01)
        assert not repaired.issues
    survives(lambda path: read_shape(path, segment="liver"), path, capfd)


OME = {"axes": "ZYX", "PhysicalSizeX": 500, "PhysicalSizeY": 800, "PhysicalSizeZ": 2000}


@pytest.mark.parametrize(
    ("options", "scale", "voxel"),
    [
        ({"imagej": True, "metadata": {"axes": "ZYX", "unit": "mm", "spacing": 2}}, 1, 1),
        ({"imagej": True, "metadata": {"unit": "\\u00B5m", "spacing": 2}}, 0.001, 0.001),
        ({"ome": True, "metadata": OME}, 0.001, 1),
        ({"imagej": True, "metadata": {"axes": "ZYX", "spacing": 2}}, None, 2),
    ],
)
def test_a_stack_has_the_voxels_that_it_states(tmp_path, capfd, options, scale, voxel):
    tifffile.imwrite(path := tmp_path / "a.tif", ball(3, 8) * 255, resolution=(2, 1.25), **options)
    assert read_mask(path).spacing == pytest.approx(np.array([0.5, 0.8, 2]) * voxel)
    assert read_shape_file(path).scale == scale
    survives(read_shape, path, capfd)


@pytest.mark.parametrize(("unit", "size"), [("µm", 1e-3), ("nm", 1e-6), ("inch", 25.4), ("", 1)])
def test_units_of_a_nrrd_file(tmp_path, unit, size):
    path, field = save_image(tmp_path / "a.nrrd", ball()), f' "{unit}"' * 3
    path.write_bytes(path.read_bytes().replace(b"kinds", f"space units:{field}\nkinds".encode()))
    assert read_shape(path).radius == pytest.approx(8 * size, rel=0.01)


POINTS = np.array([[1.5, -2.25, 3], [np.nan] * 3, [40.5, 5, 6]])
AVIZO = (
    "# Avizo {} 2.1\n\ndefine Markers 3\n\nParameters {{\n NumSets 1,\n Units {{ Coordinates "
    '"cm" }}\n}}\n\nMarkers {{ float[3] Coordinates }} @1\n\n# Data section follows\n@1\n'
)
ONE_SPECIMEN = {
    "stereomorph.txt": "<shapes type=list>\n\t<landmarks type=matrix rownames=TRUE colnames=TRUE "
    "nrow=3 ncol=3 >\n\t\t\tx\ty\tz\n\t\ta\t1.5\t-2.25\t3\n\t\tb\tNA\tNA\tNA\n\t\tc\t40.5\t5\t6\n"
    "\t</landmarks>\n</shapes>\n",
    "a.landmarkAscii": AVIZO.format("3D ASCII") + ".15 -.225 .3\nnan nan nan\n4.05 .5 .6\n",
    "a.ckpt": "Version 6\nStratovan Checkpoint (TM)\n\n[Landmarks]\nNumberOfPoints: 3\nUnits: um\n"
    '0: 0 N 0x8 1500 -2250 3000 0 0 1 "a" 0 1\n1: 0 M 0x8 7 7 7 0 0 1 "b" 0 2\n'
    '2: 0 N 0x8 40500 5000 6000 0 0 1 "c" -1 -1\n\n[SinglePoints]\n0: 0 0 1\n',
    "scalismo.json": json.dumps(
        [{"id": id, "coordinates": row} for id, row in zip("abc", POINTS.tolist(), strict=True)]
    ),
    "a.particles": rows(POINTS),
    "a.nts": '"one skull\n1 3L 3 1 -5.5\na b c\n1.5 -2.25 3\n-5.5 -5.5 -5.5\n40.5 5 6\n',
    "a.tps": "LM3=3\n1.5 -2.25 3\n9999 9999 9999\n40.5 5 6\n",
    "pandas.csv": "0,1,2\n1.5,-2.25,3.0\n-999.0,-999.0,-999.0\n40.5,5.0,6.0\n",
    "decimals.csv": "0.0,1.0,2.0\n1.5,-2.25,3.0\n-999.0,-999.0,-999.0\n40.5,5.0,6.0\n",
    "units.csv": "name,x,y,z\n,cm,cm,cm\na,.15,-.225,.3\nb,,,\nc,4.05,.5,.6\nTotal,4.2,.275,.9\n",
    "bare.landmarkAscii": rows(POINTS),
    "indexed.csv": ",0,1,2\n0,1.5,-2.25,3.0\n1,,,\n2,40.5,5.0,6.0\n",
    "found.fcsv": "# Markups fiducial file version = 5.10\n# CoordinateSystem = LPS\n"
    + "".join(
        f"1,{x},{y},{z},0,0,0,1,1,1,0,{id},found at RAS 1 2 3; radius90=0.5,,2,0\n"
        for id, (x, y, z) in zip("abc", POINTS, strict=True)
    ),
}
OTHER = "0.5 1 2\n3 4 5\n6 7 9\n"
BOTH = {"s1": np.array([[0.5, 1, 2], [3, 4, 5], [6, 7, 9]]), "s2": POINTS}
LONG = [(id, "abc"[row], *own[row]) for id, own in BOTH.items() for row in range(3)]


def table(header, lines):
    return "".join(",".join(map(str, line)) + "\n" for line in [[header], *lines])


MANY_SPECIMENS = {
    "morphologika.txt": "[Individuals]\n2\n[landmarks]\n3\n[dimensions]\n3\n[names]\ns1\ns2\n"
    f"[labels]\nsex\n[labelvalues]\nF\nM\n[rawpoints]\n'#1\n{OTHER}'#2\n{rows(POINTS)}"
    "[wireframe]\n1 2\n",
    "merged.csv": table(
        "specimen,landmark,x,y,z\n,,-,-,-", [(id * (n == "a"), n, *own) for id, n, *own in LONG]
    ),
    "all.nts": f"1 2L 9 0 DIM=3\n\ns1 s2\n{OTHER}{rows(POINTS)}",
    "editor.dta": f"'Created by Landmark\n1 2L 9 1 9999 Dim=3\n\nskull one.ply\ns2.ply\n\n{OTHER}\n"
    + rows(np.nan_to_num(POINTS, nan=9999)),
    "long.csv": table("Specimen ID,landmark,x,y,z", LONG),
    "by-landmark.csv": table("subject,name,x,y,z", sorted(LONG, key=lambda row: row[1])),
    "any-header.csv": table("skull,id,x,y,z", LONG),
    "wide.csv": table(
        "age,Sample," + ",".join(f"{id}_{axis}" for id in "abc" for axis in "XYZ"),
        [(3, id, *own.ravel()) for id, own in BOTH.items()],
    ),
    "by-axis.csv": table(
        "," + ",".join(f"{axis}{n}" for axis in "xyz" for n in "123"),
        [(id, *own.T.ravel()) for id, own in BOTH.items()],
    ),
}


@pytest.mark.parametrize("name", ONE_SPECIMEN | MANY_SPECIMENS)
def test_every_file_has_the_same_landmarks(tmp_path, capfd, name):
    text, path = (ONE_SPECIMEN | MANY_SPECIMENS)[name], tmp_path / name
    for newline, encoding in (("\r\n", "utf-16"), ("\r", "utf-8-sig"), ("\n", "utf-8")):
        landmarks = read_landmarks(
            save_text(path, text.replace("\n", newline), encoding), specimen="s2"
        )
        assert np.allclose(landmarks.points, POINTS * LPS, equal_nan=True)
        assert landmarks.names in (("a", "b", "c"), ("1", "2", "3"), ("0", "1", "2"))
    if name in MANY_SPECIMENS:
        with pytest.raises(ShapeCorrespondenceError, match="2 specimens"):
            read_landmarks(path)
    survives(lambda path: read_landmarks(path, specimen="s2"), path, capfd)


def test_landmarks_in_binary_and_in_a_workbook(tmp_path, capfd):
    numbers = struct.pack("<9f", *POINTS.ravel() / 10)
    (tmp_path / "a.landmarkBin").write_bytes(
        AVIZO.format("BINARY-LITTLE-ENDIAN").encode() + numbers
    )
    book = Workbook()
    for row in [("specimen", "landmark", "x", "y", "z"), *LONG]:
        book.active.append([None if cell != cell else cell for cell in row])
    book.save(tmp_path / "a.xlsx")
    for name in ("a.landmarkBin", "a.xlsx"):
        landmarks = read_landmarks(tmp_path / name, specimen="s2")
        assert np.allclose(landmarks.points, POINTS * LPS, equal_nan=True)
        survives(lambda path: read_landmarks(path, specimen="s2"), tmp_path / name, capfd)


@pytest.mark.parametrize("whole", [False, True])
def test_the_header_that_pandas_writes_is_no_point(tmp_path, whole):
    points = leaf()[0].points[:, :2] * -10
    lines = (points.astype(int) if whole else points).tolist()
    assert len(read_shape(save_text(tmp_path / "a.csv", table("0,1", lines))).points) == 120
    assert len(read_shape(save_text(tmp_path / "c.csv", table("0.0,1.0", lines))).points) == 120
    assert len(read_shape(save_text(tmp_path / "d.csv", table("1,2", lines))).points) == 120
    square = "0,1\n0,2\n1,2\n2,2\n2,1\n2,0\n1,0\n0,0\n"
    assert len(read_shape(save_text(tmp_path / "b.csv", square)).points) == 8


@pytest.mark.parametrize("kind", ["i8", "u8", "f8"])
def test_a_stack_of_numpys_own_types_is_read(tmp_path, capfd, kind):
    mask = np.pad(np.ones((6, 7, 8)), 2)
    tifffile.imwrite(tmp_path / "a.tif", mask.astype(kind))
    assert np.array_equal(read_image(tmp_path / "a.tif").values, mask)
    survives(read_shape, tmp_path / "a.tif", capfd)


def test_curves_that_meet_are_joined_and_others_are_chosen(tmp_path):
    def tps(*curves):
        blocks = "".join(f"POINTS={len(curve)}\n{rows(curve)}" for curve in curves)
        return save_text(tmp_path / "a.tps", f"LM=0\nCURVES={len(curves)}\n{blocks}")

    path = (leaf()[0].path * LPS)[:, :2]
    joined = read_shape(tps(path[:41], path[80:][::-1], path[40:81]))
    assert joined.closed and np.allclose(joined.points, leaf()[0].points)
    assert code_of(read_shape, tps(path[:30], path[60:80])) == "curves_apart"
    assert len(read_shape(tmp_path / "a.tps", segment="2").points) == 20


def test_thousands_follow_the_decimal_mark_of_the_other_columns(tmp_path):
    def masses(age):
        text = f"id;age;mass;height\na;{age};987;1\nb;4;1.234;2\n"
        return [row[2] for row in read_cells(save_text(tmp_path / "a.csv", text)).rows.values()]

    assert masses("3,5") == ["987", "1234"] and masses("3.5") == masses("3") == ["987", "1.234"]
    with pytest.raises(ShapeCorrespondenceError, match="decimals or thousands"):
        read_cells(save_text(tmp_path / "a.csv", "id;a;b;c\nx;3,5;2.5;1.234\n"))


def test_the_parts_of_one_outline_are_not_specimens(tmp_path):
    lines = [
        ("back" if row < 60 else "belly", x, y) for row, (x, y, _) in enumerate(leaf()[0].points)
    ]
    assert len(read_shape(save_text(tmp_path / "a.csv", table("part,x,y", lines))).points) == 120
