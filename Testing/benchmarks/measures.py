"""The accuracy and cost of curves and measurements.

python -m Testing.benchmarks.measures DATA WORK [ridges rims femora]

The studies and their results stay in the folder WORK.
"""

import sys
import time
from pathlib import Path

import numpy as np
from pandas import DataFrame

import ShapeCorrespondenceLib as sc
from ShapeCorrespondenceLib.geometry.arrays import norms
from ShapeCorrespondenceLib.geometry.closest import boundary_edges
from ShapeCorrespondenceLib.io.curves import write_curves
from ShapeCorrespondenceLib.io.landmarks import write_landmarks
from ShapeCorrespondenceLib.io.measurements import read_definitions
from ShapeCorrespondenceLib.io.shapes import write_shape
from ShapeCorrespondenceLib.measurements.anatomy import Anatomy
from ShapeCorrespondenceLib.measurements.evaluation import evaluate
from Testing.knobs import posed
from Testing.ridges import by_hand, ridged

FEMUR = """
[head]
sphere = ["SFH", "AFH", "LFH", "PFH", "MFH", "IFH"]
[neck]
point = ["SNI", "ANI", "INI", "PNI"]
[femoral_length]
distance = ["head", "ICN"]
[anteversion]
angle = [["PLC", "PMC"], ["neck", "head"]]
about = ["head", "ICN"]
"""


def run(study, subjects, examples, **settings):
    """Write and run a study of (shape, landmarks, curves) by ID. The first are examples."""
    for number, (name, (shape, landmarks, curves)) in enumerate(subjects.items()):
        write_shape(study / f"shapes/{name}.vtp", shape)
        if number < examples:
            write_landmarks(study / f"landmarks/{name}.mrk.json", landmarks)
        if number < examples and curves:
            drawn = [by_hand(curve, number, 24) for curve in curves]
            write_curves(study / f"curves/{name}.mrk.json", drawn)
    start, output = time.process_time(), study.with_name(f"{study.name}-results")
    results = sc.run(study, output, sc.Settings(**settings), jobs=1)
    seconds = time.process_time() - start
    print(f"{study.name}: {len(subjects)} subjects, {seconds:.0f} CPU s, {results.left_out}")
    return results


def real(folder, count=None):
    paths = sorted((folder / "shapes").iterdir())[:count]
    return {
        path.stem: (
            sc.read_shape(path),
            sc.read_landmarks(folder / f"landmarks/{path.stem}.mrk.json"),
            [],
        )
        for path in paths
    }


def show_curves(results, subjects, examples):
    rows = []
    for name, (shape, landmarks, curves) in list(subjects.items())[examples:]:
        found = {curve.name: curve for curve in results.curves(name)}
        errors = {"landmarks": np.nanmean(norms(results.landmarks(name).points - landmarks.points))}
        row = {}
        for truth in curves:
            own = found[truth.name]
            ways = truth.distances(own.points), own.distances(truth.evenly(200).points)
            errors[truth.name] = np.mean([way.mean() for way in ways])
            length = results.measurements.at[name, f"{truth.name}_length"]
            row[f"{truth.name} length, signed %"] = 100 * (length / truth.length - 1)
        rows.append(
            {f"{key}, % of radius": 100 * x / shape.radius for key, x in errors.items()} | row
        )
    print(DataFrame(rows).agg(["mean", "min", "max"]).T.round(2))


def ridges(data, work):
    subjects = {}
    for seed in range(100, 113):
        shape, landmarks, curves = ridged(seed, 8000)
        moved = [posed(shape, x.points, seed, mirror=seed % 3 == 0) for x in (landmarks, *curves)]
        own = [x.with_points(at) for x, (_, at) in zip((landmarks, *curves), moved, strict=True)]
        subjects[f"s{seed}"] = moved[0][0], own[0], own[1:]
    show_curves(run(work / "ridges", subjects, 3, semilandmarks=200), subjects, 3)
    run(work / "no-curves", {name: (*own[:2], []) for name, own in subjects.items()}, 3)


def rims(data, work):
    subjects = real(data / "teeth", 13)
    for shape, _, curves in subjects.values():
        onward = dict(zip(*boundary_edges(shape), strict=True))
        loops = []
        while onward:
            loops.append([next(iter(onward))])
            while (point := onward.pop(loops[-1][-1], None)) in onward:
                loops[-1].append(point)
        curves.append(sc.Curve("rim", shape.points[max(loops, key=len)], closed=True))
    show_curves(run(work / "rims", subjects, 3, semilandmarks=200), subjects, 3)


def short(label):
    """The abbreviation in brackets at the end of a landmark's name."""
    return label.rpartition("(")[2].rstrip(")")


def femora(data, work):
    subjects = {
        name: (shape, sc.Landmarks(list(map(short, own.names)), own.points), [])
        for name, (shape, own, _) in real(data / "femora", 15).items()
    }
    (path := work / "femora/measurements.toml").parent.mkdir(parents=True, exist_ok=True)
    path.write_text(FEMUR)
    found = run(path.parent, subjects, 5).measurements[5:]
    truth = DataFrame([sc.measure(*subjects[name], path) for name in found.index], found.index)
    errors = found - truth
    columns = {"mean": truth.mean(), "SD": truth.std(), "error": errors.abs().mean()}
    print(DataFrame(columns | {"bias": errors.mean()})[2:].round(2))
    raters, definitions = np.load(data / "femora/raters.npz"), read_definitions(path)

    def taken(points):
        marks = dict(zip(map(short, raters["labels"]), points, strict=True))
        return np.array([x.value for x in evaluate(Anatomy({}, marks, {}), definitions).values()])

    pairs = zip(raters["points"], raters["consensus"], strict=True)
    gaps = [taken(trial) - taken(agreed) for own, agreed in pairs for trial in np.vstack(own)]
    print("One rater's single trial:", np.nanmean(np.abs(gaps), axis=0).round(2))


if __name__ == "__main__":
    for task in sys.argv[3:] or ("ridges", "rims", "femora"):
        globals()[task](Path(sys.argv[1]), Path(sys.argv[2]))
