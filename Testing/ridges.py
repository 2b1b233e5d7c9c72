"""Generated shapes with a winding ridge and a crater's rim, whose true curves are known."""

import numpy as np
from scipy.spatial import cKDTree

from ShapeCorrespondenceLib.geometry.arrays import norms, unit
from ShapeCorrespondenceLib.geometry.curve import Curve
from ShapeCorrespondenceLib.geometry.landmarks import Landmarks
from Testing.knobs import AXES, HEIGHTS, KNOBS, sphere

NAMES = ("a", "b", "c", "d", "e")


def ridged(seed, count=4000, height=0.1):
    """A knobbly ellipsoid, the tips of its knobs, and its curves `crest` and `rim`."""
    rng = np.random.default_rng(seed)
    knobs, axes = unit(KNOBS + rng.normal(0, 0.07, (5, 3))), AXES * rng.uniform(0.92, 1.08, 3)
    t = np.linspace(0, 1, 400)
    waves = np.sin(np.pi * np.outer(t, [1, 2, 3])) @ rng.normal([0.1, 0.1, 0], 0.05)
    crest = unit(np.column_stack([1.6 * t - 0.8, -np.ones(400), 0.45 + waves]))
    turns = np.linspace(0, 2 * np.pi, 400, endpoint=False)
    widths = rng.normal(0.55, 0.04) + rng.normal(0, 0.04) * np.cos(3 * turns + rng.uniform(0, 6))
    centre = unit(np.array([-0.4, 0.6, -0.8]) + rng.normal(0, 0.05, 3))
    across = unit(np.cross(centre, [1, 0, 0]))
    ring = np.outer(np.cos(turns), across) + np.outer(np.sin(turns), np.cross(centre, across))
    rim = unit(centre + widths[:, None] * ring)

    def shape(directions):
        bumps = np.exp(-(norms(directions[:, None] - knobs) ** 2) / 0.07) @ HEIGHTS
        gaps = cKDTree(np.vstack([crest, rim])).query(directions)[0]
        return directions * axes * (1 + bumps + height * np.exp(-(gaps**2) / 0.01))[:, None]

    curves = Curve("crest", shape(crest)), Curve("rim", shape(rim), closed=True)
    surface = sphere(count).with_points(shape(sphere(count).points))
    return surface, Landmarks(NAMES, shape(knobs)), curves


def by_hand(curve, seed, count=14):
    """A few control points on a curve, from either end or from any start."""
    rng = np.random.default_rng(seed)
    shares = np.linspace(0, 1, count, endpoint=not curve.closed) + rng.uniform() * curve.closed
    return curve.with_points(curve.at(shares)[:: -1 if seed % 2 else 1])
