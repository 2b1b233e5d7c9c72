"""A methods paragraph for a paper. Each sentence is there only if the run did what it says."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ..settings import Restoration
from ..stats.description import ACQUISITION
from ..study.analysis.stored_test import StoredTest
from ..study.results import Results
from ..wording import counted, some_of
from .landmark_methods import REFERENCES, describe_preparation

_REFERENCES = REFERENCES | {
    "Bell and McCaffrey, 2002": "Bias reduction in standard errors for linear regression with "
    "multi-stage samples. Survey Methodology 28, 169-181",
    "Benjamini and Hochberg, 1995": "Controlling the false discovery rate: a practical and "
    "powerful approach to multiple testing. Journal of the Royal Statistical Society B 57, 289-300",
    "Cameron et al., 2008": "Bootstrap-based improvements for inference with clustered errors. "
    "Review of Economics and Statistics 90, 414-427",
    "Davies et al., 2002": "A minimum description length approach to statistical shape modeling. "
    "IEEE Transactions on Medical Imaging 21, 525",
    "Freedman and Lane, 1983": "A nonstochastic interpretation of reported significance levels. "
    "Journal of Business & Economic Statistics 1, 292-298",
    "Gower, 1975": "Generalized Procrustes analysis. Psychometrika 40, 33-51",
    "Nichols and Holmes, 2002": "Nonparametric permutation tests for functional neuroimaging: a "
    "primer with examples. Human Brain Mapping 15, 1-25",
    "Paulsen and Hilger, 2003": "Shape modelling using Markov random field restoration of point "
    "correspondences. Information Processing in Medical Imaging (IPMI)",
    "Ward and Hamarneh, 2007": "In Medical Image Computing and Computer-Assisted Intervention "
    "(MICCAI)",
}
_LOSSES = {
    "check": "flagged by the quality checks",
    "failed": "that could not be read or fitted",
    "excluded": "excluded by the user",
}
_EXCHANGED = {
    "subjects": "",
    "within blocks": ", comparing scans within each {block}",
    "whole blocks": ", after averaging each {block}'s scans",
    "mixed": ", by generalised least squares with an exchangeable correlation within each {block}",
}
_RESAMPLING = {
    "permutation": "The residuals of the reduced model were permuted (Freedman and Lane, 1983), "
    "for all coordinates together and for the displacement along the normal at each point.",
    "wild bootstrap": "Equal variances were not assumed: p-values came from a wild bootstrap that "
    "flips the sign of each person's residuals from the reduced model (Cameron et al., 2008), with "
    "cluster-robust variances (Bell and McCaffrey, 2002), for all coordinates together and for the "
    "displacement along the normal, at each point and after smoothing and band-pass filtering at "
    "up to four spatial scales.",
}


def describe_methods(results: Results, tests: Sequence[StoredTest]) -> tuple[str, list[str]]:
    """The paragraph, and the references that it cites."""
    parts = [_software, _landmarks, _correspondence, _cohort, _model]
    sentences = [sentence for part in parts for sentence in part(results)] + _tests(tests)
    text = " ".join(sentences)
    return text, [f"{key}. {rest}." for key, rest in sorted(_REFERENCES.items()) if key in text]


def _software(results: Results) -> list[str]:
    info = results.info
    libraries = ", ".join(f"{name} {version}" for name, version in info["libraries"].items())
    segments = sorted(set(info.get("segments", {}).values()))
    segment = f"; segment{'s' * (len(segments) > 1)} {some_of(segments)}" if segments else ""
    kind, method = results.kind, f"method {results.settings.method}{segment}; "
    if kind == "landmarks":
        kind, method = "landmark configuration", ""
    return [
        f"We processed {counted(len(results.subjects), kind)} with ShapeCorrespondence "
        f"{info['version']} ({method}{libraries})."
    ]


def _landmarks(results: Results) -> list[str]:
    table, names = results.landmark_table, results.info["landmark_names"]
    if not names:
        return ["No landmarks were used."]
    placed, found = (table[table["origin"] == origin] for origin in ("placed", "found"))
    sentences = [f"The study had {counted(len(names), 'named landmark')}."]
    if len(placed):
        subjects = counted(placed["id"].nunique(), "subject")
        sentences.append(f"{len(placed):,} of their positions were supplied, on {subjects}.")
    if len(found) and results.kind != "landmarks":
        source = "those examples"
        if results.info.get("detector") or results.command == "apply":
            source = "the examples of an earlier cohort"
        subjects = counted(found["id"].nunique(), "subject")
        sentences.append(f"{len(found):,} were found automatically, on {subjects}, from {source}.")
    if results.settings.method == "guided" and (classifier := results.info.get("classifier")):
        sentences.append(f"The landmark classifier was {classifier}.")
    if weights := results.settings.confidence:
        listed = ", ".join(f"{name} {value:g}" for name, value in weights.items())
        sentences.append(f"Landmarks were weighted by confidence ({listed}).")
    return sentences


def _correspondence(results: Results) -> list[str]:
    if results.command == "apply":
        cohort = counted(results.info["reference"]["subjects"], "subject")
        return [f"Each was fitted on its own to a finished model of {cohort}, which stayed fixed."]
    if results.kind == "landmarks":
        return describe_preparation(results)
    size = len(results.mean.points) if results.ids else results.settings.points
    how = _contours(results) if results.kind == "contour" else _surfaces(results)
    return [f"{size:,} corresponding points were placed on each {how}."]


def _contours(results: Results) -> str:
    length = "the description length of the cohort (Davies et al., 2002)"
    method = results.settings.method
    if method == "mdl" or not results.info["landmark_names"]:
        start = "elastic matching, then " * (method == "joint")
        return f"by {start}minimising {length}"
    if method == "guided":
        return (
            f"by minimising {length}, then driving each landmark to its target while the points "
            "between followed (Ward and Hamarneh, 2007)"
        )
    return (
        f"by elastic matching, then minimising {length} together with a cost for the landmarks, "
        "an extension of guidance by learned landmarks (Ward and Hamarneh, 2007)"
    )


def _surfaces(results: Results) -> str:
    settings, marked = results.settings, bool(results.info["landmark_names"])
    # No ID, since the paragraph is for publication.
    source = "a subject that we chose" if settings.template else "a typical subject"
    template = f"a template, remeshed from {source},"
    restoration = (
        f"a Markov random field ({_restoration(settings.restoration)}; Paulsen and Hilger, 2003)"
    )
    if settings.method == "fitted":
        # Format version 1 recorded the same step by its description length.
        again = bool(
            results.info["measures"].keys() & {"subjects_in_mean", "description_length_after"}
        )
        return (
            f"by deforming {template} smoothly to match position, normal direction and curvature"
            f"{', guided by the landmarks' * marked}"
            f"{', fitting again with the mean of the cohort as the template' * again}, "
            f"drawing it onto the surface, and restoring the points there with {restoration}"
        )
    warp = "by the landmarks' thin-plate spline" if marked else "by a similarity transform"
    projected = f"by warping {template} {warp} and projecting it to the surface"
    if settings.method == "mrf":
        return f"{projected}, then restoring the displacements with {restoration}"
    return f"{projected} (the baseline of Paulsen and Hilger, 2003)"


def _restoration(options: Restoration) -> str:
    parts = [f"p = {options.p:g}", f"{options.update} update"]
    parts += [f"kernel {options.kernel:g} edges"] * (options.update == "gaussian")
    parts += [f"alpha = {options.alpha:g}", f"q = {options.q:g}"] * (options.alpha < 1)
    parts.append("simulated annealing" if options.optimiser == "annealing" else "ICM")
    parts += [f"at most {options.sweeps} sweeps"] * (options.sweeps is not None)
    return ", ".join(parts)


def _cohort(results: Results) -> list[str]:
    sentences = []
    inputs = results.info["inputs"].values()
    if results.kind == "surface" and any("planes" in files for files in inputs):
        sentences.append("Cutting planes bounded the region of interest.")
    if reflected := int((results.subjects["reflected"] == "yes").sum()):
        sentences.append(f"We reflected {counted(reflected, 'subject')} of the other side.")
    if completed := results.info.get("completed"):
        sentences.append(
            f"The missing parts of {counted(completed, 'subject')} were estimated from a model of "
            "the whole ones, and were left out of any test."
        )
    if (lost := Counter(results.left_out.values())) and results.command == "run":
        reasons = ", ".join(f"{count} {_LOSSES[why]}" for why, count in lost.items())
        sentences.append(f"We left out {counted(lost.total(), 'subject')}: {reasons}.")
    return sentences


def _model(results: Results) -> list[str]:
    if results.command == "apply":
        formula = results.info["reference"].get("adjusted_for")
        adjusted = f" from the shape predicted by the linear model {formula}" if formula else ""
        along = "of its landmarks" if results.kind == "landmarks" else "along the mean's normals"
        return [
            "Its distance from that cohort was a regularised Mahalanobis distance of the "
            f"displacement {along}{adjusted}, with a 95% limit calibrated by "
            "leaving out each of the cohort's people in turn."
        ] * ("distance" in results.subjects)
    if len(results.ids) < 2:
        return []
    scaling = (
        "with scaling (shape)" if results.model.scaling else "without scaling (size and shape)"
    )
    measure = "length" if results.kind == "contour" else "area"
    how = f", with each point weighted by the {measure} that it stands for"
    if results.kind == "landmarks":
        how = " in the tangent plane" * results.model.scaling
    return [
        f"The {len(results.ids)} subjects of the model were aligned by generalised Procrustes "
        f"analysis (Gower, 1975) {scaling} and decomposed into principal components{how}."
    ]


def _tests(tests: Sequence[StoredTest]) -> list[str]:
    sentences = []
    for facts in (test.summary for test in tests):
        exchanged = _EXCHANGED[facts["exchanged"]].format(block=facts["block"])
        people = facts.get("people", facts["n"])
        who = (
            f"{people} subjects"
            if people == facts["n"]
            else f"{facts['n']} scans of {people} people"
        )
        draws = "permutations" if facts["method"] == "permutation" else "bootstrap draws"
        sentences.append(
            f"We tested {facts['term']} in the linear model {facts['formula']}, on "
            f"{facts['space'].replace('-', ' ')}, in {who}, with {facts['permutations']:,} "
            f"{draws}{exchanged}."
        )
        sentences += [
            f"The term was associated with {ACQUISITION[name]}, for which the test was "
            f"{'not ' * (done == 'ignored')}adjusted."
            for name, done in facts["acquisition"].items()
        ]
        sentences.append(
            "As a first pass was significant, the map was computed after aligning again on "
            "the part of the shape without a local change."
            if facts["realigned"]
            else "The map was computed under the Procrustes alignment."
        )
        if rates := facts["rates"]:
            sentences.append(
                f"Each person's rate of change was their least-squares slope on {rates['column']}."
            )
    sentences += dict.fromkeys(_RESAMPLING[test.summary["method"]] for test in tests)
    if tests:
        sentences.append(
            "The map's p-values were corrected for the family-wise error by the maximum statistic "
            "(Nichols and Holmes, 2002), and for the false discovery rate (Benjamini and "
            "Hochberg, 1995)."
        )
    return sentences
