"""Versions: of the formats that users store, and of the libraries that compute."""

import platform
from functools import cache
from importlib import metadata

from .. import __version__
from ..errors import ShapeCorrespondenceError

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "vtk", "SimpleITK", "pillow", "pandas", "formulaic")


@cache
def library_versions() -> dict[str, str]:
    """Of Python, and of the packages that results depend on."""
    installed = {name: next(iter(metadata.distributions(name=name)), None) for name in _LIBRARIES}
    versions = {name: package.version for name, package in installed.items() if package}
    return {"python": platform.python_version()} | versions


def stamp(name: str, version: int) -> dict[str, object]:
    """The fields that say what a stored thing is, and what wrote it."""
    return {
        "format": f"ShapeCorrespondence {name}",
        "format_version": version,
        "version": __version__,
    }


def check_stamp(header: object, name: str, version: int, source: object) -> None:
    """Refuse a header of another format, or of a newer version than this release reads."""
    if not (
        isinstance(header, dict)
        and isinstance(header.get("format_version"), int)
        and header.get("format") == stamp(name, version)["format"]
    ):
        raise ShapeCorrespondenceError(
            f"{source} is not a ShapeCorrespondence {name}. Check that you gave the right path."
        )
    if header["format_version"] > version:
        raise ShapeCorrespondenceError(
            f"{source} has {name} format version {header['format_version']}, written by a newer "
            f"ShapeCorrespondence ({header.get('version')}); this one ({__version__}) reads up to "
            f"version {version}. Update ShapeCorrespondence."
        )
