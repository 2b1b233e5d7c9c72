"""The other tools, each set up to do its best.

    peers.py TOOL SET SOURCES TARGETS

carries the landmarks of each source to each target (IDs joined by commas), takes their median, and
prints the seconds per target and the points as JSON. Only registration is timed. The surface tools
find no pose, so they are given the one that the even-numbered landmarks imply.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

from ShapeCorrespondenceLib import Contour, read_landmarks, read_shape
from ShapeCorrespondenceLib.geometry.closest import Locator
from ShapeCorrespondenceLib.geometry.remesh import remesh
from ShapeCorrespondenceLib.geometry.similarity import Similarity

MESHMONK_RADIUS = 60  # Its defaults assume a face in mm.
TEMPLATE_POINTS = 10_000  # Larger templates are cut to this, to the peers' advantage.
OUTLINE_SAMPLES = 100


def load(folder, name):
    (path,) = (folder / "shapes").glob(f"{name}.*")
    return read_shape(path), read_landmarks(folder / "landmarks" / f"{name}.mrk.json").points


def meshmonk(source, target, marks, goals):
    import meshmonk as tool

    features = [
        np.c_[mesh.points * MESHMONK_RADIUS, mesh.normals].astype("f4") for mesh in (source, target)
    ]
    fitted = tool.pyramid_register(
        floating_features=features[0],
        target_features=features[1],
        floating_faces=source.triangles.astype("i4"),
        target_faces=target.triangles.astype("i4"),
        floating_flags=np.ones(len(source.points), "f4"),
        target_flags=np.ones(len(target.points), "f4"),
        rigid_params={"use_scaling": True},
    )
    return fitted.aligned_vertices / MESHMONK_RADIUS


def trimesh(source, target, marks, goals):
    import trimesh as tool

    places = Locator(source).closest(marks)
    meshes = [tool.Trimesh(mesh.points, mesh.triangles, process=False) for mesh in (source, target)]
    return tool.registration.nricp_amberg(*meshes, (places.triangles, places.weights), goals)


def biocpd(source, target, marks, goals):
    from biocpd import DeformableRegistration

    return DeformableRegistration(
        X=target.points,
        Y=source.points,
        alpha=2.0,
        beta=2.0,
        low_rank=True,
        num_eig=80,
        low_rank_method="pivoted_cholesky",
        use_kdtree=True,
        k=10,
        w=0.05,
        max_iterations=50,
    ).register()[0]


def carry_on_surface(register, source, marks, target, goals):
    centre = target.points.mean(axis=0)
    normalise = Similarity(np.eye(3), 1 / target.radius, -centre / target.radius)
    goals = normalise(goals[::2])
    pose = Similarity.fit(marks[::2], goals)
    source, target = (
        source.with_points(pose(source.points)),
        target.with_points(normalise(target.points)),
    )
    start = time.perf_counter()
    moved = register(source, target, pose(marks[::2]), goals)
    seconds = time.perf_counter() - start
    carried = Locator(source).closest(pose(marks)).interpolate(np.asarray(moved, float))
    return normalise.inverse()(Locator(target).closest(carried).points), seconds


def even_samples(contour, count):
    """Anticlockwise, with the first point repeated at the end."""
    x, y = contour.path[:, :2].T
    if x[:-1] @ y[1:] < x[1:] @ y[:-1]:
        return even_samples(Contour(contour.points[::-1]), count)
    arcs, places = np.r_[0, contour.steps.cumsum()], np.linspace(0, contour.length, count)
    return np.column_stack([np.interp(places, arcs, axis) for axis in (x, y)])


def arc_shares(contour, points):
    fine = even_samples(contour, 10_001)
    return np.linalg.norm(fine - points[:, None, :2], axis=2).argmin(axis=1) / 10_000


def carry_on_outline(source, marks, target):
    from fdasrsf.curve_functions import find_rotation_and_seed_coord

    first, second = (even_samples(one, OUTLINE_SAMPLES) for one in (source, target))
    start = time.perf_counter()
    matched, _, rotation, _ = find_rotation_and_seed_coord(
        (first - first.mean(axis=0)).T, (second - second.mean(axis=0)).T, closed=1
    )
    seconds = time.perf_counter() - start
    matched = (rotation.T @ matched).T + second.mean(axis=0)
    grid = np.linspace(0, 1, OUTLINE_SAMPLES)
    carried = [np.interp(arc_shares(source, marks), grid, axis) for axis in matched.T]
    return np.column_stack([*carried, np.zeros(len(marks))]), seconds


def main(tool, folder, sources, targets):
    examples = [load(Path(folder), name) for name in sources.split(",")]
    if tool != "fdasrsf":
        register = {"meshmonk": meshmonk, "trimesh": trimesh, "biocpd": biocpd}[tool]
        examples = [
            (remesh(mesh, TEMPLATE_POINTS) if len(mesh.points) > TEMPLATE_POINTS else mesh, marks)
            for mesh, marks in examples
        ]
    found, seconds = {}, []
    for name in targets.split(","):
        shape, truth = load(Path(folder), name)
        carried = [
            carry_on_outline(*example, shape)
            if tool == "fdasrsf"
            else carry_on_surface(register, *example, shape, truth)
            for example in examples
        ]
        found[name] = np.median([points for points, _ in carried], axis=0).tolist()
        seconds += [spent for _, spent in carried]
    # The median leaves out what the first call spends on compiling.
    print(json.dumps({"seconds": np.median(seconds) * len(examples), "found": found}))


if __name__ == "__main__":
    main(*sys.argv[1:])
