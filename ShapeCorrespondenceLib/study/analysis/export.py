"""Writing a run's corresponding points or landmarks for other programs. Coordinates are LPS."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from pandas import DataFrame

from ...core.covariates import as_text, person_column
from ...errors import ShapeCorrespondenceError
from ...geometry.arrays import Array, as_points
from ...io.files import file_hash, write_bytes
from ...io.formats.morphometric import EXPORT_MARK
from ...io.frames import to_lps
from ...io.names import file_stem
from ...io.tables import write_table
from ..overwrite import is_users, save_files, saving
from ..parts import PartResults
from ..result_files import PRIVATE
from ..results import Results, as_results
from ..source import check_current
from ..writing.subjects import covariate_table
from .exported import TABLES, Exported, choose_points
from .mesh_export import MESH_FORMATS, write_mesh

_EXPORTED = Path(PRIVATE, "exported.txt")
_log = logging.getLogger(__name__)
# In an ID, these would start another line or field of a TPS file.
_BREAKS_TPS = re.compile(r"[\r\n]|(LM3?|ID|COMMENT|SCALE|IMAGE)=", re.IGNORECASE)


def export(
    results: Results | str | Path,
    format: str,
    path: str | Path,
    *,
    on: str = "points",
    shape: str | None = None,
    detail: bool = False,
    adjust: str | None = None,
    keep: str | None = None,
    space: str | None = None,
) -> list[Path]:
    """Write the subjects whose status is ok, and give the files written.

    "tps" and "csv" are one file of unaligned points in the study's unit, with reflected subjects
    on the template's side, and contours in two dimensions. "particles" is a folder of
    ID_local.particles, in each subject's own coordinates, and ID_world.particles, aligned.

    `on` is "points", those that the run modelled, or "landmarks", which are not slid. Landmarks
    come with tables of their names, sliders and pairs, in files named after `path`.

    With `adjust`, "tps" and "csv" hold the aligned shapes with that formula's effect removed, in
    the run's space. The terms of `keep` are fitted too, and stay in the shapes.

    "ply", "stl" and "vtp" are a mesh of one `shape`: "mean", which is the default; scores in
    standard deviations, such as "mode_1=2,mode_2=-1"; or a group's mean, such as "group=patient".
    With `detail`, the mesh is as fine as a scan, and its points do not correspond to the model's.
    It takes `adjust` and `keep` too, and a `space` in place of the run's.
    """
    writers = {"tps": _write_tps, "csv": _write_csv, "particles": _write_particles}
    results, path, format = as_results(results), Path(path), format.lower()
    if format not in (formats := [*writers, *MESH_FORMATS]):
        raise ShapeCorrespondenceError(f"There is no format '{format}'. Use {', '.join(formats)}.")
    if (on != "points") if format in MESH_FORMATS else (shape is not None or detail or space):
        raise ShapeCorrespondenceError(
            f"One shape is written as a mesh of its points, in {', '.join(MESH_FORMATS)}. Give "
            "--shape, --space or --detail with one of those formats, and --on with any other."
        )
    if (keep and not adjust) or (adjust and (format == "particles" or results.command != "run")):
        raise ShapeCorrespondenceError(
            "Covariates are removed from the subjects of a run, as tps, csv or a mesh. Give "
            "--adjust with one of those formats, and --keep only with --adjust."
        )
    if on not in ("points", "landmarks"):
        raise ShapeCorrespondenceError(f"'{on}' cannot be exported. Use points or landmarks.")
    if (results.command == "place" and on == "points") or not results.ids:
        raise ShapeCorrespondenceError(
            f"{results.folder} has no corresponding points with status ok. Give a run that has."
        )
    take_up_edits(results)
    if format in MESH_FORMATS:
        with saving_export(path, results.folder) as draft:
            write_mesh(
                results,
                shape or "mean",
                format,
                draft,
                detail=detail,
                adjust=adjust,
                keep=keep,
                space=space,
            )
        return [path]
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        draft, chosen = Path(scratch, "export"), choose_points(results, on, adjust, keep)
        sources = {path / new.relative_to(draft): new for new in writers[format](chosen, draft)}
        tables = chosen.tables()
        beside = {
            name: path / name if format == "particles" else path.with_name(f"{path.stem}_{name}")
            for name in (TABLES if tables else ())
        }
        for name, table in tables.items():
            write_table(sources.setdefault(beside.pop(name), Path(scratch, name)), table)
        if format == "particles" and (path.is_file() or {*path.glob("*.particles")} - {*sources}):
            raise ShapeCorrespondenceError(
                f"{path} is a file, or holds the particles of other subjects. Give a new folder."
            )
        save_files(sources, exported_hashes(results.folder))
        record_exports(results.folder, map(file_hash, sources.values()))
    # An earlier export's sliders would be taken for this one's.
    for old in beside.values():
        if not is_users(old, exported_hashes(results.folder)):
            old.unlink(missing_ok=True)
    return list(sources)


def take_up_edits(results: Results) -> set[str]:
    """Refuse stale results. Give current ones their study's covariates, and name those edited."""
    results = results.whole if isinstance(results, PartResults) else results
    update, before = check_current(results), as_text(results.covariates)
    for note in update.notes:
        _log.warning(note)
    if update.covariates:
        results.covariates = covariate_table(update.covariates).set_index("id")
    now = as_text(results.covariates)
    # Of the new columns, only one that says whose each scan is changes a stored analysis.
    used = {*before, *filter(None, [person_column(now)])}
    return {name for name in used if before.get(name) != now.get(name)}


