"""Which fits are in doubt, and what the user is told about each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..geometry.subject import Note
from ..model.misfits import misfit_limit
from ..work.archive import Record
from .matching import MISFIT_CEILING, MISFIT_FLOOR

# Shares of the triangles. Below the first, folds are local; above the second, the mesh is a tangle.
_FOLD_FLOOR, _FOLD_CEILING = 0.01, 0.35
# The paper's methods do not mend folds, so their sound fits have more.
_UNMENDED_FLOOR = 0.03
# With less of the template than this, a specimen's pose and identity are guesses.
_LEAST_PRESENT = 0.5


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


def doubt(misfit: float, folds: float, present: float, limits: FitLimits) -> Note | None:
    """The gravest flag on one fit, given its shares of folded triangles and of valid points."""
    if misfit > limits.misfit:
        text = (
            f"The template does not fit: the misfit is {misfit:.2g}, and the limit for this cohort "
            f"is {limits.misfit:.2g}. This may be another structure, or the wrong pose or side. "
            "Check the file and its side, or place four or more landmarks on it."
        )
    elif present < _LEAST_PRESENT:
        text = (
            f"Only {present:.0%} of the template has a counterpart here, which is too little for "
            "a sure fit. Check that this is the right structure, or leave it out."
        )
    elif folds > limits.folds:
        text = (
            f"The fitted mesh folds over in {folds:.1%} of its triangles. Check this subject's "
            "landmarks, and add some near the folds."
        )
    else:
        return None
    return Note(text, flag=True)
