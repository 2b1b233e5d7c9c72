"""The operations that contours and surfaces both offer."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import Any, Protocol

from ..core.fit import Correspondence, Fit, Knowledge, Placement
from ..core.scan import Scan
from ..geometry.arrays import Array
from ..settings import Settings
from ..work.archive import Lazy
from ..work.workers import Workers


class Methods(Protocol):
    """What `contours.pipeline` and `surfaces.pipeline` provide. Subjects come sorted by ID."""

    def learn(self, examples: Sequence[Scan], settings: Settings, work: Workers) -> Knowledge:
        """Learn from subjects that each have some of the landmarks."""

    def place(
        self, knowledge: Any, subjects: Sequence[Scan], work: Workers
    ) -> dict[str, Lazy[Placement]]:
        """Find the landmarks that each subject lacks. Placed ones stay where they are."""

    def paint(self, knowledge: Any, subject: Scan, work: Workers) -> Array:
        """Each landmark's score at each of the shape's points, (landmarks, points), 0 to 1."""

    def correspond(
        self, subjects: Sequence[Scan], settings: Settings, work: Workers
    ) -> Correspondence:
        """Find missing landmarks and put the whole cohort in correspondence."""

    def extend(
        self, reference: Any, subjects: Sequence[Scan], settings: Settings, work: Workers
    ) -> dict[str, Lazy[Fit]]:
        """Fit new subjects, each on its own, to a finished `Correspondence.reference`."""


def methods_for(kind: str) -> Methods:
    """The methods for a "contour" or a "surface"."""
    methods: Any = import_module(f"..{kind}s.pipeline", __package__)
    return methods
