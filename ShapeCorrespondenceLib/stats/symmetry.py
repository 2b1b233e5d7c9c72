"""Directional and fluctuating asymmetry, of paired structures or within a symmetric one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from pandas import DataFrame

from ..core.sample import ShapeSample
from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array, norms, rms_radius
from ..geometry.similarity import Similarity
from ..settings import SYMMETRIES
from ..wording import some_of
from .aligned import Aligned
from .analysis import Analysis
from .anova import COLUMNS, anova_table, term_sentence
from .comparison import compare
from .description import (
    LEVEL,
    acquisition_sentences,
    amount,
    map_sentences,
    squares_sentence,
    subject_sentences,
)
from .design.covariates import sorted_levels
from .design.plan import Request
from .design.visits import other_visits
from .findings import estimates, find_patches, movement_table, point_maps
from .mirror import Pairing, find_pairing
from .prepared import Prepared
from .regression import Design
from .symmetry_anova import Sides

_FEWEST = 3
_SIDE = "side"


@dataclass(frozen=True)
class SymmetryRequest(Request):
    """It has no formula."""

    kind: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.kind not in (None, *SYMMETRIES):
            raise ShapeCorrespondenceError(
                f"There is no symmetry called '{self.kind}'. Use {' or '.join(SYMMETRIES)}."
            )


@dataclass(frozen=True, eq=False)
class _Halves:
    """The shapes of both sides, in a `design` that compares them within each person."""

    prepared: Prepared
    shapes: Aligned
    design: Design
    blocks: Array
    """The sets of shapes that could have been of either side."""
    contrast: str
    facts: dict[str, Any]
    pairing: Pairing | None = None

    def lists(self, patch: dict[str, Any]) -> bool:
        """In one object each finding has its opposite on the other side, which is not listed."""
        if self.pairing is None:
            return True
        if self.shapes.cells:
            return patch["peak"] > 0
        return patch["peak_point"] <= self.pairing.partners.indices[patch["peak_point"]]


def run_symmetry(prepared: Prepared) -> Analysis:
    request = prepared.plan.request
    assert isinstance(request, SymmetryRequest)
    labels = prepared.plan.labels(_SIDE)
    kind = request.kind or ("paired" if len(set(labels.values())) > 1 else "object")
    measured = prepared.response.sample.measurements
    visits = other_visits(prepared.plan, labels if kind == "paired" else {}, measured)
    for column, ids in visits.items():
        prepared = prepared.without(ids, f"its person has a scan with another {column}")
    halves = _paired(prepared, labels) if kind == "paired" else _reflected(prepared)
    prepared, shapes, design = halves.prepared, halves.shapes, halves.design
    persons, sides, flips = design.persons, design.tested[:, 0].astype(int), prepared.flips(design)
    tolerance = halves.pairing.tolerance if halves.pairing else None
    found = compare(shapes, design, flips, robust=False, tolerance=tolerance)
    whole = Sides(*shapes.compact, persons, sides)
    rows, terms = whole.rows(found.shape, flips, halves.blocks), whole.terms()

    error = terms["error"][2] if terms["error"][0] else None
    fluctuating = 2 * max(terms["person:side"][2] - (error or 0), 0) / whole.repeats
    sample, mapped = prepared.response.sample, prepared.response.mapped
    contrasts = [halves.contrast]
    patches = find_patches(found, contrasts, shapes, sample) if mapped else []
    facts = prepared.facts("symmetry", "") | halves.facts
    facts |= {
        "title": f"Asymmetry in {facts['data']}",
        "symmetry": kind,
        "contrasts": contrasts,
        "terms": [dict(zip(COLUMNS, row, strict=True)) for row in rows if len(row) == len(COLUMNS)],
        "p": found.shape.p,
        "directional": float(np.linalg.norm(whole.directional) * shapes.to_rms),
        "fluctuating": float(np.sqrt(fluctuating) * shapes.to_rms),
        "measurement_error": None if error is None else float(np.sqrt(error) * shapes.to_rms),
        "points": len(shapes.mean),
        "significant_points": int((found.points.p_fwe <= LEVEL).sum()),
        "patches": [x for x in patches if halves.lists(x)],
        "estimates": [] if mapped else estimates(found, contrasts),
        "permutations": request.permutations,
        "arguments": asdict(request),
    }
    facts["findings"] = _sentences(facts)
    if visits:
        facts["notes"].append(
            f"Some people's scans differ in {some_of(visits)}, so they were taken for separate "
            "visits, and only one visit of each person was used. If they are repeated "
            "measurements of one visit, put the word replicate in that column's name."
        )
    if 2.0 ** (1 - facts["people"]) > LEVEL:
        facts["notes"].append(f"With under six people, the side cannot reach p = {LEVEL}.")

    names, scans = zip(*prepared.plan.people(), strict=True)
    shares = np.array([shapes.valid[persons == x].any(axis=0) for x in range(len(names))])
    each = shapes.to_rms / np.sqrt(shares @ shapes.weights / shapes.weights.sum())
    people: dict[str, Any] = {"person": names, "scans": scans}
    people |= {"asymmetry": norms(whole.differences) * each}
    people |= {"fluctuating": norms(whole.fluctuating) * each}
    tables = {"anova": anova_table(rows), "people": DataFrame(people)}
    tables |= movement_table(found, contrasts, shapes, sample)
    maps = point_maps(found, contrasts, shapes.valid) if mapped else {}
    maps |= _person_maps(shapes, persons, sides, names) if mapped else {}
    return Analysis(facts, prepared.mean, tables=tables, maps=maps)


def _paired(prepared: Prepared, labels: dict[str, str]) -> _Halves:
    plan, levels = prepared.plan, sorted_levels(labels.values())
    own = {(code, labels.get(key)) for key, code in zip(plan.ids, plan.persons, strict=True)}
    counts = Counter(code for code, label in own if label)
    if len(levels) != 2 or sum(count == 2 for count in counts.values()) < _FEWEST:
        raise ShapeCorrespondenceError(
            f"Comparing the sides takes {_FEWEST} people who have both. Give each scan's 'person', "
            "and one of two values as its 'side'. For the symmetry within each scan, as of a "
            "skull, give --kind object (in Slicer, find Asymmetry within each scan)."
        )
    lone = [key for key, code in zip(plan.ids, plan.persons, strict=True) if counts[code] < 2]
    prepared = prepared.without([key for key in plan.ids if key not in labels], "no value for side")
    prepared = prepared.without(lone, "its person has only one side")
    plan = prepared.plan.testing((_SIDE,), "within")
    sides = np.array([[levels.index(labels[key])] for key in plan.ids], float)
    design, done = prepared.allowing(plan, Design(sides, sides[:, :0], plan.persons, "within"))
    contrast, facts = f"{levels[1]} - {levels[0]}", {"acquisition": done, "notes": []}
    return _Halves(prepared, prepared.shapes, design, plan.persons, contrast, facts)


def _reflected(prepared: Prepared) -> _Halves:
    if prepared.response.values is not None:
        raise ShapeCorrespondenceError(
            f"{prepared.response.name} can be compared only between a person's left and right "
            "scans. For the symmetry within each scan, use the points or the landmarks."
        )
    prepared = _without_found(prepared)
    plan, sample, own = prepared.plan, prepared.response.sample, prepared.geometry
    if len(set(plan.persons)) < _FEWEST:
        raise ShapeCorrespondenceError(f"Symmetry takes {_FEWEST} people or more. Add subjects.")
    none = np.empty((len(plan.ids), 0))
    notes = prepared.check_independent(Design(none, none, plan.persons))
    named = sample.scheme.indices(list(sample.landmarks))[2]
    pairs = np.array(list(sample.landmarks.values()), int)[named] if len(named) else None
    pairing = find_pairing(own, pairs)
    images, valid = pairing.offsets(own)
    # The mean of shapes of one size is a little smaller than they are.
    growth = own.sizes.mean() / rms_radius(own.mean, own.weights) if own.scaling else 1
    growth = growth if own.bodies is None else 1
    points, images = growth * own.mean + own.offsets, growth * pairing.image + images
    both = ShapeSample(
        np.concatenate([points, images]),
        valid=np.concatenate([valid, valid]),
        weights=sample.weights,
        cells=sample.cells,
        parts=sample.parts,
        structures=sample.structures,
        align=sample.align,
    )
    shapes = Aligned(both, scaling=own.scaling)
    shapes.turn = Similarity.fit(shapes.mean, sample.points[0], sample.weights).rotation.T
    if shapes.cells:  # Closest places show no asymmetry along the shape.
        length, shapes = shapes.length, shapes.holding(shapes.heights)
        shapes.length = length
    # A scan that the run mirrored, though it has no side, is its own mirror image here.
    sided = len(set(plan.labels(_SIDE).values())) > 1
    real = np.array([sided or key not in sample.mirrored for key in plan.ids])
    sides = np.concatenate([real, ~real])[:, None].astype(float)
    design = Design(sides, sides[:, :0], np.tile(plan.persons, 2), "within")
    facts: dict[str, Any] = {"misfit": pairing.misfit}
    facts |= {"normal": (pairing.mirror.normal @ own.turn).tolist()}
    facts |= {"acquisition": {}, "notes": notes}
    if pairs is None and own.cells is None:
        names, order = sample.point_names, enumerate(pairing.partners.indices)
        facts["pairs"] = [[names[one], names[other]] for one, other in order if one < other]
    blocks = np.tile(np.arange(len(plan.ids)), 2)
    return _Halves(prepared, shapes, design, blocks, "this side - the other", facts, pairing)


def _without_found(prepared: Prepared) -> Prepared:
    """Found landmarks repeat the examples' asymmetry, which would pass for the cohort's."""
    if (radii := prepared.response.sample.fields.get("radius90")) is None:
        return prepared
    found = (radii.values[prepared.rows] > 0).any(axis=1)
    if found.any() and len(set(prepared.plan.persons[~found])) < _FEWEST:
        raise ShapeCorrespondenceError(
            "Found landmarks take on the asymmetry of the examples, so this takes "
            f"{_FEWEST} people or more on whom you placed every landmark. Place them, or "
            "analyse the points."
        )
    reason = "its found landmarks take on the asymmetry of the examples"
    return prepared.without(np.array(prepared.plan.ids)[found].tolist(), reason)


def _person_maps(
    shapes: Aligned, persons: Array, sides: Array, names: Sequence[str]
) -> dict[str, Array]:
    """Each person's difference between the sides, and its standard deviation between people."""
    values = shapes.offsets if shapes.of_vectors else shapes.heights[..., None]
    size, axes = values.shape[1:]
    own = Sides(values.reshape(len(values), -1), shapes.valid.repeat(axes, 1), persons, sides)
    both = np.where(own.both[:, ::axes], 1, np.nan)
    each = norms(own.differences.reshape(-1, size, axes)) if shapes.of_vectors else own.differences
    squares = (own.fluctuating**2).sum(axis=0).reshape(size, axes).sum(axis=1)
    others = own.both[:, ::axes].sum(axis=0) - 1
    maps = {"fluctuating": np.sqrt(squares / np.where(others > 0, others, np.nan))}
    rows = (each * both).astype(np.float32)
    return maps | {f"person: {name}": row for name, row in zip(names, rows, strict=True)}


