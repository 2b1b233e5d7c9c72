"""One subject as the methods receive it, and remarks about it."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..work.archive import Lazy, Record
from .contour import Contour
from .image import Image
from .landmarks import Landmarks
from .plane import Plane
from .surface import Surface

Shape = Contour | Surface


@dataclass(frozen=True)
class Note(Record):
    """A sentence for the user about one subject: the cause, then the remedy if there is one."""

    text: str
    flag: bool = False
    """Whether it keeps the subject out of the model and tests until the user accepts it."""


@dataclass(frozen=True, eq=False)
class Subject:
    """A repaired shape and what is known about it. Large parts stay on disk until needed."""

    id: str
    shape: Lazy[Shape]
    landmarks: Landmarks = field(default_factory=Landmarks.missing)
    """Those that a person placed. Every subject of a cohort has the same names, in one order."""
    image: Lazy[Image] | None = None
    planes: tuple[Plane, ...] = ()
    side: str | None = None
    """"left" or "right", if declared."""
    trusted: bool = True
    """False if the input is in doubt: it is fitted, but nothing is learned from it."""
    accepted: bool = False
    """True if the user has vouched for it: a doubtful fit does not keep it out of the cohort."""
