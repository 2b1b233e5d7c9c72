"""The Python packages that the library needs and Slicer does not bundle."""

from importlib.metadata import PackageNotFoundError, version

from packaging.requirements import Requirement

from . import RESOURCES

BUNDLED = ("numpy", "scipy", "SimpleITK", "vtk")
"""Slicer is built against its own copies of these, so pip must leave them alone."""


def requirements() -> list[Requirement]:
    lines = (RESOURCES / "requirements.txt").read_text(encoding="utf-8").splitlines()
    return [Requirement(line) for line in lines if line and not line.startswith("#")]


def missing() -> list[str]:
    """The requirements that are not met, as pip takes them."""
    return [
        str(wanted)
        for wanted in requirements()
        if not (found := _installed(wanted.name))
        or not wanted.specifier.contains(found, prereleases=True)
    ]


def constraints() -> list[str]:
    """Lines for pip that hold the bundled packages at their versions."""
    return [f"{name}=={found}" for name in BUNDLED if (found := _installed(name))]


def _installed(name: str) -> str | None:
    try:
        return version(name)
    except PackageNotFoundError:
        return None
