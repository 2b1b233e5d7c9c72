"""Labels within a structure, and the two walls of a ring."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ShapeCorrespondenceLib as sc
from ShapeCorrespondenceLib.core.fit import Fit, Placement
from ShapeCorrespondenceLib.core.scan import Scan
from ShapeCorrespondenceLib.correspondence.labels import learn_labels, with_labels
from ShapeCorrespondenceLib.geometry.arrays import dots, norms
from ShapeCorrespondenceLib.geometry.labels import Labels
from ShapeCorrespondenceLib.io.images import write_image
from ShapeCorrespondenceLib.work.archive import Lazy
from Testing.meshes import sphere

PIXELS = np.add.outer(1j * np.arange(90), np.arange(90)) - (44.6 + 45.2j)


def write_masks(folder, masks):
    for id, mask in masks.items():
        write_image(folder / "shapes" / f"{id}.nrrd", sc.Image(mask[None].astype("u1"), np.eye(4)))
    return folder


def lobed(seed, turn=0.0):
    """Pixels in the shape's own frame, and whether each is inside it."""
    random, own = np.random.default_rng(seed), PIXELS * np.exp(-1j * turn)
    lobes = ((0, 14, 0.3), (1.9, 7, 0.25), (4.2, 9, 0.5))
    heights = (
        random.normal(h, 0.5) * np.exp((np.cos(np.angle(own) - a) - 1) / w**2) for a, h, w in lobes
    )
    return own, np.abs(own) < 26 + sum(heights)


def followed(work, labelled, marks=None):
    """Fits of one sphere, whose points have the labels that each function gives them."""
    dense, mesh = sphere(4000), sphere(600)
    fit = Fit(mesh, np.ones(600, bool), Placement(marks or sc.Landmarks.missing(), False, {}))
    labels = [Labels.of_vertices(dense.points, 1 + own(dense.points)) for own in labelled]
    scans = [Scan(str(row), Lazy.of(dense), labels=Lazy.of(x)) for row, x in enumerate(labels)]
    fits = {scan.id: Lazy.of(fit) for scan in scans}
    atlas = learn_labels(scans, fits, work, guide=True)
    return mesh, [x.load() for x in with_labels(atlas, scans, fits, work).values()]


def test_points_slide_to_a_boundary_without_folds_or_moving_a_landmark(work):
    labelled = [lambda points, z=z: points[:, 2] > z for z in (-0.2, 0, 0.2)]
    pole = sphere(600).points[[sphere(600).points[:, 2].argmax()]]
    mesh, fits = followed(work, labelled, sc.Landmarks(["pole"], pole))
    for fit in fits:
        assert np.mean(fit.fields["label"].values != 1 + (mesh.points[:, 2] > 0)) < 0.01
        assert_allclose(norms(fit.shape.points), 1, atol=0.01)
        assert dots(fit.shape.area_vectors, fit.shape.points[mesh.triangles[:, 0]]).min() > 0
        assert norms(fit.shape.points - pole).min() < 1e-9


def test_a_label_with_no_usual_place_moves_nothing(work):
    places = [*np.eye(3), *-np.eye(3)]
    mesh, fits = followed(work, [lambda points, at=at: points @ at > 0.7 for at in places])
    for fit, at in zip(fits, places, strict=True):
        assert_allclose(fit.shape.points, mesh.points)
        assert np.mean(fit.fields["label"].values == 1 + (mesh.points @ at > 0.7)) > 0.98
        assert not fit.placement.issues


def test_labels_guide_outlines_and_swapped_ones_are_flagged(tmp_path):
    masks = {}
    for row, cut in enumerate([-14, -10, -6, -2, -12, -4, -8]):
        own, inside = lobed(row, 0.1 * row)
        masks[f"s{row}"] = inside * np.where((own.real < cut) == (row < 6), 3, 7)
    settings = sc.Settings(segment="3,7", points=64)
    results = sc.run(write_masks(tmp_path / "study", masks), tmp_path / "out", settings, jobs=1)
    assert results.subjects.at["s6", "issues"] == "labels_disagree"
    labels = results.sample.fields["label"]
    assert set(labels.usual()) == {3, 7} and np.mean(labels.values != labels.usual()) < 0.01
    assert [(x["label"], x["guides"]) for x in results.info["labels"]] == [(3, True), (7, True)]
    own, inside = lobed(9)
    study = write_masks(tmp_path / "new", {"p": inside * np.where(own.real < 0, 3, 7)})
    new = sc.apply(results, study, tmp_path / "applied", jobs=1)
    assert np.mean(new.scalars("p")["label"] != labels.usual()) < 0.02


def test_both_walls_of_a_ring_are_modelled_as_one_body(tmp_path):
    masks, walls = {}, np.array([9.5, 10, 11, 12, 11.5, 10.5])
    for row, wall in enumerate(walls):
        own, inside = lobed(row, 1.1 * row)
        masks[f"s{row}"] = inside & (np.abs(own) > 26 - wall)
    masks["solid"] = lobed(8)[1]
    settings = sc.Settings(points=48, fields=["thickness"])
    results = sc.run(write_masks(tmp_path / "study", masks), tmp_path / "out", settings, jobs=1)
    assert (results.structures, results.align) == (("inner", "outer"), "together")
    assert (results.left_out, len(results.ids)) == ({"solid": "failed"}, 6)
    assert results.subjects.at["solid", "issues"] == "ring_without_hole"
    pixels = [masks[id].sum() for id in results.ids]
    assert_allclose(results.measurements.loc[results.ids, "area"], pixels, rtol=1e-3)
    inner = results.model.align(results.sample)[:, :48]
    spokes = (inner - inner.mean(axis=1, keepdims=True)) @ [1, 1j]
    assert_allclose(np.abs(spokes).mean(axis=1), 26 - walls, atol=0.2)
    # The round inner wall is turned as the outer one is.
    assert np.abs(np.angle(spokes / spokes[0], deg=True)).max() < 6
    assert_allclose(results.sample.fields["thickness"].values.min(axis=1), walls, atol=0.6)
    with pytest.raises(sc.ShapeCorrespondenceError, match="between two structures"):
        sc.run(tmp_path / "study", tmp_path / "gap", sc.Settings(fields=["gap"]), jobs=1)


def test_labels_tell_the_ends_of_an_oval_apart(tmp_path):
    masks = {}
    for row, turn in enumerate([0, 0.1, -0.1, 0.2, np.pi]):
        own = PIXELS * np.exp(-1j * turn)
        masks[f"s{row}"] = (np.hypot(own.real / (35 + row / 3), own.imag / 20) < 1) * (
            1 + (own.real > 5)
        )
    settings = sc.Settings(segment="1,2", points=64)
    labels = (
        sc.Correspondence(settings, jobs=1)
        .fit(write_masks(tmp_path, masks))
        .sample_.fields["label"]
    )
    assert len(labels.values) == 5 and np.mean(labels.values != labels.usual()) < 0.01
