"""Reading and writing a detector's file and a run's reference, in any released format."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

from ...configurations.cohort import Consensus
from ...core.issues import Issue
from ...correspondence.method import Reference
from ...damage import Unreadable, opening_stored
from ...errors import ShapeCorrespondenceError
from ...work import archive
from ...work.versions import check_stamp, stamp
from . import schema

FORMAT = "detector"
FORMAT_VERSION = 2
PRIVACY_NOTICE = "The detector embeds the examples' shapes. It holds no IDs and no images."


def write_detector(path: Path, detector: Reference, unit: str | None) -> None:
    header = stamp(FORMAT, FORMAT_VERSION) | {"kind": detector.matcher.kind, "unit": unit}
    try:
        archive.write(path, detector, header=header, compress=True, encode=schema.encode)
    except archive.Unstorable as error:
        raise ShapeCorrespondenceError(Issue.of("classifier_not_saved")) from error


def read_detector(path: Path) -> tuple[Reference, str | None]:
    """A detector, and the unit of its examples."""
    with opening_stored(path, "a detector", "Give a file that 'train' or Landmark Training saved."):
        header = archive.read_header(path)
        check_stamp(header, FORMAT, FORMAT_VERSION, path)
        if header["format_version"] == FORMAT_VERSION:
            return archive.read(path, Reference, schema.decode), header.get("unit")
        from .version_1 import migrate

        old = archive.read(path, SimpleNamespace, _as_namespace)
        return migrate(old.knowledge), old.unit


def is_detector(path: Path) -> bool:
    with suppress(Unreadable, OSError, ShapeCorrespondenceError):
        check_stamp(archive.read_header(path), FORMAT, FORMAT_VERSION, path)
        return True
    return False


def write_reference(path: Path, reference: Reference) -> None:
    """Store a run's reference. A detector with a user's classifier is left out: `apply` says so."""
    try:
        archive.write(
            path, reference, header={"format_version": FORMAT_VERSION}, encode=schema.encode
        )
    except archive.Unstorable:
        write_reference(path, _without_detectors(reference))


def _without_detectors(reference: Reference) -> Reference:
    structures = {name: _without_detectors(own) for name, own in reference.structures.items()}
    return replace(reference, detector=None, guide=None, structures=structures)


def read_reference(path: Path) -> Reference:
    with opening_stored(path, "a run's reference", "Run again."):
        if archive.read_header(path):
            return archive.read(path, Reference, schema.decode)
        from .version_1 import migrate

        return migrate(archive.read(path, SimpleNamespace, _as_namespace))


def write_consensus(path: Path, consensus: Consensus) -> None:
    """Store the reference of a run of landmarks alone."""
    archive.write(path, vars(consensus), header={"format_version": FORMAT_VERSION})


def read_consensus(path: Path) -> Consensus:
    with opening_stored(path, "a run's reference", "Run again."):
        values = archive.read(path, dict, schema.decode)
        if values.keys() != {"typical", "usual", "side", "mean", "passes"}:
            raise Unreadable("it holds something else")
        return Consensus(**values)


def _as_namespace(name: str, values: dict[str, object]) -> SimpleNamespace:
    return SimpleNamespace(record=name, **values)
