"""Undoing and redoing edits of placed landmarks, however they were made."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from .placed import PlacedLandmarks, Point

_Change = dict[tuple[str, str], tuple[Point, Point]]
"""By subject and landmark: before and after."""


class History:
    """Compares subjects' points with what it last saw, so a drag in a view is an edit too."""

    def __init__(self) -> None:
        self._seen: dict[str, dict[str, Point]] = {}
        self._done: list[_Change] = []
        self._undone: list[_Change] = []

    @property
    def canUndo(self) -> bool:
        return bool(self._done)

    @property
    def canRedo(self) -> bool:
        return bool(self._undone)

    def notice(self, placed: PlacedLandmarks, ids: Iterable[str]) -> None:
        """Record, as one step, what has changed on these subjects since they were last seen."""
        change: _Change = {}
        for id in ids:
            before, self._seen[id] = self._seen.get(id, {}), placed.points(id)
            for name, point in self._seen[id].items():
                if before.get(name, point) != point:
                    change[id, name] = before[name], point
        if change:
            self._done.append(change)
            self._undone.clear()

    @contextmanager
    def step(self, placed: PlacedLandmarks, *ids: str) -> Iterator[None]:
        """Make the block's edits of these subjects one step."""
        self.notice(placed, ids)
        try:
            yield
        finally:
            self.notice(placed, ids)

    def undo(self, placed: PlacedLandmarks) -> tuple[str, str] | None:
        """Take back the last step, and give a subject and a landmark that it changed."""
        return self._move(placed, self._done, self._undone, 0)

    def redo(self, placed: PlacedLandmarks) -> tuple[str, str] | None:
        return self._move(placed, self._undone, self._done, 1)

    def _move(
        self, placed: PlacedLandmarks, source: list[_Change], target: list[_Change], side: int
    ) -> tuple[str, str] | None:
        if not source:
            return None
        target.append(change := source.pop())
        for (id, name), points in change.items():
            placed.restore(id, name, points[side])
        self._seen |= {id: placed.points(id) for id, _name in change}
        return next(iter(change))
