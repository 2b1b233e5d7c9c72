"""Measuring one shape in memory."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..geometry.curve import Curve
from ..geometry.landmarks import Landmarks
from ..geometry.repair import repair
from ..geometry.shape import Shape
from ..io.measurements import read_definitions
from ..measurements.anatomy import SubjectShapes
from ..measurements.definitions import drawn_definitions, merged, parse_definitions
from ..measurements.evaluation import evaluate


def measure(
    shape: Shape | Mapping[str, Shape],
    landmarks: Landmarks | None = None,
    curves: Sequence[Curve] = (),
    definitions: Mapping[str, Any] | str | Path | None = None,
    *,
    left: bool = False,
) -> dict[str, float]:
    """One row of measurements.csv, in the shape's units and in degrees; NaN where not defined.

    Several structures are a dict by name. `curves` must lie on the shape, as those that are found
    do. `definitions` are a TOML file, or the same as a dict. With `left`, signs are those of the
    shape's mirror image.

    Example:
        >>> measure(shape, landmarks, definitions={"width": {"distance": ["medial", "lateral"]}})
    """
    landmarks = landmarks or Landmarks.missing()
    if isinstance(definitions, str | Path):
        own = read_definitions(Path(definitions))
    else:
        own = parse_definitions(definitions or {})
    shapes = shape if isinstance(shape, Mapping) else {"": shape}
    anatomy = SubjectShapes({x: repair(shapes[x]).shape for x in shapes}, curves).anatomy(landmarks)
    values = evaluate(anatomy, merged(drawn_definitions(landmarks.names), own), left=left)
    return {name: each.value for name, each in values.items()}
