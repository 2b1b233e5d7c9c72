"""How well shape tells groups apart, by cross-validation over people."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from pandas import DataFrame
from scipy.special import ndtri

from ..core.covariates import person_weights
from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array, dots, norms
from ..geometry.shape import Shape
from .analysis import Analysis
from .description import LEVEL, acquisition_sentences, basis_of, subject_sentences
from .design.plan import Request, too_few
from .discriminant import Discriminant
from .prepared import Prepared
from .regression import coefficients, membership, span, standardised

_MOST_LEFT_OUT_SINGLY, _FOLDS = 200, 10
_AXES_SHOWN = 3
# Folds share most of their training data, so accuracy varies this many times as much as a count of
# independent successes would.
_SHARED = 2.0


@dataclass(frozen=True)
class ClassificationRequest(Request):
    """Its term is the column of groups, and the rest of its formula is adjusted for."""

    components: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.components is None or (type(self.components) is int and self.components > 0)):
            raise ShapeCorrespondenceError("Give a whole number from 1 as the components.")


def run_classification(prepared: Prepared) -> Analysis:
    prepared = _with_learnable_groups(prepared)
    plan, request = prepared.plan, prepared.plan.request
    assert isinstance(request, ClassificationRequest)
    by, levels, persons = plan.tested[0], plan.levels[plan.tested[0]], plan.persons
    groups = np.array([levels.index(level) for level in plan.values(by)])
    design, acquisition, notes = prepared.design()
    rows, nuisance = _rows(prepared), standardised(design.nuisance)
    folds = _folds(groups, persons, request.random_state)
    most = min(rows.shape[1], len(rows) - np.bincount(folds).max() - len(levels) - len(nuisance.T))
    if (request.components or 1) > most:
        raise ShapeCorrespondenceError(
            f"These subjects allow {max(most, 0)} principal components at most. Give fewer "
            "components, adjust for less, or add subjects."
        )

    def learned(some: Array) -> Discriminant:
        return Discriminant(
            rows[some], nuisance[some], groups[some], persons[some], request.components
        )

    whole = learned(np.ones(len(rows), bool))
    fitted = whole.scores(rows, nuisance)
    scores, predicted = np.empty_like(fitted), np.empty_like(groups)
    for fold in range(folds.max() + 1):
        prepared.advance(fold, folds.max() + 1)
        rule, held = learned(folds != fold), folds == fold
        own = rule.scores(rows[held], nuisance[held])
        scores[held], predicted[held] = own @ rule.turn_to(whole), rule.predict(own)

    weights, members = person_weights(persons), membership(groups)
    correct = weights * (predicted == groups)
    each, accuracy = members @ correct / (members @ weights), correct.sum() / weights.sum()
    low, high = wilson_interval(accuracy, weights.sum() / _SHARED)
    facts = prepared.facts("classification", "")
    facts |= {
        "title": f"Classification of {by} by {facts['data']}",
        "by": by,
        "adjusted_for": " + ".join(":".join(term) for term in plan.terms if term != (by,)) or None,
        "accuracy": accuracy,
        "accuracy_low": low,
        "accuracy_high": high,
        "balanced_accuracy": each.mean(),
        "chance": (members @ weights).max() / weights.sum(),
        "accuracy_by_group": dict(zip(levels, each.tolist(), strict=True)),
        "folds": int(folds.max() + 1),
        "components": request.components,
        "canonical_roots": whole.roots.tolist(),
        "axis_ends": np.column_stack([fitted.min(axis=0), fitted.max(axis=0)]).tolist(),
        "acquisition": acquisition,
        "notes": notes,
        "arguments": asdict(request),
    }
    subjects = {"id": plan.ids, "person": plan.person_names(), "group": plan.values(by)}
    subjects |= {
        "predicted": np.array(levels)[predicted],
        "correct": (predicted == groups).astype(int),
    }
    for name, values in (("canonical", scores), ("fitted", fitted)):
        subjects |= {f"{name}_{axis}": own for axis, own in enumerate(values.T, 1)}
    counts = (members @ np.eye(len(levels))[predicted]).astype(int)
    confusion = DataFrame(counts, columns=[f"predicted: {level}" for level in levels])
    confusion.insert(0, "group", levels)
    tables = {"subjects": DataFrame(subjects), "confusion": confusion.assign(accuracy=each)}
    maps, shapes = _axes(prepared, fitted, nuisance) if prepared.response.mapped else ({}, {})
    facts["findings"] = _sentences(facts)
    return Analysis(facts, prepared.mean, tables=tables, maps=maps, shapes=shapes)


def wilson_interval(share: float, count: float) -> tuple[float, float]:
    """Wilson's 95% interval for a share of `count` trials."""
    extra = ndtri(1 - LEVEL / 2) ** 2
    centre = (share * count + extra / 2) / (count + extra)
    half = np.sqrt(extra * (max(share * (1 - share), 0) * count + extra / 4)) / (count + extra)
    return float(max(centre - half, 0)), float(min(centre + half, 1))


