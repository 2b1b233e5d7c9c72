import os
from pathlib import Path

import pytest
from hypothesis import settings

from ShapeCorrespondenceLib.work.workers import Workers

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("quick")

# Every test in these folders of Testing also runs on Windows. Others ask with the marker.
ON_WINDOWS = ("cli", "io", "slicer/logic", "study/writing", "work")


def pytest_itemcollected(item):
    if any(item.path.is_relative_to(Path(__file__).parent / name) for name in ON_WINDOWS):
        item.add_marker(pytest.mark.windows)


@pytest.fixture(scope="session")
def data():
    """The folder of real cohorts, which the project cannot ship."""
    folder = os.environ.get("SHAPECORR_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("SHAPECORR_DATA does not name a folder of real cohorts")
    return Path(folder)


@pytest.fixture
def work():
    with Workers(jobs=1) as workers:
        yield workers
