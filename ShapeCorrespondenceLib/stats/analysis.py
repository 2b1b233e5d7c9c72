"""The result of any analysis."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ..geometry.arrays import Array
from ..geometry.shape import Shape

if TYPE_CHECKING:
    from pandas import DataFrame


class Analysis:
    """A finished analysis: its figures, tables, maps and shapes.

    Attributes:
        summary: What was analysed and found, as in summary.json.
        remarks: What else happened while it was made.
    """

    def __init__(
        self,
        summary: dict[str, Any],
        mean: Shape | None = None,
        *,
        tables: Mapping[str, DataFrame] = {},
        maps: Mapping[str, Array] = {},
        shapes: Mapping[str, Shape] = {},
    ) -> None:
        self.summary, self._mean = summary, mean
        self._tables, self._maps, self._shapes = tables, maps, shapes
        self.remarks: tuple[str, ...] = ()

    @property
    def mean(self) -> Shape | None:
        """The shape that the maps lie on, if there are any."""
        return self._mean

    def tables(self) -> dict[str, DataFrame]:
        """By name, such as "anova". A stored analysis has each as NAME.csv."""
        return dict(self._tables)

    def maps(self) -> dict[str, Array]:
        """Values at the points of `mean`, each (points,)."""
        return dict(self._maps)

    def shapes(self) -> dict[str, Shape]:
        """Shapes that show the result, in the frame of `mean`."""
        return dict(self._shapes)

    def describe(self) -> list[str]:
        """The result and how it was reached, in sentences."""
        return [*self.summary["findings"], *self.summary["notes"], *self.remarks]
