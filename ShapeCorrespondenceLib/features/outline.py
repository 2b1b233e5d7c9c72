"""Shape and appearance features at even steps along a plane curve.

A curve is complex samples of unit RMS radius, with the inside on its left. Scales are shares of
its length, and intensities are standardised on each image, so no feature has units.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from ..geometry.arrays import Array

PAPER_KINDS = (
    "curvature",
    "size of the derivative of curvature",
    "local area integral invariant",
    "mean intensity in a disc",
    "mean intensity along the inward normal",
    "mean intensity along the outward normal",
)
"""Ward and Hamarneh's six."""
FURTHER_KINDS = (
    "derivative of curvature",
    "change of the inward intensity along the outline",
    "change of the outward intensity along the outline",
    "direction of the normal",
)
KINDS = PAPER_KINDS + FURTHER_KINDS
"""The last is an angle, in radians."""

_RAY = (np.arange(6) + 0.5) / 6
# Vogel's spiral covers a disc evenly. With its mirror image, the disc favours neither direction.
_SPIRAL = np.sqrt((np.arange(10) + 0.5) / 10) * np.exp(1j * np.pi * (3 - 5**0.5) * np.arange(10))
_DISC = np.r_[_SPIRAL, _SPIRAL.conj()]


def feature_names(scales: Sequence[float]) -> list[str]:
    """The columns of `outline_features`, kind by kind."""
    return [f"{kind} at {scale * 100:g}% of the length" for kind in KINDS for scale in scales]


def outline_features(
    samples: Array,
    closed: bool,
    intensity: Callable[[Array], Array] | None,
    scales: Sequence[float],
) -> Array:
    """The features, (samples, columns). `intensity` reads the image at complex points.

    Without an image, the appearance features are NaN.
    """
    count = len(samples)
    reaches = np.array(scales)[:, None] * np.abs(np.diff(samples)).mean() * count
    widths = [scale * count for scale in scales]
    tangents = np.array([smooth(samples, width, closed, derivative=True) for width in widths])
    normals = -1j * np.exp(1j * np.angle(tangents))

    def change(rows: Array) -> Array:
        pairs = zip(rows, widths, strict=True)
        return np.array(
            [width * smooth(row, width / 2, closed, derivative=True) for row, width in pairs]
        )

    # Turning per scale length stays bounded at a corner, where true curvature does not.
    bends = (change(normals) * normals.conj()).imag
    slopes = change(bends)
    areas = _area_invariants(samples, closed, 2 * reaches[:, 0])
    disc, inward, outward = _appearance(samples, normals[1] * reaches, intensity)
    kinds = [bends, np.abs(slopes), areas, disc, inward, outward]
    kinds += [slopes, change(inward), change(outward), np.angle(normals)]
    return np.concatenate(kinds).T


def smooth(values: Array, width: float, closed: bool, *, derivative: bool = False) -> Array:
    """Gaussian smoothing along a curve, `width` in samples. Open ends stay where they are."""
    margin = 0 if closed else int(4 * width + 1)
    padded = _extended(values, margin) if margin else values
    # Less the line between its ends, an open curve joins up smoothly, as the transform needs.
    slope = 0 if closed else (padded[-1] - padded[0]) / (len(padded) - 1)
    line, rates = slope * np.arange(len(padded)), 2 * np.pi * np.fft.fftfreq(len(padded))
    gains = np.exp(-((rates * width) ** 2) / 2) * (1j * rates if derivative else 1)
    result = np.fft.ifft(np.fft.fft(padded - line) * gains) + (slope if derivative else line)
    result = result[margin : len(padded) - margin]
    return result if np.iscomplexobj(values) else result.real


def _extended(values: Array, margin: int) -> Array:
    return np.pad(values, margin, mode="reflect", reflect_type="odd")


def _area_invariants(samples: Array, closed: bool, radii: Array) -> Array:
    """The share of a disc about each sample that is inside the curve (Manay et al. 2004).

    Each edge spans a triangle with the disc's centre, or a sector if it lies beyond the rim.
    """
    path = np.r_[samples, samples[0]] if closed else _extended(samples, len(samples) // 4)
    x, y = (part.astype("f4") for part in (path.real, path.imag))
    x, y = x - samples.real.astype("f4")[:, None], y - samples.imag.astype("f4")[:, None]
    triangles = (x[:, :-1] * y[:, 1:] - y[:, :-1] * x[:, 1:]) / 2
    lengths = np.sqrt(x * x + y * y)
    squares = lengths[:, :-1] * lengths[:, 1:]
    shares = [
        np.sum(triangles / np.maximum(squares, np.float32(radius**2)), axis=1) / np.pi
        for radius in radii
    ]
    # An open curve's inside is bounded by the rays from the centre through its ends.
    gap = np.angle((path[0] - samples) * (path[-1] - samples).conj()) / (2 * np.pi)
    return np.array(shares, float) if closed else (np.array(shares) + gap) % 1


def _appearance(
    samples: Array, outward: Array, intensity: Callable[[Array], Array] | None
) -> Array:
    """Mean intensities in a disc, inward and outward, (3, scales, samples)."""
    if intensity is None:
        return np.full((3, *outward.shape), np.nan)
    parts = [intensity(samples + outward * at[:, None, None]) for at in (_DISC, -_RAY, _RAY)]
    means = np.array([part.mean(axis=0) for part in parts])
    spread = means.std()
    return (means - means.mean()) / (spread if spread > 1e-9 * np.abs(means).max() else np.inf)
