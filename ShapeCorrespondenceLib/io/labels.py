"""Whole labels from what a mask was stored as: floats, a soft mask, a distance map or a picture."""

from __future__ import annotations

import numpy as np

from ..core.issues import Issue
from ..damage import Unsupported
from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array, norms
from .formats.voxels import Volume

_ROUNDING = 0.25  # Labels that were stored in bytes with a slope are off by up to this.
_FEW_LEVELS = 8  # With no more whole values than this, they are labels however they lie.
_FLAT = 0.15  # Of the voxels: in a label image, more than this are the same as their neighbours.
_SOFT_SHARE = 0.2  # Of the range: how near each end its own tone lies.
_STEEPEST = 2.01  # Voxels: a distance map changes most where it steps from inside to outside.
_SAMPLED_SLICES = 32
_NOISE = 0.1  # Of the range: how far compression moves the colour of a plain ground.
_SHARP = 0.8  # The area of a specimen at a high threshold, against that at a low one.


def whole_labels(volume: Volume, wanted: str | None) -> Array:
    """A volume's labels, indexed k, j, i. `wanted` is the segment that the user asked for."""
    values, picture = volume.values, volume.scale is None or "format" in volume.fields
    if values.shape[-1] == 3 and values.dtype == np.uint8:
        if not (values == values[..., :1]).all():
            packed = values @ np.array([1 << 16, 1 << 8, 1], np.int32)
            levels = levels_of(packed)
            if volume.fields.get("format") == "JPEG" or _is_continuous(packed, levels):
                return _off_plain_ground(values)
            return _on_dark_ground(packed, levels)
        values = values[..., :1]
    if values.shape[-1] != 1:
        raise Unsupported(f"it has {values.shape[-1]} values per voxel, where one label is needed")
    values = np.nan_to_num(values[..., 0], copy=False, posinf=0, neginf=0)
    levels = levels_of(values)
    rounded = np.rint(levels)
    whole = bool(np.abs(levels - rounded).max() < _ROUNDING and (rounded.any() or not levels.any()))
    if whole and (levels != rounded).any():
        values, levels = np.rint(values) + 0.0, np.unique(rounded)
    lossy = volume.fields.get("format") == "JPEG" and len(levels) > _FEW_LEVELS
    # A user who names one of many whole values, other than the highest, means a label.
    highest = f"{levels[-1]:.12g}"
    named = whole and not lossy and wanted and wanted.strip() not in ("1", highest)
    if not named and (not whole or lossy or _is_continuous(values, levels)):
        spacing = norms(volume.to_world[:3, :3].T)
        if (mask := _from_continuous(values, levels, spacing, picture)) is not None:
            label = levels[-1] if whole and wanted == highest else np.uint8(1)
            values, levels = mask * label, np.array([0, label])
        elif not (whole and wanted):
            raise ShapeCorrespondenceError(
                Issue.of("photograph" if _is_photo(volume) else "grey_image")
            )
    return _on_dark_ground(values, levels) if picture else values


def levels_of(values: Array) -> Array:
    """The distinct values. Only those that differ from their neighbour need sorting."""
    changes = [np.unique(rows[:, 1:][rows[:, 1:] != rows[:, :-1]]) for rows in values]
    return np.unique(np.concatenate([values[:, :, 0].ravel(), *changes]))


def _is_photo(volume: Volume) -> bool:
    return "format" in volume.fields and len(volume.values) == 1


