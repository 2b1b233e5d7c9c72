"""Which files of a study's folders are its shapes, images, landmarks and planes."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from ...core.text import name_key, words_of
from ...errors import ShapeCorrespondenceError
from ...io import names
from ...io.names import extension, format_of, subject_id
from ...wording import some_of
from ..result_files import MANIFEST, PRIVATE
from .affixes import pair_by_affix
from .alone import are_landmarks, is_export, without_strays
from .pairing import ROLES, Found, specimen_ids, specimens_in
from .scheme_files import table_in

# What each role's folder may be called, most certain first: ours, nnU-Net's and SlicerMorph's.
_FOLDERS = {
    "shape": (
        *("shapes", "labelstr", "models", "meshes", "surfaces", "segmentations", "labels"),
        *("masks", "outlines", "contours"),
    ),
    "image": ("images", "imagestr", "scans", "volumes"),
    "landmarks": ("landmarks", "lms", "lm", "fiducials", "markups"),
    "planes": ("planes",),
}
_TEST_SETS = {"labelstr": "labelsts", "imagestr": "imagests"}
_MASK_WORDS = {"seg", "segm", "segmentation", "mask", "label", "labels", "labelmap", "gt", "roi"}
_LITTER = ("thumbs.db", "desktop.ini", "__macosx")
_PARTS = (".raw", ".zraw", ".raw.gz", ".bin", ".mtl")  # Of a file that is named in their place.
_MOST_NAMED = 20

_SEGMENTATIONS = (".seg.nrrd", ".seg.nhdr", ".seg.dcm")
_ANY_CONTENT = (*names.COLUMNS, ".xlsx", ".json", ".dta", ".am")
# The shapes in a folder are its files of the first of these kinds that it has.
_IN_SHAPES = ((*names.MESHES, *names.IMAGES, ".mrk.json", ".csv", ".tps"), names.SHAPES)
_IN_FLAT_FOLDER = (
    (*names.MESHES, *_SEGMENTATIONS),
    tuple(end for end in names.VOLUMES if end != ".dcm"),
    (".dcm",),
    names.PICTURES,
    (".csv",),
    (".tps",),
)


def find_table(folder: Path) -> Path | None:
    """A folder's subjects.csv, or the same in another format."""
    if _holds_results(folder) and (folder / "covariates.csv").is_file():
        return folder / "covariates.csv"  # Its subjects.csv has statuses and scores.
    tables = [path for path in _files([folder]) if _is_table(path)]
    if len(tables) > 1 and extension(tables[0]) != ".csv":
        raise ShapeCorrespondenceError(
            f"{folder} has both {tables[0].name} and {tables[1].name}. Keep one of them."
        )
    return tables[0] if tables else None


def find_files(
    root: Path | None,
    given: Mapping[str, Path],
    table: Path | None,
    others: Collection[Path | None] = (),
) -> tuple[dict[str, Found], list[str]]:
    """The files of each role, and notes on all the others.

    `given` has the folder or file of some roles. The rest are looked for in `root`. A study of
    landmarks alone has no shapes. `others` are the places that the study uses besides.
    """
    places = _role_places(root, given)
    flat = "shape" not in places
    home = places.pop("shape", [root] if root else [])
    places = {role: paths for role, paths in places.items() if paths != home}
    taken = (table, given.get("landmarks") if flat else None)
    beside = [path for path in _files(home) if path not in taken and not _is_table(path)]
    if flat:
        elsewhere = [
            p for p in _files(places.get("landmarks", ())) if extension(p) in ROLES["landmarks"]
        ]
        beside = without_strays(beside, _own_coordinates(elsewhere))
    files = _sort_side_by_side(beside, _IN_FLAT_FOLDER if flat else _IN_SHAPES)
    for role, paths in places.items():
        files[role] = [p for p in _files(paths) if extension(p) in ROLES[role] and p != table]
        if role == "landmarks" and not files[role]:
            _refuse_unread(_files(paths))
    alone = "shape" not in given and _are_alone(files, flat, [*home, *filter(None, [root])])
    if alone:
        files["shape"], files["landmarks"] = [], files["shape"]
    elif not files["shape"] and "landmarks" not in places:
        files["landmarks"] = _lists_among(beside) if flat else []
    elif not (files["shape"] or flat or any(x and x.parent in home for x in others)):
        files["landmarks"] = []  # Its shapes are wanting, which is no wish to do without them.
    around = [] if flat or not root else [p for p in _files([root]) if format_of(p) and p != table]
    ids = [subject_id(path) for path in files["shape"]]
    if "image" not in places and not files["image"]:
        scans = [path for path in around if extension(path) in ROLES["image"]]
        files["image"] = scans if _are_paired(scans, files["shape"]) else []
    files["image"] = _first_channels(files["image"], ids)
    files["landmarks"] = _own_coordinates(files["landmarks"])
    searched = [*home, *(path for paths in places.values() for path in paths)]
    used = {table, *others, *searched, *(path for paths in files.values() for path in paths)}
    inner = [path for place in filter(None, [*searched, root]) for path in _folders(place)]
    notes = _on_unused(sorted({*_files(searched), *around} - used), sorted(set(inner) - used))
    if alone and not any("landmark" in path.name.lower() for path in files["landmarks"]):
        notes.append(
            f"The points in {some_of(path.name for path in files['landmarks'])} were taken for "
            "landmarks, as they do not trace an outline. If they are outlines, give --shapes "
            "with their folder (in Slicer, list them in a table's column 'shape')."
        )
    bare = not files["shape"] and not any(x and x.parent in home and x.is_dir() for x in others)
    return {role: Found.of(files.get(role, []), alone=bare) for role in ROLES}, notes


