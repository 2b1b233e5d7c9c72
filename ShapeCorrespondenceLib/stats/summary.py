"""Saying what a test did, as the values of summary.json."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np

from ..wording import some_of
from .comparison import Comparison
from .description import LEVEL
from .design.covariates import declare_categorical
from .design.matrix import contrast_labels
from .design.plan import Plan

# Whole numbers with no more values than this may well be codes for groups.
_FEW_VALUES = 6
_FEW_DEGREES = 4.5  # Of freedom. Three people against three have four.
_EXCHANGED = {"between": "whole blocks", "within": "within blocks", "mixed": "mixed"}


def summarise(plan: Plan, found: Comparison, unit: str | None, notes: list[str]) -> dict[str, Any]:
    labels = contrast_labels(plan.tested, plan.levels)
    label = labels[0] if len(labels) == 1 else "largest contrast"
    return {
        "formula": " + ".join(map(":".join, plan.terms)),
        "term": ":".join(plan.tested),
        "space": plan.request.space,
        "p": found.shape.p,
        "F": found.shape.f,
        "variance_explained": found.shape.explained,
        "n": len(plan.ids),
        "people": len(set(plan.persons)),
        "points": len(found.points.p),
        "significant_points": int((found.points.p_fwe <= LEVEL).sum()),
        "unit": unit,
        "effect": _describe_effect(plan, labels, unit),
        "effect_label": f"{label} ({unit or 'file units'}, {plan.request.space})",
        "contrasts": labels,
        "method": "wild bootstrap",
        "permutations": plan.request.permutations,
        "block": plan.block and plan.block.name,
        "exchanged": _EXCHANGED[plan.compared] if plan.block else "subjects",
        "alignment": plan.request.alignment,
        "realigned": found.realigned,
        "columns": {name: _describe_column(plan, name) for name in plan.columns},
        "groups": plan.groups(),
        "left_out": dict(sorted(plan.left_out.items())),
        "notes": notes + _notes(plan, found),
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
    values = plan.values(name).tolist()
    return {"type": "number", "min": min(values), "mean": np.mean(values), "max": max(values)}


def _notes(plan: Plan, found: Comparison) -> list[str]:
    notes = [
        f"{':'.join(term)} was added to the formula, because an interaction contains it."
        for term in plan.added
    ]
    for name, column in plan.columns.items():
        values = set(column.values.values())
        few = column.kind == "number" and name != plan.time() and 2 < len(values) <= _FEW_VALUES
        if few and all(value.is_integer() for value in values):
            notes.append(f"If the numbers in {name} are codes, {declare_categorical(name)}.")
        counts = Counter(column.values[subject] for subject in plan.ids)
        if lone := [level for level in column.levels if counts[level] == 1]:
            notes.append(f"Only one subject has {name} = {some_of(lone)}. Check the spelling.")
    if np.nanmedian(found.points.freedom) < _FEW_DEGREES and found.shape.p > LEVEL:
        notes.append(
            "The term rests on five people or fewer in a group, so only a very large effect can "
            f"reach p = {LEVEL}."
        )
    if untested := int(np.isnan(found.points.p).sum()):
        notes.append(f"{untested} points are on too few subjects to be tested, and are blank.")
    return notes