def _is_continuous(values: Array, levels: Array) -> bool:
    """Whether many values change from voxel to voxel, where labels would fill regions."""
    if len(levels) <= _FEW_LEVELS:
        return False
    used = np.array([k for k, rows in enumerate(values) if rows.min() != rows.max()], np.intp)
    used = used[:: len(used) // _SAMPLED_SLICES + 1]
    here, above = values[used], values[np.minimum(used + 1, len(values) - 1)]
    flat = (here == np.roll(here, 1, axis=1)) & (here == np.roll(here, 1, axis=2))
    # Labels may be drawn on single slices, so an empty neighbour there says nothing.
    flat &= (here == above) | (above == above.min(axis=(1, 2), keepdims=True)).all(
        (1, 2), keepdims=True
    )
    found, counts = np.unique(here, return_counts=True)
    between = ~np.isin(here, [*levels[[0, -1]], *found[np.argsort(counts)[-2:]]])
    return bool(between.any() and flat[between].mean() < _FLAT)


def _from_continuous(values: Array, levels: Array, spacing: Array, picture: bool) -> Array | None:
    """The mask of a distance map, a soft mask or a cut-out. None for any other grey image."""
    low, high = float(levels[0]), float(levels[-1])
    if low < 0 < high and _is_distance(values, spacing):
        return values <= 0 if np.median(_border(values)) > 0 else values >= 0
    if _has_plateau_between(values, low, high):
        raise ShapeCorrespondenceError(Issue.of("labels_interpolated"))
    margin = _SOFT_SHARE * (high - low)
    between = np.count_nonzero((values > low + margin) & (values < high - margin))
    light = np.count_nonzero(values >= high - margin)
    if between <= min(light, values.size - between - light):
        return values > (low + high) / 2
    if picture and len(values) == 1:
        return _off_plain_ground((values[..., None] - low) * (255 / (high - low)))
    return None


def _is_distance(values: Array, spacing: Array) -> bool:
    border = _border(values)
    one_side = max(np.mean(border > 0), np.mean(border < 0)) > 0.5
    steps = (
        np.abs(np.diff(values.astype(np.float32), axis=axis)).max(initial=0) for axis in range(3)
    )
    return bool(one_side and max(steps) <= _STEEPEST * max(1, *spacing))


def _has_plateau_between(values: Array, low: float, high: float) -> bool:
    """Whether a whole label below the highest fills a region, among values that are not whole."""
    if values.dtype.kind != "f" or high < 2 - _ROUNDING:
        return False
    inner = values[:, 1:-1, 1:-1]
    labelled = (np.abs(inner - np.rint(inner)) < 1e-3) & (inner > low + 0.5) & (inner < high - 0.5)
    for rows, columns in ((0, 1), (2, 1), (1, 0), (1, 2)):
        near = values[:, rows:, columns:][:, : inner.shape[1], : inner.shape[2]]
        labelled &= np.abs(near - inner) < 1e-3
    fractional = (np.abs(values - np.rint(values)) > _ROUNDING).any()
    return bool(fractional and labelled.sum() > 0.01 * np.count_nonzero(values > low))


def _off_plain_ground(colours: Array) -> Array:
    """A specimen of any colour or texture, by how far it is from the colour of the border."""
    contrast = np.abs(colours - np.median(_border(colours), axis=0).astype(np.float32)).max(axis=-1)
    specimen = contrast[contrast > _NOISE * 255]
    if len(specimen) and np.mean(_border(contrast) <= _NOISE * 255) > 0.5:
        level = np.quantile(specimen, 0.25)
        if np.count_nonzero(contrast > 0.75 * level) > _SHARP * np.count_nonzero(
            contrast > level / 4
        ):
            return (contrast > level / 2).astype(np.uint8)
    raise ShapeCorrespondenceError(Issue.of("photograph"))


def _on_dark_ground(values: Array, levels: Array) -> Array:
    """Silhouettes are as often black on white. The ground is the tone of most of the border."""
    if len(levels) != 2:
        return values
    if np.mean(_border(values) == levels[1]) > 0.5:
        return (values == levels[0]).astype(np.uint8)
    return np.where(values == levels[0], 0, values)


def _border(values: Array) -> Array:
    """The first and last row and column of every slice."""
    sides = values[:, [0, -1]], values[:, :, [0, -1]]
    return np.concatenate([side.reshape(-1, *values.shape[3:]) for side in sides])
