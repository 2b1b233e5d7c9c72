"""The exchange between a host and its long-lived `shapecorr propose`.

The host appends edits to a file, and reads proposals from the command's output, so neither waits
for the other. It holds a lock for as long as it wants them: the command ends if the host crashes.
"""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ..correspondence.method import Reference
from ..errors import Cancelled
from ..settings import Settings
from ..study.study import Study
from ..work.workers import Progress, Workers
from .annotations import Annotation
from .proposals import Proposer

_EDITS, _LOCK = "edits.jsonl", "lock"
_PAUSE = 0.03  # Seconds between looks for an edit, when there is nothing to do.


class Requests:
    """The host's end, in an empty folder that the command is given too."""

    def __init__(self, folder: Path) -> None:
        self.count = 0
        """Once it has answered them all, the command says so with this number."""
        self._path, self._lock = folder / _EDITS, FileLock(folder / _LOCK)
        self._path.touch()
        self._lock.acquire()

    def send(self, edits: Mapping[str, Annotation], first: Sequence[str]) -> None:
        """Give what is now on some subjects, and the IDs to answer first."""
        self.count += 1
        rows = {id: annotation.as_json() for id, annotation in edits.items()}
        with self._path.open("ab") as file:
            file.write(json.dumps({"edits": rows, "first": list(first)}).encode() + b"\n")

    def close(self) -> None:
        self._lock.release()


def serve(
    study: Study,
    settings: Settings,
    guide: Reference | None,
    folder: Path,
    cache: Path,
    progress: Progress,
    reply: Callable[[dict[str, Any]], None],
) -> None:
    """Answer the `Requests` in `folder`, until those are closed. That raises `Cancelled`."""

    def watching(stage: str, done: int, total: int) -> None:
        _check_wanted(folder)
        progress(stage, done, total)

    with (
        Workers(cache=cache, progress=watching, processes=False) as work,
        Workers() as passing,
        (folder / _EDITS).open("rb") as file,
    ):
        proposer, count, unread = Proposer(study, settings, work, passing, guide), 0, b""
        first: list[str] = []
        while True:
            _check_wanted(folder)
            *lines, unread = (unread + file.read()).split(b"\n")
            for request in map(json.loads, lines):
                count, first = count + 1, request["first"]
                for id, values in request["edits"].items():
                    proposer.edit(id, Annotation.from_json(values))
            if not lines:
                time.sleep(_PAUSE)
                continue
            for proposal in proposer.proposals(first):
                if proposal:
                    reply({"proposal": proposal.as_json(), "request": count})
                    continue
                _check_wanted(folder)
                if file.peek(1):
                    break
            else:
                reply({"answered": count})


def _check_wanted(folder: Path) -> None:
    try:
        with FileLock(folder / _LOCK, timeout=0):
            raise Cancelled
    except Timeout:
        return
