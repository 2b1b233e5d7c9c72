"""A test's summary, in sentences."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..wording import by_reason, counted

LEVEL = 0.05
"""The family-wise level at which a point is a finding."""

Facts = dict[str, Any]

_SPACES = {
    "size-and-shape": "size and shape: differences in size count",
    "shape": "shape alone: everyone is scaled to the mean size",
}
_EXCHANGED = {
    "subjects": "",
    "within blocks": " Scans were compared within each {block}.",
    "whole blocks": " Each {block}'s scans were averaged.",
    "mixed": " The term differs both within and between the values of {block}, and both count.",
    "by term": " Each {block} counts once, so each term has an error of its own.",
}
ACQUISITION = {
    "voxel_size": "the size of the voxels",
    "image_size": "the size of the pictures, which have no scale",
    "edge_length": "the resolution of the meshes or outlines",
    "unit": "whether a scan's file has a unit",
    "missing": "the share of each shape that is missing",
}
"""What each factor of a scan's acquisition is, to stand in a sentence."""
_PATCHES_SHOWN = 5


def describe(facts: Facts) -> list[str]:
    """The sentences of a test of one term."""
    on = facts["data"] if facts["of_values"] else _SPACES[facts["space"]]
    if not facts["of_values"] and (facts["on"] != "points" or facts["structure"]):
        on = facts["data"]
    whole = ("Whole map" if facts["of_values"] else "Whole shape") if facts["mapped"] else on
    within = "" if facts["term"] == facts["formula"] else f" in {facts['formula']}"
    return [
        f"Test of {facts['term']}{within}, on {on}.",
        f"{whole}: p = {facts['p']:.3g}, with {facts['variance_explained']:.1%} of the "
        "variance explained.",
        *map_sentences(facts),
        facts["effect"],
        *_rates(facts),
        *facts["findings"],
        *([] if facts["of_values"] else [_alignment(facts)]),
        *acquisition_sentences(facts["acquisition"]),
        *design_sentences(facts),
        *facts["notes"],
    ]


def design_sentences(facts: Facts) -> list[str]:
    """How p-values were drawn, what each column is, and who was used."""
    people = _EXCHANGED[facts.get("exchanged", "by term" if facts["block"] else "subjects")]
    return [
        _resampling(facts) + people.format(block=facts["block"]),
        *(_column(name, column) for name, column in facts["columns"].items()),
        *subject_sentences(facts),
    ]


def subject_sentences(facts: Facts) -> list[str]:
    reasons = by_reason(facts["left_out"])
    return [
        f"Subjects used, {'; '.join(_group(*group) for group in facts['groups'].items())}.",
        *(f"Left out, {reason}: {', '.join(who)}." for reason, who in reasons.items()),
    ]


def squares_sentence(facts: Facts) -> str:
    """The unit of an ANOVA table's sums of squares."""
    if facts["space"] == "shape" and not facts["of_values"]:
        return "Sums of squares are in Procrustes units: each shape has a centroid size of one."
    unit = f"the square of {unit_of(facts)}" if unit_of(facts) else "the square of the values"
    summed = ", summed over the points" if facts["mapped"] else ""
    return f"Sums of squares are in {unit}{summed}."


def unit_of(facts: Facts) -> str:
    """The unit of an effect, or "" if it has none."""
    return "file units" if facts["unit"] is None else facts["unit"]


def basis_of(facts: Facts) -> str:
    """What a classification's rule rests on."""
    count = facts["components"]
    return f"the first {count} principal components" if count else "a shrunk covariance"


def is_diffuse(facts: Facts) -> bool:
    """Whether the whole shape differs though no point does."""
    return facts["mapped"] and facts["p"] <= LEVEL and not facts["significant_points"]


def map_sentences(facts: Facts) -> list[str]:
    """Where the effect is; or for a measurement, how large."""
    if not facts["mapped"]:
        return _estimates(facts)
    return [
        f"{facts['significant_points']:,} of {facts['points']:,} points have a family-wise p "
        f"of {LEVEL} or less.",
        *_findings(facts),
    ]


def _estimates(facts: Facts) -> list[str]:
    return [
        f"{one['contrast']}: {amount(one['effect'], facts)} (95% confidence interval "
        f"{rounded(one['low'])} to {rounded(one['high'])})."
        for one in facts["estimates"]
    ]


def amount(value: float, facts: Facts) -> str:
    """A value in the effect's unit."""
    return f"{rounded(value)} {unit_of(facts)}".rstrip()


