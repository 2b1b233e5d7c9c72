"""Telling a failed fit from the cohort's ordinary ones."""

from collections.abc import Sequence

import numpy as np


def misfit_limit(misfits: Sequence[float] | np.ndarray, *, floor: float, ceiling: float) -> float:
    """The `misfit` above which a fit is in doubt.

    It is well beyond the cohort's usual range, but never under `floor`, where any fit is good, nor
    over `ceiling`, where none is, even if most of the cohort fits as badly.
    """
    if not len(misfits):
        return ceiling
    logs = np.log(np.maximum(misfits, 1e-12))
    centre = np.median(logs)
    spread = 1.4826 * np.median(np.abs(logs - centre))
    return float(np.clip(np.exp(centre + max(4 * spread, np.log(2))), floor, ceiling))
