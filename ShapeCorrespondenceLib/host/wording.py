"""Sentences that were worded for the command line, as a panel says them."""

from __future__ import annotations

import re

from ..core.catalogue import CATALOGUE

_OPTION = re.compile(r"(?:give )?--[a-z-]+[^()]*? \(in Slicer, ([^()]*)\)")


def for_panel(text: str) -> str:
    """Stored messages keep no values, so only their remedies are exchanged."""
    for message in CATALOGUE.values():
        if message.panel and isinstance(message.text, str):
            own, others = message.text.rpartition(". "), message.panel.rpartition(". ")
            text = text.replace(own[2], others[2])
    return _OPTION.sub(r"\1", text).replace("with under ", "under ")
