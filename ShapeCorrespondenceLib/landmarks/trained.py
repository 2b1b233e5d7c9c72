"""A trained detector, and its file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..core.fit import Knowledge, Placement
from ..core.issues import Issue
from ..core.scan import Scan
from ..damage import Unreadable, opening_stored
from ..errors import ShapeCorrespondenceError
from ..settings import Settings
from ..work import archive
from ..work.archive import Record
from ..work.versions import check_stamp, stamp
from ..work.workers import Workers
from .methods import methods_for

FORMAT = "detector"
FORMAT_VERSION = 1
PRIVACY_NOTICE = "The detector embeds the examples' shapes. It holds no IDs and no images."


@dataclass(frozen=True, eq=False)
class TrainedDetector(Record):
    kind: str
    unit: str | None
    knowledge: Knowledge

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(summary.name for summary in self.knowledge.summaries)

    @classmethod
    def train(
        cls,
        subjects: Sequence[Scan],
        kind: str,
        unit: str | None,
        settings: Settings,
        work: Workers,
    ) -> TrainedDetector:
        """Learn from those subjects that have landmarks and are not in doubt."""
        examples = [one for one in subjects if one.trusted and one.landmarks.present.any()]
        if not examples:
            raise ShapeCorrespondenceError(Issue.of("no_examples"))
        return cls(kind, unit, methods_for(kind).learn(examples, settings, work))

    def place(self, subjects: Sequence[Scan], work: Workers) -> dict[str, Placement]:
        """Every landmark on each subject; those already placed stay where they are."""
        found = methods_for(self.kind).place(self.knowledge, subjects, work)
        return {name: placement.load() for name, placement in found.items()}

    def save(self, path: Path) -> None:
        header = stamp(FORMAT, FORMAT_VERSION) | {"kind": self.kind}
        try:
            archive.write(path, self, header=header, compress=True)
        except TypeError as error:
            raise ShapeCorrespondenceError(Issue.of("classifier_not_saved")) from error

    @classmethod
    def load(cls, path: Path) -> TrainedDetector:
        remedy = "Give a file that 'train' or Landmark Training saved."
        with opening_stored(path, "a detector", remedy):
            header = archive.read_header(path)
            check_stamp(header, FORMAT, FORMAT_VERSION, path)
            if header.get("kind") not in ("contour", "surface"):
                raise Unreadable("it is for no known kind of shape")
            methods_for(header["kind"])  # Defines the records that the file holds.
            detector = archive.read(path, cls)
            return replace(detector, kind=header["kind"])


def is_detector(path: Path) -> bool:
    try:
        header = archive.read_header(path)
    except (Unreadable, OSError):
        return False
    return (
        isinstance(header, dict) and header.get("format") == stamp(FORMAT, FORMAT_VERSION)["format"]
    )
