"""Settings files."""

import tomllib
from pathlib import Path

from ..damage import Unreadable
from ..settings import Settings
from .files import read_text, reading


def read_settings(path: str | Path) -> Settings:
    """Settings from a TOML file."""
    with reading(Path(path)):
        try:
            values = tomllib.loads(read_text(Path(path)))
        except tomllib.TOMLDecodeError as error:
            raise Unreadable(str(error)) from error
        return Settings.from_dict(values)
