"""The long checks of the statistics: planted effects, the 95% limit, and cost.

python -m Testing.benchmarks.statistics_checks DATA WORK [CHECK ...]

Runs are kept in the folder WORK and reused; empty it after changing the methods.
"""

import shutil
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter

import ShapeCorrespondenceLib as sc
from ShapeCorrespondenceLib.geometry.arrays import dots, norms
from ShapeCorrespondenceLib.geometry.image import Image
from ShapeCorrespondenceLib.io.images import read_image
from ShapeCorrespondenceLib.samples.catalogue import write_study
from ShapeCorrespondenceLib.samples.organ import BUMP, organ
from ShapeCorrespondenceLib.samples.specimen import Specimen
from Testing.benchmarks.timing import shapecorr
from Testing.stats.cohorts import bump_on, cohort, ellipsoid
from Testing.study.known_results import known_results

HIPPOCAMPUS = sc.Settings(segment="1,2")


def run(study, folder, settings=None):
    if (folder / "run.json").is_file():
        return sc.Results(folder)
    return sc.run(study, folder, settings, jobs=1)


def generated(specimens, folder):
    write_study(specimens, folder / "study")
    return folder / "study"


def show_bump(name, results, test, centres):
    """`centres` are the bump's true place on some subjects, by ID."""
    maps, mean = test.maps(), results.mean.points
    distances = np.mean([norms(results.shape(key).points - x) for key, x in centres.items()], 0)
    centre, peak = distances.argmin(), maps["effect_significant"].argmax()
    far = norms(mean - mean[centre]) > 15
    print(
        f"{name}: {maps['effect'][centre]:.2f} mm at its centre (p_fwe {maps['p_fwe'][centre]:.4f})"
        f"; peak {maps['effect'][peak]:.2f} mm, {norms(mean[peak] - mean[centre]):.1f} mm away; "
        f"{(maps['p_fwe'][far] <= 0.05).mean():.1%} of points over 15 mm away significant; "
        f"{len(results.left_out)} subjects lost"
    )


def organ_bump(_, work):
    specimens = organ(60, bump=1.0)
    results = run(generated(specimens, work / "bump"), work / "bump")
    centres = {x.id: x.truth.ordered([BUMP]).points for x in specimens if x.id in results.ids}
    test = sc.group_test(results, "group + age + sex", "group")
    show_bump("1 mm bump, 60 organs", results, test, centres)


def hippocampus_bump(data, work):
    """Twenty label volumes, each with and without a bump at the same point of the first run."""
    first = run(data / "hippocampi", work / "hippocampi", HIPPOCAMPUS)
    point, specimens, centres = norms(first.mean.points).argmin(), [], {}
    for entry in [x for x in sc.Study(data / "hippocampi").entries if x.id in first.ids][:20]:
        image, fitted = read_image(entry.shape), first.shape(entry.id)
        centre, normal = fitted.points[point], fitted.normals[point]
        mask = Image(gaussian_filter((image.values > 0) * 1.0, 0.7), image.to_world)
        voxels = np.indices(image.values.shape)[::-1].transpose(1, 2, 3, 0)
        places = voxels @ image.to_world[:3, :3].T + image.to_world[:3, 3]
        bump = np.exp(-((norms(places - centre - normal) / 4) ** 2) / 2)[..., None] * normal
        for height in (0, 1):
            labels = replace(image, values=(mask.sample(places - height * bump) > 0.5).astype("u1"))
            columns = {"person": entry.id, "bump": str(height)}
            specimens.append(Specimen(f"{entry.id}-{height}", labels, covariates=columns))
        centres[f"{entry.id}-0"] = centre
    results = run(generated(specimens, work / "paired"), work / "paired")
    test = sc.group_test(results, "bump", "bump", block="person")
    show_bump("1 mm bump, 20 pairs of hippocampi", results, test, centres)


