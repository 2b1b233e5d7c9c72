"""Writing binary STL. VTK reads it: see through_vtk.py."""

import numpy as np

from ...geometry.arrays import unit
from ...geometry.surface import Surface
from .counts import STL_HEADER


def stl_bytes(surface: Surface) -> list[bytes]:
    """The file of a surface whose points are LPS."""
    facets = np.zeros(len(surface.triangles), "(3,)<f4, (3,3)<f4, <u2")
    facets["f0"], facets["f1"] = unit(surface.area_vectors), surface.points[surface.triangles]
    return [b"SPACE=LPS".ljust(STL_HEADER), len(facets).to_bytes(4, "little"), facets.tobytes()]
