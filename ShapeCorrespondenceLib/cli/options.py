"""The arguments that several commands take."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..errors import ShapeCorrespondenceError
from ..settings import Settings, check_structure_names

StudyPath = Annotated[
    Path | None,
    Argument(
        metavar="STUDY",
        help="A folder of shapes or landmarks, a table that lists them, or one file of landmarks.",
        show_default=False,
    ),
]
Shapes = Annotated[
    Path | None, Option(help="The folder of shapes, under any name, or one file of many.")
]
LandmarksPath = Annotated[Path | None, Option(help="The folder of landmarks, or one file of many.")]
Images = Annotated[Path | None, Option(help="The folder of grey images.")]
Table = Annotated[Path | None, Option(help="The table of covariates, as CSV or xlsx.")]
Curves = Annotated[Path | None, Option(help="The folder of curves, lines and angles.")]
Measurements = Annotated[Path | None, Option(help="A TOML file that defines measurements.")]
RunPath = Annotated[Path, Argument(metavar="OUT", help="The folder that a run wrote.")]
DetectorPath = Annotated[Path, Argument(metavar="FILE", help="A detector that train saved.")]
Output = Annotated[Path, Option("--output", "-o", help="Where to write.")]
Method = Annotated[
    str | None,
    Option(
        help="Contours: mdl, guided or joint. Surfaces: projection, mrf or fitted. "
        "The last of each is the default."
    ),
]
Segment = Annotated[
    str | None, Option(help="For label images: a segment's name, or labels such as 1,2.")
]
Structures = Annotated[
    list[str] | None,
    Option(
        "--structure",
        metavar="NAME=SEGMENT",
        help="A structure of the label images, such as femur=1. Give it once for each.",
    ),
]
SettingsFile = Annotated[
    Path | None, Option("--settings", help="A TOML file of settings. Options override it.")
]
Jobs = Annotated[
    int | None, Option(min=1, help="Subjects at a time. By default one a core, up to 8.")
]
Scheduler = Annotated[
    str | None, Option(help="The address of a Dask scheduler whose workers see the same files.")
]
On = Annotated[
    str, Option(help="What to analyse: points, landmarks, or a field's or a measurement's name.")
]
OneStructure = Annotated[
    str | None,
    Option(
        "--structure", "--region", metavar="NAME", help="Analyse only this structure or region."
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print progress and messages as JSON lines.")]
StopFile = Annotated[Path | None, Option(help="Cancel as soon as this file exists.")]


def settings_from(path: Path | None, **given: Any) -> Settings:
    from ..io.settings import read_settings

    chosen = {name: value for name, value in given.items() if value is not None}
    return replace(read_settings(path) if path else Settings(), **chosen)


def reference_levels(pairs: list[str]) -> dict[str, str]:
    if bare := [pair for pair in pairs if "=" not in pair]:
        raise ShapeCorrespondenceError(
            f"--reference {bare[0]} names no column. Write COLUMN=LEVEL, such as group=control."
        )
    return dict(pair.partition("=")[::2] for pair in pairs)


def structure_segments(pairs: list[str] | None) -> dict[str, str] | None:
    """`--structure` as `Settings.structures`. A name alone is its own segment's."""
    parts = [pair.partition("=") for pair in pairs or ()]
    check_structure_names([name for name, _, _ in parts])
    return {
        name.strip(): segment if sign else name.strip() for name, sign, segment in parts
    } or None
