"""Format version 2: each kind of record that a detector or a reference may hold, and its fields.

These names are the format, and the code's own are not. To change one, raise the version, and
migrate the old form on reading.
"""

from __future__ import annotations

from typing import Any

from ...core import parameters
from ...core.fit import LandmarkSummary
from ...correspondence.contour.model import ContourLayout, ContourModel
from ...correspondence.contour.sliding import Optimum
from ...correspondence.labels import LabelAtlas
from ...correspondence.method import Reference
from ...correspondence.surface.fits import SurfaceModel
from ...correspondence.surface.template import SurfaceTemplate
from ...curves.detector import CurveDetector
from ...curves.tracing import Course
from ...damage import Unreadable
from ...geometry.curve import Curve
from ...geometry.landmarks import Landmarks
from ...geometry.similarity import Similarity
from ...geometry.surface import Surface
from ...landmarks.atlases import AtlasSet
from ...landmarks.calibration import Calibration
from ...landmarks.chain import LandmarkChain
from ...landmarks.contour import ContourRefiner
from ...landmarks.detector import MultiAtlasDetector
from ...landmarks.scoring import SoftDetector
from ...landmarks.surface import LocalDetector, SurfaceRefiner
from ...measurements.definitions import Definition
from ...papers.classifier import NaiveBayes
from ...papers.guidance import LandmarkClassifier
from ...papers.ward_hamarneh import GuidedDetector
from ...registration.contour.matcher import ContourAtlas, ContourMatcher
from ...registration.contour.pose import Neighbours
from ...registration.side import SideRule
from ...registration.surface.atlas import SurfaceAtlas
from ...registration.surface.description import Description, Samples
from ...registration.surface.gaussian_process import MorphableModel
from ...registration.surface.matcher import SurfaceMatcher
from ...stats.description_length import Codebook

# The fields are in the order of the constructor's arguments. Those after a bar came later, and take
# their defaults if a file lacks them.
SCHEMA: dict[str, tuple[type, str]] = {
    "reference": (
        Reference,
        "matcher points atlases detector misfits other_side measures guide curves measurements "
        "structures labels",
    ),
    "label atlas": (LabelAtlas, "names guiding depths"),
    "curve detector": (CurveDetector, "courses atlases detector | calibration"),
    "curve course": (Course, "name closed hand on_edge landmarks disagreement"),
    "measurement": (Definition, "name kind of axis"),
    "similarity": (Similarity, "rotation scale shift"),
    "mesh": (Surface, "points triangles"),
    "landmarks": (Landmarks, "names points confidence found radius90"),
    "side rule": (SideRule, "needed_gain template_side"),
    "atlas set": (AtlasSet, "names atlases disagreement parameters | misfit"),
    "multi-atlas detector": (MultiAtlasDetector, "refiner calibration summaries parameters"),
    "calibration": (Calibration, "usual_uncertainty gains least_error"),
    "landmark summary": (LandmarkSummary, "name examples features radius90 reliability"),
    "feature detector": (SoftDetector, "features centres spreads weights tails"),
    "contour matcher": (ContourMatcher, "neighbours sides"),
    "posed outlines": (Neighbours, "samples landmarks closed parameters frame_cost"),
    "contour atlas": (ContourAtlas, "samples landmarks"),
    "contour refiner": (ContourRefiner, "chain detectors patches headings off_outline"),
    "landmark chain": (LandmarkChain, "calibration spacing_errors closed tails"),
    "contour model": (ContourModel, "layout optimum"),
    "contour layout": (ContourLayout, "closed points landmarks nodes elastic parameters"),
    "description length optimum": (Optimum, "model mean_gradient"),
    "description length model": (Codebook, "target mean modes variances noise_variance"),
    "guided detector": (GuidedDetector, "model classifiers calibration off_outline summaries"),
    "landmark classifier": (LandmarkClassifier, "features classifier"),
    "naive Bayes": (NaiveBayes, "centres spreads means deviations threshold"),
    "surface matcher": (SurfaceMatcher, "model sides neighbours landmarks"),
    "morphable model": (MorphableModel, "description centres modes"),
    "surface description": (Description, "frame samples weights area broken parameters"),
    "surface samples": (Samples, "points normals tangents features slopes boundary"),
    "surface atlas": (SurfaceAtlas, "known landmarks confidence points normals features weights"),
    "surface refiner": (SurfaceRefiner, "detectors"),
    "local detector": (LocalDetector, "normal spread detector step"),
    "surface model": (SurfaceModel, "template region most_folds whole"),
    "surface template": (SurfaceTemplate, "mesh rough landmarks parameters curves"),
    "curve": (Curve, "name points closed found complete hand ends | radius90"),
    "decision parameters": (
        parameters.DecisionParameters,
        "tie clear decisive contradiction good_misfit bad_misfit isolation",
    ),
    "surface parameters": (
        parameters.SurfaceParameters,
        "patches compact_area most_complexity feature_steps outlying_feature kernel_terms "
        "affine samples modes data_weight normal_weight feature_weight landmark_weight "
        "landmark_reach past_boundary far least_lost neighbours patch_samples patch_weights "
        "patch_stiffness patch_noise vote_power detail_steps detail_patches image_depths decisions",
    ),
    "contour parameters": (
        parameters.ContourParameters,
        "feature_scales patch_reaches nodes elasticity rigidity longest_stretch neighbours "
        "frame_angle frame_costs vote_power decisions",
    ),
    "landmark parameters": (
        parameters.LandmarkParameters,
        "atlases outlying_vote tolerance tails least_spread feature_weight features least_gain",
    ),
    "sliding parameters": (
        parameters.SlidingParameters,
        "points waves iterations stiffness placed_spread unsure_spread found_spread",
    ),
    "projection parameters": (
        parameters.ProjectionParameters,
        "steps landmark_reach landmark_slack found_confidence same_boundary least_gap "
        "unfolding_rings",
    ),
}
_BY_TYPE = {
    made: (name, stored.replace("|", "").split()) for name, (made, stored) in SCHEMA.items()
}


def encode(record: Any, values: list[Any]) -> tuple[str, dict[str, Any]]:
    """A record's stored name, and its `values` under their stored names."""
    name, stored = _BY_TYPE[type(record)]
    return name, dict(zip(stored, values, strict=True))


def decode(name: str, values: dict[str, Any]) -> Any:
    made, stored = SCHEMA.get(name, (None, ""))
    for fields in (stored.replace("|", "").split(), stored.partition("|")[0].split()):
        if made and values.keys() == set(fields):
            return made(*(values[field] for field in fields))
    raise Unreadable(f"it holds a '{name}' that this format does not have")
