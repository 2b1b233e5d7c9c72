import importlib
import pickle
import pkgutil
from dataclasses import dataclass

import numpy as np
import pytest

import ShapeCorrespondenceLib as library
from ShapeCorrespondenceLib.geometry.landmarks import Landmarks
from ShapeCorrespondenceLib.geometry.surface import Surface
from ShapeCorrespondenceLib.work import archive
from ShapeCorrespondenceLib.work.archive import Lazy, Record, fingerprint
from ShapeCorrespondenceLib.work.atomic import replacing

TRIANGLE = Surface(np.eye(3), [[0, 1, 2]])


def test_nested_records_come_back_unchanged(tmp_path):
    value = {"shape": TRIANGLE, 3: (None, "標本", 1.5, True, Landmarks.missing(["a"]))}
    archive.write(tmp_path / "value", value, header={"version": 7})
    back = archive.read(tmp_path / "value")
    assert fingerprint(back) == fingerprint(value)
    np.testing.assert_array_equal(back["shape"].points, TRIANGLE.points)
    assert back[3][:4] == (None, "標本", 1.5, True)
    assert archive.read_header(tmp_path / "value") == {"version": 7}


def test_fingerprints_follow_content_not_memory_layout():
    values = np.arange(6.0).reshape(2, 3)
    assert fingerprint(values) == fingerprint(np.asfortranarray(values))
    others = [values.reshape(3, 2), values + 1e-12, values.astype("f4"), Lazy.of(values)]
    assert len({fingerprint(value) for value in [values, *others]}) == 5


def test_unknown_objects_are_refused_rather_than_pickled(tmp_path):
    with pytest.raises(TypeError):
        archive.write(tmp_path / "value", {"code": print})
    assert not list(tmp_path.iterdir())


def test_two_records_cannot_share_a_stored_name():
    with pytest.raises(TypeError, match="Surface"):

        @dataclass
        class Surface(Record):
            pass


def test_the_whole_library_imports_together_so_its_record_names_are_distinct():
    modules = pkgutil.walk_packages(library.__path__, f"{library.__name__}.")
    names = [module.name for module in modules if not module.name.endswith("__main__")]
    assert len([importlib.import_module(name) for name in names]) > 100


def test_cached_properties_do_not_travel_to_workers():
    assert TRIANGLE.normals.shape == (3, 3)
    assert set(vars(pickle.loads(pickle.dumps(TRIANGLE)))) == {"points", "triangles"}


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "file.txt"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [item.read_text() for item in tmp_path.iterdir()] == ["old"]
