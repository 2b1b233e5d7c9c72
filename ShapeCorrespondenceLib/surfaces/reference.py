"""What a finished run keeps, so that later subjects are fitted and judged as its own were."""

from __future__ import annotations

from dataclasses import dataclass

from ..geometry.arrays import Array
from ..work.archive import Record
from .flags import Limits
from .guides import Guide
from .template import Template


@dataclass(frozen=True, eq=False)
class SurfaceReference(Record):
    guide: Guide
    template: Template
    mean: Template | None
    """None without the groupwise pass."""
    region: Array
    """(triangles,): which of the template's are in the region of interest."""
    limits: Limits
    other_side: bool
    """Whether results are stated for the side opposite to the template's, as most subjects are."""
