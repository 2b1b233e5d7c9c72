"""Names and numbers as people type them."""

import unicodedata
from functools import lru_cache
from math import nan

BLANKS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "missing", "?", "-", "."})
"""How people write that a value is missing, in lower case."""

# With the wide signs of East Asian keyboards.
_SIGNS = str.maketrans(",_\N{MINUS SIGN}\uff0e\uff0c\uff0d", ".x-..-")


def composed(text: str) -> str:
    """Text with accents joined to their letters, as typed. macOS stores names with them apart."""
    return unicodedata.normalize("NFC", text)


@lru_cache(maxsize=2**15)
def name_key(name: str) -> str:
    """A name without regard to letter case and stray spaces."""
    return " ".join(composed(name).casefold().split())


def number(cell: str) -> float | None:
    """A cell's value with either decimal mark: NaN if it is marked missing, None if it is text."""
    if cell.lower() in BLANKS:
        return nan
    try:
        # Python would read the name 1_2 as twelve.
        return float(
            cell.replace(",", ".").replace("_", "x") if cell.isascii() else cell.translate(_SIGNS)
        )
    except ValueError:
        return None
