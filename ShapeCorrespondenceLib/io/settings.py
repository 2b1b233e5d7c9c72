"""Settings files."""

import tomllib
from pathlib import Path
from typing import Any

from ..damage import Unreadable
from ..settings import Settings
from .files import read_text, reading


def read_settings(path: str | Path) -> Settings:
    """Settings from a TOML file."""
    with reading(Path(path)):
        return Settings.from_dict(parse_toml(Path(path)))


def parse_toml(path: Path) -> dict[str, Any]:
    """A file's values. Call it within `reading`."""
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Unreadable(str(error)) from error
