from Testing.slicer.logic import mrml  # noqa: F401  (skips these tests without slicer-core)

# isort: split
from ShapeCorrespondenceSlicer.logic import workspace
from ShapeCorrespondenceSlicer.logic.study import SceneStudy


def test_files_in_folders_are_the_same_when_just_stored_and_when_unpacked_later(tmp_path):
    contents = {"run.json": b"{}", "tests/âge 1/summary.json": b"[]"}
    files = {name: tmp_path / str(index) for index, name in enumerate(contents)}
    for name, path in files.items():
        path.write_bytes(contents[name])
    archive = SceneStudy.create().resultsArchive
    list(archive.store(files))
    for _ in range(2):
        assert {name: (archive.folder / name).read_bytes() for name in contents} == contents
        workspace.clear()
