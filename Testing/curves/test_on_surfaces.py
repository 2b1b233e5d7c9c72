import numpy as np
import pytest

import ShapeCorrespondenceLib as sc
from ShapeCorrespondenceLib.geometry.arrays import norms
from ShapeCorrespondenceLib.geometry.closest import Locator
from ShapeCorrespondenceLib.geometry.curve import Curve
from ShapeCorrespondenceLib.geometry.regions import Division
from ShapeCorrespondenceLib.geometry.visibility import outer_surface
from ShapeCorrespondenceLib.io.planes import write_planes
from ShapeCorrespondenceLib.io.shapes import write_shape
from ShapeCorrespondenceLib.stats.landmark_sample import landmark_sample
from Testing.knobs import cut, knobbly, posed, sphere
from Testing.meshes import torus
from Testing.ridges import by_hand, ridged
from Testing.stats.cohorts import ellipsoid

TURNS = np.linspace(0, 2 * np.pi, 60, endpoint=False)


def ring(level):
    """Round the unit sphere, where x is `level`."""
    width = np.sqrt(1 - level**2)
    points = np.column_stack([np.full(60, level), width * np.cos(TURNS), width * np.sin(TURNS)])
    return Curve("ring", points, True)


def specimen(seed):
    surface, _, curves = ridged(seed)
    moved = [posed(surface, x.points, seed, mirror=seed in (1, 3)) for x in curves]
    return moved[0][0], [x.with_points(at) for x, (_, at) in zip(curves, moved, strict=True)]


def test_curves_are_found_on_both_sides_and_a_region_is_modelled_alone():
    shapes, truths = zip(*map(specimen, range(4)), strict=True)
    drawn = [[by_hand(curve, seed) for curve in truths[seed]] for seed in range(2)]
    settings = sc.Settings(points=300, region="rim", groupwise=False)
    learned = sc.Correspondence(settings, jobs=1).fit(shapes, curves=drawn)
    fits, marks = learned.fits_, landmark_sample(learned.sample_)
    assert (marks.shape[1], len(marks.scheme.curves)) == (40, 38)
    assert (marks.fields["radius90"].values > 0).all(axis=1).tolist() == [False, False, True, True]
    starts = []
    for shape, truth, fit in zip(shapes, truths, fits.values(), strict=True):
        crest, rim = fit.placement.curves
        assert norms(crest.evenly(20).points - truth[0].evenly(20).points).mean() < 0.5
        assert truth[1].distances(rim.points).mean() < 0.15
        starts.append(truth[1].locate(rim.evenly(4).points[:2]))
        edge = fit.shape.points[fit.shape.boundary]
        assert rim.distances(edge).max() < 0.15 and fit.valid.all()
        area = sc.measure(shape, None, truth)["rim_area"]
        assert fit.shape.areas.sum() == pytest.approx(area, rel=0.06)
    assert np.ptp(starts, axis=0).max() < 0.05


def test_a_drawn_curve_leads_the_fit_across_itself_but_not_along():
    shape, _ = knobbly(0)
    on_shape = Locator(sphere())
    drawn = []
    for seed, level in enumerate((0.4, 0.55)):
        points = on_shape.closest(ring(level).points).interpolate(shape.points)
        drawn.append([by_hand(Curve("ring", points, True), seed, 30)])
    settings = sc.Settings(points=500, groupwise=False)
    first, second = (
        sc.Correspondence(settings, jobs=1).fit([shape] * 2, curves=drawn).fits_.values()
    )
    places = Locator(first.shape).closest(drawn[0][0].points)
    carried, apart = places.interpolate(second.shape.points), drawn[1][0].distances(places.points)
    assert drawn[1][0].distances(carried).mean() < 0.15 * apart.mean()
    assert norms(carried - places.points).mean() < 1.3 * apart.mean()


@pytest.mark.parametrize(
    ("surface", "level", "area"),
    [(sphere(), 0.5, 1), (cut(sphere(), 0.6), 0.3, 2.6), (cut(sphere(), 0.3), 0.3, 2.55)],
    ids=["the smaller side", "the side without the open edge", "all, within the open edge"],
)
def test_which_side_a_curve_bounds(surface, level, area):
    for curve in (ring(level), ring(level).reversed()):
        division = Division(surface, curve)
        part = division.part(division.region_hand())
        assert part.areas.sum() == pytest.approx(area * np.pi, rel=0.03)


def test_a_curve_divides_a_surface_whose_sides_are_joined():
    mesh = torus()
    curve = Curve("a", mesh.points[:20], True)
    areas = [Division(mesh, curve).part(hand).areas.sum() for hand in (1, -1)]
    assert areas == pytest.approx([mesh.areas.sum() / 2] * 2, rel=0.05)


def test_the_outer_surface_lacks_a_thin_inner_wall_that_shows_through_a_hole():
    outer = cut(sphere(), 0.95)
    triangles = np.vstack([outer.triangles, outer.triangles[:, ::-1] + len(outer.points)])
    seen = outer_surface(
        sc.Surface(np.vstack([outer.points, 0.99 * outer.points]), triangles), 0.25
    )
    assert seen.areas.sum() == pytest.approx(outer.areas.sum(), rel=0.01)
    assert norms(seen.points).min() > 0.995


def test_the_region_outer_is_modelled_without_the_inner_wall_however_it_is_typed():
    walls = [cut(knobbly(seed)[0], 7) for seed in range(2)]
    shapes = [
        sc.Surface(
            np.vstack([wall.points, 0.8 * wall.points]),
            np.vstack([wall.triangles, wall.triangles[:, ::-1] + len(wall.points)]),
        )
        for wall in walls
    ]
    settings = sc.Settings(points=400, region=" Outer", groupwise=False)
    assert settings.region == "outer"
    fits = sc.Correspondence(settings, jobs=1).fit(shapes).fits_.values()
    for wall, fit in zip(walls, fits, strict=True):
        gaps = norms(Locator(wall).closest(fit.shape.points).points - fit.shape.points)
        assert np.quantile(gaps, 0.98) < 0.01 * wall.radius
        assert fit.shape.areas.sum() == pytest.approx(wall.areas.sum(), rel=0.1)


def test_a_fragment_has_its_region_measured_but_not_its_size(tmp_path):
    shape, landmarks, curves = ridged(0, 2500)
    found = sc.LandmarkDetector(jobs=1).fit([shape], curves=[[by_hand(x, 0) for x in curves]])
    write_shape(tmp_path / "study/shapes/part.vtp", cut(shape, 6))
    row = sc.place(found, tmp_path / "study", tmp_path / "out", jobs=1).measurements.loc["part"]
    assert row[["volume", "area", "crest_length"]].isna().all()
    wanted = sc.measure(shape, landmarks, curves)["rim_area"]
    assert row["rim_area"] == pytest.approx(wanted, rel=0.05)


def test_what_planes_leave_has_a_volume_of_its_own(tmp_path):
    for row, radius in enumerate((1, 1.1)):
        write_shape(
            tmp_path / f"study/shapes/s{row}.vtp",
            ellipsoid(900).with_points(radius * ellipsoid(900).points),
        )
        write_planes(
            tmp_path / f"study/planes/s{row}.mrk.json", [sc.Plane([-12 * radius, 0, 0], [1, 0, 0])]
        )
    table = sc.run(
        tmp_path / "study", tmp_path / "out", sc.Settings(points=500), jobs=1
    ).measurements
    assert (table["modelled_volume"] / table["volume"]).tolist() == pytest.approx(
        [27 / 32] * 2, abs=0.06
    )
