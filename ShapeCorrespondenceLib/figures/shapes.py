"""The figures that show shapes: a test's map, modes, group means and landmarks."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from ..core.sample import ShapeSample
from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array
from ..geometry.contour import Contour
from ..geometry.joining import part_of
from ..geometry.landmarks import Landmarks
from ..geometry.shape import Shape
from ..geometry.surface import Surface
from ..stats.analysis import Analysis
from ..stats.chosen_shapes import ChosenShapes
from ..stats.design.covariates import Column, find_name
from ..stats.displacement import outward_part
from ..stats.group_means import field_mean, group_mean, members, sample_column
from ..wording import counted, some_of
from .cohort import MOST_GROUPS, check_modes, default_category, unit_of, who_is_in, who_of
from .effects import THRESHOLDS
from .maps import Map, magnification, magnified
from .page import Page
from .panels import Panel, Scale, draw_panels
from .raster import Raster
from .views import SIDES, Sides, View

_SPAN = 2  # Standard deviations either way.
_MOST_NAMED = 30  # Of more landmarks than this, only the significant ones are named on a map.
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
    marks = None
    if shown.names:
        named = np.ones(len(rows), bool) if len(rows) <= _MOST_NAMED else significant
        if named is not None and named.sum() <= _MOST_NAMED:
            marks = Landmarks(tuple(shown.names[x] for x in rows[named]), shape.points[named])
    return draw_panels(
        page,
        [Panel(x.name, shape, x, values, significant, start, arrows, marks) for x in views],
        title=title,
        caption=f"{caption} {shown.note}{_named_by(views)}",
        unit=unit,
        scale=Scale.of(shown.label, values, limit, signed=shown.signed),
    )


def draw_modes(
    page: Page,
    cohort: ChosenShapes,
    *,
    sides: Sides,
    modes: Sequence[int] = (),
    limit: float | None = None,
) -> Figure:
    """Each mode at two standard deviations either way."""
    model, mean = cohort.model, cohort.mean
    check_modes(model, modes)
    views, panels = sides.choose(mean, 2), []
    scores = (-_SPAN, 0, _SPAN) if len(views) == 1 else (-_SPAN, _SPAN)
    for mode in modes or range(1, min(len(model.modes_), 3) + 1):
        name = f"Mode\N{NO-BREAK SPACE}{mode} ({model.explained_variance_ratio_[mode - 1]:.1%})"
        for view, score in ((view, score) for view in views for score in scores):
            move = score * model.deviations_[mode - 1] * model.modes_[mode - 1]
            at = f"{score:+}\N{NO-BREAK SPACE}SD".replace("-", "\N{MINUS SIGN}")
            at = f"{name}\n{at}, {view.name.lower()}" if view.name else f"{name}\n{at}"
            still = Panel(_titled("Mean", view), mean, view)
            panels.append(moved(at, mean, model.mean_, move, view) if score else still)
    caption = f"{who_is_in(cohort.sample)}. Percentages are shares of the variance."
    return draw_panels(
        page,
        panels,
        title=f"Principal modes of variation in {cohort.what}",
        caption=caption + _apart(cohort.sample) + _faint("The mean", mean) + _named_by(views),
        unit=unit_of(cohort.sample),
        scale=_outward_scale("the mean", unit_of(cohort.sample), panels, limit),
        together=len(scores) * (len(views) if len(views) <= 2 else 1),
    )


def draw_groups(
    page: Page,
    cohort: ChosenShapes,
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
    column, mean = _groups(cohort.sample, by), cohort.mean
    first = find_name(reference or column.levels[0], column.levels, f"value of {column.name}")
    groups = {x: members(cohort.sample, column, x) for x in dict.fromkeys([first, *column.levels])}
    means = {level: group_mean(group, cohort.model) for level, group in groups.items()}
    start = means[first]
    moves = {level: points - start for level, points in means.items() if level != first}
    magnify = magnify or magnification(mean, list(moves.values()))
    views, panels = sides.choose(mean, 2 if len(means) <= 4 else 1), []
    for view, level in ((view, level) for view in views for level in means):
        title = _titled(_counted(level, groups[level]), view)
        if level == first:
            panels.append(Panel(title, mean.with_points(start), view))
        else:
            panels.append(moved(title, mean, start, moves[level], view, magnify))
    caption = f"Arrows run from the mean of {first} towards each other mean, {magnified(magnify)}."
    if magnify != 1:
        caption += " The shapes are not magnified."
    caption += f" Each person counts once.{_apart(cohort.sample)}"
    if blank := len(cohort.sample) - len(column.values):
        caption += f" Left out, with no {column.name}: {counted(blank, 'subject')}."
    return draw_panels(
        page,
        panels,
        title=f"Mean {cohort.what}, by {column.name}",
        caption=caption + _faint(f"The mean of {first}", mean) + _named_by(views),
        unit=unit_of(cohort.sample),
        scale=_outward_scale(f"the mean of {first}", unit_of(cohort.sample), panels, limit),
        together=len(means) if len(views) > 1 else 1,
    )


def draw_axis(
    page: Page,
    classification: Analysis,
    *,
    sides: Sides,
    axis: int = 1,
    limit: float | None = None,
) -> Figure:
    """The shapes at the two ends of a canonical axis."""
    facts, shapes, mean = classification.summary, classification.shapes(), classification.mean
    if mean is None or f"axis_{axis}_low" not in shapes:
        raise ShapeCorrespondenceError(
            f"This classification has shapes along {counted(len(shapes) // 2, 'axis', 'axes')}, so "
            f"none along axis {axis}. Classify by the points or the landmarks, and count from 1."
        )
    centres = classification.tables()["subjects"].groupby("group")[f"fitted_{axis}"].mean()
    views, unit, panels = sides.choose(mean, 2), facts["length_unit"] or "file units", []
    for view in views:
        for end, group in (("low", centres.idxmin()), ("high", centres.idxmax())):
            move = shapes[f"axis_{axis}_{end}"].points - mean.points
            title = _titled(f"{end.capitalize()} end, towards {group}", view)
            panels.append(moved(title, mean, mean.points, move, view))
    return draw_panels(
        page,
        panels,
        title=f"{facts['title']}: shapes along canonical axis {axis}",
        caption=f"{who_of(facts)}. These are the shapes expected at the lowest "
        f"and the highest score.{_faint('The mean', mean)}{_named_by(views)}",
        unit=unit,
        scale=_outward_scale("the mean", unit, panels, limit),
        together=2,
    )


def draw_field(
    page: Page,
    cohort: ChosenShapes,
    name: str,
    *,
    sides: Sides,
    by: str | None = None,
    limit: float | None = None,
) -> Figure:
    """The mean of values at the points, such as thickness, in everyone or in each group."""
    sample, mean = cohort.sample, cohort.mean
    groups, field = {"": sample}, sample.fields[name]
    if by not in (None, "none"):
        column = _groups(sample, str(by))
        groups = {level: members(sample, column, level) for level in column.levels}
    means = {level: field_mean(group, name) for level, group in groups.items()}
    if not np.isfinite(everything := np.array(list(means.values()))).any():
        raise ShapeCorrespondenceError(f"No point has a value of {name}, so there is no map of it.")
    views = sides.choose(mean, len(SIDES) if len(groups) == 1 else 2)
    panels = [
        Panel(_titled(_counted(level, groups[level]) if level else "", view), mean, view, values)
        for view in views
        for level, values in means.items()
    ]
    unit = f" ({unit_of(sample)})" if field.kind == "length" else ""
    caption = f"{who_is_in(sample)}, on their mean shape. Each person counts once."
    if np.isnan(everything).any():
        caption += " Dark grey points have no value."
    return draw_panels(
        page,
        panels,
        title=f"Mean {name}" + (f", by {column.name}" if len(groups) > 1 else ""),
        caption=caption + _named_by(views),
        unit=unit_of(sample),
        scale=Scale.spanning(f"Mean {name}{unit}", everything, limit),
        together=len(groups) if len(groups) <= 4 else 1,
    )


def draw_landmarks(
    page: Page,
    name: str,
    shape: Shape,
    marks: Landmarks,
    unit: str,
    curves: Sequence[Contour] = (),
    *,
    sides: Sides,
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
    caption = (
        "The shape is drawn through its corresponding points." if shape.kind != "landmarks" else ""
    )
    if len(hidden := names[marks.present][~seen.any(axis=0)]):
        caption += f" Not seen from these sides: {some_of(hidden, 10)}."
    if curves:
        caption += " Curves are green."
    if len(absent := names[~marks.present]):
        caption += f" Missing: {some_of(absent, 10)}."
    return draw_panels(
        page,
        [Panel(view.name, shape, view, marks=marks, curves=curves) for view in views],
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
    outward = outward_part(mean, move)
    return Panel(title, shape, view, outward, None, start, magnify * move if magnify else None)


def _groups(sample: ShapeSample, by: str) -> Column:
    column = sample_column(sample, by, categorical=True)
    if not 2 <= len(column.levels) <= MOST_GROUPS:
        raise ShapeCorrespondenceError(
            f"The column '{column.name}' has {counted(len(column.levels), 'value')}. Give a column "
            f"with 2 to {MOST_GROUPS} groups."
        )
    return column


def _counted(level: str, group: ShapeSample) -> str:
    return f"{level} " + f"(n = {len(set(group.persons))})".replace(" ", "\N{NO-BREAK SPACE}")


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
    return f" Sides are named by the axes of {whose}." if named else ""


def _apart(sample: ShapeSample) -> str:
    apart = sample.align == "each" and sample.bodies is not None
    return " Each structure is aligned on its own, so they may part or overlap." if apart else ""


def _faint(what: str, shape: Shape) -> str:
    return {"contour": f" {what} is dashed.", "landmarks": f" {what} is grey."}.get(shape.kind, "")
