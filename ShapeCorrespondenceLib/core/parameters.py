"""The constants of the methods. Each record is stored with what it made, and read back with it.

So a stored detector keeps its meaning when a default changes. None of them has a unit.
"""

from __future__ import annotations

from dataclasses import dataclass

from ..work.archive import Record


@dataclass(frozen=True)
class DecisionParameters(Record):
    """When a registration is believed. Costs are logarithms, and a lead is a difference of two."""

    tie: float
    """A lead that chance gives."""
    clear: float
    """The lead that reflects a subject, in a cohort whose sides clearly differ."""
    decisive: float
    """The lead that reflects any subject, even of a nearly symmetric structure."""
    contradiction: float
    """The lead that casts doubt on a declared side."""
    good_misfit: float
    """Below this any fit is good, whatever the rest of the cohort's are."""
    bad_misfit: float
    """Above this none is."""
    isolation: float = 1.7
    """How many times the usual distance from its second neighbour sets a subject apart."""


@dataclass(frozen=True)
class SurfaceParameters(Record):
    """Describing and registering surfaces. Lengths are in `Description.length_scale`."""

    patches: int = 4000
    """How many describe a compact surface."""
    compact_area: float = 11.0
    """The area of a sphere or a tooth at an RMS radius of 1."""
    most_complexity: float = 4.0
    """How many times more patches, at most, describe a surface that packs more area in."""
    feature_steps: tuple[int, ...] = (1, 5, 20)
    """Averaging steps, so that features span about 2, 4 and 8 patches."""
    outlying_feature: float = 10.0
    """Features this many standard deviations out come from how the grid cut a knife edge."""
    kernel_terms: tuple[tuple[float, float], ...] = ((1.0, 0.3), (0.3, 0.1))
    """The length and standard deviation of each Matern term of the deformation."""
    affine: float = 0.15
    """The standard deviation of a shift, stretch or shear of the whole."""
    samples: tuple[int, int, int] = (300, 840, 6000)
    """At the coarsest level; and at the finest, of a compact surface and of the most complex."""
    modes: tuple[int, int, int] = (40, 200, 500)
    """Of the deformation, at the same three."""
    data_weight: tuple[float, float, float] = (7e3, 6e4, 1e6)
    """Against the prior, at the same three. More samples are more evidence."""
    normal_weight: float = 0.15
    """What a unit of difference in the normal counts as, in feature scales."""
    feature_weight: float = 0.09
    """The same for all the shape features together."""
    landmark_weight: float = 0.005
    """The pull of one sure landmark, against 1 for the whole surface."""
    landmark_reach: float = 0.25
    """In RMS radii: a landmark this far from where a pose puts it counts half."""
    past_boundary: float = 0.06
    """How far past an open edge a point is off the surface."""
    far: tuple[float, float] = (4.0, 0.2)
    """A point is far from the other surface at this many usual gaps, and at least this far."""
    least_lost: float = 0.12
    """A far part with less than this share of the surface is reached for, not given up."""
    neighbours: int = 3
    """The subjects that are kept beside the template, to settle a pose that it leaves open."""
    patch_samples: int = 48
    """The size of the patch round an atlas's landmark."""
    patch_weights: tuple[float, float] = (0.15, 0.06)
    """Its `normal_weight` and `feature_weight`. Features find a cusp, but blur its exact place."""
    patch_stiffness: float = 0.1
    """The pull back to where the registration put a patch, against 1 for the whole patch."""
    patch_noise: float = 0.03
    """In feature scales: patches nearer to the subject than this are about equally good."""
    vote_power: float = 4.0
    """A vote's weight falls with this power of its patch's distance from the subject."""
    detail_steps: tuple[int, ...] = (1, 4, 16, 64)
    """Averaging steps of the features among which a landmark's detector chooses."""
    detail_patches: tuple[float, int] = (4.0, 24_000)
    """Those are computed on this many times more patches, up to a limit."""
    image_depths: tuple[float, ...] = (-5, -1.5, 0, 1.5, 5)
    """Where the image is read along the normal, in those patches."""
    decisions: DecisionParameters = DecisionParameters(0.02, 0.05, 0.15, 0.25, 0.22, 1.0)


