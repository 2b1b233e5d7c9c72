"""glTF, as .gltf or .glb, read by trimesh.

The standard's unit is the metre, but most programs write a mesh's numbers as they are. So they are
taken as they stand, with no scale.
"""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from ...damage import Unreadable, Unsupported, decoding
from ...geometry.arrays import transformed
from ...limits import check_limit
from ..files import hushed
from .cells import Mesh

_COMPRESSIONS = re.compile("draco|meshopt|quantization")


def parse_gltf(path: Path) -> Mesh:
    """Every mesh of the scene, where its nodes put it."""
    import trimesh

    with decoding():
        document = _document(path)
        required = " ".join(document.get("extensionsRequired", ()))
        accessors = document.get("accessors", ())
        most = max((int(accessor["count"]) for accessor in accessors), default=0)
    if _COMPRESSIONS.search(required) or any("sparse" in accessor for accessor in accessors):
        raise Unsupported("it is compressed glTF")
    check_limit("faces", most // 3)
    buffers = buffer_files(path)
    if absent := [file.name for file in buffers.values() if not file.is_file()]:
        raise Unreadable(f"its data should be in '{absent[0]}', which is not there")
    contents = {
        name: file.read_bytes() for uri, file in buffers.items() for name in (uri, file.name)
    }
    with hushed(), decoding(), path.open("rb") as file:
        kind = path.suffix.lower()[1:]
        scene = trimesh.load_scene(file, kind, contents, process=False, skip_materials=True)
        nodes = map(scene.graph.get, scene.graph.nodes_geometry)
        parts = [(matrix, scene.geometry[name]) for matrix, name in nodes]
        parts = [(matrix, part) for matrix, part in parts if isinstance(part, trimesh.Trimesh)]
        check_limit("vertices", sum(len(part.vertices) for _, part in parts))
        check_limit("faces", sum(len(part.faces) for _, part in parts))
        points, triangles, count = [np.empty((0, 3))], [np.empty((0, 3), np.intp)], 0
        for matrix, part in parts:
            if len(part.faces) and part.faces.max() >= len(part.vertices):
                raise Unreadable("a face refers to a vertex that it lacks")
            points.append(transformed(part.vertices, matrix))
            triangles.append(part.faces[:, :: -1 if np.linalg.det(matrix) < 0 else 1] + count)
            count += len(part.vertices)
        return Mesh(np.vstack(points), np.vstack(triangles), "LPS", scale=None)


def buffer_files(path: Path) -> dict[str, Path]:
    """The files beside it that hold its numbers, by the name that it gives them."""
    with decoding():
        uris = [str(one.get("uri", "data:")) for one in _document(path).get("buffers", ())]
    return {uri: path.parent / unquote(uri) for uri in uris if not uri.startswith("data:")}


def _document(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        start = file.read(20)
        size = min(int.from_bytes(start[12:16], "little"), path.stat().st_size)
        document = json.loads(file.read(size) if start[:4] == b"glTF" else start + file.read())
    if not isinstance(document, dict):
        raise Unreadable("it is not glTF")
    for key, kind in (("buffers", dict), ("accessors", dict), ("extensionsRequired", str)):
        items = document.get(key, [])
        if not (isinstance(items, list) and all(isinstance(item, kind) for item in items)):
            raise Unreadable(f"its '{key}' are not as glTF has them")
    return document
