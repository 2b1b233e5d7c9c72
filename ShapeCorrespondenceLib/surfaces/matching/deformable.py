"""The smooth deformations of a template: the leading modes of a Gaussian process on space."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...geometry.arrays import Array, dots, unit
from ...work.archive import Record
from .description import Description, Samples

# Each Matern term's length and standard deviation, in girths.
TERMS = ((1.0, 0.3), (0.3, 0.1))
# The standard deviation of a shift, stretch or shear of the whole.
AFFINE = 0.15
# The samples and modes used at each level, from coarse to fine.
LEVELS = ((300, 40), (700, 100), (1500, 200))
# A surface with this area, such as a skull with its inner walls, needs a further level.
CONVOLUTED_AREA, FINEST = 17.0, (6500, 500)


@dataclass(frozen=True, eq=False)
class Kernel(Record):
    """The covariance of the displacement at any point with that at some centres."""

    centres: Array
    """(c, 3), in the template's own frame."""
    girth: float

    def __call__(self, points: Array) -> Array:
        """(n, c), in the precision of `points`."""
        centres = self.centres.astype(points.dtype)
        products = points @ centres.T
        squares = dots(points, points)[:, None] + dots(centres, centres) - 2 * products
        distances = np.sqrt(np.abs(squares))
        total = AFFINE**2 * (products + 1)
        for length, deviation in TERMS:
            scaled = distances * (3**0.5 / (length * self.girth))
            total += (deviation * self.girth) ** 2 * (1 + scaled) * np.exp(-scaled)
        return total

    def times(self, points: Array, weights: Array) -> Array:
        """`self(points) @ weights`, in single precision and in blocks that stay in the cache."""
        blocks = np.array_split(points.astype(np.float32), 1 + len(points) * len(weights) // 50_000)
        return np.vstack([self(block) @ weights for block in blocks])


@dataclass(frozen=True, eq=False)
class Level:
    """The template at one resolution."""

    samples: Samples
    basis: Array
    """(n, k): each mode at each sample."""
    slopes: Array
    """(2, n, k): each mode's slope along the samples' two tangents."""

    def deformed(self, coefficients: Array) -> Samples:
        """The samples' points and normals under the modes' `coefficients`, (k, 3)."""
        first, second = self.samples.tangents.swapaxes(0, 1) + self.slopes @ coefficients
        points = self.samples.points + self.basis @ coefficients
        return replace(self.samples, points=points, normals=unit(np.cross(first, second)))


@dataclass(frozen=True, eq=False)
class Deformable(Record):
    """A template, and modes whose coefficients are independent standard normal variables."""

    description: Description
    kernel: Kernel
    modes: Array
    """(c, k): the kernel's weights for each mode, the smoothest first."""

    def basis(self, points: Array, count: int) -> Array:
        """The first `count` modes at points in the template's own frame, (n, count)."""
        return self.kernel.times(points, np.ascontiguousarray(self.modes[:, :count]))

    @cached_property
    def levels(self) -> list[Level]:
        levels, step = [], 0.05 * self.description.girth
        for size, count in _levels(self.description):
            samples = self.description.subset(size)
            basis = self.basis(samples.points, count)
            beside = samples.points + step * samples.tangents.swapaxes(0, 1)
            slopes = np.array([self.basis(points, count) - basis for points in beside]) / step
            levels.append(Level(samples, basis, slopes))
        return levels


def deformable(description: Description) -> Deformable:
    """The deformations of a described template, by Nystrom's method."""
    count = _levels(description)[-1][1]
    centres = np.unique(description.subset(count * 3 // 2).points, axis=0).astype(float)
    kernel = Kernel(centres, description.girth)
    variances, vectors = np.linalg.eigh(kernel(centres))
    modes = (vectors / np.sqrt(np.maximum(variances, 1e-6)))[:, ::-1][:, :count]
    return Deformable(description, kernel, modes.astype(np.float32))


def _levels(description: Description) -> tuple[tuple[int, int], ...]:
    return (*LEVELS, FINEST) if description.area > CONVOLUTED_AREA else LEVELS