def shrinkage(_, work):
    specimens = organ(40, bump=0, shrinkage=0.05)
    results = run(generated(specimens, work / "shrunk"), work / "shrunk")
    mean, maps = results.mean, sc.group_test(results, "group", "group").maps()
    found = (maps["effect"] @ mean.weights) / (dots(mean.points, mean.normals) @ mean.weights)
    # The groups also differ in size by chance.
    lengths = np.cbrt([x.shape.values.sum() for x in specimens])
    drawn = (lengths[1::2].mean() - lengths[::2].mean()) / lengths.mean()
    scaled = sc.group_test(results, "group", "group", space="shape")
    print(
        f"5% shrinkage, 40 organs: {-found:.1%} found, {-drawn:.1%} by counting voxels; "
        f"{(maps['effect_significant'] < 0).mean():.0%} of points significantly inward and "
        f"{(maps['effect_significant'] > 0).mean():.0%} outward; in pure shape, p = {scaled.p:.2f}"
    )


def held_out(data, work):
    """The share of subjects beyond the limit of a run that did not include them."""
    for name, folds, settings in (
        ("lungs", 3, None),
        ("hearts", 3, None),
        ("clavicles", 3, None),
        ("callosa", 4, None),
        ("doodles", 3, None),
        ("hippocampi", 2, HIPPOCAMPUS),
    ):
        files, tables = sorted((data / name / "shapes").iterdir()), []
        for fold in range(folds):
            folder = work / f"{name}-{fold}"
            for row, path in enumerate(files):
                part = folder / ("new" if row % folds == fold else "cohort") / "shapes"
                part.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, part / path.name)
            frozen = run(folder / "cohort", folder / "run", settings)
            tables.append(sc.apply(frozen, folder / "new", folder / "applied", jobs=1).subjects)
        show_limit(name, tables)
    normal = organ(120, bump=0)
    frozen = run(generated(normal[:40], work / "normal"), work / "normal")
    new = generated(normal[40:], work / "newcomers")
    show_limit("organs", [sc.apply(frozen, new, work / "newcomers", jobs=1).subjects])


def show_limit(name, tables):
    rows = np.vstack([x.loc[x["status"] == "ok", ["beyond_limit", "distance"]] for x in tables])
    print(
        f"{name}: {rows[:, 0].sum():.0f} of {len(rows)} held-out subjects beyond the limit; "
        f"median distance {np.median(rows[:, 1]):.2f}"
    )


def cost(_, work):
    shape, random = ellipsoid(5000), np.random.default_rng(0)
    left, right = random.normal(size=(10_000, 200)), random.normal(size=(200, 5000))
    product = min(seconds(np.matmul, left, right) for _ in range(3))
    for count in (200, 1000):
        group = np.arange(count) % 2
        columns = {"group": group, "age": random.random(count), "sex": random.random(count) < 0.5}
        points = cohort(shape, count, heights=np.outer(group, bump_on(shape)))
        results = known_results(work / f"cost-{count}", shape, points, columns)
        taken = seconds(sc.group_test, results, "group + age + sex", "group")
        size = (results.folder / "report.html").stat().st_size / 1e6
        print(f"{count} subjects: test and report {taken:.1f} s of CPU; report {size:.1f} MB")
        if count == 200:
            print(f"  that is {taken / product:.1f} matrix products of {product:.2f} s")


def memory(_, work):
    """Run it on its own after `cost`, since a child starts with its parent's peak memory."""
    command = shapecorr("test", work / "cost-200", "--formula", "group+age+sex", "--term", "group")
    print(f"shapecorr test on 200 subjects: {command.megabytes:.0f} MB")


def seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


if __name__ == "__main__":
    checks = [organ_bump, hippocampus_bump, shrinkage, held_out, cost]
    for check in [globals()[name] for name in sys.argv[3:]] or checks:
        check(Path(sys.argv[1]), Path(sys.argv[2]))
