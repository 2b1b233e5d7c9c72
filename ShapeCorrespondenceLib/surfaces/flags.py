"""Which fits are in doubt, and what the user is told about each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..core.issues import Issue
from ..stats.misfits import misfit_limit
from ..work.archive import Record
from .matching import MISFIT_CEILING, MISFIT_FLOOR
from .matching.doubts import LEAST_PRESENT

# Shares of the triangles. Below the first, folds are local; above the second, the mesh is a tangle.
_FOLD_FLOOR, _FOLD_CEILING = 0.01, 0.35
# The paper's methods do not mend folds, so their sound fits have more.
_UNMENDED_FLOOR = 0.03
# A fit with more of its points valid lacks nothing worth telling.
_COMPLETE = 0.99
# When more than this share of the points that are not valid lie on a cap, the fit took the cap for
# the missing end, instead of continuing past it.
_SQUASHED = 1 / 3


@dataclass(frozen=True)
class FitLimits(Record):
    """The values above which one cohort's fits are flagged."""

    misfit: float
    folds: float


def limit_of_misfit(misfits: Sequence[float]) -> float:
    return misfit_limit(misfits or [0], floor=MISFIT_FLOOR, ceiling=MISFIT_CEILING)


def limit_of_folds(shares: Sequence[float], method: str) -> float:
    floor = _FOLD_FLOOR if method == "fitted" else _UNMENDED_FLOOR
    # Most fits have no folds at all, which would make any number look unusual.
    raised = [max(share, floor / 10) for share in shares or [0]]
    return misfit_limit(raised, floor=floor, ceiling=_FOLD_CEILING)


def remarks(
    misfit: float, folds: float, present: float, capped: float, limits: FitLimits
) -> tuple[Issue, ...]:
    """The gravest flag on one fit, or else what it lacks.

    `folds` is a share of its triangles. `present` and `capped` are the shares of its points that
    are valid, and that lie on a flat cut.
    """
    if misfit > limits.misfit:
        return (Issue.of("template_misfit", misfit=misfit, limit=limits.misfit),)
    if present < LEAST_PRESENT:
        return (Issue.of("template_barely_present", share=present),)
    if capped > _SQUASHED * (1 - present):
        return (Issue.of("cut_unlike_template"),)
    if folds > limits.folds:
        return (Issue.of("mesh_folds", share=folds),)
    return (Issue.of("part_missing", share=1 - present),) * bool(present <= _COMPLETE)
