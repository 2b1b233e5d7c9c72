"""Whether results are current: the hashes of what they were made from, against those of now."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .reading.pairing import ROLES

Inputs = Mapping[str, Mapping[str, Any]]
"""By ID: the hash of the content in each role, such as "shape", and each option, such as "side".

The ID "" stands for the whole study, with its settings.
"""


def first_change(before: Inputs, now: Inputs) -> str | None:
    """A sentence on the first difference, or None. A value of None is the same as no value."""
    for id in sorted({*before, *now}):
        if id not in now:
            return f"{id} has left the study since this run."
        if id not in before:
            return f"{id} has joined the study since this run."
        for name in sorted({*before[id], *now[id]}):
            if before[id].get(name) != now[id].get(name):
                what = f"The {name} input" if name.split()[0] in ROLES else f"'{name}'"
                whose = f" for {id}" if id else ""
                return f"{what} has changed{whose} since this run."
    return None
