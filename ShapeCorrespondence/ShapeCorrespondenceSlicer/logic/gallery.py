"""Several subjects side by side in one pose, with corresponding points in one colour."""

from __future__ import annotations

from math import ceil, sqrt

import numpy as np
from vtkmodules.vtkFiltersCore import vtkAppendPolyData

from ShapeCorrespondenceLib.geometry.arrays import Array, as_points
from ShapeCorrespondenceLib.geometry.contour import Contour
from ShapeCorrespondenceLib.geometry.landmarks import Landmarks
from ShapeCorrespondenceLib.geometry.subject import Shape
from ShapeCorrespondenceLib.study.results import Results

from ..translation import _
from . import colours
from .drawing import drawLandmarks, drawShape, setScalars, toMesh
from .nodes import Folder
from .stage import Sight

_MOST = 12  # More would be too small to compare.
_SPACING = 1.3  # Of the mean's extent.
_BANDS = 6  # Stripes along each axis of a surface; a smooth colour would hide sliding.


def facingAxes(shape: Shape) -> Array:
    """Across and up, (2, 3), to see a mean shape from its broadest side."""
    if isinstance(shape, Contour):
        return np.array([[-1.0, 0, 0], [0, 1, 0]])  # As in an axial slice view.
    return np.linalg.eigh(np.cov(shape.points.T))[1].T[:0:-1]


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
        together.AddInputData(toMesh(mean.with_points(as_points(points) + centre)))
    together.Update()

    model = drawShape(folder, _("Gallery"), mean)
    model.SetAndObservePolyData(together.GetOutput())
    pointColours = np.tile(_pointColours(mean, axes), (len(ids), 1))
    setScalars(model, "colour", np.round(255 * pointColours).astype(np.uint8))
    display = model.GetDisplayNode()
    display.SetActiveScalar("colour", 0)
    display.SetScalarRangeFlag(display.UseDirectMapping)
    display.SetScalarVisibility(True)
    display.SetVisibility2D(False)
    names = drawLandmarks(
        folder, _("Gallery names"), Landmarks(tuple(ids), centres - 0.47 * cell[1] * axes[1])
    )
    names.SetLocked(True)
    names.GetDisplayNode().SetGlyphScale(0)
    names.GetDisplayNode().SetSelectedColor(1, 1, 1)
    return Sight(model, axes=axes)


def _pointColours(mean: Shape, axes: Array) -> Array:
    if isinstance(mean, Contour):
        return colours.sample(colours.CYCLIC, len(mean.path))[: len(mean.points)]
    flat = mean.points @ axes.T
    shares = (flat - flat.min(axis=0)) / np.ptp(flat, axis=0)
    hues = colours.sample(colours.SEQUENTIAL, 256)[(255 * shares[:, 0]).astype(int)]
    light = np.floor(_BANDS * shares).sum(axis=1) % 2 == 1
    return np.where(light[:, None], (1 + hues) / 2, hues)
