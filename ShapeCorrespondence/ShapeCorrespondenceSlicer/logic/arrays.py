"""The array type, and directions."""

import numpy as np

Array = np.ndarray


def unit(vectors: Array) -> Array:
    """Vectors, (..., 3), scaled to a length of one."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)
