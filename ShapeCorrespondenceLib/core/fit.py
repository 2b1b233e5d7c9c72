"""What the contour and surface methods give back."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..geometry.arrays import Array
from ..geometry.curve import Curve
from ..geometry.landmarks import Landmarks
from ..geometry.shape import Shape
from ..work.archive import Record
from .field import Field
from .issues import Issue

FIT_FIELDS = ("error", "displacement", "projection")
"""The fields that describe a fit, and not the anatomy."""


@dataclass(frozen=True)
class LandmarkSummary(Record):
    """What was learned about one landmark."""

    name: str
    examples: int
    features: tuple[str, ...]
    """In words, such as "curvature at 4% of the length". Empty if matching alone places it."""
    radius90: float
    """The typical `Landmarks.radius90`, in the examples' units."""
    reliability: float | None = None
    """In a cohort: the share of its variation between subjects that the found points hold."""


@dataclass(frozen=True, eq=False)
class Placement(Record):
    """Every landmark on one subject, in its own coordinates."""

    landmarks: Landmarks
    mirrored: bool
    """Whether the subject is of the other side than the template or the examples."""
    measures: dict[str, float]
    """Always has `misfit`: how badly the match went, free of units; 0 is perfect."""
    issues: tuple[Issue, ...] = ()
    curves: tuple[Curve, ...] = ()
    """Every curve, drawn or found, with the same direction and start on all subjects."""
    present: float = 1.0
    """The share of the whole template that it has, by its registration."""

    @property
    def flagged(self) -> bool:
        return any(issue.flag for issue in self.issues)


@dataclass(frozen=True, eq=False)
class Fit(Record):
    """The cohort's corresponding points on one subject, in its own coordinates."""

    shape: Shape
    """The same cells for everyone, but a mirrored subject's triangles are wound in reverse."""
    valid: Array
    """(points,): false where the specimen is broken and the point is an estimate."""
    placement: Placement
    fields: dict[str, Field] = field(default_factory=dict)
    """Values at the points, such as `error` and `displacement`."""
    structures: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Each named structure's landmarks, in the order that the field `structure` numbers."""
