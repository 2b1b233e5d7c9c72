"""Rows and numbers from delimited text, as people and spreadsheets save it."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from ..core.text import number
from ..damage import Unreadable, decoding
from ..limits import limited_rows

Rows = dict[int, list[str]]
"""The cells of each row that has any, by line number."""

# The comma comes last, as it is also the decimal mark of files that use the others.
_SEPARATORS = "\t;|,"
_SAMPLE_ROWS = 50
_THOUSANDS = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?"),
}


def find_separator(text: str) -> str | None:
    """The separator that splits the most rows into the same number of cells, if most split."""

    def agreement(separator: str) -> int:
        widths = [len(cells) for _, cells in islice(_split(text, separator), _SAMPLE_ROWS)]
        split = Counter(width for width in widths if width > 1)
        return max(split.values()) if 3 * split.total() > len(widths) else 0

    scores = {separator: agreement(separator) for separator in _SEPARATORS if separator in text}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else None


def split_rows(text: str, separator: str, what: str) -> Rows:
    """The rows of a text, one for each of `what` (see `LIMITS`), with each cell stripped.

    A space stands for any run of blanks.
    """
    if separator == " ":
        text = re.sub(r"(?m) +(?=\r|$)", "", re.sub("[\t\xa0]", " ", text))
    return dict(limited_rows(what, _split(text, separator)))


def whole_number(text: str | bytes) -> int:
    """A count, an offset or a label that a file states."""
    text = text.decode("latin-1") if isinstance(text, bytes) else text
    if not re.fullmatch(r"(?a)\s*[-+]?\d{1,18}\s*", text):
        raise Unreadable(f"it has '{text[:40]}' where a whole number belongs")
    return int(text)


def real_number(stated: object) -> float:
    """A coordinate or a size that a file states. One that is marked missing is NaN."""
    text = str(stated)
    if (value := number(text)) is None:
        raise Unreadable(f"it has '{text[:40]}' where a number belongs")
    return value


def with_decimal_points(cells: Sequence[str]) -> dict[str, list[str]]:
    """For each decimal mark with which all the cells are numbers, those numbers as Python's."""
    cells = [
        re.sub(r"(?<=\d)[\s'](?=\d{3}\b)", "", cell).replace("\N{MINUS SIGN}", "-")
        for cell in cells
    ]
    readings = {}
    for decimal, other in (".,", ",."):
        plain = [
            cell.replace(other, "")
            if other in cell and _THOUSANDS[decimal].fullmatch(cell)
            else cell
            for cell in cells
        ]
        if all(cell == "." or (other not in cell and number(cell) is not None) for cell in plain):
            readings[decimal] = [cell.replace(decimal, ".") for cell in plain]
    return readings


def _split(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    with decoding():
        for row in reader:
            if any(cells := list(map(str.strip, row))):
                yield reader.line_num, cells
