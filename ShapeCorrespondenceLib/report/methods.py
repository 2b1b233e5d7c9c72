"""The methods of a paper. Each sentence is there only if the run did what it says."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ..core.covariates import as_text, person_codes, person_column
from ..figures.effects import listed
from ..settings import GAP, INTENSITY, OUTER, THICKNESS, Restoration
from ..stats.analysis import Analysis
from ..stats.response import LANDMARKS
from ..study.results import Results
from ..wording import counted, some_of
from .analysis_methods import describe_analyses
from .landmark_methods import describe_preparation
from .references import REFERENCES

_LOSSES = {
    "check": "flagged by the quality checks",
    "failed": "that could not be read or fitted",
    "excluded": "that we chose to exclude",
}
_NOUNS = {"contour": "outline", "surface": "surface", "landmarks": "landmark configuration"}


def describe_methods(results: Results, analyses: Sequence[Analysis]) -> tuple[str, list[str]]:
    """The paragraphs, with a blank line between them, and the references that they cite."""
    on_landmarks = any(one.summary.get("on") == LANDMARKS for one in analyses)
    paragraphs = [
        [*_material(results), *_landmarks(results), *_correspondence(results), *_values(results)],
        [*_cohort(results), *_model(results)],
        [*(describe_preparation(results) if on_landmarks else ()), *describe_analyses(analyses)],
    ]
    text = "\n\n".join(" ".join(sentences) for sentences in paragraphs if sentences)
    return text, [entry for cited, entry in sorted(REFERENCES.items()) if cited in text]


def _material(results: Results) -> list[str]:
    info, ids = results.info, list(results.subjects.index)
    what = counted(len(ids), "scan" if results.structures else _NOUNS[results.kind])
    if column := person_column(results.covariates.columns):
        people = person_codes(as_text(results.covariates.loc[ids])[column].values()).max() + 1
        what += f" of {counted(people, 'person', 'people')}"
    sentences = [f"We analysed {what} with ShapeCorrespondence {info['version']}."]
    if results.structures:
        sentences.append(
            f"The structures were {listed(results.structures)}, and each was fitted on its own."
        )
    elif segments := sorted(set(info.get("segments", {}).values())):
        named = f"{'segments' if len(segments) > 1 else 'segment'} {some_of(segments)}"
        sentences.append(f"The shapes were those of the {named} in the label images.")
    return sentences


def _values(results: Results) -> list[str]:
    unit, depth, sentences = results.unit or "file units", results.settings.depth, []
    if guiding := [x["name"] for x in results.info.get("labels", ()) if x["guides"]]:
        sentences.append(
            f"Points were then slid along each shape until the boundaries of the labels "
            f"{listed(dict.fromkeys(guiding))} corresponded."
        )
    where = f"{abs(depth):g} {unit} {'under' if depth > 0 else 'outside'}" if depth else "on"
    taken = {
        (INTENSITY, "scalar"): f"the image's intensity {where} the boundary",
        (THICKNESS, "length"): "the thickness along the normal, bounded by the inscribed ball",
        (GAP, "length"): "the distance to the nearest other structure",
    }
    if names := results.settings.fields:
        own = (
            taken.get((x, results.fields.get(x, "")), f"the mesh's values of {x}") for x in names
        )
        sentences.append(f"At each point we took {listed(own)}.")
    return sentences


def _landmarks(results: Results) -> list[str]:
    table, names = results.landmark_table, results.info["landmark_names"]
    if not names:
        return ["No landmarks were used.", *_curves(results)]
    table = table[table["landmark"].isin(names)]  # Without the curves' semilandmarks.
    placed, found = (table[table["origin"] == origin] for origin in ("placed", "found"))
    marks, sentences = counted(len(names), "landmark"), []
    if results.kind == "landmarks":
        return [f"Each had {marks}."]
    if len(placed):
        some = "" if len(placed) == len(names) * placed["id"].nunique() else "up to "
        sentences.append(f"We placed {some}{marks} on {counted(placed['id'].nunique(), 'scan')}.")
    if len(found):
        source = "those examples"
        if results.info.get("detector") or results.command == "apply":
            source = "the examples of an earlier cohort"
        sentences.append(
            f"{'The rest' if len(placed) else marks.capitalize()} were found automatically, on "
            f"{counted(found['id'].nunique(), 'scan')}, from {source}."
        )
    if results.settings.method == "guided" and (classifier := results.info.get("classifier")):
        sentences.append(f"The landmark classifier was {classifier}.")
    if weights := results.settings.confidence:
        each = ", ".join(f"{name} {value:g}" for name, value in weights.items())
        sentences.append(f"Landmarks were weighted by confidence ({each}).")
    return sentences + _curves(results)


def _curves(results: Results) -> list[str]:
    if not (curves := results.info.get("curves")):
        return []
    return [
        f"We drew {counted(len(curves), 'curve')} ({some_of(curves)}) on examples, from which "
        "each was carried to the other scans and divided into evenly spaced semilandmarks."
    ]


def _correspondence(results: Results) -> list[str]:
    if results.command == "apply":
        cohort = counted(results.info["reference"]["subjects"], "subject")
        return [
            f"Each scan was fitted on its own to a finished model of {cohort}, which stayed fixed."
        ]
    if results.kind == "landmarks":
        return describe_preparation(results)
    size = len(results.mean.points) if results.ids else results.settings.points
    how = _contours(results) if results.kind == "contour" else _surfaces(results)
    return [f"Every scan was given {size:,} corresponding points {how}."]


def _contours(results: Results) -> str:
    length = "the description length of the cohort (Davies et al., 2002)"
    method, elastic = results.settings.method, "elastic matching (Srivastava et al., 2011)"
    if method == "mdl" or not results.info["landmark_names"]:
        start = f"{elastic}, then " if method == "joint" else ""
        return f"by {start}minimising {length}"
    if method == "guided":
        return (
            f"by minimising {length}, then driving each landmark to its target while the points "
            "between followed (Ward and Hamarneh, 2007)"
        )
    return (
        f"by {elastic}, then minimising {length} together with a cost for the landmarks, "
        "an extension of guidance by learned landmarks (Ward and Hamarneh, 2007)"
    )


def _surfaces(results: Results) -> str:
    settings, marked = results.settings, bool(results.info["landmark_names"])
    # No ID, since the paragraph is for publication.
    source = "a subject that we chose" if settings.template else "a typical subject"
    template = f"a template, remeshed from {source},"
    restoration = (
        f"a Markov random field (Paulsen and Hilger, 2003){_restoration(settings.restoration)}"
    )
    if settings.method == "fitted":
        # Format version 1 named its mean by its description length, and always restored.
        again = results.info["measures"].keys() & {"subjects_in_mean", "description_length_after"}
        restored = settings.restoration != Restoration() or results.info["format_version"] == 1
        how = f"by deforming {template} as a Gaussian-process morphable model "
        how += "(Lüthi et al., 2018) to match its position, normal direction and "
        how += "curvature, guided by the landmarks. " if marked else "curvature. "
        if again:
            how += "The template was first replaced by the cohort's mean shape. "
        how += "The points were then projected onto the scan"
        return f"{how} and restored there with {restoration}" if restored else how
    warp = "by the landmarks' thin-plate spline" if marked else "by a similarity transform"
    projected = f"by warping {template} {warp} and projecting it to the surface"
    if settings.method == "mrf":
        return f"{projected}, then restoring the displacements with {restoration}"
    return f"{projected} (the baseline of Paulsen and Hilger, 2003)"


def _restoration(options: Restoration) -> str:
    """The settings, if they are not the usual ones that the software's version fixes."""
    if options == Restoration():
        return ""
    parts = [f"p = {options.p:g}", f"{options.update} update"]
    if options.update == "gaussian":
        parts.append(f"kernel {options.kernel:g} edges")
    if options.alpha < 1:
        parts += [f"alpha = {options.alpha:g}", f"q = {options.q:g}"]
    parts.append(
        "simulated annealing" if options.optimiser == "annealing" else "iterated conditional modes"
    )
    if options.sweeps is not None:
        parts.append(f"at most {options.sweeps} sweeps")
    return f", set to {listed(parts)}"


