"""Cutting planes, as Slicer's markups planes."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..damage import Unreadable, Unsupported
from ..geometry.arrays import norms, unit
from ..geometry.plane import Plane
from .files import read_text, reading
from .formats.markups import control_points, coordinates, parse_markups, write_markups
from .frames import extra_scale, to_lps, to_ras


def read_planes(path: str | Path, units: float | None = None) -> tuple[Plane, ...]:
    """Every plane of a .mrk.json file, in RAS and mm. `units` is its unit's true size in mm."""
    path = Path(path)
    with reading(path):
        markups = [item for item in parse_markups(read_text(path)) if item.get("type") == "Plane"]
        if not markups:
            raise Unsupported("it holds no markups plane")
        return tuple(_plane(markup, path, units) for markup in markups)


def write_planes(path: str | Path, planes: Sequence[Plane]) -> None:
    """Write planes as one .mrk.json file."""
    write_markups(path, [_markup(plane) for plane in planes])


def _plane(markup: dict[str, Any], path: Path, units: float | None) -> Plane:
    listed = control_points(markup)
    if "center" in markup and "normal" in markup:
        origin, normal = (
            np.array(coordinates(markup[key], f"a plane's {key}")) for key in ("center", "normal")
        )
        if not len(origin) == len(normal) == 3:
            raise Unreadable("a plane's center and normal need three numbers each")
    elif len(listed.points) >= 3:
        # Before Slicer 5, a plane was only its three points.
        origin = listed.points[0]
        normal = np.cross(*(listed.points[1:3] - origin))
    else:
        raise Unreadable("a plane has neither a centre and a normal nor three points")
    unplaced = np.isnan(listed.points).all() and len(listed.points)
    if unplaced or not (np.isfinite([origin, normal]).all() and norms(normal) > 0):
        raise Unreadable("a plane has not been placed")
    scale = (listed.scale or 1) * extra_scale(path, listed.scale, units)
    directed = markup.get("keeps") == "normal"
    return Plane(to_ras(origin, listed.frame) * scale, to_ras(normal, listed.frame), directed)


def _markup(plane: Plane) -> dict[str, Any]:
    origin, normal = to_lps(plane.origin), to_lps(plane.normal)
    across = unit(np.cross(normal, np.eye(3)[np.abs(normal).argmin()]))
    axes = np.column_stack([across, np.cross(normal, across), normal, origin])
    return {
        "type": "Plane",
        "planeType": "pointNormal",
        **({"keeps": "normal"} if plane.directed else {}),
        "center": origin.tolist(),
        "normal": normal.tolist(),
        # Slicer writes the centre and the normal, but reads only this.
        "baseToNode": [*axes.ravel().tolist(), 0, 0, 0, 1],
        "controlPoints": [{"id": "1", "position": origin.tolist(), "positionStatus": "defined"}],
    }
