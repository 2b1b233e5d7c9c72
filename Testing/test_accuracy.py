"""Holds the accuracy on real cohorts, by the script that comes with them."""

import json
import subprocess
import sys

import pytest

from Testing.helpers import ROOT

pytestmark = pytest.mark.accuracy

# The first release's figures, of which none may be more than 2% worse.
RELEASED = {
    ("landmarks", "lungs"): {"error": 0.3157},
    ("landmarks", "hearts"): {"error": 1.838},
    ("landmarks", "clavicles"): {"error": 0.4838},
    ("landmarks", "doodles"): {"error": 0.9938},
    ("landmarks", "teeth"): {"error": 11.46},
    ("landmarks", "femora"): {"error": 1.205},
    ("landmarks", "skulls"): {"rmse": 0.1903},
    ("dense", "teeth"): {"error": 10.6, "distance": 0.15},
    ("dense", "femora"): {"error": 1.374, "distance": 0.065},
    ("dense", "skulls"): {"error": 2.993, "distance": 0.667},
}
ROUNDING = 1.005  # Another processor's arithmetic can move a figure by this factor.


def score(data, *arguments):
    if not (script := data.parent / "score.py").is_file():
        pytest.skip("score.py is not beside the data")
    command = [sys.executable, script, *arguments, "--data", data, "--", "--jobs", "1"]
    return json.loads(subprocess.run(command, capture_output=True, check=True, cwd=ROOT).stdout)


@pytest.mark.parametrize(("task", "cohort"), RELEASED)
def test_the_error_is_no_larger_than_it_was(data, task, cohort):
    figures = score(data, task, cohort)
    for name, released in RELEASED[task, cohort].items():
        assert figures[name] <= 1.02 * ROUNDING * released
    assert figures.get("coverage", 100) >= 80 and not figures["failed"]


def test_correcting_the_least_certain_tenth_helps_as_much_as_it_did(data):
    assert score(data, "landmarks", "teeth", "--correct", "0.1")["error"] <= 1.02 * 7.327