def _with_learnable_groups(prepared: Prepared) -> Prepared:
    """Without the groups that have nobody else to learn from when one person is held out."""
    plan = prepared.plan
    by, values = plan.tested[0], plan.values(plan.tested[0]).tolist()
    people = Counter(level for level, _ in set(zip(values, plan.persons, strict=True)))
    if sum(count > 1 for count in people.values()) < 2:
        raise too_few(
            f"Fewer than two groups of {by} have two people or more.",
            "Choose a column of groups, such as a diagnosis; for a number, use a test.",
            plan.left_out,
        )
    alone = [key for key, level in zip(plan.ids, values, strict=True) if people[level] < 2]
    return prepared.without(alone, f"the only person with that {by}")


def _rows(prepared: Prepared) -> Array:
    """The response with as few columns as it takes. This only turns it, and learns nothing."""
    columns = prepared.shapes.compact[0]
    return columns @ span(columns.T / (np.linalg.norm(columns) or 1)).T


def _folds(groups: Array, persons: Array, random_state: int) -> Array:
    """Each scan's fold. Many people are dealt out in turn, group by group."""
    people, codes = np.unique(persons, return_inverse=True)
    if len(people) <= _MOST_LEFT_OUT_SINGLY:
        return codes
    rarest = np.full(len(people), np.inf)
    np.minimum.at(rarest, codes, np.bincount(groups)[groups] + groups / (groups.max() + 1))
    order = np.lexsort([np.random.default_rng(random_state).random(len(people)), rarest])
    return (np.argsort(order) % _FOLDS)[codes]


def _axes(
    prepared: Prepared, scores: Array, nuisance: Array
) -> tuple[dict[str, Array], dict[str, Shape]]:
    """The change that goes with each score, as a map, and the shapes at the scores' ends."""
    aligned, maps, shapes = prepared.shapes, {}, {}
    slopes = coefficients(np.hstack([scores, nuisance]), aligned.offsets, aligned.valid)
    for axis, own in enumerate(scores.T[:_AXES_SHOWN], 1):
        if prepared.response.values is not None:
            maps[f"axis_{axis}"] = slopes[axis, :, 0]
            continue
        slope = slopes[axis]
        maps[f"axis_{axis}"] = dots(slope, aligned.normals) if aligned.cells else norms(slope)
        for end, score in (("low", own.min()), ("high", own.max())):
            shapes[f"axis_{axis}_{end}"] = prepared.shape_of(score * slope)
    return maps, shapes


def _sentences(facts: dict[str, Any]) -> list[str]:
    each = "; ".join(f"{name} {share:.0%}" for name, share in facts["accuracy_by_group"].items())
    held = "each person left out in turn"
    if facts["folds"] < facts["people"]:
        held = f"the people left out in {facts['folds']} folds"
    adjusted = ""
    if facts["adjusted_for"]:
        adjusted = f" {facts['adjusted_for']} was regressed out there too."
    return [
        f"{facts['title']}.",
        f"Accuracy: {facts['accuracy']:.1%} (95% confidence interval {facts['accuracy_low']:.0%} "
        f"to {facts['accuracy_high']:.0%}). Always naming the largest group would give "
        f"{facts['chance']:.1%}.",
        f"By group: {each}. Their mean, the balanced accuracy, is "
        f"{facts['balanced_accuracy']:.1%}.",
        f"The rule is a linear discriminant with equal priors and {basis_of(facts)}. It was "
        f"learned anew with {held}.{adjusted}",
        *acquisition_sentences(facts["acquisition"]),
        *subject_sentences(facts),
    ]
