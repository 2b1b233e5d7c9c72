import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline

import ShapeCorrespondenceLib as sc
from Testing.meshes import lobed
from Testing.outlines import blobs, moved

SETTINGS = sc.Settings(points=32)


@pytest.mark.parametrize("kind", [sc.Correspondence, sc.LandmarkDetector])
def test_a_clone_has_the_settings_and_has_learned_nothing(kind):
    shapes, marks = zip(*((one.shape, one.truth) for one in blobs(3)), strict=True)
    fitted = kind(jobs=1).set_params(settings=SETTINGS).fit(shapes, landmarks=marks)
    copy = clone(fitted)
    assert copy.get_params() == fitted.get_params()
    assert hasattr(fitted, "reference_") and not hasattr(copy, "reference_")


def test_a_pipeline_classifies_outlines_that_it_has_never_seen():
    specimens = [moved(x, np.diag([1 + row % 2 / 5, 1, 1])) for row, x in enumerate(blobs(12))]
    steps = sc.Correspondence(SETTINGS, jobs=1), sc.ShapeModel(), LogisticRegression()
    shapes = [one.shape for one in specimens]
    assert cross_val_score(make_pipeline(*steps), shapes, [0, 1] * 6, cv=2).min() == 1


def test_a_detector_is_scored_by_its_error_on_held_out_examples():
    shapes, marks = zip(*((one.shape, one.truth) for one in blobs(6)), strict=True)
    scores = cross_val_score(sc.LandmarkDetector(jobs=1), shapes, marks, cv=KFold(2))
    assert (scores > -1).all() and (scores < 0).all()


def test_transform_gives_a_member_the_points_that_it_has_in_the_cohort():
    shapes = [one.shape for one in blobs(6)]
    fitted = sc.Correspondence(SETTINGS, jobs=1).fit(shapes)
    assert fitted.transform(shapes[2:3]).points[0] == pytest.approx(fitted.sample_.points[2], abs=1)


def test_the_more_of_a_process_a_patient_has_lost_the_further_they_score():
    def organ(seed, process):
        return lobed(seed, bump=process)[0]

    fitted = sc.Correspondence(sc.Settings(points=600), jobs=1).fit(
        [organ(s, 14) for s in range(4)]
    )
    patients = fitted.transform([organ(9, process) for process in (14, 8, 2)])
    model = sc.ShapeModel().fit(fitted.sample_)
    distances = np.linalg.norm(model.align(patients) - model.mean_, axis=2).max(axis=1)
    assert patients.valid.all() and all(verdict.status == "ok" for verdict in fitted.verdicts_)
    assert distances[1:] == pytest.approx([6, 12], abs=2) and distances[0] < 3


def test_a_studys_sample_has_its_sides_pairs_and_acquisitions(tmp_path):
    for row, one in enumerate(blobs(4)):
        sc.write_shape(tmp_path / f"shapes/s{row}.csv", one.shape)
        sc.write_landmarks(tmp_path / f"landmarks/s{row}.mrk.json", one.truth)
    (tmp_path / "subjects.csv").write_text("id,side\ns0,left\ns1,left\ns2,left\ns3,\n")
    (tmp_path / "pairs.csv").write_text("left,right\n1,2\n")
    sample = sc.Correspondence(SETTINGS, jobs=1).fit(tmp_path).sample_
    assert sample.table["side"].tolist() == ["left", "left", "left", ""]
    assert sample.scheme.pairs == (one.truth.names[:2],)
    assert [made.has_unit for made in sample.acquisitions.values()] == [False] * 4