def _sentences(facts: dict[str, Any]) -> list[str]:
    what = f"between each person's sides ({facts['contrasts'][0]})"
    pairing = []
    if facts["symmetry"] == "object":
        what = "between each scan and its mirror image"
        if "pairs" in facts:
            pairs = "; ".join(map(" with ".join, facts["pairs"]))
            pairing = [f"The landmarks were paired by their places: {pairs}. The rest are midline."]
        elif facts["kind"] != "landmarks":
            pairing = [
                "Each point was paired with the nearest place on the other side of the mean, which "
                f"lies {facts['misfit']:.1%} of its radius from its own mirror image. Asymmetry is "
                "measured along the normals, and counts as a finding only as far as it exceeds "
                "the error of the mesh's flat cells."
            ]
    error = "No side was scanned twice, so that includes the error of measurement."
    if (size := facts["measurement_error"]) is not None:
        error = (
            f"The error of measurement, {amount(size, facts)} between repeated scans and their "
            "mean, is taken out of that. If those scans are separate visits, add a column 'visit' "
            "that says so."
        )
    directional, fluctuating = (amount(facts[x], facts) for x in ("directional", "fluctuating"))
    return [
        f"{facts['title']}, {what}.",
        f"Directional asymmetry, the mean difference between the sides, is {directional} RMS "
        f"(p = {facts['p']:.3g}).",
        *map_sentences(facts),
        f"Fluctuating asymmetry, each person's departure from it, is {fluctuating} RMS. {error}",
        *map(term_sentence, facts["terms"]),
        *pairing,
        squares_sentence(facts),
        *acquisition_sentences(facts["acquisition"]),
        *subject_sentences(facts),
    ]
