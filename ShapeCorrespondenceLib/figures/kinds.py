"""The kinds of figure, and the options that each takes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..core.fit import FIT_FIELDS
from ..core.sample import sample_axes
from ..core.text import name_key
from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array
from ..geometry.contour import Contour
from ..geometry.landmarks import Landmarks
from ..geometry.point_set import PointSet
from ..geometry.shape import Shape
from ..stats.allometry import allometry
from ..stats.analysis import Analysis
from ..stats.description import amount
from ..stats.design.covariates import find_name
from ..stats.response import numeric_fields
from ..wording import some_of
from . import charts, shapes
from .cohort import default_category, who_is_in, who_of
from .effects import listed
from .maps import maps_of
from .page import Page
from .plots import allometry_plot, canonical_plot, measurement_plot
from .source import Source
from .views import Sides


def draw(page: Page, source: Source, kind: str, options: Mapping[str, Any]) -> Figure:
    """A figure of one kind. `options` that are None or empty were not given."""
    kind = find_name(kind, KINDS, "kind of figure")
    function, taken = KINDS[kind]
    given = {name: value for name, value in options.items() if value not in (None, [])}
    if unused := [name for name in given if name not in taken]:
        raise ShapeCorrespondenceError(
            f"The figure '{kind}' has no use for {listed(unused)}. It takes "
            f"{listed([*taken, 'title', 'width', 'dpi'])}."
        )
    if "views" in taken:
        given["sides"] = Sides(given.pop("views", ()), given.pop("rotate", 0), source.y_up)
    return function(page, source, **given)


def _map(page: Page, source: Source, name: str | Analysis | None = None, **more: Any) -> Figure:
    facts = (test := source.analysis("test", name)).summary
    caption = f"Overall p = {facts['p']:.2g}, with {facts['variance_explained']:.1%} of the "
    return _stored_map(page, source, test, caption + "variance explained.", **more)


def _stored_map(
    page: Page,
    source: Source,
    analysis: Analysis,
    caption: str,
    map: str | None = None,
    structure: str | None = None,
    **more: Any,
) -> Figure:
    facts, maps = analysis.summary, {one.name: one for one in maps_of(analysis)}
    if (mean := analysis.mean) is None or not maps:
        raise ShapeCorrespondenceError(
            f"{facts['on']} is one number for each subject, so it has no map."
        )
    if structure:
        caption += f" Only {structure} is drawn."
    return shapes.draw_map(
        page,
        maps[find_name(map, maps, "map") if map else next(iter(maps))],
        mean,
        title=facts["title"],
        caption=f"{who_of(facts)}. {caption}",
        unit=facts.get("length_unit", facts["unit"]) or "file units",
        rows=_rows(source, structure, mean),
        **more,
    )


def _rows(source: Source, structure: str | None, mean: Shape) -> Array | None:
    """The points of a structure or a region, within the `mean` of the whole."""
    if structure is None:
        return None
    if not source.sample.parts or source.sample.shape[1] != len(mean.points):
        raise ShapeCorrespondenceError(
            "This map is of one shape, so it has no structure to choose. Leave that option out."
        )
    return np.sort(source.sample.parts[find_name(structure, source.sample.parts, "structure")])


def _symmetry(
    page: Page, source: Source, name: str | Analysis | None = None, **more: Any
) -> Figure:
    facts = (symmetry := source.analysis("symmetry", name)).summary
    directional, fluctuating = (amount(facts[x], facts) for x in ("directional", "fluctuating"))
    caption = (
        f"Root-mean-square asymmetry: directional {directional} (p = {facts['p']:.2g}), "
        f"fluctuating {fluctuating}."
    )
    return _stored_map(page, source, symmetry, caption, **more)


def _classification(
    page: Page, source: Source, name: str | Analysis | None = None, labels: str = "none"
) -> Figure:
    facts = (found := source.analysis("classification", name)).summary
    plot = canonical_plot(found)
    caption = (
        f"{who_of(facts)}. Accuracy {facts['accuracy']:.0%} (95% confidence "
        f"interval {facts['accuracy_low']:.0%} to {facts['accuracy_high']:.0%}); the largest group "
        f"is {facts['chance']:.0%}. Each score comes from a rule that was learned without that "
        f"person."
    )
    return charts.draw_plot(page, plot, caption, source.sample, labels)


def _axis(page: Page, source: Source, name: str | Analysis | None = None, **more: Any) -> Figure:
    return shapes.draw_axis(page, source.analysis("classification", name), **more)


def _allometry(
    page: Page,
    source: Source,
    by: str | None = None,
    labels: str = "none",
    adjust: str | None = None,
    **options: Any,
) -> Figure:
    chosen = source.shapes(space="shape", **options)
    sample, found = chosen.sample, allometry(chosen.sample, adjust)
    adjusted = f", adjusted for {adjust}" if adjust else ""
    values = found.sizes, found.scores, found.predicted
    plot = allometry_plot(found.ids, *values, sample.unit, charts.colouring(sample, by))
    caption = (
        f"{who_is_in(sample[np.isin(sample.ids, found.ids)])}. Log size explains {found.r2:.1%} of "
        f"the variance in shape (p = {found.p:.2g}){adjusted}. "
        "The score is how far a shape lies in the direction in which shape changes with size, as a "
        "root-mean-square displacement at the mean size. Lines are the fitted values."
    )
    plot = replace(plot, title=f"Allometry: {chosen.what} against size")
    return charts.draw_plot(page, plot, caption, sample, labels)


def _field(
    page: Page, source: Source, on: str | None = None, structure: str | None = None, **more: Any
) -> Figure:
    chosen = source.shapes(structure=structure)
    names = list(numeric_fields(chosen.sample))
    if not (asked := [name for name in names if name not in (*FIT_FIELDS, "radius90")]) and not on:
        raise ShapeCorrespondenceError(
            "The run has no values at its points. Run it with --field, such as --field thickness."
        )
    return shapes.draw_field(page, chosen, find_name(on or asked[0], names, "field"), **more)


def _measurement(
    page: Page, source: Source, on: str | None = None, by: str | None = None, labels: str = "none"
) -> Figure:
    if not (measured := (sample := source.sample).measurements):
        raise ShapeCorrespondenceError(
            "There are no measurements. Run the study again to take them."
        )
    values, unit = measured[name := find_name(on or next(iter(measured)), measured, "measurement")]
    own = {id: values[id] for id in sample.ids}
    plot = measurement_plot(name, unit, own, charts.colouring(sample, by))
    if not plot.ids:
        raise ShapeCorrespondenceError(f"No subject has a value of {name}. Choose another.")
    caption = f"{who_is_in(sample[np.isin(sample.ids, plot.ids)])}."
    return charts.draw_plot(page, plot, caption, sample, labels)


def _landmarks(
    page: Page,
    source: Source,
    subject: str | None = None,
    structure: str | None = None,
    **more: Any,
) -> Figure:
    results = source.results
    info = results.info if results else {"landmark_names": source.sample.landmarks}
    if not (info["landmark_names"] or info.get("curves")):
        raise ShapeCorrespondenceError(
            "The study has no landmarks to draw. Place them on about five subjects, and run again."
        )
    if not results:
        sample = source.shapes(structure=structure).sample
        row = sample.ids.index(name := _subject(subject, sample.ids))
        own = sample.marks or sample
        marks = Landmarks(tuple(own.landmarks), own.points[row, list(own.landmarks.values())])
        shape, unit = sample.shape_of(sample.points[row]), sample.unit or "file units"
        return shapes.draw_landmarks(page, name, shape, marks, unit, **more)
    if results.command == "place":
        raise ShapeCorrespondenceError(
            f"{results.folder} holds landmarks but no shapes. Give the folder of a run."
        )
    flagged = [name for name, status in results.left_out.items() if status == "check"]
    name = _subject(subject, [*results.ids, *flagged])
    if structure is not None:
        results.part(structure)  # Says so if the study has one shape.
        results = results.part(find_name(structure, results.structures, "structure"))
    fit = results.fits([name])[name].load()
    shape, marks = fit.shape, fit.placement.landmarks
    marks = marks.ordered([x for x in marks.names if x in info["landmark_names"]])  # No curve's.
    if isinstance(shape, PointSet):
        shape = PointSet(shape.points, links=results.scheme.links(marks.names))
    axes = sample_axes(shape, mirrored=False).T
    shape, marks = shape.with_points(shape.points @ axes), marks.with_points(marks.points @ axes)
    scale, unit = info["scales"].get(name, 1.0), results.unit or "file units"
    curves = [Contour(x.points * scale @ axes, x.closed) for x in results.curves(name)]
    return shapes.draw_landmarks(page, name, shape, marks, unit, curves, **more)


def _subject(name: str | None, ids: list[str]) -> str:
    matches = [x for x in ids if name in (None, x)] or [
        x for x in ids if name_key(x) == name_key(str(name))
    ]
    if not matches:
        raise ShapeCorrespondenceError(
            f"No subject called '{name}' was fitted. Give an ID such as {some_of(ids)}."
        )
    return matches[0]


def _of_cohort(function: Callable[..., Figure]) -> Callable[..., Figure]:
    def drawn(page: Page, source: Source, **options: Any) -> Figure:
        chosen = {name: options.pop(name) for name in _COHORT if name in options}
        if "adjust" in chosen and function is shapes.draw_groups:
            # Groups that differ in a covariate would otherwise lose their own difference with it.
            chosen["keep"] = options["by"] = options.get("by") or default_category(source.sample)
        return function(page, source.shapes(**chosen), **options)

    return drawn


_COHORT, _SHAPE = ("space", "on", "structure", "adjust"), ("views", "rotate", "limit")
KINDS: dict[str, tuple[Callable[..., Figure], tuple[str, ...]]] = {
    "map": (_map, ("name", "map", "threshold", "structure", *_SHAPE)),
    "modes": (_of_cohort(shapes.draw_modes), ("modes", *_COHORT, *_SHAPE)),
    "groups": (_of_cohort(shapes.draw_groups), ("by", "reference", "magnify", *_COHORT, *_SHAPE)),
    "scores": (_of_cohort(charts.draw_scores), ("by", "modes", "labels", *_COHORT)),
    "variance": (_of_cohort(charts.draw_variance), _COHORT),
    "allometry": (_allometry, ("by", "labels", "on", "structure", "adjust")),
    "landmarks": (_landmarks, ("subject", "structure", "views", "rotate")),
    "classification": (_classification, ("name", "labels")),
    "axis": (_axis, ("name", "axis", *_SHAPE)),
    "symmetry": (_symmetry, ("name", "map", "threshold", "structure", *_SHAPE)),
    "field": (_field, ("on", "by", "structure", *_SHAPE)),
    "measurement": (_measurement, ("on", "by", "labels")),
}
"""How each kind is drawn, and the options that it takes."""