@contextmanager
def saving_export(path: Path, folder: Path) -> Iterator[Path]:
    """`saving`, for a file that may replace an unedited export from the same results `folder`."""
    with saving(path, exported_hashes(folder)) as draft:
        yield draft
    record_exports(folder, [file_hash(path)])


def exported_hashes(folder: Path) -> set[str]:
    """The hashes of the files that were exported from a results folder."""
    record = folder / _EXPORTED
    return set(record.read_text("utf-8", "replace").split()) if record.is_file() else set()


def record_exports(folder: Path, hashes: Iterable[str]) -> None:
    """Add to `exported_hashes`."""
    with suppress(OSError):  # Results that are read-only can still be exported.
        write_bytes(
            folder / _EXPORTED, "\n".join(sorted({*exported_hashes(folder), *hashes})).encode()
        )


def _write_tps(chosen: Exported, path: Path) -> list[Path]:
    results = chosen.results
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for subject, points, valid in _subjects(chosen):
            facts = ["LPS", results.unit or "no unit", f"{(~valid).sum()} points estimated"]
            facts += chosen.facts
            if results.subjects.at[subject, "reflected"] == "yes":
                facts.append("reflected")
            name = _BREAKS_TPS.sub(lambda match: f"{match[1] or ''}_", subject)
            file.write(f"{'LM3' if points.shape[1] == 3 else 'LM'}={len(points)}\n")
            file.write(f"{_lines(points)}SCALE=1\nID={name}\n{EXPORT_MARK}; {'; '.join(facts)}\n")
    return [path]


def _write_csv(chosen: Exported, path: Path) -> list[Path]:
    points = np.array([points for _, points, _ in _subjects(chosen)])
    _, size, dimensions = points.shape
    header = [f"{axis}{point + 1}" for point in range(size) for axis in "xyz"[:dimensions]]
    table = DataFrame(points.reshape(len(points), -1), chosen.ids, header)
    if chosen.landmarks and chosen.results.unit:
        table = table.add_suffix(f"_{chosen.results.unit}")
    write_table(path, table.reset_index(names="id"))
    return [path]


def _write_particles(chosen: Exported, folder: Path) -> list[Path]:
    paths = []
    for subject in chosen.ids:
        for frame, points in (("local", chosen.own(subject)), ("world", chosen.aligned(subject))):
            paths.append(folder / f"{file_stem(subject)}_{frame}.particles")
            write_bytes(paths[-1], _lines(to_lps(as_points(points))).encode())
    return paths


def _subjects(chosen: Exported) -> Iterator[tuple[str, Array, Array]]:
    for subject in chosen.ids:
        points, valid = chosen.points(subject)
        yield subject, to_lps(as_points(points))[:, : points.shape[1]], valid


def _lines(points: Array) -> str:
    row = " ".join(["%.12g"] * points.shape[1]) + "\n"
    return row * len(points) % tuple(points.ravel().tolist())
