"""Draws the pictures of the methods pages from generated samples: python docs/tools/pictures.py"""

from __future__ import annotations

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize, to_rgb
from matplotlib.figure import Figure
from PIL import Image

import ShapeCorrespondenceLib as sc
from ShapeCorrespondenceLib.figures.colours import DIVERGING, FOUND, GREY, INK, PLACED, PLAIN
from ShapeCorrespondenceLib.figures.raster import Raster
from ShapeCorrespondenceLib.geometry.arrays import Array, unit
from ShapeCorrespondenceLib.geometry.similarity import Similarity
from ShapeCorrespondenceLib.samples.catalogue import write_study
from ShapeCorrespondenceLib.samples.organ import BUMP, organ
from ShapeCorrespondenceLib.samples.outlines import two_peaks
from ShapeCorrespondenceLib.samples.tubes import tubes

IMAGES = Path(__file__).parents[1] / "images"


def contours() -> Figure:
    """Where each method puts the points that lie on the first outline's two peaks."""
    cohort = two_peaks()
    shown = [cohort[0], *sorted(cohort[1:], key=lambda one: one.truth.points[1, 0])[::5]]
    figure, rows = page(2, len(shown), height=2.3)
    for row, method in zip(rows, ("mdl", "joint"), strict=True):
        found = sc.correspond_contours(
            {one.id: one.shape for one in cohort},
            {cohort[0].id: cohort[0].truth},
            settings=sc.Settings(method=method),
        )
        for axes, one in zip(row, shown, strict=True):
            axes.plot(*one.shape.path[:, :2].T, color=GREY, linewidth=0.8)
            axes.plot(*found.shapes[one.id].points[:, :2].T, ".", color=INK, markersize=2)
            dots(axes, found.landmarks[one.id].points, PLACED if one.example else FOUND)
        row[0].set_title(method, loc="left", family="monospace")
    return figure


def surfaces() -> Figure:
    """One tube's mesh under each method, seen from the side of a landmark in a hollow."""
    cohort = tubes(3)
    figure, (row,) = page(1, 3, height=2.7)
    one = cohort[1]
    for axes, method in zip(row, ("projection", "mrf", "fitted"), strict=True):
        found = sc.correspond_surfaces(
            {each.id: each.shape for each in cohort},
            {each.id: each.truth for each in cohort},
            settings=sc.Settings(method=method, points=1500, template=cohort[0].id),
        )
        mesh = found.shapes[one.id]
        nearest = np.linalg.norm(one.shape.points - one.truth.points[0], axis=1) < 6
        mesh = mesh.with_points(mesh.points @ facing(one.shape.normals[nearest].sum(0), one.shape))
        corners = mesh.points[mesh.triangles]
        order = corners[..., 2].mean(axis=1).argsort()
        light = 0.55 + 0.45 * np.abs(unit(mesh.area_vectors)[order, 2:])
        axes.add_collection(
            PolyCollection(
                corners[order, :, :2], facecolors=light * to_rgb(PLAIN), edgecolors=INK, lw=0.25
            )
        )
        axes.autoscale()
        axes.set_title(method, family="monospace")
    return figure


def matching(results: sc.Results) -> Figure:
    """The template's pattern and the examples' landmarks, carried to another subject."""
    mean, (first, second, *_, last) = results.mean, results.ids
    figure, (row,) = page(1, 4, height=1.6)
    view = facing(towards(results, "crest") + 0.6 * towards(results, BUMP), mean)
    waves = np.sin(mean.points @ view / mean.radius * 9)
    titles = ("Template", "Atlas", "Atlas", "New subject")
    for axes, id, title in zip(row, (None, first, second, last), titles, strict=True):
        shape = results.shape(id) if id else mean
        pose = Similarity.fit(shape.points, mean.points)
        raster = Raster(shape.with_points(pose(shape.points) @ view), 8)
        pale = raster.interpolate(waves)[:, :2].prod(axis=1, keepdims=True) > 0
        shade(axes, raster, np.where(pale, 1, 0.8) * to_rgb(PLAIN))
        if id:
            points = pose(results.landmarks(id).points) @ view
            dots(axes, points[raster.sees(points)], FOUND if id == last else PLACED)
        axes.set_title(title)
    return figure


def statistics(results: sc.Results) -> Figure:
    """A test's effect, and what is left of it at each threshold."""
    figure, (row,) = page(1, 3, height=1.8)
    colours = ScalarMappable(Normalize(-1, 1), LinearSegmentedColormap.from_list("", DIVERGING))
    test = sc.group_test(results.sample, "group", "group")
    maps, view = test.maps(), facing(towards(results, BUMP), test.mean)
    raster = Raster(test.mean.with_points(test.mean.points @ view), 8)
    kept = {"Effect": True, "p ≤ 0.05": maps["p"] <= 0.05, "p_fwe ≤ 0.05": maps["p_fwe"] <= 0.05}
    for axes, (title, shown) in zip(row, kept.items(), strict=True):
        shade(axes, raster, colours.to_rgba(raster.interpolate(maps["effect"] * shown))[:, :3])
        axes.set_title(title)
    figure.colorbar(colours, ax=row, label="Outward, mm", extend="max", shrink=0.8)
    return figure


def page(rows: int, columns: int, height: float) -> tuple[Figure, Array]:
    figure = Figure((7, height), dpi=130, layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, subplot_kw={"aspect": "equal"})
    for axes in grid.flat:
        axes.set_axis_off()
    return figure, grid


def towards(results: sc.Results, landmark: str) -> Array:
    """The direction of a landmark from the centre of the mean."""
    return unit(results.mean.points[results.sample.landmarks[landmark]])


def facing(eye: Array, shape: sc.Surface) -> Array:
    """The rotation that turns `eye` to the viewer and lays the shape's long axis across."""
    long = np.linalg.eigh(np.cov(shape.points.T))[1][:, -1]
    up = unit(np.cross(eye, long))
    return np.column_stack([np.cross(up, unit(eye)), up, unit(eye)])


def shade(axes: Axes, raster: Raster, colours: Array) -> None:
    pixels = np.ones((*raster.covered.shape, 3))
    pixels[raster.covered] = colours * (0.35 + 0.65 * raster.brightness()[:, None])
    axes.imshow(pixels, extent=raster.extent, origin="lower")


def dots(axes: Axes, points: Array, colour: str) -> None:
    axes.plot(*points[:, :2].T, "o", color=colour, markeredgecolor="white", clip_on=False)


def save(figure: Figure, name: str) -> None:
    path = IMAGES / f"methods-{name}.png"
    figure.savefig(path)
    Image.open(path).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE).save(path)


def main() -> None:
    save(contours(), "contours")
    save(surfaces(), "surfaces")
    with TemporaryDirectory() as scratch:
        write_study(organ(), Path(scratch, "study"))
        results = sc.run(Path(scratch, "study"), Path(scratch, "results"), sc.Settings(points=2000))
        save(matching(results), "matching")
        save(statistics(results), "statistics")


if __name__ == "__main__":
    main()
