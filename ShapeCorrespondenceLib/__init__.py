"""Anatomical correspondence, shape models and group tests from a few landmarked examples.

Names load on first use, so importing the package is instant and needs no dependency.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "Cancelled": "errors",
    "DoubtfulSubject": "errors",
    "ShapeCorrespondenceError": "errors",
    "Restoration": "settings",
    "Settings": "settings",
    "Contour": "geometry.contour",
    "Image": "geometry.image",
    "Landmarks": "geometry.landmarks",
    "Plane": "geometry.plane",
    "Surface": "geometry.surface",
    "read_image": "io.images",
    "read_landmarks": "io.landmarks",
    "read_settings": "io.settings",
    "read_shape": "io.shapes",
    "ShapeModel": "stats.shape_model",
    "LandmarkDetector": "api.detector",
    "Study": "study.study",
    "Results": "study.results",
    "correspond_contours": "api.in_memory",
    "correspond_surfaces": "api.in_memory",
    "apply": "api.commands",
    "group_test": "api.statistics",
    "place": "api.commands",
    "run": "api.commands",
    "suggest": "api.in_memory",
    "export": "study.analysis.export",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
