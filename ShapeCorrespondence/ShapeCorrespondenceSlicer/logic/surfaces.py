"""The logic of Surface Correspondence."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import slicer

from ShapeCorrespondenceLib import Landmarks, Results, ShapeCorrespondenceError, host, read_planes

from ..translation import _
from . import colours, workspace
from .arrays import Array
from .base import foundIn, hasFit
from .correspondence import CorrespondenceLogic
from .drawing import drawShape, drawSpline, setPlane, stylePlane
from .export import exportStudy, readShape
from .jobs import Command, Job, Runner
from .nodes import Folder, Node
from .stage import Sight, clearStage, facingAxes, stageOf
from .study import SceneStudy

_SPLINE_POINTS = 100  # Of the mesh, where the landmarks cannot span a spline.
_FLAT = 0.01  # Landmarks thinner than this share of their width lie in a plane.
_INPUT_OPACITY = 0.2


class SurfaceCorrespondenceLogic(CorrespondenceLogic):
    kind = "surface"

    def __init__(self, runner: Runner | None = None) -> None:
        super().__init__(runner)
        self._colouring = "error"

    def addPlane(self, id: str) -> Node:
        """A new plane on a subject, for the user to place. It bounds everyone's region."""
        subject = self.study.subject(id)
        if not self.study.planeNodes(subject) and (path := self.study.file(subject, "planes")):
            shape = readShape(self.study, subject)
            for plane in read_planes(path):  # The subject's nodes take the place of its file.
                setPlane(self.study.addUserNode(subject, "planes"), plane, shape)
        node = self.study.addUserNode(subject, "planes")
        stylePlane(node)
        node.SetPlaneType(slicer.vtkMRMLMarkupsPlaneNode.PlaneType3Points)
        return node

    def clearPlanes(self) -> None:
        """Use the whole surfaces. Plane nodes stay in the scene."""
        self.study.forgetPlanes()

    def subjectsWithPlanes(self) -> list[str]:
        study = self.study
        return [one.id for one in study.subjects if study.planeNodes(one) or "planes" in one.files]

    def showSubject(self, id: str) -> Sight:
        """Show a subject's mesh within its own surface, and put its spline in the scene."""
        sight = super().showSubject(id)
        if sight.model.GetPolyData().GetPointData().HasArray("valid"):
            self.colourBy(self._colouring)
            self._drawInput(id)
        return sight

    def colourBy(self, array: str) -> None:
        """Colour the mesh on show by "error", "displacement" or "valid"; "" takes colour off."""
        self._colouring = array
        sight = self.sight
        if not (sight and sight.subject):
            return
        models = [model for model in (sight.model, sight.beside) if model]
        if not sight.model.GetPolyData().GetPointData().HasArray(array):
            for model in models:
                colours.uncolour(model)
            return
        values = slicer.util.arrayFromModelPointData(sight.model, array)
        unit = self.results.unit if sight.subject not in self.results.info["scales"] else None
        for model in models:
            colours.colourBy(model, array, colours.HEAT, (0, float(np.nanmax(values))))
        colours.showLegend(models[-1], f"{array} ({unit})" if unit and array != "valid" else array)

    def compare(self, id: str) -> None:
        """Show a subject's mesh by plain projection beside its restored one."""
        results = self._freshResults()
        if not hasFit(results, id):
            raise ShapeCorrespondenceError(
                _("{subject} has no mesh. Choose another subject.").format(subject=id)
            )
        self.runner.run(self._compare(self.study, results, id))

    def _compare(self, study: SceneStudy, results: Results, id: str) -> Job:
        template = results.info["template"]
        ids = {template, id, *self.subjectsWithPlanes()[:1]}
        # The same landmarks guide both meshes, so that only the restoration differs.
        found = {name: foundIn(results, name) for name in ids}
        landmarks = {name: Landmarks(x.names, x.points, x.confidence) for name, x in found.items()}
        settings = replace(results.settings, method="projection", template=template, confidence={})
        with workspace.scratch() as folder:
            table = yield from exportStudy(study, folder / "study", landmarks)
            settingsFile = host.write_settings(settings, folder)
            yield Command("run", table, "-o", folder / "out", "--settings", settingsFile)
            projected = Results(folder / "out")
            shape, scalars = projected.shape(id), projected.scalars(id)
        stage = clearStage(study)
        beside = drawShape(stage, _("{subject} projected").format(subject=id), shape, scalars)
        self._sight = Sight(self._drawFit(stage, results, id), facingAxes(shape), id, beside=beside)
        for model in (beside, self._sight.model):
            model.GetDisplayNode().SetEdgeVisibility(True)
            model.GetDisplayNode().SetEdgeColor(0.45, 0.45, 0.45)
        self.colourBy(self._colouring)

    def _drawFit(self, folder: Folder, results: Results, id: str) -> Node:
        if hasFit(results, results.info["template"]):
            name = _("{subject} spline").format(subject=id)
            drawSpline(folder, name, *_splinePoints(results, id))
        name = _("{subject} mesh").format(subject=id)
        return drawShape(folder, name, results.shape(id), results.scalars(id))

    def _drawInput(self, id: str) -> None:
        try:
            shape = readShape(self.study, self.study.subject(id))
        except ShapeCorrespondenceError:
            return  # Results can be reviewed where the study's files are not at hand.
        drawShape(stageOf(self.study), id, shape).GetDisplayNode().SetOpacity(_INPUT_OPACITY)


def _splinePoints(results: Results, id: str) -> tuple[Array, Array]:
    """Pairs on the template subject and on this one: their landmarks, if those are enough."""
    template = results.info["template"]
    source, target = foundIn(results, template), foundIn(results, id)
    shared = source.present & target.present
    if shared.sum() >= 4:
        extents = np.linalg.svd(np.cov(source.points[shared].T), compute_uv=False) ** 0.5
        if extents[2] > _FLAT * extents[0]:
            return source.points[shared], target.points[shared]
    start, end = results.shape(template).points, results.shape(id).points
    rows = np.random.default_rng(0).permutation(len(start))[:_SPLINE_POINTS]
    return start[rows], end[rows]
