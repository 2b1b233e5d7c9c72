import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ShapeCorrespondenceLib.core.issues import Issue
from ShapeCorrespondenceLib.errors import ShapeCorrespondenceError
from ShapeCorrespondenceLib.geometry.repair import repair_outline, repair_surface
from ShapeCorrespondenceLib.geometry.surface import Surface
from ShapeCorrespondenceLib.geometry.topology import Sides
from ShapeCorrespondenceLib.io.shapes import read_shape_file

from ..io.figures import cap, leaf, pebble, same_surface, sphere, volume

PEBBLE = pebble()[0]
COUNT = len(PEBBLE.points)


def plus(surface, points, triangles):
    points = np.vstack([surface.points, np.reshape(points, (-1, 3))])
    return Surface(points, np.vstack([np.reshape(triangles, (-1, 3)), surface.triangles]))


def beside(surface, other, scale, centre):
    return plus(surface, other.points * scale + centre, other.triangles + len(surface.points))


def is_closed_and_consistent(surface):
    sides = Sides.of(surface.triangles)
    first, second = sides.pairs()
    return (sides.uses == 2).all() and (sides.rising[first] != sides.rising[second]).all()


FIRST, SECOND, _ = PEBBLE.triangles[40]
FAULTS = {
    ("nan_vertices", 1): plus(PEBBLE, [np.nan, 0, 0], [FIRST, SECOND, COUNT]),
    ("duplicate_faces", 20): plus(PEBBLE, [], PEBBLE.triangles[:20, ::-1]),
    ("duplicate_faces", 596): plus(PEBBLE, [], PEBBLE.triangles),
    ("empty_faces", 1): plus(PEBBLE, [], [3, 3, 9]),
    ("third_faces", 1): plus(PEBBLE, [70, -40, 60], [FIRST, SECOND, COUNT]),
    ("specks", 1): beside(PEBBLE, sphere(40), 1.5, [200, 0, 0]),
}


def test_a_sound_mesh_is_left_exactly_as_it_is():
    repaired = repair_surface(PEBBLE)
    assert np.array_equal(repaired.shape.triangles, PEBBLE.triangles) and not repaired.issues
    assert np.array_equal(repaired.shape.points, PEBBLE.points)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("scale", [0.001, 1000])
def test_faults_are_repaired_and_counted(fault, scale):
    repaired = repair_surface(FAULTS[fault].with_points(FAULTS[fault].points * scale))
    assert same_surface(repaired.shape.with_points(repaired.shape.points / scale), PEBBLE)
    assert len(repaired.shape.points) == COUNT
    assert fault in repaired.issues[0].values and not any(issue.flag for issue in repaired.issues)


def test_a_sliver_is_removed_without_opening_a_crack():
    (a, b, c), rest = PEBBLE.triangles[0], PEBBLE.triangles[1:]
    middle = PEBBLE.points[[a, b]].mean(axis=0)
    split = plus(Surface(PEBBLE.points, rest), middle, [a, COUNT, c, COUNT, b, c, a, b, COUNT])
    mended = repair_surface(split).shape
    assert is_closed_and_consistent(mended) and mended.areas.min() > 0.01
    assert volume(mended) == pytest.approx(volume(PEBBLE))


def test_sheets_that_touch_along_an_edge_stay_closed():
    corners = [[0, 0, 0], [0, 0, 1], [1, 0, 0], [1, 1, 0], [-1, 0, 0], [-1, -1, 0]]
    first = np.array([[0, 2, 1], [0, 3, 2], [0, 1, 3], [1, 2, 3]])
    mended = repair_surface(Surface(corners, np.vstack([first, first + 2 * (first > 1)]))).shape
    assert is_closed_and_consistent(mended) and volume(mended) == pytest.approx(1 / 3)


@given(st.booleans(), st.sampled_from([0.01, 0.3, 0.5, 0.9, 1]), st.integers(0, 99))
def test_any_winding_of_an_open_or_closed_mesh_ends_outward(is_open, share, seed):
    surface = cap(PEBBLE) if is_open else PEBBLE
    turn = np.random.default_rng(seed).random((len(surface.triangles), 1)) < share
    mixed = Surface(surface.points, np.where(turn, surface.triangles[:, ::-1], surface.triangles))
    assert same_surface(repair_surface(mixed).shape, surface)


@pytest.mark.parametrize("inside_out", [False, True])
def test_inner_walls_and_loose_bones_are_kept_without_a_flag(inside_out):
    skull = beside(sphere(2000), sphere().turned_inside_out(), 0.85, 0)
    skull = beside(skull, sphere(60), 0.05, [1.06, 0, 0])
    repaired = repair_surface(skull.turned_inside_out() if inside_out else skull)
    assert same_surface(repaired.shape, skull) and not repaired.issues


def test_a_second_structure_is_flagged():
    assert repair_surface(beside(PEBBLE, PEBBLE, 0.9, [90, 0, 0])).issues == (
        Issue.of("mesh_parts"),
    )


def test_a_real_skull_keeps_its_bones(data):
    from ShapeCorrespondenceLib.io.meshes import parse_mesh

    path = data / "skulls/shapes/FVB_NJ.ply"
    repaired = read_shape_file(path).repaired
    assert repaired.shape.areas.sum() > 0.99 * np.nansum(parse_mesh(path)[0].areas)
    assert Sides.of(repaired.shape.triangles).uses.max() == 2
    assert not any(issue.flag for issue in repaired.issues)


@pytest.mark.parametrize(
    "points", [np.zeros((3, 3)), np.full((3, 3), np.nan), np.arange(9).reshape(3, 3)]
)
def test_a_mesh_without_area_is_refused(points):
    with pytest.raises(ShapeCorrespondenceError, match="has any area"):
        repair_surface(Surface(points, [[0, 1, 2]]))


def test_an_outline_is_closed_when_its_ends_are_within_three_steps():
    points = leaf()[0].points
    repeated = repair_outline(np.vstack([points[:5], points[4:], points[:1]])).shape
    assert repeated.closed and np.array_equal(repeated.points, points)
    assert repair_outline(points[:-1]).shape.closed
    assert not repair_outline(points[:-8]).shape.closed
    assert repair_outline(points[:-8], closed=True).shape.closed
    assert not repair_outline(points, closed=False).shape.closed


def test_a_curve_that_leaves_its_plane_is_flagged():
    angle = np.linspace(0, 2 * np.pi, 50)
    (issue,) = repair_outline(
        np.column_stack([np.cos(angle), np.sin(angle), np.cos(2 * angle)])
    ).issues
    assert issue.flag and issue.code == "outline_not_planar"


def test_an_outline_that_a_spreadsheet_has_sorted_is_flagged():
    points = leaf()[0].points
    (issue,) = repair_outline(points[points[:, 0].argsort()]).issues
    assert issue.flag and issue.code == "outline_zigzags"
