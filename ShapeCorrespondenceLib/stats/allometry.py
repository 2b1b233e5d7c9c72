"""How shape changes with size, and shapes with size or other covariates removed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from pandas import DataFrame

from ..core.sample import ShapeSample
from ..geometry.arrays import Array
from ..settings import SPACES
from .bootstrap import shape_test
from .design.formula import Term
from .design.matrix import plan_matrices
from .design.plan import SIZE, Request
from .prepared import Prepared
from .regression import coefficients, regressions
from .response import choose_response
from .shape_model import ShapeModel

_LOG_SIZE = f"log({SIZE})"
_MOSTLY = 0.5
_ALIKE = 0.01  # Sizes that differ by less were made equal beforehand.


@dataclass(frozen=True, eq=False)
class Allometry:
    """The regression of shape on the logarithm of centroid size. Lengths are at the mean size."""

    ids: list[str]
    sizes: Array
    """(n,) centroid sizes."""
    scores: Array
    """(n,): how far each shape lies in the direction of `slope`, as an RMS displacement."""
    predicted: Array
    """(n,): the scores that the model expects."""
    mean: Array
    """(p, d), and `slope`, its change for each unit of log size."""
    slope: Array
    r2: float
    p: float

    def shape_at(self, size: float) -> Array:
        """The shape, (p, d), that is expected at a centroid size."""
        return self.mean + self.slope * (np.log(size) - np.log(self.sizes).mean())


def allometry(
    sample: ShapeSample,
    adjust: str | None = None,
    *,
    on: str = "points",
    structure: str | None = None,
    permutations: int = 10_000,
    ignore_acquisition: bool = False,
    random_state: int = 0,
) -> Allometry:
    """Regress shape on `log(centroid_size)`, and on the formula `adjust` if one is given.

    With `adjust="group"`, the slope is the one that the groups have in common.
    """
    request = Request(
        f"{_LOG_SIZE} + {adjust}" if adjust else _LOG_SIZE,
        _LOG_SIZE,
        space="shape",
        permutations=permutations,
        ignore_acquisition=ignore_acquisition,
        random_state=random_state,
        on=on,
        structure=structure,
    )
    prepared = Prepared.of(choose_response(sample, on, structure), request)
    plan, (columns, present) = prepared.plan, prepared.shapes.compact
    design, _, _ = prepared.design()
    found = shape_test(regressions(design, present), columns, prepared.flips(design))
    slope, table = _regression(prepared, plan_matrices(plan), _LOG_SIZE)
    sizes, scores, predicted = table[[SIZE, "score", "predicted"]].to_numpy().T
    mean, slope = prepared.points_of(0), slope @ prepared.geometry.turn
    return Allometry(plan.ids, sizes, scores, predicted, mean, slope, found.explained, found.p)


def allometry_table(prepared: Prepared, matrices: Mapping[Term, Array]) -> dict[str, DataFrame]:
    """The table "allometry", if the formula has a size and the response is a shape."""
    sizes = [name for name in prepared.plan.sizes if name not in prepared.plan.levels]
    if not sizes or prepared.response.values is not None or (sizes[0],) not in matrices:
        return {}
    return {"allometry": _regression(prepared, matrices, sizes[0])[1]}


def remove_covariates(
    sample: ShapeSample, formula: str, *, keep: str | None = None, space: str = SPACES[0]
) -> ShapeSample:
    """The aligned shapes as they would be if everyone had the mean of each covariate.

    Scans that lack a value are left out. To take away allometry, give "log(centroid_size)" and the
    space "shape".

    Args:
        formula: What to remove, written as for a test.
        keep: Terms that are fitted too but stay in the shapes. With `keep="group"`, a difference
            between groups is not lost just because the groups differ in the covariates.
        space: "size-and-shape", or "shape" to scale everyone to the mean size first.
    """
    request = Request(f"{formula} + {keep}" if keep else formula, space=space)
    prepared = Prepared.of(choose_response(sample), request)
    plan, shapes = prepared.plan, prepared.shapes
    matrices, removed = plan_matrices(plan), plan.terms_of(formula)
    model = np.hstack(list(matrices.values()))
    chosen = np.concatenate([[term in removed] * x.shape[1] for term, x in matrices.items()])
    slopes = coefficients(model, shapes.offsets, shapes.valid)[1:]
    offsets = shapes.offsets - np.tensordot((model - model.mean(axis=0)) * chosen, slopes, 1)
    adjusted = sample[prepared.rows]
    adjusted.points = prepared.points_of(offsets)
    if shapes.scaling:
        adjusted.original_sizes = dict(zip(adjusted.ids, prepared.sizes, strict=True))
    return adjusted


def size_remark(model: ShapeModel) -> str | None:
    """A sentence if the model's first mode is mostly size."""
    if len(model.sizes_) < 5 or not len(model.modes_) or np.log(model.sizes_).std() < _ALIKE:
        return None
    share = np.corrcoef(model.scores_[:, 0], np.log(model.sizes_))[0, 1] ** 2
    if not model.scaling:  # Any mode goes with size if the subjects differ in little else.
        growth = model.mean_ * model.weights_[:, None]
        share = min(share, np.vdot(model.modes_[0], growth) ** 2 / np.vdot(model.mean_, growth))
    if share <= _MOSTLY:
        return None
    if model.scaling:
        return (
            f"Size explains {share:.0%} of the first mode, though all shapes have one size: large "
            f"ones have other proportions. To allow for that, add {_LOG_SIZE} to a test's formula."
        )
    return (
        f"The first mode is mostly size, which explains {share:.0%} of it. To see proportions "
        "alone, give --space shape (in Slicer, run again with Shape only under Advanced)."
    )


def _regression(
    prepared: Prepared, matrices: Mapping[Term, Array], name: str
) -> tuple[Array, DataFrame]:
    """The slope on a size, (p, d), and everyone's size and scores (Drake and Klingenberg, 2008)."""
    plan, shapes = prepared.plan, prepared.shapes
    model = np.hstack([matrices[name,], *(x for term, x in matrices.items() if term != (name,))])
    fitted = coefficients(model, shapes.offsets, shapes.valid)
    axis = fitted[1] * shapes.weights[:, None]
    axis /= max(np.sqrt(np.vdot(axis, fitted[1]) * len(axis)), np.finfo(float).tiny)
    along, values = np.tensordot(fitted, axis), plan.values(name)
    table = {"id": plan.ids, SIZE: values if name == SIZE else np.exp(values)}
    table |= {
        "score": np.tensordot(shapes.offsets, axis),
        "predicted": along[0] + model @ along[1:],
    }
    return fitted[1], DataFrame(table)
