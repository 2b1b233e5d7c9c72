"""The accuracy and cost of structures, labels and values on the surface.

python -m Testing.benchmarks.anatomy DATA WORK [swing cost labels shells]

The studies and their results stay in the folder WORK.
"""

import shutil
import sys
import time
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

import ShapeCorrespondenceLib as sc
from ShapeCorrespondenceLib.geometry.arrays import norms
from ShapeCorrespondenceLib.io.images import write_image
from ShapeCorrespondenceLib.io.shapes import write_shape
from Testing.benchmarks.timing import shapecorr

SWING = 35


def timed(study, output, **settings):
    """A fresh run, and its CPU seconds."""
    shutil.rmtree(output, ignore_errors=True)
    start = time.process_time()
    results = sc.run(study, output, sc.Settings(**settings), jobs=1)
    return results, time.process_time() - start


def swing(data, work):
    """Every other femur is turned about a random axis through its joint; no side is declared."""
    study, random = sc.Study(data / "hip-joints"), np.random.default_rng(0)
    for row, entry in enumerate(study.entries):
        femur, hip = (sc.read_shape(own.shape) for own in entry.structures.values())
        centre = femur.points[cKDTree(hip.points).query(femur.points)[0] < 8].mean(axis=0)
        axis = random.normal(size=3)
        turn = Rotation.from_rotvec(row % 2 * SWING * axis / norms(axis), degrees=True)
        swung = femur.with_points(turn.apply(femur.points - centre) + centre)
        for name, own in {"still": femur, "swung": swung}.items():
            write_shape(work / name / f"shapes/femur/{entry.id}.vtp", own)
            write_shape(work / name / f"shapes/hip/{entry.id}.vtp", hip)
    still, swung = (timed(work / name, work / f"{name}-out")[0] for name in ("still", "swung"))
    sides = [entry.side == "left" for entry in study.entries]
    agree = np.mean((swung.subjects.loc[study.ids, "reflected"] == "yes") == sides)
    print(f"{len(swung.ids)} of {len(study.ids)} ok; sides right on {max(agree, 1 - agree):.0%}")
    first, second = (pdist(x.model.scores_) for x in (still, swung))
    change = np.abs(swung.model.variances_[:5] / still.model.variances_[:5] - 1).max()
    print(f"distances between subjects' scores change by {np.abs(second / first - 1).mean():.1%}")
    print(f"the first five modes' variances change by at most {change:.1%}")
    # Both are measured from one mean pose, so that their difference is the swing.
    before, after = (
        Rotation.from_matrix(
            [still.mean_pose.motions(own)["hip"].rotation for own in x.sample.points]
        )
        for x in (still, swung)
    )
    errors = np.degrees((after * before.inv()).magnitude()) - SWING * (np.arange(len(sides)) % 2)
    print(
        f"angle: off by {np.abs(errors).mean():.2f} degrees, and {np.abs(errors).max():.2f} at most"
    )


def cost(data, work):
    for name in ("lungs", "hearts", "clavicles"):
        shutil.copytree(data / name / "shapes", work / "chests/shapes" / name, dirs_exist_ok=True)
        (folder := work / "chests/landmarks" / name).mkdir(parents=True, exist_ok=True)
        for path in sorted((data / name / "landmarks").iterdir())[:5]:
            shutil.copyfile(path, folder / path.name)
    for folder in (work / "chests", data / "hip-joints"):
        apart = 0
        for name in sc.Study(folder).structures:
            places = {f"--{x}": folder / x / name for x in ("shapes", "landmarks")}
            places["--table"] = folder / "subjects.csv"
            given = [x for item in places.items() if item[1].exists() for x in item]
            apart += command(*given, output=work / f"{name}-out")
        together = command(folder, output=work / f"{folder.name}-out")
        print(f"{folder.name}: {together:.1f} s together, {apart:.1f} s apart")


def command(*arguments, output):
    shutil.rmtree(output, ignore_errors=True)
    return shapecorr("run", *arguments, "-o", output, "--jobs", 1).cpu_seconds


def labels(data, work):
    """Each point has the label of the nearest labelled voxel."""
    study = sc.Study(data / "hippocampi")
    images = {entry.id: sc.read_image(entry.shape) for entry in study.entries}
    for id, image in images.items():
        merged = sc.Image((image.values > 0).astype(np.uint8), image.to_world)
        write_image(work / f"merged/shapes/{id}.nrrd", merged)
    for name, own, segment in (("merged", work / "merged", None), ("labelled", study, "1,2")):
        results, seconds = timed(own, work / f"{name}-out", segment=segment)
        found = []
        for id in results.ids:
            values, to_world = images[id].values, images[id].to_world
            centres = np.argwhere(values)[:, ::-1] @ to_world[:3, :3].T + to_world[:3, 3]
            found.append(values[values > 0][cKDTree(centres).query(results.shape(id).points)[1]])
        other = np.mean(found != sc.Field(np.array(found), "label").usual())
        error = results.quality.set_index("modes").at[10, "generalisation"]
        print(
            f"{name}: {other:.2%} of points have another label, {len(found)} ok, {seconds:.0f} s;"
        )
        folds = results.subjects["folds"].mean()
        print(f"  generalisation at 10 modes {error:.3f} mm, {folds:.1f} folds")


def shells(data, work):
    """A shell round a core, both rounded triangles, in voxels of two shapes."""
    for spacing in ((1, 1, 1), (0.7, 0.7, 1.4)):
        study, truth = work / f"shells-{spacing[2]}", {}
        for row in range(6):
            random = np.random.default_rng(row)
            wall, gap = truth[f"s{row}"] = random.uniform(3, 5), random.uniform(2, 4)
            sizes = np.ceil(66 / np.array(spacing)).astype(int)
            grid = np.moveaxis(np.indices(sizes[::-1])[::-1], 0, -1) * spacing - 33
            grid = (grid + random.normal(0, 0.5, 3)) @ Rotation.from_rotvec(
                random.normal(0, 0.2, 3)
            ).as_matrix()
            # Distances from a triangle make parallel surfaces.
            corners = np.array([[-9, -4, 0], [11, -3, 1], [-3, 8, 3]])
            along = np.linspace(0, 1, 21)
            shares = [(a, b, 1 - a - b) for a in along for b in along if a + b <= 1.001]
            radii = cKDTree(shares @ corners).query(grid)[0]
            masks = {"core": radii < 8, "shell": (radii > 8 + gap) & (radii < 8 + gap + wall)}
            for name, mask in masks.items():
                image = sc.Image(mask.astype(np.uint8), np.diag([*spacing, 1.0]))
                write_image(study / f"shapes/{name}/s{row}.nrrd", image)
        settings = {"fields": ["thickness", "gap"], "points": 1500}
        results = timed(study, work / f"{study.name}-out", **settings)[0]
        for column, (field, part) in enumerate((("thickness", "shell"), ("gap", "core"))):
            errors = [results.part(part).scalars(id)[field] - x[column] for id, x in truth.items()]
            print(
                f"voxels of {spacing}, {field}: mean absolute error "
                f"{np.nanmean(np.abs(errors)):.2f} mm, "
                f"bias {np.nanmean(errors):+.2f} mm"
            )


if __name__ == "__main__":
    data, work, *parts = sys.argv[1:]
    for part in parts or ("swing", "cost", "labels", "shells"):
        globals()[part](Path(data), Path(work))
