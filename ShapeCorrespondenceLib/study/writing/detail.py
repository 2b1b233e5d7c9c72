"""Adding the mean at a scan's full detail to a draft of the results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np

from ...core.fit import Fit
from ...core.scan import Scan
from ...core.structures import structure_rows
from ...correspondence.surface.curves import region_of
from ...geometry.detail import detailed
from ...geometry.joining import joined, part_of
from ...geometry.remesh import coarsen
from ...geometry.sides import reflected_if
from ...geometry.surface import Surface
from ...io.shapes import write_shape
from ...settings import OUTER
from ...work.archive import Lazy
from ..result_files import DETAIL
from ..results import Results

_FINER = 1.5  # With fewer times the model's points, a scan has no detail to lend.
_MOST_POINTS = 500_000


def write_detail(draft: Results, scans: Sequence[Scan], fits: Mapping[str, Lazy[Fit]]) -> None:
    """The detail is that of the most complete subject whose shape is nearest to the mean."""
    if draft.kind != "surface" or not draft.ids:
        return
    squares, most = (draft.model.scores_**2).sum(axis=1), -1.0
    for name in (draft.ids[row] for row in squares.argsort()):
        if (share := (own := fits[name].load()).valid.mean()) > most:
            most, fit, scan = share, own, next(scan for scan in scans if scan.id == name)
        if most == 1:
            break
    shapes = [cast(Surface, x.shape.load()) for x in scan.structures.values() or [scan]]
    if (count := sum(len(shape.points) for shape in shapes)) <= _FINER * len(fit.valid):
        return
    mirrored, rows = fit.placement.mirrored, structure_rows(fit)
    mean, pieces, triangles = reflected_if(draft.mean.points, mirrored), [], []
    for name, shape in zip(scan.structures or [""], shapes, strict=True):
        if draft.settings.region == OUTER:  # Inner walls lie too near to be told.
            shape = region_of(shape, (), OUTER)
        own_rows, whole = rows.get(name, np.arange(len(mean))), cast(Surface, fit.shape)
        shape = coarsen(shape, _MOST_POINTS * len(shape.points) // count)
        piece, over = detailed(shape, cast(Surface, part_of(whole, own_rows)), mean[own_rows])
        pieces.append(piece.with_points(reflected_if(piece.points, mirrored)))
        triangles.append(np.flatnonzero(np.isin(whole.triangles[:, 0], own_rows))[over])
    fine = cast(Surface, joined(pieces))
    arrays = {"triangle": np.concatenate(triangles).astype(np.int32)}
    write_shape(draft.folder / DETAIL, fine.turned_inside_out() if mirrored else fine, arrays)
