"""Whether a test's conclusion rests on leaving out a subject who is merely unusual."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ...core.catalogue import CATALOGUE
from ...errors import ShapeCorrespondenceError
from ...stats.description import LEVEL, Facts
from ...wording import some_of
from ..results import Results

_MOST_SINGLY = 3  # Each one costs a whole test.


def standing_alone(results: Results) -> list[str]:
    """The subjects that are flagged for being unlike all others, and for nothing else."""
    flagged = results.subjects["issues"][results.subjects["status"] == "check"]
    notes = {code for code, message in CATALOGUE.items() if message.severity == "note"}
    return sorted(id for id, x in flagged.items() if set(x.split()) - notes == {"stands_alone"})


def with_outliers(
    summary: Facts, alone: Sequence[str], keeping: Callable[[Sequence[str]], Facts]
) -> Facts:
    """A summary's "if_kept" and "notes". `keeping` gives the summary with some more subjects."""
    sets = [[id] for id in alone] if len(alone) <= _MOST_SINGLY else []
    if len(alone) > 1:
        sets.append(list(alone))
    before, outcomes, notes = _conclusions(summary), [], list(summary["notes"])
    for ids in sets if before else ():
        verb = "is" if len(ids) == 1 else "are"
        start = f"Keeping {some_of(ids)}, which {verb} flagged only as unlike the other subjects,"
        try:
            other = keeping(ids)
        except ShapeCorrespondenceError as error:
            outcomes.append({"subjects": ids, "changes": True})
            notes.append(f"{start} would make this analysis impossible. {error}")
            continue
        if other["n"] == summary["n"]:  # They lack a value that the analysis needs.
            continue
        after = _conclusions(other)
        changed = [name for name in before if name in after and before[name][0] != after[name][0]]
        figures = "; ".join(after[name][1] for name in changed or after)
        outcomes.append({"subjects": ids, "changes": bool(changed)})
        would = "would" if changed else "would not"
        notes.append(f"{start} {would} change the conclusion ({figures}).")
    return {"if_kept": outcomes, "notes": notes}


def _conclusions(summary: Facts) -> dict[str, tuple[bool, str]]:
    """For each question that an analysis answers, whether it is a finding, and its figure."""
    rows = summary.get("terms") or ([summary] if "p" in summary else [])
    found = {x["term"]: (x["p"] <= LEVEL, f"p = {x['p']:.3g} for {x['term']}") for x in rows}
    if summary["mapped"] and "significant_points" in summary:
        count = summary["significant_points"]
        found[""] = count > 0, f"{count:,} of {summary['points']:,} points significant"
    return found
