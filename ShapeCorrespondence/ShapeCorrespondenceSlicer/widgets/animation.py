"""A mode's swing, recorded from the 3D view."""

from __future__ import annotations

from pathlib import Path

from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkRenderingCore import vtkWindowToImageFilter

from ShapeCorrespondenceLib import host

from ..logic.explorer import ShapeModelExplorerLogic
from ..logic.jobs import Job, Progress
from ..translation import _
from . import views
from .captions import Captions

_FRAME_MS = 100


def record(logic: ShapeModelExplorerLogic, mode: int, path: Path) -> Job:
    """Write an animated GIF."""
    from PIL import Image

    view, captions, frames = views.threeDWidget().threeDView(), Captions(), []
    for weight in logic.modeFrames(mode):
        captions.head(view, _("Mode {mode}: {weight:+.1f} SD").format(mode=mode, weight=weight))
        view.forceRender()
        grab = vtkWindowToImageFilter()
        grab.SetInput(view.renderWindow())
        grab.Update()
        captions.clear()
        width, height, _depth = grab.GetOutput().GetDimensions()
        pixels = vtk_to_numpy(grab.GetOutput().GetPointData().GetScalars())
        frames.append(Image.fromarray(pixels.reshape(height, width, 3)[::-1].copy()))
        yield Progress(_("Recording"))
    with host.saving(path) as draft:
        frames[0].save(
            draft, "GIF", save_all=True, append_images=frames[1:], duration=_FRAME_MS, loop=0
        )