def _cohort(results: Results) -> list[str]:
    sentences = []
    inputs = results.info["inputs"].values()
    if results.kind == "surface" and any(role.startswith("planes") for x in inputs for role in x):
        sentences.append("Cutting planes bounded the region of interest.")
    if region := results.settings.region:
        part = "what can be seen from outside" if region == OUTER else f"the region {region}"
        sentences.append(f"Only {part} was modelled.")
    if reflected := int((results.subjects["reflected"] == "yes").sum()):
        sentences.append(f"We reflected {counted(reflected, 'scan')} of the other side.")
    if completed := results.info.get("completed"):
        sentences.append(
            f"The missing parts of {counted(completed, 'subject')} were estimated from a model of "
            "the whole ones, and were left out of any test."
        )
    if (lost := Counter(results.left_out.values())) and results.command == "run":
        reasons = listed(f"{counted(count, 'scan')} {_LOSSES[why]}" for why, count in lost.items())
        sentences.append(f"We left out {reasons}.")
    return sentences


def _model(results: Results) -> list[str]:
    if results.command == "apply":
        if "distance" not in results.subjects:
            return []
        formula = results.info["reference"].get("adjusted_for")
        adjusted = f" from the shape predicted by the linear model {formula}" if formula else ""
        along = "of its landmarks" if results.kind == "landmarks" else "along the mean's normals"
        return [
            "Its distance from that cohort was a regularised Mahalanobis distance of the "
            f"displacement {along}{adjusted}, with a 95% limit calibrated by "
            "leaving out each of the cohort's people in turn."
        ]
    if len(results.ids) < 2:
        return []
    scaling = "after scaling them to one size," if results.model.scaling else "without scaling,"
    measure = "length" if results.kind == "contour" else "area"
    how = f", with each point weighted by the {measure} that it stands for"
    if results.kind == "landmarks":
        how = " in the tangent plane" if results.model.scaling else ""
    structures = {
        "each": "Each structure was aligned alone, and their relative pose was modelled apart.",
        "together": "The structures were aligned together, as one body.",
    }.get(results.align, f"All structures were aligned on {results.align}.")
    shapes = f"{'remaining ' if results.left_out else ''}{len(results.ids)} shapes"
    aligned = (
        f"We aligned the {shapes} by generalised Procrustes analysis (Gower, 1975), {scaling} and "
        f"took their principal components{how}."
    )
    return [aligned, structures] if len(results.structures) > 1 else [aligned]
