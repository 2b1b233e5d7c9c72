"""PNG, TIFF, BMP and JPEG. Only a stack has a scale: a picture's resolution is a printer's.

Pillow reads them, as ITK returns a truncated BMP or JPEG file as if it were whole.
"""

from pathlib import Path
from typing import Any

import numpy as np

from ...damage import Unreadable, Unsupported, decoding
from ...geometry.arrays import Array
from ...limits import check_limit
from ..files import hushed
from ..frames import LPS_TO_RAS
from .tiff_voxels import voxel_size
from .voxels import Volume


def parse_picture(path: Path, *, labels: bool) -> Volume:
    """A picture, or a TIFF stack. With `labels`, a palette's indices are kept as they are."""
    from PIL import Image, ImageSequence

    with hushed(), path.open("rb") as file:
        with decoding():
            try:
                picture = Image.open(file, formats=["PNG", "TIFF", "BMP", "JPEG"])
            except Image.DecompressionBombError as error:
                raise Unreadable("its header states more pixels than any picture has") from error
            except Image.UnidentifiedImageError as error:
                raise Unreadable("it has no complete PNG, TIFF, BMP or JPEG header") from error
            stack = ImageSequence.Iterator if picture.format == "TIFF" else lambda only: [only]
            sizes = [page.width * page.height for page in stack(picture)]
        check_limit("pixels", max(sizes))
        check_limit("voxels", sum(sizes))
        with decoding():
            pages = [_values(page, labels) for page in stack(picture)]
    if len({page.shape for page in pages}) > 1:
        raise Unsupported("its pages differ in size or in colours")
    values = np.stack(pages)
    if values.shape[-1] in (2, 4):
        colour, opacity = values[..., :-1], values[..., -1:]
        # A mask drawn on a transparent ground may be of any colour, even black.
        values = opacity if labels and opacity.min() != opacity.max() else colour
    values = values.astype(np.uint8) if values.dtype == bool else values
    voxel, scale = voxel_size(path, len(pages)) if picture.format == "TIFF" else (np.ones(3), None)
    return Volume(
        values, np.diag([*LPS_TO_RAS * voxel, 1]), scale, {"format": picture.format or ""}
    )


def _values(page: Any, labels: bool) -> Array:
    plain = page.getbands()[0] in ("1", "L", "I", "F", "R") or (labels and page.mode == "P")
    return np.atleast_3d(np.asarray(page if plain else page.convert("RGB")))
