"""An entry of the catalogue, and how values are put into its sentence."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from string import Formatter
from typing import Any

from ...wording import counted, some_of


@dataclass(frozen=True)
class Message:
    severity: str
    text: str | Callable[..., str]
    """A format string, or a function of the values.

    A sequence is listed, `{count:#face}` or `{count:#vertex|vertices}` gives a count with its
    noun, and `{share:share}` a percentage that may be tiny.
    """
    panel: str | None = None
    """What a panel says instead, where `text` names an option of the command line."""

    def worded(self, values: Mapping[str, Any], panel: bool) -> str:
        text = self.panel if panel and self.panel else self.text
        return text(**values) if callable(text) else _Wording().vformat(text, (), values)


note, check, failed = (partial(Message, severity) for severity in ("note", "check", "failed"))


class _Wording(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, tuple):
            return some_of(" and ".join(v) if isinstance(v, tuple) else str(v) for v in value)
        if format_spec.startswith("#"):
            return counted(value, *format_spec[1:].split("|"))
        if format_spec == "share":
            return f"{value:.1%}" if value >= 0.001 else "under 0.1%"
        return format(value, format_spec)
