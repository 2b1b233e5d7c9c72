"""The figures that are charts: scores, the variance of the modes, and analyses' plots."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import FixedLocator, MaxNLocator, NullLocator
from scipy.spatial import ConvexHull, QhullError

from ..core.sample import ShapeSample
from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array
from ..stats.chosen_shapes import ChosenShapes
from ..stats.design.covariates import Column
from ..stats.group_means import sample_column
from .cohort import check_modes, default_category, unit_of, who_is_in
from .colours import CATEGORIES, GREY, INK
from .page import SMALL, Page, label_points, wrap
from .plots import Plot

# Seven colours and eight markers repeat together only after 56 groups.
_MARKERS = "os^DvP<X"
_LABELLED = 50  # With more subjects than this, labels would hide the points.
_BARS = 20
_KEY_WIDTH = 1.2  # Inches, past which a group's name takes another line.


def draw_scores(
    page: Page,
    cohort: ChosenShapes,
    *,
    by: str | None = None,
    modes: Sequence[int] = (),
    labels: str | None = None,
) -> Figure:
    """The subjects' scores on two modes, with a convex hull round each group."""
    model, modes = cohort.model, modes or (1, 2)
    if len(modes) != 2:
        raise ShapeCorrespondenceError("A plot of scores has two axes. Give two modes, as in 1,3.")
    check_modes(model, modes)
    column, chosen = colouring(cohort.sample, by), np.subtract(modes, 1)
    caption = (
        f"{who_is_in(cohort.sample)}. A score is the root-mean-square displacement from the mean "
        "along a mode, and both axes have the same scale."
    )
    if column and column.levels:
        caption += " Each group is enclosed by its convex hull."
    figure, axes = start_chart(page, f"Principal component scores of {cohort.what}", caption)
    axes.set_aspect("equal", "datalim")
    for line in (axes.axhline, axes.axvline):
        line(0, color=GREY, lw=0.4, zorder=0)
    shares = model.explained_variance_ratio_[chosen]
    x, y = (
        f"Mode {mode}, {share:.1%} of the variance ({unit_of(cohort.sample)})"
        for mode, share in zip(modes, shares, strict=True)
    )
    axes.set(xlabel=x, ylabel=y)
    scores = model.scores_[:, chosen] / np.sqrt(len(model.mean_))
    scatter(axes, scores, cohort.sample.ids, column, hulls=True)
    labels = labels or ("id" if len(scores) <= _LABELLED else "none")
    label_subjects(axes, scores, subject_names(cohort.sample, cohort.sample.ids, labels))
    return figure


def draw_variance(page: Page, cohort: ChosenShapes) -> Figure:
    """The first modes' shares of the variance, and their running total."""
    check_modes(cohort.model)
    shares = 100 * cohort.model.explained_variance_ratio_[:_BARS]
    figure, axes = start_chart(
        page, f"Variance in {cohort.what} by mode", f"{who_is_in(cohort.sample)}.", 0.5
    )
    modes = np.arange(1, len(shares) + 1)
    axes.bar(modes, shares, color=CATEGORIES[0], label="This mode")
    axes.plot(modes, shares.cumsum(), "o-", color=INK, ms=3, lw=0.8, label="Up to this mode")
    axes.set(xlabel="Mode", ylabel="Share of the variance (%)", ylim=(0, 102))
    axes.set_xlim(0.4, len(modes) + 0.6)
    axes.locator_params(axis="x", integer=True)
    axes.legend(loc="center right")
    return figure


def draw_plot(page: Page, plot: Plot, caption: str, sample: ShapeSample, labels: str) -> Figure:
    """A plot of a sample's subjects, with `labels` beside them. Groups in a plane have hulls."""
    if plot.rows:
        caption += " Bars are medians."
    points, column = np.column_stack([plot.x, plot.y]), plot.column
    aspect = min(0.2 + 0.08 * len(plot.rows), 1) if plot.rows else 0.66
    figure, axes = start_chart(page, plot.title, caption, aspect)
    axes.set(xlabel=plot.across, ylabel=plot.up)
    if plot.log:
        axes.set_xscale("log")
        ticks = MaxNLocator(7, steps=[1, 2, 5]).tick_values(plot.x.min(), plot.x.max())
        axes.xaxis.set_major_locator(FixedLocator([x for x in ticks if x > 0]))
        axes.xaxis.set(major_formatter="{x:g}", minor_locator=NullLocator())
    scatter(axes, points, plot.ids, column, hulls=plot.fitted is None and not plot.rows)
    if plot.rows:
        rows = plot.y.round()
        axes.set_yticks(
            range(len(plot.rows)), [f"{x} ({np.sum(rows == n)})" for n, x in enumerate(plot.rows)]
        )
        axes.set_ylim(len(plot.rows) - 0.5, -0.5)
        axes.legend([], [])
        for row in np.unique(rows):
            axes.vlines(np.median(plot.x[rows == row]), row - 0.35, row + 0.35, INK, lw=1)
    if plot.fitted is not None:
        _fitted(axes, plot, plot.fitted)
    label_subjects(axes, points, subject_names(sample, plot.ids, labels))
    return figure


