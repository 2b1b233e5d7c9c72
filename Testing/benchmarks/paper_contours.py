"""Ward and Hamarneh's results beside ours: python paper_contours.py [DATA].

The landmarks in callosa_labels.csv are model-labelled. They were read, in pixels, from pictures of
the slices before any method was run on them: the tip of the rostrum, and the point where the upper
edge of the fornix meets the underside of the callosum. Of the 28 slices looked at, they cover the
20 on which the fornix was seen to reach the body of the callosum.
"""

import csv
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from ShapeCorrespondenceLib import (
    Landmarks,
    Settings,
    ShapeModel,
    correspond_contours,
    read_image,
    read_shape,
)
from ShapeCorrespondenceLib.registration.contour.outline import Outline, apart
from ShapeCorrespondenceLib.samples.outlines import box_and_bump, textured_edge, two_peaks
from ShapeCorrespondenceLib.samples.specimen import Specimen

METHODS = ("mdl", "guided", "joint")
# The paper's table 1: mean errors in pixels along the outline, of MDL and of its method.
PAPER = {
    "large peak": (3.4, 0.0),
    "small peak": (10.0, 0.0),
    "spot": (4.0, 0.0),
    "rostrum": (1.2, 0.65),
    "fornix": (4.5, 1.9),
}
REMARKS = """\
The paper's shapes and slices are not public, so compare the cuts from mdl rather than the pixels.
Its zeros are whole contour points; ours are measured between samples, so are never exactly 0.
Callosa: 20 slices with model-labelled landmarks, trained on 5 and tested on 15, averaged over the
four disjoint fives. The paper's ventricles have no counterpart here.
The fornix falls short of the paper's cut. It meets the callosum at a shallow angle, so its labels
are vague along the outline. guided chooses among hundreds of subsets on the same five examples
that it trains on, and goes to the nearest detection however far off that is."""


def table(data: Path | None) -> None:
    """Print the paper's figures, ours on generated outlines and, given `data`, on real callosa."""
    print("Ward and Hamarneh (2007): mean landmark error in pixels, and its cut from mdl")
    print(f"{'':26}{'paper mdl':>12}{'paper':>14}{METHODS[0]:>12}{METHODS[1]:>14}{METHODS[2]:>14}")
    _print_rows([two_peaks()])
    _print_rows([textured_edge()])
    if data:
        folds = _callosa_folds(data / "callosa")
        features = _print_rows(folds)
        _print_rows([[replace(s, image=None) for s in fold] for fold in folds], ", no images")
        for method in METHODS[1:]:
            for summary in features[method]:
                print(f"{method} on the first five, {summary.name}: {'; '.join(summary.features)}")
    boxes = correspond_contours([s.shape for s in box_and_bump()], settings=Settings(method="mdl"))
    variances = ShapeModel(scaling=True).fit(boxes.points).variances_
    print(f"Box and bump, mdl: {variances[0] / variances.sum():.1%} of the variance in one mode")
    print(REMARKS)


def errors(specimens, method):
    """Each landmark's mean error in pixels on those that are not examples; and what was learned."""
    result = correspond_contours(
        {s.id: s.shape for s in specimens},
        {s.id: s.truth for s in specimens if s.example},
        {s.id: s.image for s in specimens if s.image},
        Settings(method=method),
    )
    rows = []
    for specimen in (s for s in specimens if not s.example):
        outline, found = Outline.of(specimen.shape), result.landmarks[specimen.id]
        places = [outline.locate(marks.points) for marks in (found, specimen.truth)]
        rows.append(np.abs(apart(*places, closed=True)) * specimen.shape.length)
    return np.mean(rows, axis=0), result.summaries


def _print_rows(folds, suffix=""):
    runs = {method: [errors(fold, method) for fold in folds] for method in METHODS}
    means = np.array([np.mean([error for error, _ in runs[m]], axis=0) for m in METHODS])
    for name, ours in zip(folds[0][0].truth.names, means.T, strict=True):
        print(f"{name + suffix:26}{'' if suffix else _cells(PAPER[name]):26}{_cells(ours)}")
    return {method: runs[method][0][1] for method in METHODS}


def _cells(values):
    cuts = (f"{value:7.2f} ({value / values[0] - 1:+4.0%})" for value in values[1:])
    return f"{values[0]:12.2f}" + "".join(f"{cut:>14}" for cut in cuts)


def _callosa_folds(study):
    names, specimens = ("rostrum", "fornix"), []
    with Path(__file__).with_name("callosa_labels.csv").open(encoding="utf-8") as labels:
        for row in csv.DictReader(labels):
            image = read_image(study / "images" / f"{row['id']}.png")
            pixels = [[float(row[f"{name}_x"]), float(row[f"{name}_y"]), 0, 1] for name in names]
            truth = Landmarks(names, (pixels @ image.to_world.T)[:, :3])
            shape = read_shape(study / "shapes" / f"{row['id']}.png")
            specimens.append(Specimen(row["id"], shape, truth, image=image))
    return [
        [replace(s, example=index // 5 == fold) for index, s in enumerate(specimens)]
        for fold in range(4)
    ]


if __name__ == "__main__":
    table(Path(sys.argv[1]) if sys.argv[1:] else None)
