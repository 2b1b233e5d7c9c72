"""The shapes that a figure or an export is of: which points, in which space, less what."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from ..core.sample import ShapeSample
from ..errors import ShapeCorrespondenceError
from ..geometry.shape import Shape
from ..settings import POSE, SPACES
from ..wording import counted
from .allometry import remove_covariates
from .design.covariates import find_name
from .response import LANDMARKS, POINTS, choose_response
from .shape_model import ShapeModel


@dataclass(frozen=True, eq=False)
class ChosenShapes:
    sample: ShapeSample
    scaling: bool
    what: str
    """Such as "shape of femur, with age removed"."""
    finished: ShapeModel | None = None

    @cached_property
    def model(self) -> ShapeModel:
        return self.finished or ShapeModel(self.scaling).fit(self.sample)

    @property
    def mean(self) -> Shape:
        return self.sample.shape_of(self.model.mean_)


def choose_shapes(
    whole: ShapeSample,
    model: ShapeModel | None = None,
    *,
    space: str | None = None,
    on: str = POINTS,
    structure: str | None = None,
    adjust: str | None = None,
    keep: str | None = None,
) -> ChosenShapes:
    """Shapes from a sample whose `model`, if it has one, gives the default space.

    The formula `adjust` is removed from them. `keep` is fitted with it, but stays.
    """
    usual = "shape" if model and model.scaling else SPACES[0]
    space = find_name(space or usual, SPACES, "space")
    response = choose_response(whole, on, structure)
    if response.values is not None:
        raise ShapeCorrespondenceError(
            f"{response.name} is not a shape, which is needed here. Give points or landmarks."
        )
    sample, what = response.sample, space.replace("-", " ")
    if response.name == LANDMARKS:
        what += " of the landmarks"
    if structure:
        what += f" of {structure}"
    if response.name == POSE:
        space, what = SPACES[0], "relative pose"
    if adjust:
        sample = remove_covariates(sample, adjust, keep=keep, space=space)
        what += f", with {adjust} removed"
    same = sample is whole and space == usual
    return ChosenShapes(sample, space == "shape", what, model if same else None)


def check_mode(mode: int, count: int) -> None:
    """Refuse the number of a mode that is not among a model's `count`."""
    if not 1 <= mode <= count:
        raise ShapeCorrespondenceError(
            f"There is no mode {mode}, as the model has {counted(count, 'mode')}. They count "
            "from 1."
        )
