"""Where a study's folder, table and landmarks are, from the paths that the user gave."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from ...core.sample import FEWEST_LANDMARKS
from ...errors import ShapeCorrespondenceError
from ...io.names import POINT_LISTS, TABLES, extension
from .layouts import find_table
from .pairing import specimens_in

MAIN = ("path", "shapes", "table", "landmarks")  # The first that is given says where a study is.


def locate(places: Mapping[str, Path]) -> tuple[Path | None, Path | None]:
    """The folder and the table of a study, from `Study.places`."""
    for name, place in places.items():
        if not place.exists():
            what = {"path": "is no study", "table": "is no table"}.get(name, f"are no {name}")
            raise ShapeCorrespondenceError(f"There {what} at {place}. Check the path.")
    if places.keys().isdisjoint(MAIN):
        raise ShapeCorrespondenceError(
            "No study was given. Give its folder, or that of its shapes or landmarks."
        )
    places = with_landmarks(places)
    path, table = places.get("path"), places.get("table")
    if path and not path.is_dir():
        if table or extension(path) not in TABLES:
            cause = "cannot be given together with another table" if table else "is not a study"
            raise ShapeCorrespondenceError(
                f"{path.name} {cause}. Give its folder, or a CSV or xlsx table."
            )
        return None, path
    folder = path or places.get("shapes") or folders_of(places)[0]
    return path, table or (find_table(folder) if folder.is_dir() else None)


def folders_of(places: Mapping[str, Path]) -> list[Path]:
    """Where a study's small tables may lie: in its folder, or with its landmarks or its table."""
    main = [places[name] for name in ("path", "landmarks", "table") if name in places]
    folders = [place if place.is_dir() else place.parent for place in main]
    if "path" in places and places["path"].is_dir():
        folders.insert(1, places["path"] / "landmarks")
    return folders


def with_landmarks(places: Mapping[str, Path]) -> Mapping[str, Path]:
    """The same, with a `path` that is a file of many specimens as the landmarks."""
    path = places.get("path")
    if not (path and path.is_file() and places.keys() <= {"path", "table"}):
        return places
    if extension(path) not in POINT_LISTS or (extension(path) in TABLES and not _is_many(path)):
        return places
    return {"landmarks": path} | {name: x for name, x in places.items() if name == "table"}


def _is_many(path: Path) -> bool:
    specimens = specimens_in(path)
    return len(specimens) > 1 and len(specimens[0].labels) >= FEWEST_LANDMARKS
