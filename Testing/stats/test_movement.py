import numpy as np
import pandas as pd
import pytest

import ShapeCorrespondenceLib as sc
from Testing.configurations.landmark_studies import MEAN, configurations


def sample_of(points):
    table = pd.DataFrame({"group": ["a", "b"] * (len(points) // 2)})
    return sc.ShapeSample(points, table=table, landmarks={f"L{n}": n for n in range(len(MEAN))})


@pytest.mark.parametrize("axes", [2, 3])
def test_a_landmark_that_moves_sideways_is_found_alone_with_its_distance(axes):
    points = configurations(40, axes, shift=(2, 0, 0))  # Across its line from the centre.
    test = sc.group_test(sample_of(points), "group", "group", permutations=499)
    table = test.tables()["landmarks"].set_index("landmark")
    assert table.index[table["p_fwe"] <= 0.05].tolist() == ["L2"]
    assert table.at["L2", "low"] < 2 < table.at["L2", "high"] < 2.5
    across = (test.mean.points[0] - test.mean.points[1])[:axes] * [-1, -1, 1][:axes]
    move = table.loc["L2", list("xyz"[:axes])].to_numpy(float)
    assert move @ across / np.linalg.norm(across) == pytest.approx(2, abs=0.3)
    assert "The landmark L2 moves" in " ".join(test.describe())


def test_the_pose_of_the_files_changes_no_p_value():
    points = configurations(16)
    turn = np.array([[0.6, 0.8], [-0.8, 0.6]])
    first, second = (
        sc.group_test(sample_of(x), "group", "group", permutations=199).maps()["p_fwe"]
        for x in (points, points @ turn)
    )
    assert first == pytest.approx(second, abs=0.011)