def _are_alone(files: Mapping[str, list[Path]], flat: bool, folders: list[Path]) -> bool:
    scheme = any(table_in(path) for folder in folders for path in contents(folder))
    return not files["landmarks"] and are_landmarks(files["shape"], flat=flat, has_scheme=scheme)


def _lists_among(paths: list[Path]) -> list[Path]:
    """The files of landmarks in a folder that has no shapes. Curves are no landmarks."""
    lists = [path for path in paths if extension(path) in names.POINT_LISTS]
    if any(one.closed is not None for path in lists[:1] for one in specimens_in(path)):
        return []
    return [path for path in lists if extension(path) not in _ANY_CONTENT or specimens_in(path)]


def inner_folders(root: Path | None, given: Mapping[str, Path]) -> dict[str, list[Path]]:
    """The folders within each role's own that hold its files. Shapes must have no others."""

    def has(folder: Path, role: str) -> bool:
        paths = (path for path in _files([folder]) if not _is_table(path))
        return any(format_of(path) in ROLES[role] for path in paths)

    places = _role_places(root, given)
    if any(has(place, "shape") for place in places.get("shape", ())):
        del places["shape"]
    inner = {role: [x for place in places.get(role, ()) for x in _folders(place)] for role in ROLES}
    return {
        role: [path for path in paths if has(path, role) and not _holds_results(path)]
        for role, paths in inner.items()
    }


def _role_places(root: Path | None, given: Mapping[str, Path]) -> dict[str, list[Path]]:
    return (_role_folders(root) if root else {}) | {role: [path] for role, path in given.items()}


def _role_folders(root: Path) -> dict[str, list[Path]]:
    inner = {path.name.lower(): path for path in _folders(root)}
    if "shapes" not in inner and any(format_of(p) in _IN_FLAT_FOLDER[0] for p in _files([root])):
        inner = {name: path for name, path in inner.items() if name not in _FOLDERS["shape"]}
    places = {}
    for role, known in _FOLDERS.items():
        for name in filter(inner.__contains__, known):
            if name == known[0] or any(format_of(p) in ROLES[role] for p in _files([inner[name]])):
                both = "labelsts" in inner and _TEST_SETS.get(name) in inner
                places[role] = [inner[name], inner[_TEST_SETS[name]]] if both else [inner[name]]
                break
    return places


def _sort_side_by_side(
    paths: list[Path], kinds: Sequence[Collection[str]]
) -> dict[str, list[Path]]:
    """The shapes in one folder, with the scans and landmarks that lie beside them."""
    paths = _without_textures(paths)
    images = [path for path in paths if extension(path) in names.IMAGES]
    masks = [path for path in images if _is_called_mask(path)]
    scans = [
        path for path in images if not _is_called_mask(path) and extension(path) in ROLES["image"]
    ]
    scans = scans if _are_paired(scans, masks) else []
    paths = sorted(set(paths) - set(scans))
    shapes = next(filter(None, ([p for p in paths if format_of(p) in kind] for kind in kinds)), [])
    solid = [path for path in shapes if extension(path) not in names.POINT_LISTS]
    lists = sorted({p for p in paths if extension(p) in names.POINT_LISTS} - set(solid or shapes))
    landmarks = _landmarks_among(lists, solid or shapes)
    if kinds is _IN_SHAPES:
        # Among meshes and masks, a list of points that is nobody's landmarks may be an outline.
        found = Found.of(landmarks if solid else [])
        landmarks = sorted({one.path for one in found.pair(list(map(subject_id, solid))).values()})
        others = {p for p in lists if extension(p) in _ANY_CONTENT and not specimens_in(p)}
        shapes = sorted(set(shapes) - set(landmarks) - others)
    return {"shape": shapes, "image": scans, "landmarks": landmarks}


