"""What the methods say of the stored analyses. What several share is said once."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from ..figures.cohort import who_of
from ..figures.effects import listed
from ..stats.analysis import Analysis
from ..stats.description import ACQUISITION, Facts, basis_of

_EXCHANGED = {
    "within blocks": ", comparing scans within each {block}",
    "whole blocks": ", after averaging each {block}'s scans",
    "mixed": ", by generalised least squares with an exchangeable correlation within each {block}",
}
_RESAMPLING = {
    "permutation": "P-values came from {draws} permutations of the residuals of the reduced model "
    "(Freedman and Lane, 1983).",
    "wild bootstrap": "We did not assume equal variances: p-values came from {draws} draws of a "
    "wild bootstrap, which flips the sign of each person's residuals from the reduced model "
    "(Cameron et al., 2008), with cluster-robust variances (Bell and McCaffrey, 2002).",
}


def describe_analyses(analyses: Sequence[Analysis]) -> list[str]:
    """The sentences of one paragraph."""
    everything = [analysis.summary for analysis in analyses]
    sentences = []
    if effects := [_effect(facts) for facts in everything if facts["analysis"] == "test"]:
        *first, last = effects
        each = f"{'; '.join(first)}; and {last}" if first else last
        sentences.append(f"We used linear models to test the effect {each}.")
    sentences += [x for facts in everything for x in _OWN[facts["analysis"]](facts)]
    for method, sentence in _RESAMPLING.items():
        if counts := {x["permutations"] for x in everything if x.get("method") == method}:
            sentences.append(sentence.format(draws=" or ".join(f"{x:,}" for x in sorted(counts))))
    if mapped := [x for x in everything if x["analysis"] in ("test", "symmetry") and x["mapped"]]:
        sentences += [
            *map(_mapping, mapped),
            "The maps' p-values were corrected for the family-wise error by the maximum statistic "
            "(Nichols and Holmes, 2002), and for the false discovery rate (Benjamini and "
            "Hochberg, 1995).",
        ]
    tables = {name for analysis in analyses for name in analysis.tables()}
    sentences += [sentence for name, sentence in _TABLES.items() if name in tables]
    return list(dict.fromkeys(sentences))


def _effect(facts: Facts) -> str:
    others = [_words(x) for x in facts["formula"].split(" + ") if x != facts["term"]]
    adjusted = f", adjusted for {listed(others)}" if others else ""
    exchanged = _EXCHANGED.get(facts["exchanged"], "").format(block=facts["block"])
    return f"of {_words(facts['term'])} on {_data(facts)}{adjusted}{exchanged} ({who_of(facts)})"


def _test(facts: Facts) -> Iterator[str]:
    term = _words(facts["term"])
    yield from _acquisition(term, facts["acquisition"])
    if facts["realigned"]:
        yield (
            f"As a first pass showed a local effect of {term}, we mapped it after aligning the "
            "shapes again on the part that did not change."
        )
    if rates := facts["rates"]:
        yield f"Each person's rate of change was their least-squares slope on {rates['column']}."


def _anova(facts: Facts) -> Iterator[str]:
    terms = listed(map(_words, facts["formula"].split(" + ")))
    method = "An ANOVA" if facts["of_values"] else "A Procrustes ANOVA (Goodall, 1991)"
    yield (
        f"{method} of {who_of(facts)} divided the variation in {_data(facts)} among {terms}, with "
        "each term adjusted for all others that do not contain it."
    )
    for term, factors in facts["acquisition"].items():
        yield from _acquisition(_words(term), factors)


def _classification(facts: Facts) -> Iterator[str]:
    rule = basis_of(facts)
    held = "leaving out each person in turn"
    if facts["folds"] < facts["people"]:
        held = f"cross-validation over people in {facts['folds']} folds"
    adjusted = f", and {facts['adjusted_for']} regressed out," if facts["adjusted_for"] else ""
    yield (
        f"We predicted {facts['by']} from {_data(facts)} ({who_of(facts)}) by linear discriminant "
        f"analysis with equal priors and {rule}. Its accuracy was estimated by {held}, with the "
        f"rule learned anew{adjusted} within each fold."
    )
    yield from _acquisition(facts["by"], facts["acquisition"])


def _symmetry(facts: Facts) -> Iterator[str]:
    what = "between each person's two sides"
    if facts["symmetry"] == "object":
        what = "between each scan and its mirror image"
    error = "With no repeated scans, fluctuating asymmetry includes the error of measurement."
    if facts["measurement_error"] is not None:
        error = "The error of measurement was estimated from repeated scans."
    yield (
        f"We divided the differences in {_data(facts)} {what} ({who_of(facts)}) into directional "
        "and fluctuating asymmetry, by an ANOVA of person and side (Klingenberg et al., 2002). "
        f"{error}"
    )
    yield from _acquisition("side", facts["acquisition"])


def _mapping(facts: Facts) -> str:
    scales = ", both as it was and after smoothing and band-pass filtering at up to four scales"
    if facts["of_values"]:
        return f"We tested {facts['on']} over the whole shape, and at each point{scales}."
    if facts.get("kind") == "landmarks":
        return "We tested all landmarks together, and each one for a movement in any direction."
    if facts.get("method") == "permutation":
        scales = ""
    return (
        "We tested all coordinates together, and at each point the displacement along the normal"
        f"{scales}."
    )


def _acquisition(term: str, factors: dict[str, str]) -> Iterator[str]:
    for name, done in factors.items():
        adjusted = "not adjusted" if done == "ignored" else "adjusted"
        yield f"The test of {term} was {adjusted} for {ACQUISITION[name]}, with which it went."


def _data(facts: Facts) -> str:
    return facts.get("data") or facts["space"].replace("-", " ")


def _words(term: str) -> str:
    names = term.replace("centroid_size", "centroid size").split(":")
    return names[0] if len(names) == 1 else f"the interaction of {listed(names)}"


_OWN: dict[str, Callable[[Facts], Iterator[str]]] = {
    "test": _test,
    "anova": _anova,
    "classification": _classification,
    "symmetry": _symmetry,
}
_TABLES = {
    "pairwise": "Pairs of groups were compared by the distance between their fitted means, with "
    "the p-values adjusted for the number of pairs (Holm, 1979).",
    "disparity": "A group's disparity was its mean squared residual from the model.",
    "allometry": "Allometry was plotted as the regression score against centroid size (Drake and "
    "Klingenberg, 2008).",
}
