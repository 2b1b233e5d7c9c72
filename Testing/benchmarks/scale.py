"""Time and peak memory on one core, at the usual size and at ten times that, on generated data.

    python Testing/benchmarks/scale.py [WORK ...]

The largest takes about a quarter of an hour.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.ndimage import zoom
from timing import shapecorr
from vtkmodules.vtkFiltersModeling import vtkLoopSubdivisionFilter

from ShapeCorrespondenceLib import Image
from ShapeCorrespondenceLib.geometry.polydata import from_polydata, to_polydata
from ShapeCorrespondenceLib.samples.catalogue import write_study
from ShapeCorrespondenceLib.samples.organ import organ
from ShapeCorrespondenceLib.samples.outlines import two_peaks
from ShapeCorrespondenceLib.samples.tubes import tubes


def five_examples(specimens):
    return [replace(one, example=row < 5, planes=()) for row, one in enumerate(specimens)]


def surfaces(count):
    return five_examples(tubes(count)), []


def contours(count):
    return five_examples(two_peaks(count)), []


def points(count):
    return five_examples(tubes(8)), ["--points", count]


def vertices(least):
    """Five examples, and a scan subdivided until it has at least this many vertices."""
    *examples, scan = five_examples(tubes(6))
    divide = vtkLoopSubdivisionFilter()
    divide.SetInputData(to_polydata(scan.shape))
    divide.SetNumberOfSubdivisions(int(np.ceil(np.emath.logn(4, least / len(scan.shape.points)))))
    divide.Update()
    dense = from_polydata(divide.GetOutput())
    print(f"The scan has {len(dense.points):,} vertices.", file=sys.stderr)
    return [*examples, replace(scan, shape=dense)], []


def voxels(side):
    """Five examples, and a label volume resampled to this many voxels a side."""
    *examples, last = (replace(one, image=None) for one in organ(6))
    labels = last.shape
    factors = side / np.array(labels.values.shape)
    steps = (np.array(labels.values.shape) - 1) / (side - 1)
    values = zoom((labels.values > 0) * np.uint8(255), factors, order=1) > 127
    fine = Image(values.astype("u1"), labels.to_world @ np.diag([*steps[::-1], 1]))
    return [*examples, replace(last, shape=fine)], []


WORK = {
    surfaces: (200, 2000),
    contours: (500, 5000),
    points: (5000, 50_000),
    vertices: (200_000, 2_000_000),
    voxels: (238, 512),
}


def main(wanted):
    print("| Work | Size | CPU seconds | Peak MB |\n|---|---|---|---|")
    for make, sizes in WORK.items():
        for size in sizes if make.__name__ in wanted or not wanted else ():
            with tempfile.TemporaryDirectory() as folder:
                specimens, options = make(size)
                write_study(specimens, Path(folder, "study"))
                del specimens
                cost = shapecorr("run", f"{folder}/study", "-o", f"{folder}/out", *options)
            row = f"{make.__name__} | {size:,} | {cost.cpu_seconds:.1f} | {cost.megabytes:.0f}"
            print(f"| {row} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
