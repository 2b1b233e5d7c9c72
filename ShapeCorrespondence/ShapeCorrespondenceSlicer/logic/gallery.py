"""Several subjects side by side in one pose, with corresponding points in one colour."""

from __future__ import annotations

from math import ceil, sqrt

import numpy as np
from vtkmodules.vtkFiltersCore import vtkAppendPolyData

from ShapeCorrespondenceLib import Contour, Landmarks, Results, Shape

from ..translation import _
from . import colours
from .arrays import Array
from .drawing import drawLandmarks, drawShape, setScalars, toMesh
from .nodes import Folder
from .stage import Sight, facingAxes

_MOST = 12  # More would be too small to compare.
_NAME_AT = np.array([-0.38, 0.36])  # From a cell's centre, in cells.
_SPACING = 1.3  # Of the mean's extent.
_BANDS = 6  # Stripes along each axis of a surface; a smooth colour would hide sliding.


def drawGallery(folder: Folder, results: Results) -> Sight:
    """The model's first subjects, worst first, as one model node."""
    mean, inModel = results.mean, set(results.ids)
    ids = [name for name in results.subjects.index if name in inModel][:_MOST]
    axes = facingAxes(mean)
    cell = np.ptp(mean.points @ axes.T, axis=0) * _SPACING
    columns = min(ceil(sqrt(len(ids) * cell[1] / cell[0])), len(ids))
    rows, across = np.divmod(np.arange(len(ids)), columns)
    centres = (np.column_stack([across, -rows]) * cell) @ axes
    together = vtkAppendPolyData()
    for points, centre in zip(results.model.align(results.points(ids)[0]), centres, strict=True):
        together.AddInputData(toMesh(mean.with_points(mean.with_points(points).points + centre)))
    together.Update()

    model = drawShape(folder, _("Gallery"), mean)
    model.SetAndObservePolyData(together.GetOutput())
    pointColours = np.tile(_pointColours(mean, axes), (len(ids), 1))
    setScalars(model, "colour", np.round(255 * pointColours).astype(np.uint8))
    display = model.GetDisplayNode()
    display.SetVisibility2D(False)
    display.SetActiveScalar("colour", 0)
    display.SetScalarRangeFlag(display.UseDirectMapping)
    display.SetScalarVisibility(True)
    names = drawLandmarks(
        folder, _("Gallery names"), Landmarks(tuple(ids), centres + (_NAME_AT * cell) @ axes)
    )
    names.SetLocked(True)
    names.GetDisplayNode().SetGlyphScale(0)
    names.GetDisplayNode().SetTextScale(2.2)
    names.GetDisplayNode().SetSelectedColor(1, 1, 1)
    return Sight(model, axes=axes)


def _pointColours(mean: Shape, axes: Array) -> Array:
    if isinstance(mean, Contour):
        return colours.sample(colours.BANDS, len(mean.path))[: len(mean.points)]
    flat = mean.points @ axes.T
    shares = (flat - flat.min(axis=0)) / np.ptp(flat, axis=0)
    hues = colours.sample(colours.SEQUENTIAL, 256)[(255 * shares[:, 0]).astype(int)]
    light = np.floor(_BANDS * shares).sum(axis=1) % 2 == 1
    return np.where(light[:, None], (1 + hues) / 2, hues)
