"""How far a found landmark is likely to be from the true one."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtri

from ..geometry.arrays import Array
from ..work.archive import Record

BORROWED = 8.0
"""How many errors' worth a landmark borrows from the others, and all of them from the guess."""
TAILS = 5.0
"""The most degrees of freedom granted: real errors are heavy-tailed however many are seen."""


@dataclass(frozen=True, eq=False)
class Calibration(Record):
    """Turns the disagreement on one subject into each landmark's `radius90`.

    A disagreement is any guess at the RMS error that needs no true answer, such as the scatter of
    the examples' votes. All lengths share one unit, relative to the subject's size.
    """

    usual: Array
    """(landmarks,): the RMS disagreement on the examples, or NaN where none was left out."""
    gains: Array
    """(landmarks,): from a disagreement to a radius."""
    floor: float

    @classmethod
    def fit(
        cls, errors: Array, disagreements: Array, *, floor: float, dimensions: int
    ) -> Calibration:
        """Calibrate on what leaving each example out gave, both (examples, landmarks).

        NaN marks a landmark that could not be left out; with none, disagreements are taken at
        their word. No error is expected to be under `floor`. `dimensions` is 1 along a contour and
        2 on a surface.
        """
        seen = np.isfinite(errors) & np.isfinite(disagreements)
        counts = seen.sum(axis=0)
        squares = np.where(seen, disagreements, 0) ** 2
        usual = np.sqrt(squares.sum(axis=0) / np.where(counts, counts, np.nan))
        ratios = np.where(seen, (errors**2 + floor**2) / _variances(disagreements, usual, floor), 0)
        pooled = (ratios.sum() + BORROWED) / (counts.sum() + BORROWED)
        own = (ratios.sum(axis=0) + BORROWED * pooled) / (counts + BORROWED)
        freedom = np.minimum(counts + BORROWED, TAILS)
        return cls(usual, np.sqrt(own * fdtri(dimensions, dimensions * freedom, 0.9)), floor)

    def radius90(self, disagreements: Array, unlikeness: Array | float = 1.0) -> Array:
        """The radii on a subject with these `disagreements` and this `Votes.unlikeness`."""
        # Errors grow faster than the disagreement does. They also grow where the subject is unlike
        # the examples, as where a cusp is absent, for there all the votes can be wrong together.
        ratios = np.hypot(disagreements, self.floor) / np.hypot(self.usual, self.floor)
        whole = np.exp(np.log(unlikeness).mean())
        return self.radii(disagreements) * np.sqrt(
            np.nan_to_num(ratios, nan=1) * unlikeness * whole
        )

    def radii(self, disagreements: Array) -> Array:
        """The radii as calibrated, before `radius90` allows for how unusual the subject is."""
        return self.gains * np.sqrt(_variances(disagreements, self.usual, self.floor))

    @property
    def typical(self) -> Array:
        """The radii on a subject like the examples, (landmarks,)."""
        return self.radius90(np.nan_to_num(self.usual))


def _variances(disagreements: Array, usual: Array, floor: float) -> Array:
    # A few votes can agree by chance, so half of the guess is what is usual for the landmark.
    usual = np.where(np.isnan(usual), disagreements, usual)
    return (disagreements**2 + usual**2) / 2 + floor**2
