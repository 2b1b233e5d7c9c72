"""The thin-plate spline in three dimensions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from .arrays import Array, norms, rms_radius
from .similarity import Similarity

# Landmarks thinner than this share of their length say too little about stretch across them.
_FLAT = 0.05
# A landmark of confidence 0.5 is then missed by about a third of what it alone asks for.
_SLACK = 0.3
# Kernel values computed at once, which bounds the memory for large meshes.
_BLOCK = 2**21


@dataclass(frozen=True, eq=False)
class Spline:
    """A smooth map of space: a similarity, then an affine and a bending correction."""

    pose: Similarity
    knots: Array
    """(n, 3): the source landmarks."""
    bending: Array
    """(n, 3)."""
    affine: Array
    """(4, 3): applied to a point's offset from the first knot, followed by 1."""

    def __call__(self, points: Array) -> Array:
        """Where points go, (m, 3)."""
        blocks = np.array_split(points, 1 + len(points) * len(self.knots) // _BLOCK)
        bent = np.vstack([cdist(block, self.knots) @ self.bending for block in blocks])
        stretched = (points - self.knots[0]) @ self.affine[:3] + self.affine[3]
        return self.pose(points) + stretched + bent

    @classmethod
    def fit(cls, source: Array, target: Array, confidence: Array | None = None) -> Spline:
        """The map of least bending that takes `source` to `target`, both (n, 3) with n >= 1.

        A landmark of `confidence` 1, the default, is met exactly, and a lower one only nearly.
        In directions that the landmarks do not span, the map is a similarity, so flat, collinear
        or coincident landmarks never collapse space.
        """
        confidence = np.ones(len(source)) if confidence is None else confidence
        pose = _pose(source, target, confidence)
        size = rms_radius(source, confidence) or 1.0
        offsets = (source - source[0]) / size
        axes = _spanned(offsets)
        basis = np.column_stack([offsets @ axes.T, np.ones(len(source))])
        kernel = cdist(offsets, offsets) - np.diag(_SLACK * (1 / confidence - 1))
        system = np.block([[kernel, basis], [basis.T, np.zeros((len(axes) + 1,) * 2)]])
        wanted = np.pad(target - pose(source), ((0, len(axes) + 1), (0, 0)))
        solution = np.linalg.lstsq(system, wanted, rcond=1e-10)[0]
        affine = np.vstack([axes.T @ solution[len(source) : -1] / size, solution[-1]])
        return cls(pose, source, solution[: len(source)] / size, affine)


def spanned_dimensions(points: Array) -> int:
    """0 for coincident points, (n, 3), 1 for nearly collinear, 2 for nearly coplanar, else 3."""
    return len(_spanned(points)) if len(points) else 0


def _spanned(points: Array) -> Array:
    offsets = points - points[0]
    _, spread, axes = np.linalg.svd(offsets - offsets.mean(axis=0), full_matrices=False)
    return axes[spread > _FLAT * spread[0]]


def _pose(source: Array, target: Array, weights: Array) -> Similarity:
    """The best similarity; where the landmarks leave a turn open, the one that turns least."""
    dimensions = min(spanned_dimensions(source), spanned_dimensions(target))
    if dimensions >= 2:
        return Similarity.fit(source, target, weights)
    start, end = (np.average(points, axis=0, weights=weights) for points in (source, target))
    rotation, scale = np.eye(3), 1.0
    if dimensions == 1:
        axis = _spanned(source)[0]
        along = (source - start) @ axis
        image = (weights * along) @ (target - end) / (weights @ along**2)
        if norms(image) > 0:
            rotation = Rotation.align_vectors(image, axis)[0].as_matrix()
            scale = norms(image).item()
    return Similarity(rotation, scale, end - scale * rotation @ start)
