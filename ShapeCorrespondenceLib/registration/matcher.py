"""What the registration of contours and that of surfaces both offer."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Protocol, TypeVar

import numpy as np

from ..core.issues import Issue
from ..core.scan import Scan
from ..geometry.arrays import Array
from ..geometry.medoids import medoids
from ..work.archive import Lazy, Record
from ..work.workers import Workers

D = TypeVar("D")
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Registration(Record, Generic[T]):
    """The template on one subject. Landmarks may settle its pose, but never deform it."""

    transform: T
    mirrored: bool
    """Whether the subject is of the other side than the template."""
    gain: float
    """By how much its mirror image fits better than it does."""
    misfit: float
    """How badly the shapes match, free of units; 0 is perfect."""
    points: Array
    """(k, 2 or 3): a few corresponding points, of the template's side, to compare subjects by."""
    present: float = 1.0
    """The share of the template that the subject has."""
    issues: tuple[Issue, ...] = ()
    extent_error: float = 0.0
    """If a part is missing: how much of an error in the guessed size the fit keeps, 0 to 1."""


@dataclass(frozen=True, eq=False)
class Match(Generic[D, T]):
    """A scan, described and registered."""

    scan: Scan
    description: Lazy[D]
    registration: Registration[T]


@dataclass(frozen=True, eq=False)
class Votes(Record):
    """Where each atlas puts each landmark on one subject. Lengths are relative to its size."""

    positions: Array
    """(atlases, landmarks, d), in the matcher's coordinates; NaN where an atlas has no vote."""
    weights: Array
    """(atlases, landmarks): higher where the atlas is more like the subject."""
    errors: Array
    """(atlases, landmarks): a guess at each vote's RMS error."""
    unlikeness: Array | float = 1.0
    """(landmarks,): the atlases' `misfit` round each, over what it is on each other."""

    @property
    def relative_weights(self) -> Array:
        """The `weights`, summing to 1 for each landmark. NaN where nobody votes."""
        return self.weights / np.where(self.weights.any(axis=0), self.weights.sum(axis=0), np.nan)

    def misfit(self, floor: float) -> Array:
        """(landmarks,): the weighted RMS of `errors`, at least `floor`. NaN where nobody votes."""
        return np.sqrt(np.sum(self.relative_weights * self.errors**2, axis=0) + floor**2)


class Matcher(Protocol):
    """A template, as a `Record`, that registers shapes of one kind and carries landmarks.

    Its coordinates on a subject are arc length along a contour, and a surface's own frame.
    """

    kind: ClassVar[str]
    dimensions: ClassVar[int]
    """Of the shape itself: 1 or 2."""

    @property
    def parameters(self) -> Any: ...

    @property
    def sides(self) -> Any:
        """Its `SideRule`."""

    @property
    def least_error(self) -> float:
        """No landmark is expected to be found more closely than this."""

    def register(self, scans: Sequence[Scan], work: Workers) -> dict[str, Match]:
        """Describe, pose and register each scan that does not fail."""

    def atlas(self, match: Match) -> Any:
        """A `Record` of an example's landmarks and of the shape round them."""

    def votes(self, atlases: Sequence[Any], match: Match) -> Votes:
        """Carry the atlases' landmarks to a subject, without regard to its own."""

    def positions(self, match: Match) -> Array:
        """A subject's placed landmarks in these coordinates, (landmarks, d)."""

    def difference(self, first: Array, second: Array) -> Array:
        """`first - second`, the short way round a closed outline."""

    def in_world(self, match: Match, positions: Array) -> tuple[Array, float]:
        """Positions in RAS, (landmarks, 3), and the length there of one unit."""


def drawing_order(id: str) -> tuple[int, str]:
    """A key that shuffles IDs, whose own order often follows the groups."""
    return zlib.crc32(id.encode()), id


def survey_sample(scans: Sequence[Scan], count: int, chosen: Scan | None = None) -> list[Scan]:
    """Up to `count` scans to build a template from: `chosen`, the fullest examples, then others.

    They are drawn by ID, so that adding or leaving out another subject seldom changes them.
    """
    drawn = sorted(scans, key=lambda scan: drawing_order(scan.id))
    most = max(scan.landmarks.present.sum() for scan in scans)
    examples = [scan for scan in drawn if scan.landmarks.present.sum() == most]
    declared = [scan for scan in drawn if scan.side][: count // 3]
    ranked = [*([chosen] if chosen else []), *examples[: count // 2], *declared, *drawn]
    return list(dict.fromkeys(ranked))[:count]


def by_typicality(scans: Sequence[Scan], distances: Array, chosen: str | None) -> list[int]:
    """The rows of `scans` in their order as templates: `chosen`, whole, landmarked, typical."""
    return sorted(
        medoids(distances, len(scans)),
        key=lambda row: (
            scans[row].id != chosen,
            bool(scans[row].broken),
            -scans[row].landmarks.present.sum(),
        ),
    )
