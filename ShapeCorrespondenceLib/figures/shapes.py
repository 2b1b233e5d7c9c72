"""The figures that show shapes: a test's map, modes, group means and landmarks."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array, dots
from ..geometry.joining import part_of
from ..geometry.landmarks import Landmarks
from ..geometry.shape import Shape
from ..geometry.surface import Surface
from ..stats.design.covariates import find_name
from ..stats.displacement import outward_normals
from ..stats.group_means import group_mean, sample_column
from ..wording import counted, some_of
from .cohort import MOST_GROUPS, Cohort, default_category
from .effects import THRESHOLDS
from .maps import Map, magnification, magnified
from .page import Page
from .panels import Panel, Scale, draw_panels
from .raster import Raster
from .views import SIDES, Sides, View

_SPAN = 2  # Standard deviations either way.
_COARSE = 300  # Pixels across, which is enough to tell what a view hides.


def draw_map(
    page: Page,
    shown: Map,
    mean: Shape,
    *,
    title: str,
    caption: str,
    unit: str,
    sides: Sides,
    rows: Array | None = None,
    threshold: str | None = None,
    limit: float | None = None,
) -> Figure:
    """A map on the mean, or on the part of it whose points are `rows`."""
    threshold = find_name(threshold or shown.threshold, [*shown.p, "none"], "threshold")
    shape, rows = (
        (mean, np.arange(len(mean.points))) if rows is None else (part_of(mean, rows), rows)
    )
    values, views = shown.values[rows], sides.choose(shape, len(SIDES))
    total = counted(len(values), "landmark" if mean.kind == "landmarks" else "point")
    if (significant := shown.significant(threshold)) is not None:
        significant = significant[rows]
        caption += f" Outlined: {THRESHOLDS[threshold][1]}, at {significant.sum():,} of {total}."
        if hidden := int((~_seen(shape, views, shape.points[significant]).any(axis=0)).sum()):
            caption += f" {hidden:,} of those cannot be seen from these sides."
    elif (passing := shown.significant("fwe")) is not None:
        caption += (
            f" The effect is shown everywhere; {THRESHOLDS['fwe'][1]} at "
            f"{passing[rows].sum():,} of {total}."
        )
    if np.isnan(values).any():
        caption += " Dark grey points have too few values."
    start, arrows = (None, None) if shown.arrows is None else (shape.points, shown.arrows[rows])
    return draw_panels(
        page,
        [Panel(view.name, shape, view, values, significant, start, arrows) for view in views],
        title=title,
        caption=f"{caption} {shown.note}{_named_by(views)}",
        unit=unit,
        scale=Scale.of(shown.label, values, limit, signed=shown.signed),
    )


def draw_modes(
    page: Page,
    cohort: Cohort,
    *,
    sides: Sides,
    modes: Sequence[int] = (),
    limit: float | None = None,
) -> Figure:
    """Each mode at two standard deviations either way."""
    model, mean = cohort.model, cohort.mean
    cohort.check_modes(modes)
    views, panels = sides.choose(mean, 2), []
    scores = (-_SPAN, 0, _SPAN) if len(views) == 1 else (-_SPAN, _SPAN)
    for mode in modes or range(1, min(len(model.modes_), 3) + 1):
        name = f"Mode {mode} ({model.explained_variance_ratio_[mode - 1]:.1%})"
        for view, score in ((view, score) for view in views for score in scores):
            move = score * model.deviations_[mode - 1] * model.modes_[mode - 1]
            at = f"{name}, {score:+}\N{NO-BREAK SPACE}SD".replace("-", "\N{MINUS SIGN}")
            still = Panel(_titled("Mean", view), mean, view)
            panels.append(
                moved(_titled(at, view), mean, model.mean_, move, view) if score else still
            )
    caption = f"{cohort.who}. Percentages are shares of the variance; SD is standard deviations."
    return draw_panels(
        page,
        panels,
        title=f"Principal modes of variation in {cohort.what}",
        caption=caption + _faint("The mean", mean) + _named_by(views),
        unit=cohort.unit,
        scale=_outward_scale("the mean", cohort.unit, panels, limit),
        together=len(scores) * (len(views) if len(views) <= 2 else 1),
    )


def draw_groups(
    page: Page,
    cohort: Cohort,
    *,
    sides: Sides,
    by: str | None = None,
    reference: str | None = None,
    magnify: float | None = None,
    limit: float | None = None,
) -> Figure:
    """Each group's mean, with arrows from the mean of the `reference` group."""
    if not (by := by or default_category(cohort.sample)):
        raise ShapeCorrespondenceError(
            "No column of the study's table divides the subjects into a few groups. Add one, or "
            "name one with --by."
        )
    column, mean = sample_column(cohort.sample, by, categorical=True), cohort.mean
    if not 2 <= len(column.levels) <= MOST_GROUPS:
        raise ShapeCorrespondenceError(
            f"The column '{column.name}' has {counted(len(column.levels), 'value')}. Give a column "
            f"with 2 to {MOST_GROUPS} groups."
        )
    first = find_name(reference or column.levels[0], column.levels, f"value of {column.name}")
    means = {
        level: group_mean(cohort.sample, cohort.model, column, level)
        for level in dict.fromkeys([first, *column.levels])
    }
    start = means[first].points
    moves = {level: group.points - start for level, group in means.items() if level != first}
    magnify = magnify or magnification(mean, list(moves.values()))
    views, panels = sides.choose(mean, 2 if len(means) <= 4 else 1), []
    for view, (level, group) in ((view, item) for view in views for item in means.items()):
        title = _titled(f"{level} (n\N{NO-BREAK SPACE}=\N{NO-BREAK SPACE}{group.people})", view)
        if level == first:
            panels.append(Panel(title, mean.with_points(start), view))
        else:
            panels.append(moved(title, mean, start, moves[level], view, magnify))
    caption = (
        f"Arrows run from the mean of {first} towards each other mean, {magnified(magnify)}."
        f"{' The shapes are not magnified.' * (magnify != 1)} Each person counts once."
    )
    if blank := len(cohort.sample) - len(column.values):
        caption += f" Left out, with no {column.name}: {counted(blank, 'subject')}."
    return draw_panels(
        page,
        panels,
        title=f"Group means of {cohort.what}, by {column.name}",
        caption=caption + _faint(f"The mean of {first}", mean) + _named_by(views),
        unit=cohort.unit,
        scale=_outward_scale(f"the mean of {first}", cohort.unit, panels, limit),
        together=len(means) if len(views) > 1 else 1,
    )