@dataclass(frozen=True)
class ContourParameters(Record):
    """Describing and registering contours. Lengths are shares of the outline's length."""

    feature_scales: tuple[float, ...] = (0.005, 0.01, 0.02, 0.04, 0.08)
    patch_reaches: tuple[float, ...] = (0.02, 0.04, 0.08)
    """How far the patches that are compared with the examples' extend each way."""
    nodes: tuple[int, int, int] = (24, 48, 96)
    """Of the matches that find the rotation, choose the pose, and carry landmarks."""
    elasticity: float = 800.0
    """The weight of the square-root velocity distance: a link may turn by about 15 degrees."""
    rigidity: float = 50.0
    """The weight of the mean squared distance. It only keeps featureless parts from drifting."""
    longest_stretch: int = 3
    neighbours: int = 5
    """The outlines, the template among them, that decide a pose."""
    frame_angle: float = 0.698
    """In radians: an outline turned by less than this lies the same way up as those."""
    frame_costs: tuple[float, float] = (0.25, 0.6)
    """The least and most that it costs not to, in a cohort that shares a frame."""
    vote_power: float = 2.0
    """A vote's weight falls with this power of its atlas's elastic distance."""
    decisions: DecisionParameters = DecisionParameters(0.05, 0.182, 0.693, 0.693, 0.38, 0.65)


@dataclass(frozen=True)
class LandmarkParameters(Record):
    """Multi-atlas landmark transfer, for both kinds of shape."""

    atlases: int = 12
    """For each landmark. Each adds to every subject's time, and more gain little."""
    outlying_vote: float = 4.0
    """A vote this many expected errors from the central one counts half."""
    tolerance: float = 5.5
    """How many times the usual distance from the other examples makes a landmark disagree."""
    tails: float = 3.0
    """Student's degrees of freedom in a detector: one odd feature must not veto the right point."""
    least_spread: float = 0.4
    """Of a feature at the landmark, as a share of its spread over the candidates."""
    feature_weight: float = 0.5
    """What a feature gains each time it is chosen. Features overlap, so it is under 1."""
    features: int = 6
    """The most times that one is chosen."""
    least_gain: float = 0.05
    """The share of the error that it must remove. Among dozens, some remove less by chance."""


@dataclass(frozen=True)
class SlidingParameters(Record):
    """Minimising the description length of contours. Lengths are shares of an outline's."""

    points: int = 128
    """It is minimised on this many; any other number is interpolated."""
    waves: tuple[int, ...] = (4, 8, 16, 32)
    """How many are set free in turn. Fine ones alone would stall in the nearest dip."""
    iterations: int = 40
    stiffness: float = 100.0
    """The cost of a mean squared log stretch of 1, in squared standard deviations."""
    placed_spread: float = 0.001
    """The standard deviation of a placed landmark."""
    unsure_spread: float = 0.01
    """What is added to it for each unit by which the inverse of its confidence exceeds 1."""
    found_spread: float = 0.05
    """That of a found one, in `radius90`. Description length is far surer than it is right."""


@dataclass(frozen=True)
class ProjectionParameters(Record):
    """From a smooth registration to points on a surface. Lengths are in length scales."""

    steps: tuple[tuple[int, bool], ...] = ((3, False), (3, True), (1, True), (1, False))
    """Over how many edges each step towards the surface is blurred, and whether landmarks pull."""
    landmark_reach: float = 0.2
    """How far the correction for one landmark spreads, in feature scales."""
    landmark_slack: float = 0.02
    """Even sure landmarks yield this much, so that two close ones cannot tear the mesh."""
    found_confidence: float = 0.5
    """That of a found landmark, which is nearer the truth than the smooth fit is."""
    same_boundary: float = 0.3
    """Open edges that lie farther apart than this are different edges."""
    least_gap: float = 0.15
    """A hole in the subject is a break once the template is this far from it."""
    unfolding_rings: tuple[int, ...] = (0, 1, 1, 2, 2, 3)
    """The rings of neighbours round a fold that each attempt evens out."""
