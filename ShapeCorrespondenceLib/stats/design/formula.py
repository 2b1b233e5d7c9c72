"""Reading a model formula without ever running it.

formulaic evaluates what it parses as Python, so it sees only placeholders and operators.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import combinations

from ...core.text import composed, name_key
from ...errors import ShapeCorrespondenceError
from .covariates import find_name

Term = tuple[str, ...]
"""The columns of a main effect or an interaction."""

# Each * can double the number of terms; these keep a slip of the keyboard from taking minutes.
_MOST_CROSSINGS, _MOST_PARTS, _HIGHEST_ORDER = 8, 200, 6
# How statsmodels and R say that a column holds categories.
_CAST = re.compile(r"(?<![^\s+*:(~])(?:C|factor|as\.factor)\(([^()]+)\)")
_LOG = re.compile(r"(?<![^\s+*:(~])(?:log|ln)\s*\(\s*(`[^`]+`|[^()]+)\s*\)", re.IGNORECASE)
_ADVICE = 'Write column names joined by + * : and brackets, such as "group * sex + log(age)".'


def without_calls(text: str, columns: Collection[str]) -> tuple[str, list[str], dict[str, str]]:
    """A formula in which C(site) and factor(site) are plain columns, and log(age) is a new one.

    Also gives the columns so marked as categories, and the column that each logarithm is of.
    """
    known, categorical, logs = set(map(name_key, columns)), [], {}

    def category(call: re.Match[str]) -> str:
        if name_key(call[0]) in known:
            return call[0]
        categorical.append(call[1].strip("` "))
        return f"`{categorical[-1]}`"

    def logarithm(call: re.Match[str]) -> str:
        if name_key(call[0]) in known:
            return call[0]
        column = find_name(call[1].strip("` "), columns)
        logs[f"log({column})"] = column
        return f"`log({column})`"

    return _LOG.sub(logarithm, _CAST.sub(category, text)), categorical, logs


def parse_formula(text: str, columns: Collection[str]) -> list[Term]:
    """The terms of a formula, with each column spelt as in `columns`."""
    from formulaic import Formula
    from formulaic.errors import FormulaicError

    names: list[str] = []
    parts = []
    for part, is_name in _tokens(text, columns):
        if is_name and part not in names:
            names.append(part)
        parts.append(f"v{names.index(part)}" if is_name else part)
    safe = " ".join(parts)
    if safe.count("*") > _MOST_CROSSINGS or safe.count(":") > 2 * _MOST_CROSSINGS:
        raise _refusal(text, "it has too many interactions")
    if re.search(r"[\d)] [v(]|\* \*|\bv(\d+) [:*] v\1\b", safe):
        raise _refusal(text, "an operator is missing, or a column is raised to a power")
    try:
        terms = [[str(factor) for factor in term.factors] for term in Formula(safe)]
    except FormulaicError as error:
        raise _refusal(text, "its operators or brackets are out of place") from error
    found = [tuple(names[int(name[1:])] for name in term) for term in terms if term != ["1"]]
    if not found or max(map(len, found)) > _HIGHEST_ORDER:
        raise _refusal(text, "it has too many interactions" if found else "it names no column")
    return found


def with_lower_terms(terms: Collection[Term]) -> list[Term]:
    """The terms and all that their interactions are made of, lowest order first."""
    parts = (part for term in terms for n in range(len(term)) for part in combinations(term, n + 1))
    return sorted({frozenset(part): part for part in parts}.values(), key=len)


def find_term(text: str, terms: Collection[Term], columns: Collection[str]) -> Term:
    """The one of `terms` that `text` names. "a * b" means the interaction."""
    named = parse_formula(text, columns)
    wanted = {column for term in named for column in term}
    for term in terms:
        if set(term) == wanted == set(named[-1]):
            return term
    raise ShapeCorrespondenceError(
        f"'{text}' is not a term of the formula. Test one of: {', '.join(map(':'.join, terms))}."
    )


def _tokens(text: str, columns: Collection[str]) -> list[tuple[str, bool]]:
    """Operators and column names, and whether each is a name. A name may hold operators."""
    known = "|".join(map(re.escape, sorted(columns, key=len, reverse=True)))
    pattern = rf"\s*(?:`([^`]+)`|({known})(?=\s*(?:[+*:)]|$))|([+*:()])|([^+*:()]+))"
    # R's habit of writing the response first does no harm.
    right = re.sub(r"^\s*\w*\s*~", "", composed(text)).strip()
    tokens = re.findall(pattern, right, re.IGNORECASE)
    if len(tokens) > _MOST_PARTS:
        raise _refusal(text, "it is too long")
    try:
        return [
            (operator, False)
            if operator
            else (find_name(quoted + bare + other.strip(), columns), True)
            for quoted, bare, operator, other in tokens
        ]
    except ShapeCorrespondenceError as error:
        raise ShapeCorrespondenceError(f"{error} {_ADVICE}") from None


def _refusal(text: str, cause: str) -> ShapeCorrespondenceError:
    return ShapeCorrespondenceError(f"Cannot use the formula '{text[:200]}': {cause}. {_ADVICE}")
