"""Plants each kind of fault in real cohorts, and prints the shares caught and falsely flagged.

python -m Testing.benchmarks.faults DATA [--repeats N] [COHORT ...]

Each run has up to 16 sound subjects, five of them with landmarks, and one fault of each kind.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from ShapeCorrespondenceLib import Contour, Landmarks, Settings, Study
from ShapeCorrespondenceLib.correspondence.cohort import correspond
from ShapeCorrespondenceLib.geometry.arrays import norms
from ShapeCorrespondenceLib.methods import method_for
from ShapeCorrespondenceLib.study.reading.cohort import load_cohort
from ShapeCorrespondenceLib.work.archive import Lazy
from ShapeCorrespondenceLib.work.workers import scratch_workers
from Testing.meshes import part, sphere

COHORTS = {
    **{name: name for name in ("lungs", "hearts", "clavicles", "doodles", "callosa")},
    **{name: name for name in ("hippocampi", "femora", "teeth", "skulls")},
    "hip bones": "hip-joints/shapes/hip",
}
SOUND, EXAMPLES = 16, 5


def principal_axes(shape):
    """The centre, and the axes scaled by their standard deviations, the longest first."""
    centre = np.average(shape.points, axis=0, weights=shape.weights)
    variances, axes = np.linalg.eigh(np.cov(shape.points.T, aweights=shape.weights))
    return centre, (axes * np.sqrt(variances.clip(0))).T[::-1]


def stretched(shape, factor):
    centre, (longest, *_) = principal_axes(shape)
    along = (shape.points - centre) @ longest / (longest @ longest)
    return shape.with_points(shape.points + (factor - 1) * along[:, None] * longest)


def cut_off(shape, share):
    """Without a share of its length. An outline is closed again, and a surface is left open."""
    along = shape.points @ principal_axes(shape)[1][0]
    kept = along >= along.min() + share * np.ptp(along)
    return Contour(shape.points[kept]) if shape.kind == "contour" else part(shape, kept)


def rounded(shape, roundness):
    """An ellipse or ellipsoid of the same size: of its proportions at 0, and round at 1."""
    centre, axes = principal_axes(shape)
    axes = axes[: 2 if shape.kind == "contour" else 3]
    widths = norms(axes)[:, None]
    axes = axes * (np.sqrt(np.mean(widths**2)) / widths) ** roundness * np.sqrt(len(axes))
    if shape.kind == "contour":
        angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
        return Contour(centre + np.c_[np.cos(angles), np.sin(angles)] @ axes)
    return sphere().with_points(centre + sphere().points @ (axes * np.sign(np.linalg.det(axes))))


def slipped(marks, shape, radii, random):
    row, points = random.integers(len(marks.names)), marks.points.copy()
    gaps = norms(shape.points - points[row])
    points[row] = shape.points[np.abs(gaps - radii * shape.radius).argmin()]
    return marks.with_points(points)


def swapped(marks, shape, radii, random):
    """With the names exchanged of two landmarks that are about so far apart."""
    row, points = random.integers(len(marks.names)), marks.points.copy()
    misses = np.abs(norms(points - points[row]) - radii * shape.radius)
    other = np.where(np.arange(len(points)) == row, np.inf, misses).argmin()
    points[[row, other]] = points[[other, row]]
    return marks.with_points(points)


SHAPE_FAULTS = {
    stretched: (1.25, 1.5, 2),
    cut_off: (0.1, 0.25, 0.4),
    rounded: (0, 0.5, 1),
}
LANDMARK_FAULTS = {slipped: (0.2, 0.4, 0.8), swapped: (0.4, 0.8, 1.6)}


def read_cohort(data, name, work):
    settings = Settings(segment="1,2" if name == "hippocampi" else None)
    return load_cohort(Study(data / COHORTS[name]), settings, work).subjects


def plant(scans, level, random):
    """A cohort with one fault of each kind, and the fault of each ID."""
    drawn, faults = [scans[row] for row in random.permutation(len(scans))], {}
    drawn = drawn[: SOUND + len(SHAPE_FAULTS)]
    for row, scan in enumerate(drawn[EXAMPLES:], EXAMPLES):
        drawn[row] = replace(scan, landmarks=Landmarks.missing(scan.landmarks.names))
    for row, (fault, sizes) in enumerate(SHAPE_FAULTS.items(), 1):
        scan = drawn[-row]
        drawn[-row] = replace(scan, shape=Lazy.of(fault(scan.shape.load(), sizes[level])))
        faults[scan.id] = fault.__name__, sizes[level]
    for row, (fault, sizes) in enumerate(LANDMARK_FAULTS.items()):
        if (scan := drawn[row]).landmarks.names:
            marks = fault(scan.landmarks, scan.shape.load(), sizes[level], random)
            drawn[row] = replace(scan, landmarks=marks)
            faults[scan.id] = fault.__name__, sizes[level]
    return sorted(drawn, key=lambda scan: scan.id), faults


def issues_of(scans, work):
    """The codes of each subject's flags. A part that is known to be missing does no harm either."""
    kind = scans[0].shape.load().kind
    method = method_for(kind, Settings(points=1500 if kind == "surface" else None))
    fits = correspond(scans, method, work).fits
    issues = {id: fit.load().placement.issues for id, fit in fits.items()}
    return {
        id: [x.code for x in own if x.flag or x.code == "part_missing"]
        for id, own in issues.items()
    }


def main(data, names, repeats):
    totals = defaultdict(list)
    for name in names:
        outcomes = defaultdict(list)
        with scratch_workers(jobs=1) as work:
            scans = read_cohort(data, name, work)
            runs = [(scans, {})] + [
                plant(scans, level, np.random.default_rng([seed, level]))
                for seed in range(repeats)
                for level in range(3)
            ]
            for planted, faults in runs:
                sound = "sound", "beside faults" if faults else "all, with every landmark"
                for id, codes in issues_of(planted, work).items():
                    flags = codes if id in faults else [x for x in codes if x != "part_missing"]
                    outcomes[faults.get(id, sound)].append(bool(flags))
                    if flags and id not in faults:
                        print(f"  {name}: the sound subject {id} has {', '.join(flags)}")
        show(name, outcomes)
        for key, own in outcomes.items():
            totals[key] += own
    show("all", totals)


def show(name, outcomes):
    cells = [f"{kind} {size}: {sum(x)}/{len(x)}" for (kind, size), x in sorted(outcomes.items())]
    print(f"{name}, flagged: {'; '.join(cells)}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=list(COHORTS))
    parser.add_argument("--repeats", type=int, default=2)
    main(**vars(parser.parse_args()))