def draw_landmarks(
    page: Page, name: str, shape: Shape, marks: Landmarks, unit: str, *, sides: Sides
) -> Figure:
    """A subject's named landmarks on its shape, by default from enough sides to show them all."""
    views = sides.choose(shape, len(SIDES))
    seen = _seen(shape, views, marks.points[marks.present])
    if not sides.asked and shape.kind == "surface":
        chosen = [int(seen.sum(axis=1).argmax())]
        while (gains := (seen & ~seen[chosen].any(axis=0)).sum(axis=1)).any():
            chosen.append(int(gains.argmax()))
        views, seen = [views[row] for row in sorted(chosen)], seen[chosen]
    names = np.array(marks.names, object)
    caption = "The shape is drawn through its corresponding points." * (shape.kind != "landmarks")
    if len(hidden := names[marks.present][~seen.any(axis=0)]):
        caption += f" Not seen from these sides: {some_of(hidden, 10)}."
    if len(absent := names[~marks.present]):
        caption += f" Missing: {some_of(absent, 10)}."
    return draw_panels(
        page,
        [Panel(view.name, shape, view, marks=marks) for view in views],
        title=f"Landmarks on {name}",
        caption=caption + _named_by(views, "this subject's file"),
        unit=unit,
    )


def moved(
    title: str, mean: Shape, start: Array, move: Array, view: View, magnify: float | None = None
) -> Panel:
    """The shape at `start` plus `move`, each (p, d), coloured by the move's outward part.

    It has arrows if `magnify` is given. Landmarks have no outward, so they always have arrows.
    """
    shape = mean.with_points(start + move)
    if mean.kind == "landmarks":
        return Panel(title, shape, view, reference=start, arrows=(magnify or 1) * move)
    outward = dots(move, outward_normals(mean)[:, : move.shape[1]])
    return Panel(title, shape, view, outward, None, start, magnify * move if magnify else None)


def _outward_scale(
    start: str, unit: str, panels: Sequence[Panel], limit: float | None
) -> Scale | None:
    values = [panel.values for panel in panels if panel.values is not None]
    label = f"Outward displacement from {start} ({unit})"
    return Scale.of(label, values, limit) if values else None


def _seen(shape: Shape, views: Sequence[View], points: Array) -> Array:
    """Whether each view shows each point, (views, points)."""
    if not (isinstance(shape, Surface) and len(shape.triangles)):
        return np.ones((len(views), len(points)), bool)
    density = _COARSE / np.ptp(shape.points, axis=0).max()
    rasters = (Raster(shape.with_points(view(shape.points)), density) for view in views)
    return np.array([x.sees(view(points)) for x, view in zip(rasters, views, strict=True)])


def _titled(title: str, view: View) -> str:
    return f"{title}\n{view.name}".strip()


def _named_by(views: Sequence[View], whose: str = "the first subject's file") -> str:
    named = any(view.name.lower() in SIDES for view in views)
    return f" Sides are named by the axes of {whose}." * named


def _faint(what: str, shape: Shape) -> str:
    return {"contour": f" {what} is dashed.", "landmarks": f" {what} is grey."}.get(shape.kind, "")
