"""What the groupwise pass does, on the hippocampi, which have no landmarks.

python Testing/benchmarks/groupwise.py DATA [POINTS]
"""

import sys
from pathlib import Path

import numpy as np

from ShapeCorrespondenceLib import Settings, correspond_surfaces
from ShapeCorrespondenceLib.geometry.arrays import norms
from ShapeCorrespondenceLib.geometry.closest import Locator
from ShapeCorrespondenceLib.io.shapes import read_shape
from ShapeCorrespondenceLib.stats.quality import model_quality
from ShapeCorrespondenceLib.stats.shape_model import ShapeModel

MODES = 10
BUMP, BUMP_WIDTH = 2.0, 3.0
"""The height and the standard deviation, in mm, of the bump that one subject is given."""


def main(data: Path, points: int | None) -> None:
    paths = sorted((data / "hippocampi" / "shapes").iterdir())
    shapes = {path.name.split(".")[0]: read_shape(path, segment="1,2") for path in paths}
    first, *_, last = shapes

    def run(cohort, **settings):
        return correspond_surfaces(cohort, settings=Settings(points=points, **settings))

    grouped = run(shapes, template=first)
    print(f"{len(shapes)} hippocampi, in mm, with {MODES} modes")
    print(f"{'':<16}{'flagged':>8}{'generalisation':>16}{'specificity':>13}{'surface fit':>13}")
    _print_quality("one template", run(shapes, template=first, groupwise=False))
    _print_quality("groupwise", grouped)
    gaps = _disagreements(grouped.shapes, run(shapes, template=last).shapes)
    print(f"Two templates disagree by {gaps.mean():.2f} on average, and {gaps.max():.2f} at worst.")
    bumped, tip = _bumped(shapes[last])
    fitted = run(shapes | {last: bumped}, template=first)
    lost = Locator(fitted.shapes[last]).closest(tip[None]).distances[0]
    status = fitted.verdicts[last].status
    print(f"A bump of {BUMP:g} on one subject keeps {BUMP - lost:.2f}. Its status is {status}.")


def _print_quality(name, result):
    gaps = np.array([result.verdicts[one].measures["reconstruction_rms"] for one in result.ids])
    weights = np.mean([result.shapes[one].weights for one in result.ids], axis=0)
    curves = model_quality(ShapeModel().fit(result.points, weights=weights), gaps)
    general, specific = (curves[key][MODES - 1] for key in ("generalisation", "specificity"))
    flagged = len(result.verdicts) - len(result.ids)
    print(f"{name:<16}{flagged:>8}{general:>16.3f}{specific:>13.3f}{gaps.mean():>13.3f}")


def _disagreements(ours, theirs):
    """For pairs of subjects, how far apart two runs put the first one's points on the second."""
    gaps = []
    for source in list(ours)[::8]:
        places = Locator(theirs[source]).closest(ours[source].points)
        gaps += [
            norms(places.interpolate(theirs[other].points) - ours[other].points).mean()
            for other in ours
            if other != source
        ]
    return np.array(gaps)


def _bumped(surface):
    """The surface with a bump at the point nearest its centre, and the bump's tip."""
    centre = norms(surface.points - surface.points.mean(axis=0)).argmin()
    normal = surface.normals[centre]
    distances = norms(surface.points - surface.points[centre])
    heights = BUMP * np.exp(-((distances / BUMP_WIDTH) ** 2) / 2)
    # The far side of the structure faces away, and stays where it is.
    heights *= np.clip(surface.normals @ normal, 0, 1)
    points = surface.points + heights[:, None] * normal
    return surface.with_points(points), points[centre]


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else None)
