"""What the methods paragraph says of landmarks that are themselves the data."""

from __future__ import annotations

from ..study.results import Results
from ..wording import counted


def describe_preparation(results: Results) -> list[str]:
    """How missing landmarks were estimated, and how semilandmarks were slid."""
    table, scheme, sentences = results.landmark_table, results.scheme, []
    table = table[table["id"].isin(results.ids)]
    if len(missing := table[table["origin"].isin(("estimated", ""))]):
        sentences.append(
            f"We estimated {counted(len(missing), 'missing landmark')}, on "
            f"{counted(missing['id'].nunique(), 'subject')}, by a thin-plate spline from the mean "
            "shape (Gunz et al., 2009)."
        )
    kinds = (("curves", scheme.curves), ("surfaces", scheme.surfaces))
    if sliding := [f"{counted(len(rows), 'semilandmark')} on {on}" for on, rows in kinds if rows]:
        sentences.append(
            f"We slid {' and '.join(sliding)} along their tangents, to minimise the bending energy "
            "from the mean shape (Gunz et al., 2005)."
        )
    return sentences
