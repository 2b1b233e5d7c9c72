"""PNG, TIFF, BMP and JPEG. Their unit is the pixel: a stated resolution is a printer's.

Pillow reads them, as ITK returns a truncated BMP or JPEG file as if it were whole.
"""

from pathlib import Path

import numpy as np

from ...limits import check_limit
from ..files import hushed
from ..frames import LPS_TO_RAS
from .voxels import Volume


def parse_picture(path: Path, *, labels: bool) -> Volume:
    """A picture, or a TIFF stack. With `labels`, a palette's indices are kept as they are."""
    from PIL import Image, ImageSequence

    with hushed(), path.open("rb") as file:
        try:
            picture = Image.open(file, formats=["PNG", "TIFF", "BMP", "JPEG"])
        except Image.DecompressionBombError as error:
            raise ValueError("its header states more pixels than any picture has") from error
        except Image.UnidentifiedImageError as error:
            raise ValueError("it has no complete PNG, TIFF, BMP or JPEG header") from error
        pages, voxels = [], 0
        for page in ImageSequence.Iterator(picture) if picture.format == "TIFF" else [picture]:
            check_limit("pixels", page.width * page.height)
            check_limit("voxels", voxels := voxels + page.width * page.height)
            plain = page.getbands()[0] in ("1", "L", "I", "F", "R") or (labels and page.mode == "P")
            pages.append(np.atleast_3d(np.asarray(page if plain else page.convert("RGB"))))
    values = np.stack(pages)
    if values.shape[-1] in (2, 4):
        colour, opacity = values[..., :-1], values[..., -1:]
        # A mask drawn on a transparent ground may be of any colour, even black.
        values = opacity if labels and opacity.min() != opacity.max() else colour
    values = values.astype(np.uint8) if values.dtype == bool else values
    return Volume(values, np.diag([*LPS_TO_RAS, 1]), None, {"format": picture.format or ""})
