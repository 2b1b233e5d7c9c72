"""What only a real process shows: its arguments and its environment."""

import subprocess
import sys

import pytest

from Testing.helpers import ROOT, peak_study, shapecorr

WHEN_NUMPY_LOADS = """
import os, sys

def report(event, arguments):
    if event == "import" and arguments[0] == "numpy":
        print(os.getenv("VECLIB_MAXIMUM_THREADS"), flush=True)
        os._exit(0)

sys.addaudithook(report)
from ShapeCorrespondenceLib.cli import main
main()
"""


def test_brackets_in_a_folder_s_name_are_no_pattern(tmp_path):
    peak_study(tmp_path / "cohort 2", count=3)
    done = shapecorr("check", peak_study(tmp_path / "cohort [2]", count=4), "--jobs", 1)
    assert "peaks04" in done.stdout


@pytest.mark.parametrize("text", ["~ group", "%PATH%"])
def test_an_argument_arrives_as_typed(text):
    assert f"'{text}'" in shapecorr(text).stderr


def test_accelerate_is_limited_before_numpy_loads(tmp_path):
    command = [sys.executable, "-c", WHEN_NUMPY_LOADS, "check", tmp_path]
    assert subprocess.check_output(command, cwd=ROOT).strip() == b"1"