def _fitted(axes: Axes, plot: Plot, fitted: Array) -> None:
    """One line; or one for each group; or, with yet other terms in the model, dashes."""
    x, column = np.log(plot.x), plot.column

    def is_straight(rows: Array) -> bool:
        terms = np.column_stack([x[rows], np.ones(rows.sum())])
        line = terms @ np.linalg.lstsq(terms, fitted[rows])[0]
        return np.allclose(line, fitted[rows], atol=1e-6 * np.ptp(plot.y))

    lines = [(np.ones(len(x), bool), INK)]
    if column and column.levels and not is_straight(lines[0][0]):
        values = np.array([column.values.get(name) for name in plot.ids])
        lines = [
            (values == level, CATEGORIES[n % len(CATEGORIES)])
            for n, level in enumerate(column.levels)
        ]
    for rows, colour in lines:
        order, style = x[rows].argsort(), "-" if is_straight(rows) else "_"
        axes.plot(plot.x[rows][order], fitted[rows][order], style, color=colour, lw=0.9, zorder=1)


def colouring(sample: ShapeSample, by: str | None) -> Column | None:
    """The column to colour by: by default the first with a few groups, and none for "none"."""
    by = by or default_category(sample)
    return None if by in (None, "none") else sample_column(sample, str(by))


def start_chart(page: Page, title: str, caption: str, aspect: float = 0.66) -> tuple[Figure, Axes]:
    height = max(aspect * page.width, 2.6)
    figure, bottom = page.start(height, title, caption)
    whole = figure.get_figheight()
    figure.set_layout_engine(ConstrainedLayoutEngine(rect=(0, bottom / whole, 1, height / whole)))
    return figure, figure.add_subplot()


def scatter(
    axes: Axes, points: Array, ids: Sequence[str], column: Column | None, *, hulls: bool = False
) -> None:
    """Points, (n, 2), in the colours of a column, with its key."""
    style = {"s": np.clip(2500 / len(points), 6, 24), "lw": 0.3, "ec": "white", "zorder": 2}
    if column is None:
        axes.scatter(*points.T, color=CATEGORIES[0], **style)
        return
    x, y = points.T
    values = np.array([column.values.get(name) for name in ids], object)
    known, handles = np.array([name in column.values for name in ids]), []
    if column.kind == "number":
        dots = axes.scatter(x[known], y[known], c=values[known].astype(float), **style)
        axes.figure.colorbar(dots, label=column.name, shrink=0.7, aspect=30)
    for place, level in enumerate(column.levels):
        own, colour = points[values == level], CATEGORIES[place % len(CATEGORIES)]
        marker = _MARKERS[place % len(_MARKERS)]
        label = wrap(f"{level} ({len(own)})", SMALL, _KEY_WIDTH)
        handles.append(axes.scatter(*own.T, color=colour, marker=marker, label=label, **style))
        if hulls and len(own) > 1:
            with suppress(QhullError):  # Points in a line are their own hull.
                own = own[ConvexHull(own).vertices]
            axes.fill(*own.T, fc=(colour, 0.12), ec=colour, lw=0.7, zorder=1)
    if not known.all():
        label = f"not given ({(~known).sum()})"
        handles.append(
            axes.scatter(x[~known], y[~known], 14, GREY, marker="x", lw=0.7, label=label)
        )
    if handles:
        narrow = axes.figure.get_figwidth() < 4.5  # type: ignore[union-attr]
        axes.legend(
            handles=handles,
            title=column.name,
            alignment="left",
            loc="lower left" if narrow else "upper left",
            bbox_to_anchor=(0, 1) if narrow else (1, 1),
            ncols=2 if narrow else 1 + len(handles) // 26,
        )


def subject_names(sample: ShapeSample, ids: list[str], labels: str) -> list[str]:
    """What to write beside subjects: their "id", a column, or "none"."""
    if labels.lower() in ("id", "none"):
        return ids if labels.lower() == "id" else []
    column = sample_column(sample, labels, categorical=True)
    return [column.values.get(name, "") for name in ids]


def label_subjects(axes: Axes, points: Array, names: Sequence[str]) -> None:
    """Do this last, as it settles the axes."""
    if names and isinstance(figure := axes.figure, Figure):
        axes.margins(0.07)
        figure.draw_without_rendering()
        figure.set_layout_engine("none")
        label_points(axes, points, names, np.transpose([axes.get_xlim(), axes.get_ylim()]))
