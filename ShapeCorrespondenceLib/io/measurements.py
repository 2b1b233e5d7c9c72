"""measurements.toml."""

from pathlib import Path

from ..measurements.definitions import Definition, parse_definitions
from .files import reading
from .settings import parse_toml


def read_definitions(path: Path) -> tuple[Definition, ...]:
    """The definitions in a TOML file. An empty file has none."""
    if path.is_file() and not path.stat().st_size:
        return ()
    with reading(path):
        return parse_definitions(parse_toml(path))
