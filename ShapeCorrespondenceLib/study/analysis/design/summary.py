"""Saying what a test did, as the values of summary.json."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

from ....stats.comparison import Comparison
from ....stats.regression import Design
from ....wording import some_of
from .covariates import declare_categorical
from .matrix import arrangements, contrast_labels
from .plan import Plan

LEVEL = 0.05
"""The family-wise level at which maps are shown."""

# Whole numbers with no more values than this may well be codes for groups.
_FEW_VALUES = 6
# With the variance understated by this much, a p of 0.05 is truly about 0.1.
_UNEQUAL_SPREAD = 1.5


def summarise(plan: Plan, design: Design, found: Comparison, unit: str | None) -> dict[str, Any]:
    labels = contrast_labels(plan.tested, plan.levels)
    label = labels[0] if len(labels) == 1 else "largest contrast"
    exchanged = "within blocks" if plan.within else "whole blocks" if plan.block else "subjects"
    return {
        "formula": " + ".join(map(":".join, plan.terms)),
        "term": ":".join(plan.tested),
        "space": plan.request.space,
        "p": found.shape.p,
        "F": found.shape.f,
        "variance_explained": found.shape.explained,
        "n": len(plan.ids),
        "points": len(found.points.p),
        "significant_points": int((found.points.p_fwe <= LEVEL).sum()),
        "unit": unit,
        "effect": _describe_effect(plan, labels, unit),
        "effect_label": f"{label} ({unit or 'file units'}, {plan.request.space})",
        "contrasts": labels,
        "permutations": plan.request.permutations,
        "block": plan.block and plan.block.name,
        "exchanged": exchanged,
        "realigned": found.realigned,
        "columns": {name: _describe_column(plan, name) for name in plan.columns},
        "groups": plan.groups(),
        "left_out": dict(sorted(plan.left_out.items())),
        "notes": _notes(plan, design, found),
    }


def _describe_effect(plan: Plan, labels: list[str], unit: str | None) -> str:
    which = labels[0]
    if len(labels) > 1:
        which = f"the largest at each point of {'; '.join(labels)}, which are tested together"
    partners = dict.fromkeys(
        name
        for term in plan.terms
        if set(term) > set(plan.tested)
        for name in term
        if name not in plan.tested
    )
    where = "".join(
        f", averaged over the levels of {name}" if name in plan.levels else f", at the mean {name}"
        for name in partners
    )
    return (
        f"The effect is the displacement along the outward normal, in {unit or 'file units'}: "
        f"{which}{where}."
    )


def _describe_column(plan: Plan, name: str) -> dict[str, Any]:
    if name in plan.levels:
        return {"type": "category", "levels": plan.levels[name], "reference": plan.levels[name][0]}
    values = [plan.columns[name].values[subject] for subject in plan.ids]
    return {"type": "number", "min": min(values), "mean": np.mean(values), "max": max(values)}


def _notes(plan: Plan, design: Design, found: Comparison) -> list[str]:
    notes = [
        f"{':'.join(term)} was added to the formula, because an interaction contains it."
        for term in plan.added
    ]
    for name, column in plan.columns.items():
        values = set(column.values.values())
        few = column.kind == "number" and 2 < len(values) <= _FEW_VALUES
        if few and all(value.is_integer() for value in values):
            notes.append(f"If the numbers in {name} are codes, {declare_categorical(name)}.")
        counts = Counter(column.values[subject] for subject in plan.ids)
        if lone := [level for level in column.levels if counts[level] == 1]:
            notes.append(f"Only one subject has {name} = {some_of(lone)}. Check the spelling.")
    if (ways := arrangements(design)) <= 2 / LEVEL:
        notes.append(
            f"The subjects can be arranged in only {ways} ways, so even a large effect may not "
            f"reach p = {LEVEL}."
        )
    if found.understatement > _UNEQUAL_SPREAD:
        notes.append(
            "The subjects that weigh most in this term, such as a small group, vary more than the "
            "rest, so the p-values may be too small. Look for outliers among them, and confirm "
            "the finding with groups of equal size."
        )
    if untested := int(np.isnan(found.points.p).sum()):
        notes.append(f"{untested} points are on too few subjects to be tested, and are blank.")
    return notes
