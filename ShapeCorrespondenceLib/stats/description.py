"""A test's summary, in sentences."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..wording import counted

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
}
ACQUISITION = {
    "voxel_size": "the size of the voxels",
    "image_size": "the size of the pictures, which have no scale",
    "unit": "whether a scan's file has a unit",
    "missing": "the share of each shape that is missing",
}
"""What each factor of a scan's acquisition is, to stand in a sentence."""
_PATCHES_SHOWN = 5


def describe(facts: Facts) -> list[str]:
    reasons: dict[str, list[str]] = {}
    for subject, reason in facts["left_out"].items():
        reasons.setdefault(reason, []).append(subject)
    return [
        f"Test of {facts['term']} in {facts['formula']}, on {_SPACES[facts['space']]}.",
        f"Whole shape: p = {facts['p']:.3g}, with {facts['variance_explained']:.1%} of the "
        "variance explained.",
        f"{facts['significant_points']:,} of {facts['points']:,} points have a family-wise p "
        f"of {LEVEL} or less.",
        *_findings(facts),
        facts["effect"],
        *_rates(facts),
        _alignment(facts),
        *_acquisition(facts),
        _resampling(facts) + _EXCHANGED[facts["exchanged"]].format(block=facts["block"]),
        *(_column(name, column) for name, column in facts["columns"].items()),
        f"Subjects used, {'; '.join(_group(*group) for group in facts['groups'].items())}.",
        *(f"Left out, {reason}: {', '.join(who)}." for reason, who in reasons.items()),
        *facts["notes"],
    ]


def is_diffuse(facts: Facts) -> bool:
    """Whether the whole shape differs though no point does."""
    return facts["p"] <= LEVEL and not facts["significant_points"]


def _findings(facts: Facts) -> list[str]:
    if is_diffuse(facts):
        return [
            "The whole shape differs, but no single place does so clearly. The difference is "
            "spread thinly, or is a movement along the shape, which the map does not measure. The "
            "effect is shown everywhere to suggest its pattern; no part of it is a finding alone."
        ]
    patches = facts["patches"]
    sentences = [_patch(number, x, facts) for number, x in enumerate(patches[:_PATCHES_SHOWN], 1)]
    if (more := len(patches) - _PATCHES_SHOWN) > 0:
        sentences.append(
            f"The file patches.csv lists {counted(more, 'smaller patch', 'smaller patches')} too."
        )
    return sentences


def _patch(number: int, patch: Facts, facts: Facts) -> str:
    unit = facts["unit"] or "file units"
    size = f"Point {patch['peak_point']}"
    if patch["area"] is not None:
        squared = "mm\N{SUPERSCRIPT TWO}" if facts["unit"] else "square file units"
        extent = squared if facts["kind"] == "surface" else f"{unit} of the outline"
        size = f"Patch {number} covers {_rounded(patch['area'])} {extent}"
        size += f" of {patch['part']}" if patch["part"] else ""
    where = ""
    if patch["landmark"]:
        away = patch["landmark_distance"]
        where = f", {_rounded(away)} {unit} from" if away else ", at"
        where += f" the landmark {patch['landmark']}"
    low, high = sorted(np.sign(patch["peak"]) * patch[end] for end in ("peak_low", "peak_high"))
    return (
        f"{size}. Its peak is {_rounded(abs(patch['peak']))} {unit} "
        f"{'outward' if patch['peak'] > 0 else 'inward'} (95% confidence interval {_rounded(low)} "
        f"to {_rounded(high)}; {patch['contrast']}){where}."
    )


def _rates(facts: Facts) -> list[str]:
    if not (rates := facts["rates"]):
        return []
    means = [person["mean_rate"] for person in rates["people"]]
    return [
        f"Each person's own rate of change with {rates['column']} is mapped too. Averaged over the "
        f"shape, it is from {_rounded(min(means))} to {_rounded(max(means))} "
        f"{facts['unit'] or 'file units'} {rates['per']}, where outward is positive."
    ]


def _alignment(facts: Facts) -> str:
    if facts["realigned"]:
        return "Alignment: robust. The map was made after aligning again on the unchanged part."
    if facts["alignment"] == "robust":
        return (
            "Alignment: Procrustes alone, as robust alignment found no clear change to set aside."
        )
    return "Alignment: Procrustes, by least squares over the whole shape."


def _acquisition(facts: Facts) -> list[str]:
    endings = {
        "adjusted": "The test is adjusted for it.",
        "ignored": "As you asked, it was ignored, so any finding may be due to it.",
    }
    return [
        f"The term goes with {ACQUISITION[name]}. {endings[done]}"
        for name, done in facts["acquisition"].items()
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
    scans = f" scans of {counted(people, 'person', 'people')}" * (people != counts["n"])
    return f"{name}: {counts['n']}{scans} ({counts['lost']} lost)"


def _column(name: str, column: Facts) -> str:
    if column["type"] == "number":
        return f"{name} is a number, from {column['min']:.4g} to {column['max']:.4g}."
    return (
        f"{name} is a category ({', '.join(column['levels'])}), "
        f"with {column['reference']} as the reference."
    )


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:.3g}"
