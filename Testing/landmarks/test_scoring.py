import numpy as np

from ShapeCorrespondenceLib.core.parameters import LandmarkParameters
from ShapeCorrespondenceLib.landmarks import scoring
from ShapeCorrespondenceLib.landmarks.scoring import Candidates

PLACES = np.linspace(-1, 1, 101)


def learn_detector(examples):
    return scoring.learn_detector(examples, LandmarkParameters())


def labelled(count, useful=None, seed=0):
    """Sixty features of noise, but for a `useful` one that rises through the landmark."""
    random, result = np.random.default_rng(seed), []
    for _ in range(count):
        features = random.normal(size=(len(PLACES), 60))
        if useful is not None:
            features[:, useful] = PLACES + random.normal(0, 0.02)
        result.append(Candidates(features[50], features, np.abs(PLACES), -(PLACES**2)))
    return result


def test_the_useful_feature_is_chosen_among_sixty_and_named():
    detector = learn_detector(labelled(5, useful=7))[0]
    assert detector.words([f"f{column}" for column in range(60)])[0] == "f7"
    assert abs(PLACES[detector.scores(labelled(1, 7, seed=1)[0].features).argmax()]) < 0.1


def test_a_held_out_score_owes_nothing_to_that_examples_landmark():
    examples = labelled(4, useful=7)
    first = examples[0]
    moved = Candidates(first.features[10], first.features, np.abs(PLACES + 0.8), first.prior)
    before, after = learn_detector(examples)[1], learn_detector([moved, *examples[1:]])[1]
    np.testing.assert_array_equal(before[0], after[0])
    assert not np.array_equal(before[1], after[1])


def test_noise_is_not_chosen_over_a_good_prior():
    sure = [Candidates(s.at, s.features, s.distances + 0.02, s.prior * 1000) for s in labelled(8)]
    assert len(learn_detector(sure)[0].columns) == 0


def test_noise_gains_little_weight_beside_a_good_prior():
    def weight(seed, **parameters):
        noisy = labelled(8, seed=seed)
        sure = [Candidates(s.at, s.features, s.distances + 0.02, s.prior * 1000) for s in noisy]
        return scoring.learn_detector(sure, LandmarkParameters(**parameters))[0].weights.sum()

    # Among sixty features, one often helps by chance, so this sums over several seeds.
    assert sum(map(weight, range(10))) < sum(weight(x, least_gain=0) for x in range(10)) / 4


def test_one_example_is_enough_and_a_missing_feature_scores_nothing():
    (example,) = labelled(1, useful=7)
    detector, (held_out,) = learn_detector([example])
    assert detector.scores(example.features).argmax() == 50
    assert not held_out.any() and not detector.scores(example.features * np.nan).any()
