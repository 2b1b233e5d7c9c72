"""NRRD, with its data attached or in one other file."""

from __future__ import annotations

import bz2
import gzip
import re
from contextlib import ExitStack
from math import prod
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ...geometry.arrays import Array
from ..frames import LPS_TO_RAS, millimetres, to_lps
from .cells import text_values
from .voxels import LONGEST_HEADER, Volume, data_file, placement, read_voxels

_SIZES = {"char": 8, "short": 16, "int": 32, "longlong": 64}
_SPACES = {"ras": (1, 1, 1), "las": (-1, 1, 1)}
_SPATIAL = ("domain", "space", "???", "none")


def parse_nrrd(path: Path) -> Volume:
    with ExitStack() as files:
        file: BinaryIO = files.enter_context(path.open("rb"))
        header, fields = _read_header(file)
        if "datafile" in header:
            file = files.enter_context(data_file(path, header["datafile"]).open("rb"))
        values = _read_values(file, header)
    spatial, axes, origin = _geometry(header, values.ndim)
    others = [axis for axis in range(values.ndim) if axis not in spatial]
    values = values.T.transpose(*spatial[::-1], *others)
    grid = (1, *values.shape[: len(spatial)])[-3:]
    space = header.get("space", "lps").lower().removesuffix("-time")
    initials = "".join(word[0] for word in space.split("-")) if "-" in space else space[:3]
    to_world = placement(axes, origin, np.array(_SPACES.get(initials, LPS_TO_RAS)))
    unit = re.match(r'"([^"]+)"', header.get("spaceunits", ""))
    scale = None if unit and unit[1].startswith("pixel") else millimetres(unit[1] if unit else "mm")
    return Volume(values.reshape(*grid, -1), to_world, scale, fields)


def detached_data(path: Path) -> str | None:
    """The name of the file that a header's voxels are in, if they are not attached."""
    with path.open("rb") as file:
        return _read_header(file)[0].get("datafile")


def nrrd_bytes(values: Array, to_world: Array) -> list[bytes]:
    """A compressed file in LPS."""
    *axes, origin = (f"({x!r},{y!r},{z!r})" for x, y, z in to_lps(to_world[:3].T).tolist())
    kind = {"float32": "float", "float64": "double"}.get(values.dtype.name, values.dtype.name)
    header = (
        f"NRRD0004\ntype: {kind}\ndimension: 3\nspace: left-posterior-superior\n"
        f"sizes: {' '.join(map(str, values.shape[::-1]))}\nspace directions: {' '.join(axes)}\n"
        f"kinds: domain domain domain\nendian: little\nencoding: gzip\nspace origin: {origin}\n\n"
    )
    data = values.astype(values.dtype.newbyteorder("<"), copy=False).tobytes()
    return [header.encode(), gzip.compress(data, 1, mtime=0)]


def _read_header(file: BinaryIO) -> tuple[dict[str, str], dict[str, str]]:
    """The format's own fields, named without spaces, and the key-value pairs."""
    if not file.readline(64).startswith(b"NRRD"):
        raise ValueError("it has no NRRD header")
    header, fields = {}, {}
    while line := file.readline(LONGEST_HEADER).rstrip(b"\r\n").decode(errors="replace"):
        if file.tell() > LONGEST_HEADER:
            raise ValueError("its header has no end")
        if entry := re.match(r"([^#].*?):([= ])(.*)", line):
            if entry[2] == "=":
                fields[entry[1]] = entry[3]
            else:
                header[entry[1].replace(" ", "").lower()] = entry[3].strip()
    return header, fields


def _value_type(header: dict[str, str]) -> np.dtype:
    name = header["type"].lower().replace("unsigned", "u").replace("signed", "").replace(" ", "")
    name = re.sub(r"_t$|(?<=short)int|(?<=long)int", "", name)
    if whole := re.fullmatch(r"(u?)(?:(char|short|int|longlong)|int(8|16|32|64))", name):
        name = f"{whole[1]}int{whole[3] or _SIZES[whole[2]]}"
    elif name in ("float", "double"):
        name = "float32" if name == "float" else "float64"
    else:
        raise ValueError(f"its voxels are of the unknown type '{header['type']}'")
    return np.dtype(name).newbyteorder(">" if header.get("endian") == "big" else "<")


def _read_values(file: BinaryIO, header: dict[str, str]) -> Array:
    kind, sizes = _value_type(header), [int(size) for size in header["sizes"].split()]
    encoding, skip = header["encoding"].lower(), int(header.get("byteskip", 0))
    for _ in zip(range(int(header.get("lineskip", 0))), file, strict=False):
        pass
    if encoding in ("ascii", "text", "txt"):
        return text_values(file.read(), prod(sizes)).reshape(sizes[::-1])
    stream: Any = file
    if encoding in ("gzip", "gz", "bzip2", "bz2"):
        stream = gzip.open(file) if encoding.startswith("g") else bz2.open(file)  # noqa: SIM115
    elif encoding != "raw":
        raise ValueError(f"its encoding is '{encoding}', where raw, text, gzip or bzip2 is needed")
    if skip:
        # A skip of -1 says that the data end with the file.
        stream.seek(*((-prod(sizes) * kind.itemsize, 2) if skip < 0 else (skip, 1)))
    return read_voxels(stream, kind, sizes)


def _geometry(header: dict[str, str], rank: int) -> tuple[list[int], Array, Array]:
    """Which axes lie in space, the step along each of them, and the origin."""
    if "spacedirections" in header:
        vectors = re.findall(r"none|\([^)]*\)", header["spacedirections"])
        spatial = [axis for axis, vector in enumerate(vectors) if vector != "none"][:3]
        axes = np.array([_vector(vectors[axis]) for axis in spatial])
    else:
        kinds = header.get("kinds", "domain " * rank).lower().split()
        spatial = [axis for axis, kind in enumerate(kinds) if kind in _SPATIAL][:3]
        spacings = np.array(header.get("spacings", "1 " * rank).split(), float)
        axes = np.diag(np.nan_to_num(spacings[spatial], nan=1))
    if len(spatial) < 2:
        raise ValueError("it has fewer than two axes in space")
    return spatial, axes, np.nan_to_num(_vector(header.get("spaceorigin", "(0,0,0)")))


def _vector(text: str) -> Array:
    # Segmentations from 2016 count their layers as a fourth direction in space.
    return np.array(text.strip("()").split(","), float)[:3]
