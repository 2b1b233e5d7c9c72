"""Sliding the patch round each of a juror's landmarks to where it fits best.

The smooth fit compromises between neighbouring parts, and sees only some of the samples.
"""

from __future__ import annotations

import numpy as np

from ...geometry.arrays import Array, dots
from ..matching import Description, Registration
from ..matching.sheet import Sheet, joint

# The samples in a patch. It is sought among three times as many.
SIZE = 50
# The pull back to where the smooth fit put a patch, against 1 for the whole patch.
STIFFNESS = 0.08
STEPS = 4


def slid(template: Description, fit: Registration, target: Description, marks: Array) -> Array:
    """Where points on the template, (n, 3), belong on the target, in the target's own frame."""
    into_own, grain, count = target.frame.inverse(), template.grain, len(marks)
    votes = into_own(fit.warp(marks))
    distances, rows = template.tree.query(fit.inward(marks), SIZE)
    window = np.exp(-2 * (distances / distances[:, -1:]) ** 2) * template.interest[rows]
    window /= window.sum(axis=1, keepdims=True)
    ours = template.samples[rows.ravel()]
    points = into_own(fit.warp(template.frame(ours.points)))
    normals = ours.normals @ (into_own.rotation @ fit.outward.rotation).T
    places = joint(points, normals, ours.features, grain).reshape(count, SIZE, -1)
    sheet = Sheet.of(target.samples[target.tree.query(votes, 3 * SIZE)[1].ravel()], grain)
    choices = sheet.places.reshape(count, 3 * SIZE, -1)
    shifts = np.zeros((count, 3))
    for _ in range(STEPS):
        closest = (places @ choices.mT - dots(choices, choices)[:, None] / 2).argmax(axis=2)
        closest += 3 * SIZE * np.arange(count)[:, None]
        pull = sheet.pull(places.reshape(count * SIZE, -1), closest.ravel())
        weights = (window * pull.weights.reshape(count, SIZE))[:, None]
        springs = (weights @ pull.springs.reshape(count, SIZE, 9)).reshape(count, 3, 3)
        forces = (weights @ pull.forces.reshape(count, SIZE, 3))[:, 0] - STIFFNESS * shifts
        step = np.linalg.solve(springs + STIFFNESS * np.eye(3), forces[..., None])[..., 0]
        shifts += step
        places[..., :3] += step[:, None]
    return votes + shifts * fit.matched(marks)[:, None]
