"""What is kept of the examples."""

from __future__ import annotations

from dataclasses import dataclass

from ...core.fit import LandmarkSummary
from ...features.calibration import Calibration
from ...features.detector import SoftDetector
from ...geometry.arrays import Array
from ...geometry.landmarks import Landmarks
from ...work.archive import Record
from .jury import Jury


@dataclass(frozen=True, eq=False)
class Refiner(Record):
    """How one landmark is moved from the jurors' consensus. Lengths are in RMS radii."""

    offset: Array
    """(3,), in the common frame: what the examples outside the jury add."""
    spread: float
    """The consensus's RMS error on examples that were left out."""
    detector: SoftDetector
    trust: float
    """The share of the detector's move that is made."""
    floating: bool
    """Whether the examples have it off the surface, like the centre of a hole."""


@dataclass(frozen=True, eq=False)
class SurfaceKnowledge(Record):
    """A surface landmark detector. It holds samples of some examples, but no IDs and no images."""

    jury: Jury
    marks: tuple[Landmarks, ...]
    """Each juror's landmarks."""
    refiners: tuple[Refiner | None, ...]
    """One for each landmark; None if no sound example has it."""
    calibration: Calibration
    side: str | None
    """The common frame's side, if any example declared its own."""
    misfits: tuple[float, ...]
    """Of each example against the others."""
    capped: bool
    """Whether any example ends in a flat face, so that one on a subject is no sign of a cut."""
    summaries: tuple[LandmarkSummary, ...]
