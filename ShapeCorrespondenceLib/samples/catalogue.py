"""The sample studies, by name."""

from __future__ import annotations

import filecmp
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from pandas import DataFrame

from ..errors import ShapeCorrespondenceError
from ..geometry.image import Image
from ..io.curves import write_curves
from ..io.images import write_image
from ..io.landmarks import write_landmarks
from ..io.planes import write_planes
from ..io.shapes import write_shape
from ..io.tables import write_table
from ..settings import GAP, THICKNESS, Settings
from ..work.atomic import replacing
from .joint import joint
from .organ import organ
from .outlines import box_and_bump, textured_edge, two_peaks
from .specimen import Specimen
from .tubes import tubes

SAMPLES: dict[str, Callable[[], list[Specimen]]] = {
    "organ": organ,
    "tubes": tubes,
    "peaks": two_peaks,
    "texture": textured_edge,
    "bumps": box_and_bump,
    "joint": joint,
}
SETTINGS = {"joint": Settings(fields=(THICKNESS, GAP))}
"""What a sample is run with, if not with the defaults."""


def generate(name: str) -> list[Specimen]:
    if name not in SAMPLES:
        raise ShapeCorrespondenceError(
            f"There is no sample called '{name}'. Choose one of {', '.join(SAMPLES)}."
        )
    return SAMPLES[name]()


def write_sample(name: str, folder: str | Path) -> None:
    """Write a sample study, or finish writing it. A folder with anything else in it is refused."""
    folder = Path(folder)
    with tempfile.TemporaryDirectory() as scratch:
        write_study(generate(name), Path(scratch))
        files = {path.relative_to(scratch): path for path in Path(scratch).rglob("*.*")}
        for path in folder.rglob("[!.]*.*"):
            ours = files.get(path.relative_to(folder))
            if ours is None or not filecmp.cmp(path, ours, shallow=False):
                raise ShapeCorrespondenceError(
                    f"{folder} holds another study, or an edited one. Choose a new folder."
                )
        for relative, path in files.items():
            with replacing(folder / relative) as draft:
                shutil.copyfile(path, draft)


def write_study(specimens: Sequence[Specimen], folder: Path) -> None:
    """Lay specimens out as a study, with landmarks on the examples only."""
    for one in specimens:
        for name, shape in one.shape.items() if isinstance(one.shape, dict) else [("", one.shape)]:
            if isinstance(shape, Image):
                write_image(folder / "shapes" / name / f"{one.id}.nrrd", shape)
            else:
                write_shape(folder / "shapes" / name / f"{one.id}.vtp", shape)
        if one.image:
            write_image(folder / "images" / f"{one.id}.nrrd", one.image)
        if one.example:
            write_landmarks(folder / "landmarks" / f"{one.id}.mrk.json", one.truth)
        if one.example and one.curves:
            write_curves(folder / "curves" / f"{one.id}.mrk.json", one.curves)
        if one.planes:
            write_planes(folder / "planes" / f"{one.id}.mrk.json", one.planes)
    if any(one.covariates for one in specimens):
        rows = [{"id": one.id, **one.covariates} for one in specimens]
        write_table(folder / "subjects.csv", DataFrame(rows))
