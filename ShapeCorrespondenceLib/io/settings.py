"""Settings files."""

import tomllib
from pathlib import Path

from ..settings import Settings
from .files import read_text, reading


def read_settings(path: str | Path) -> Settings:
    """Settings from a TOML file."""
    with reading(Path(path)):
        return Settings.from_dict(tomllib.loads(read_text(Path(path))))
