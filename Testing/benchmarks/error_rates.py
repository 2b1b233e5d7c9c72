"""How often the group test finds what is not there, and what is, in designs that people have.

python -m Testing.benchmarks.error_rates DATA WORK [designs] [sizes]

The 40 hippocampi are fitted once, into WORK. Each study then draws its people from them, with
replacement if it needs more. A second side, a rate of change or a scan's error is a share of
another hippocampus's difference from the mean. Release 0.1.0's test, Freedman-Lane permutation of F
at each point, is run on the same studies, with `--block` where people repeat.
"""

import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy.sparse.csgraph import dijkstra

import ShapeCorrespondenceLib as sc
from ShapeCorrespondenceLib.stats.aligned import Aligned
from ShapeCorrespondenceLib.stats.bootstrap import Flips
from ShapeCorrespondenceLib.stats.comparison import compare
from ShapeCorrespondenceLib.stats.description import LEVEL
from ShapeCorrespondenceLib.stats.design.matrix import build_design
from ShapeCorrespondenceLib.stats.design.plan import Plan, Request
from ShapeCorrespondenceLib.stats.design.repeats import with_correlation
from ShapeCorrespondenceLib.stats.regression import Regression
from ShapeCorrespondenceLib.stats.scales import edge_graph

SPLITS, PLANTED, DRAWS, POINTS = 500, 100, 199, 600
LIMIT = 0.075
BUMP = (1.5, 3.0)  # Its height and standard deviation, in mm.


@dataclass
class Study:
    offsets: np.ndarray
    columns: dict
    exposure: np.ndarray
    """How much of a planted bump each scan gets."""
    formula: str = "group"
    term: str = "group"


def groups(people, random, sizes, spread=1):
    group = np.repeat(np.arange(len(sizes)), sizes)
    offsets = people(len(group)) * np.where(group == 0, spread, 1)[:, None, None]
    return Study(offsets, {"group": np.array(list("abc"))[group]}, group == 0)


def confounded(people, random):
    study = groups(people, random, (15, 25))
    age = random.normal(size=40) + 1.5 * study.exposure
    study.offsets += np.multiply.outer(age, people(1)[0] / 2)
    return Study(study.offsets, study.columns | {"age": age}, study.exposure, "group + age")


def skewed(people, random):
    """A skewed dose. The noise is skewed too, and grows with the dose."""
    dose = random.exponential(size=40)
    noise = people(40) + np.multiply.outer(random.exponential(size=40) - 1, people(1)[0])
    return Study(
        noise * np.sqrt(0.5 + dose / 2)[:, None, None], {"dose": dose}, dose / 2, "dose", "dose"
    )


def sides(people, random, term):
    """Thirty people, of whom six have one side only."""
    person, side = np.tile(np.arange(30), 2)[:54], np.arange(54) >= 30
    if term == "affected":  # Most people are affected on both sides or on neither.
        exposure = (random.random(30) < 0.5)[person] ^ (random.random(54) < 0.2)
    else:
        exposure = side if term == "side" else random.permutation(30)[person] < 12
    columns = {"person": person, "side": side} | {term: exposure}
    formula = " + ".join(dict.fromkeys([term, "side"]))
    return Study(people(30)[person] + people(54) / 2, columns, exposure, formula, term)


def visits(people, random, term):
    """Twenty-four people with one to six visits at uneven times, each changing in their own way."""
    person = np.repeat(np.arange(24), random.integers(1, 7, 24))
    years = np.concatenate([random.exponential(size=n).cumsum() for n in np.bincount(person)])
    group = person < 10
    change = people(24)[person] * (years * np.where(group, 0.3, 0.2))[:, None, None]
    offsets = people(24)[person] + change + people(len(person)) / 4
    exposure = {"group:years": group * years / 3, "years": years / 5, "group": group}[term]
    columns = {"person": person, "group": group, "years": years}
    return Study(offsets, columns, exposure, "group * years", term)


DESIGNS = {
    "5 and 5": partial(groups, sizes=(5, 5)),
    "20 and 20": partial(groups, sizes=(20, 20)),
    "100 and 100": partial(groups, sizes=(100, 100)),
    "8 and 32": partial(groups, sizes=(8, 32)),
    "5 and 100": partial(groups, sizes=(5, 100)),
    "5 and 15, the 5 vary twice as much": partial(groups, sizes=(5, 15), spread=2),
    "8 and 32, the 8 vary twice as much": partial(groups, sizes=(8, 32), spread=2),
    "8 and 32, the 8 vary half as much": partial(groups, sizes=(8, 32), spread=0.5),
    "20 and 20, one varies twice as much": partial(groups, sizes=(20, 20), spread=2),
    "20 and 100, the 20 vary twice as much": partial(groups, sizes=(20, 100), spread=2),
    "8, 12 and 20, the 8 vary twice as much": partial(groups, sizes=(8, 12, 20), spread=2),
    "15 and 25, with a confounder": confounded,
    "A skewed number, with skewed noise": skewed,
    "Both sides: a group": partial(sides, term="group"),
    "Both sides: the side": partial(sides, term="side"),
    "Both sides: one or both affected": partial(sides, term="affected"),
    "Uneven visits: a group": partial(visits, term="group"),
    "Uneven visits: change": partial(visits, term="years"),
    "Uneven visits: a group's rate": partial(visits, term="group:years"),
}


