"""Matching one surface to another: any pose, units and side, then a feature-aware deformation."""

from .deformable import Deformable, deformable
from .description import Description, describe, descriptions
from .pairs import Pairs
from .registration import MISFIT_CEILING, MISFIT_FLOOR, Registration, register

__all__ = [
    "MISFIT_CEILING",
    "MISFIT_FLOOR",
    "Deformable",
    "Description",
    "Pairs",
    "Registration",
    "deformable",
    "describe",
    "descriptions",
    "register",
]