def _findings(facts: Facts) -> list[str]:
    # A test of format version 1 does not say its kind.
    if is_diffuse(facts) and (facts["of_values"] or facts.get("kind") == "landmarks"):
        return [
            "The map as a whole differs, but no single place does so clearly. The effect is shown "
            "everywhere to suggest its pattern; no part of it is a finding alone."
        ]
    if is_diffuse(facts):
        return [
            "The whole shape differs, but no single place does so clearly. The difference is "
            "spread thinly, or is a movement along the shape, which the map does not measure. The "
            "effect is shown everywhere to suggest its pattern; no part of it is a finding alone."
        ]
    patches = facts["patches"]
    sentences = [_patch(number, x, facts) for number, x in enumerate(patches[:_PATCHES_SHOWN], 1)]
    if (more := len(patches) - _PATCHES_SHOWN) > 0 and facts["kind"] == "landmarks":
        sentences.append(f"The file landmarks.csv lists the other {more:,} too.")
    elif more > 0:
        sentences.append(
            f"The file patches.csv lists {counted(more, 'smaller patch', 'smaller patches')} too."
        )
    return sentences


def _patch(number: int, patch: Facts, facts: Facts) -> str:
    unit = facts["length_unit"] or "file units"
    size = f"Point {patch['peak_point']}"
    if patch["area"] is not None:
        squared = "mm\N{SUPERSCRIPT TWO}" if facts["length_unit"] else "square file units"
        extent = squared if facts["kind"] == "surface" else f"{unit} of the outline"
        size = f"Patch {number} covers {rounded(patch['area'])} {extent}"
        size += f" of {patch['part']}" if patch["part"] else ""
    where = ""
    if patch["landmark"]:
        away = patch["landmark_distance"]
        where = f", {rounded(away)} {unit} from" if away else ", at"
        where += f" the landmark {patch['landmark']}"
    low, high = sorted(np.sign(patch["peak"]) * patch[end] for end in ("peak_low", "peak_high"))
    if facts["kind"] == "landmarks" and not facts["of_values"]:
        return (
            f"{f'The landmark {name}' if (name := patch['landmark']) else size} moves "
            f"{amount(patch['peak'], facts)} (95% confidence interval in that direction "
            f"{rounded(max(low, 0))} to {rounded(high)}; {patch['contrast']})."
        )
    ways = ("lower", "higher") if facts["of_values"] else ("inward", "outward")
    return (
        f"{size}. Its peak is {amount(abs(patch['peak']), facts)} "
        f"{ways[patch['peak'] > 0]} (95% confidence interval {rounded(low)} "
        f"to {rounded(high)}; {patch['contrast']}){where}."
    )


def _rates(facts: Facts) -> list[str]:
    if not (rates := facts["rates"]):
        return []
    means = [person["mean_rate"] for person in rates["people"]]
    positive = "the effect's direction" if facts["kind"] == "landmarks" else "outward"
    mapped = " is mapped too. Averaged over the shape, it" if facts["mapped"] else ""
    return [
        f"Each person's own rate of change with {rates['column']}{mapped} is from "
        f"{rounded(min(means))} to {amount(max(means), facts)} {rates['per']}"
        + ("." if facts["of_values"] else f", where {positive} is positive.")
    ]


def _alignment(facts: Facts) -> str:
    if facts["realigned"]:
        return "Alignment: robust. The map was made after aligning again on the unchanged part."
    if facts["alignment"] == "robust":
        return (
            "Alignment: Procrustes alone, as robust alignment found no clear change to set aside."
        )
    return "Alignment: Procrustes, by least squares over the whole shape."


def acquisition_sentences(factors: dict[str, str], term: str = "") -> list[str]:
    endings = {
        "adjusted": "The test is adjusted for it.",
        "ignored": "As you asked, it was ignored, so any finding may be due to it.",
    }
    start = f"The term {term}" if term else "The term"
    return [
        f"{start} goes with {ACQUISITION[name]}. {endings[done]}" for name, done in factors.items()
    ]


def _resampling(facts: Facts) -> str:
    if facts["method"] == "permutation":
        return (
            f"{facts['permutations']:,} permutations, which assume that all subjects vary alike. "
            "Repeat the test to do without that assumption."
        )
    return f"{facts['permutations']:,} draws of a wild bootstrap, which allows unequal spreads."


def _group(name: str, counts: dict[str, int]) -> str:
    people = counts.get("people", counts["n"])
    scans = f" scans of {counted(people, 'person', 'people')}" if people != counts["n"] else ""
    lost = f" ({counts['lost']} left out)" if counts["lost"] else ""
    return f"{name}: {counts['n']}{scans}{lost}"


def _column(name: str, column: Facts) -> str:
    if column["type"] == "number":
        return f"{name} is a number, from {column['min']:.4g} to {column['max']:.4g}."
    return (
        f"{name} is a category ({', '.join(column['levels'])}), "
        f"with {column['reference']} as the reference."
    )


def rounded(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:.3g}"
