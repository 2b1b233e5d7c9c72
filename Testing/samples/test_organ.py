import numpy as np
import pytest

from ShapeCorrespondenceLib.samples.organ import BUMP, organ


def test_only_patients_have_the_bump_and_it_has_the_height_asked_for():
    for plain, bumped in zip(organ(2, bump=0), organ(2, bump=2), strict=True):
        rise = np.linalg.norm(bumped.truth.points - plain.truth.points, axis=1)
        height = 2 * (bumped.covariates["group"] == "patient")
        assert rise == pytest.approx(
            [height * (name == BUMP) for name in plain.truth.names], abs=0.05
        )


def test_shrinkage_takes_its_share_of_every_length():
    whole, shrunk = (organ(2, bump=0, shrinkage=share)[1].shape.values.sum() for share in (0, 0.1))
    assert shrunk / whole == pytest.approx(0.9**3, rel=0.01)


def test_five_organs_are_examples_and_all_are_brighter_inside():
    specimens = organ(6)
    assert [each.example for each in specimens] == [True] * 5 + [False]
    for each in specimens:
        inside = each.shape.values > 0
        assert each.image.values[inside].mean() > each.image.values[~inside].mean() + 50
        assert inside.sum() == inside[1:-1, 1:-1, 1:-1].sum()
