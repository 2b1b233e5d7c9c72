"""The speed of the ANOVA, and the error rates of disparity, symmetry and classification.

SHAPECORR_DATA=DATA python -m Testing.benchmarks.analyses WORK [CHECK ...]

Null studies are drawn from the 114 larval tails of geomorph, which have no effect to find once
their labels are random.
"""

import os
import shutil
import sys
import time
from pathlib import Path

import numpy as np
from pandas import DataFrame

import ShapeCorrespondenceLib as sc
from ShapeCorrespondenceLib.stats.aligned import Aligned
from ShapeCorrespondenceLib.stats.description import LEVEL
from Testing.stats.geomorph import reference

STUDIES, DRAWS = 300, 99


def speed(_):
    """The cohort on which geomorph was timed."""
    random = np.random.default_rng(1)
    points = random.normal(size=(5000, 3)) + random.normal(0, 0.05, (200, 5000, 3))
    table = DataFrame({"group": list("ab") * 100, "age": random.uniform(20, 80, 200)})
    sample = sc.ShapeSample(points, table=table)
    sc.anova(sample[:10], "group", permutations=DRAWS)  # Loads the libraries.
    for formula in ("group", "log(centroid_size) + age + group"):
        start = time.process_time()
        sc.anova(sample, formula, space="shape", permutations=999)
        print(f"{formula}: {time.process_time() - start:.2f} s of CPU")


def nulls(_):
    tails, random = (
        Aligned(reference("larvalMorph-tails")[0], scaling=True),
        np.random.default_rng(1),
    )

    def sample(offsets, **columns):
        table = DataFrame({"person": np.arange(len(offsets))} | columns)
        return sc.ShapeSample(tails.mean + offsets, table=table)

    def rate(name, found):
        found = [found(random.permutation(tails.offsets), seed) for seed in range(STUDIES)]
        print(f"{name}: {np.round(100 * np.mean(found, axis=0), 1)}%", flush=True)

    def disparity(offsets, seed):
        study = sample(offsets[:40], group=np.repeat(list("abc"), (5, 10, 25)))
        tables = sc.anova(study, "group", permutations=DRAWS, random_state=seed).tables()
        return tables["disparity"]["p"][0] <= LEVEL, tables["pairwise"]["p_holm"].min() <= LEVEL

    def symmetry(offsets, seed):
        person, side = np.arange(40) // 4, np.arange(40) % 2
        study = sample(offsets[:40] / 2 + offsets[40:][person], person=person, side=side)
        table = sc.symmetry(study, permutations=DRAWS, random_state=seed).tables()["anova"]
        return table["p"][1:3] <= LEVEL

    def classification(offsets, _):
        summary = sc.classify(sample(offsets[:30], group=np.arange(30) % 2), "group").summary
        return summary["accuracy"], summary["accuracy_low"] > 0.5

    rate("Disparity, and any pair, in groups of 5, 10 and 25", disparity)
    rate("Directional and fluctuating asymmetry in 10 people, scanned twice", symmetry)
    rate("Accuracy for 15 and 15, and intervals that lie above chance", classification)


def lost(work):
    """The variance that finding loses, as expected and against the landmarks of people."""
    for name in ("hearts", "lungs", "clavicles"):
        cohort, study = Path(os.environ["SHAPECORR_DATA"], name), work / name / "study"
        marks = sorted((cohort / "landmarks").iterdir())
        shutil.copytree(cohort / "shapes", study / "shapes", dirs_exist_ok=True)
        (study / "landmarks").mkdir(exist_ok=True)
        for path in marks[:5]:
            shutil.copyfile(path, study / "landmarks" / path.name)
        found = sc.run(study, work / name / "results", jobs=1).landmark_sample
        found.table = DataFrame({"group": np.arange(len(found)) % 2 > 0, "person": found.ids})
        expected = sc.anova(found, "group", permutations=DRAWS).tables()["disparity"]
        own = {path.name.split(".")[0]: sc.read_landmarks(path).points[:, :2] for path in marks}
        true, kept = (
            sc.ShapeModel().fit(x).total_variance_ for x in ([own[id] for id in found.ids], found)
        )
        print(f"{name}: expected {expected['variance_lost'][0]:.0%}, lost {1 - kept / true:.0%}")


if __name__ == "__main__":
    for check in [globals()[name] for name in sys.argv[2:]] or [speed, nulls, lost]:
        check(Path(sys.argv[1]))
