"""Small generated cohorts of outlines, and ways to run and score them."""

from dataclasses import replace

import numpy as np

from ShapeCorrespondenceLib.core.scan import Scan
from ShapeCorrespondenceLib.geometry.contour import Contour
from ShapeCorrespondenceLib.geometry.landmarks import Landmarks
from ShapeCorrespondenceLib.samples.specimen import Specimen
from ShapeCorrespondenceLib.work.archive import Lazy
from Testing.methods import correspond

NAMES = ("nose", "ear", "notch", "tail")


def blobs(count=7, examples=3, *, closed=True, seed=0):
    """Outlines of radius 50 with three unlike lobes and a notch, so that they have a handedness."""
    specimens = []
    for index in range(count):
        random = np.random.default_rng([seed, index])
        centres = np.array([0.7, 1.7, 2.9, 4.6]) + random.normal(0, 0.08, 4)
        heights = np.array([40, 16, -22, 25]) * random.normal(1, 0.1, 4)

        def at(angles, centres=centres, heights=heights):
            lobes = np.exp(-(((angles[:, None] - centres) / [0.25, 0.12, 0.2, 0.4]) ** 2)) @ heights
            return (50 + lobes)[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])

        shape = Contour(at(np.linspace(0, 6.26 if closed else 5.5, 300)), closed)
        specimens.append(
            Specimen(f"b{index:02}", shape, Landmarks(NAMES, at(centres)), index < examples)
        )
    return specimens


def moved(specimen, matrix, shift=0.0):
    """The specimen, with its image, under `matrix` and then `shift`."""
    affine = np.eye(4)
    affine[:3, :3], affine[:3, 3] = matrix, shift
    image = specimen.image and replace(specimen.image, to_world=affine @ specimen.image.to_world)
    shape, truth = (
        part.with_points(part.points @ affine[:3, :3].T + shift)
        for part in (specimen.shape, specimen.truth)
    )
    return replace(specimen, shape=shape, truth=truth, image=image)


def mirrored(specimen):
    return moved(specimen, np.diag([-1.0, 1, 1]))


def subjects(specimens, **by_id):
    """Subjects for the pipeline. `by_id` gives other fields for some."""
    return [
        replace(
            Scan(
                s.id,
                Lazy.of(s.shape),
                s.truth if s.example else Landmarks.missing(s.truth.names),
                s.image and Lazy.of(s.image),
            ),
            **by_id.get(s.id, {}),
        )
        for s in specimens
    ]


def run(specimens, settings=None, **by_id):
    """The correspondence and its loaded fits. No subject may fail."""
    return correspond(subjects(specimens, **by_id), settings)


def misses(specimens, fits):
    """The distances of the landmarks from the truth, (specimens, landmarks)."""
    found = np.array([fits[s.id].placement.landmarks.points for s in specimens])
    return np.linalg.norm(found - [s.truth.points for s in specimens], axis=-1)


def flags(fits):
    found = {name: [i for i in fit.placement.issues if i.flag] for name, fit in fits.items()}
    return {name: own[0] for name, own in found.items() if own}


def reflected(fits):
    return [name for name, fit in fits.items() if fit.placement.mirrored]