class Population:
    def __init__(self, sample):
        self.weights, self.fitted = sample.weights, Aligned(sample, scaling=False)
        self.distances = dijkstra(edge_graph(self.fitted.cells))

    def trial(self, make, random, height=0.0, width=BUMP[1]):
        """The family-wise p-values now and in 0.1.0, the whole shape's p, and the bump's form."""
        fitted, total = self.fitted, len(self.fitted.offsets)
        study = make(
            lambda count: fitted.offsets[random.choice(total, count, count > total)], random
        )
        bump = np.exp(-((random.choice(self.distances) / width) ** 2) / 2)
        planted = np.multiply.outer(study.exposure, height * bump[:, None] * fitted.normals)
        sample = sc.ShapeSample(
            fitted.mean + study.offsets + planted, weights=self.weights, cells=fitted.cells
        )
        table = {
            name: dict(zip(sample.ids, map(str, x), strict=True))
            for name, x in study.columns.items()
        }
        plan = Plan(Request(study.formula, study.term), table, sample.ids)
        shapes = Aligned(sample, np.array(plan.ids, int), scaling=False)
        shapes.scales = fitted.scales  # The mean hardly changes, and this saves half the time.
        design = with_correlation(build_design(plan), shapes.heights)
        found = compare(
            shapes, design, Flips(design.persons.max() + 1, DRAWS, random.integers(2**31))
        )
        return found.points.p_fwe, released(design, found.heights, random), found.shape.p, bump

    def power(self, make, random, height, width, count):
        trials = (self.trial(make, random, height, width) for _ in range(count))
        return np.mean(
            [[(p[bump > 0.1] <= LEVEL).any() for p in maps] for *maps, _, bump in trials], 0
        )


def released(design, heights, random):
    """The family-wise p-values of 0.1.0, which refused a term of the "mixed" kind."""
    if design.compared == "mixed":
        return np.ones(heights.shape[1])
    fit = Regression(design)
    residuals = fit.residuals(heights)
    residuals = (residuals / np.linalg.norm(residuals, axis=0)).astype(np.float32)
    strata = fit.persons * (design.compared == "within")
    orders = np.argsort(strata + random.random((DRAWS + 1, len(strata))))
    orders = orders[:, np.argsort(np.argsort(strata, kind="stable"))]
    orders[0] = np.arange(len(strata))
    squares = (fit.basis.astype(np.float32)[:, orders] @ residuals) ** 2
    shares = squares[: fit.contrasts].sum(axis=0) / (1 - squares[fit.contrasts :].sum(axis=0))
    return (shares.max(axis=1)[:, None] >= shares[0] - 1e-6).mean(axis=0)


def designs(population):
    print(f"False findings in {SPLITS} null studies, and power for a {BUMP[0]} mm bump, in %")
    print(
        "| Design | Map | Whole shape | Map in 0.1.0 | Power | Power in 0.1.0 |\n"
        + "|---" * 6
        + "|"
    )
    worst = 0
    for seed, (name, make) in enumerate(DESIGNS.items()):
        random = np.random.default_rng(seed)
        trials = (population.trial(make, random) for _ in range(SPLITS))
        rates = np.mean(
            [[now.min(), whole, old.min()] for now, old, whole, _ in trials] <= np.array(LEVEL), 0
        )
        power = population.power(make, random, *BUMP, PLANTED)
        cells = [*(f"{100 * x:.1f}" for x in rates), *(f"{100 * x:.0f}" for x in power)]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
        worst = max(worst, *rates[:2])
    for height in (1, 4):
        random = np.random.default_rng(height)
        trials = [population.trial(DESIGNS["20 and 20"], random, height) for _ in range(SPLITS)]
        far, near = 100 * np.mean(
            [
                [[(p[x] <= LEVEL).any() for p in maps] for x in (bump < 0.01, bump > 0.1)]
                for *maps, _, bump in trials
            ],
            0,
        )
        name = f"20 and 20, with a true {height} mm bump over 9 mm away"
        print(
            f"| {name} | {far[0]:.1f} | | {far[1]:.1f} | {near[0]:.0f} | {near[1]:.0f} |",
            flush=True,
        )
        worst = max(worst, far[0] / 100)
    return worst <= LIMIT


def sizes(population):
    random = np.random.default_rng(0)
    print("Power for a 1 mm bump, now and in 0.1.0, in %, by the size of each of two groups")
    for width, counts in ((2, (12, 16, 20, 24, 30)), (4, (12, 16, 20, 24)), (8, (8, 10, 12, 15))):
        for count in counts:
            make = partial(groups, sizes=(count, count))
            now, old = 100 * population.power(make, random, 1, width, 2 * PLANTED)
            print(f"  SD {width} mm, {count} each: {now:.0f} and {old:.0f}", flush=True)
    return True


def main(data, work, *checks):
    folder = Path(work, f"hippocampi-{POINTS}")
    if not (folder / "run.json").is_file():
        sc.run(Path(data, "hippocampi"), folder, sc.Settings(segment="1,2", points=POINTS), jobs=1)
    population = Population(sc.Results(folder).sample)
    chosen = [check for check in (designs, sizes) if check.__name__ in checks or not checks]
    passed = [check(population) for check in chosen]
    sys.exit(None if all(passed) else f"A rate of false findings is over {LIMIT:.1%}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
