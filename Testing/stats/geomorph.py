"""geomorph's example studies and its answers, where the folder of real data has them."""

import json
import os
import re
from pathlib import Path

import numpy as np
import pytest
from pandas import read_csv

import ShapeCorrespondenceLib as sc


def reference(name):
    """A study's sample, and geomorph's figures for it."""
    data = Path(os.environ.get("SHAPECORR_DATA", "none"))
    if not (data / "geomorph").is_dir():
        pytest.skip("geomorph's studies need SHAPECORR_DATA")
    if name in ("teeth", "femora"):
        folder, answers = data / name, data / f"geomorph/{name}-expected.json"
        ids = json.loads(answers.read_text())["ids"]
        points = [sc.read_landmarks(folder / f"landmarks/{id}.mrk.json").points for id in ids]
    else:
        folder, answers = data / "geomorph" / name, data / "geomorph" / name / "expected.json"
        ids, text = json.loads(answers.read_text())["ids"], (folder / "landmarks.tps").read_text()
        blocks = re.findall(r"LM3?=\d+\n(.*?)ID=", text, re.DOTALL)
        points = [np.loadtxt(block.splitlines()) for block in blocks]
    table = read_csv(folder / "subjects.csv", index_col="id")
    return sc.ShapeSample(points, ids, table=table), json.loads(answers.read_text())