def _without_textures(paths: list[Path]) -> list[Path]:
    """A picture beside meshes that can have textures is no subject, unless it is a stack."""
    stems = tuple(subject_id(path) for path in paths if extension(path) in names.TEXTURED)

    def is_texture(path: Path) -> bool:
        stack = extension(path) in names.TIFFS and not path.name.startswith(stems)
        return bool(stems) and extension(path) in names.PICTURES and not stack

    return [path for path in paths if not is_texture(path)]


def _is_called_mask(path: Path) -> bool:
    return not _MASK_WORDS.isdisjoint(words_of(path.name))


def _are_paired(scans: list[Path], masks: list[Path]) -> bool:
    return bool(pair_by_affix(set(map(subject_id, masks)), set(map(subject_id, scans))))


def _landmarks_among(paths: list[Path], shapes: list[Path]) -> list[Path]:
    """The files that are landmarks by their extension, or else by their name and content."""
    ids = set(map(subject_id, shapes))
    keys = set(map(name_key, ids))
    unsure = [path for path in paths if extension(path) in _ANY_CONTENT]
    sure = [path for path in paths if extension(path) not in _ANY_CONTENT and not is_export(path)]
    if found := sure + [path for path in unsure if name_key(subject_id(path)) in keys]:
        return sorted(found)
    held = {
        own[0]: path
        for path in unsure
        if not is_export(path) and specimens_in(path)
        for own in specimen_ids(path, len(unsure))
    }
    return sorted({held[name] for name in pair_by_affix(ids, held).values()})


def _first_channels(images: list[Path], ids: Collection[str]) -> list[Path]:
    """nnU-Net numbers the channels of a case from _0000."""
    first = {f"{id}_0000" for id in ids}
    return [path for path in images if subject_id(path) in first] or images


def _own_coordinates(landmarks: list[Path]) -> list[Path]:
    """ShapeWorks writes particles twice, and only the local ones lie on their shape."""
    local = (path.name for path in landmarks if path.name.endswith("local.particles"))
    world = {name.replace("local.particles", "world.particles") for name in local}
    # Its files of features hold normals and other values too.
    return [p for p in landmarks if p.name not in world and "wptsFeatures" not in p.name]


def _refuse_unread(paths: list[Path]) -> None:
    if paths := [path for path in paths if "readme" not in words_of(path.name.lower())]:
        raise ShapeCorrespondenceError(
            f"No file in the folder '{paths[0].parent.name}' is in a format of landmarks that can "
            f"be read: {some_of(map(names.with_format, paths))}. Save them as one of "
            f"{', '.join(names.POINT_LISTS)}."
        )


def _on_unused(files: list[Path], folders: list[Path]) -> list[str]:
    files = [path for path in files if not path.name.lower().endswith(_PARTS)]
    notes = []
    if unknown := [names.with_format(path) for path in files if not format_of(path)]:
        notes.append(
            f"Not read, as the format is not one that the manual lists: "
            f"{some_of(unknown, _MOST_NAMED)}."
        )
    if ignored := [path.name for path in files if format_of(path)]:
        notes.append(f"Ignored {some_of(ignored, _MOST_NAMED)}.")
    if inner := [f"{path.name}/" for path in folders if not _holds_results(path)]:
        notes.append(f"Did not look in {some_of(inner, _MOST_NAMED)}.")
    return notes


def _holds_results(folder: Path) -> bool:
    return os.access(folder / MANIFEST, os.F_OK) or os.access(folder / PRIVATE, os.F_OK)


def _is_table(path: Path) -> bool:
    return extension(path) in names.TABLES and name_key(subject_id(path)) == "subjects"


def _files(places: Iterable[Path]) -> list[Path]:
    paths = (path for place in places for path in contents(place))
    return [path for path in paths if not (path.is_dir() or table_in(path))]


def _folders(place: Path) -> list[Path]:
    return [path for path in contents(place) if path.is_dir()]


def contents(place: Path) -> list[Path]:
    try:
        paths = sorted(place.iterdir()) if place.is_dir() else [place]
    except OSError as error:
        raise ShapeCorrespondenceError(
            f"Cannot list {place}: {error.strerror}. Check the path and its permissions."
        ) from error
    # Dots start the files that systems hide, and ~$ those that mark a spreadsheet as open.
    return [
        p for p in paths if not p.name.startswith((".", "~$")) and p.name.lower() not in _LITTER
    ]
