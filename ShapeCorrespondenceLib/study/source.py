"""Keeping a run's covariates in step with the study that it came from."""

from pathlib import Path

from ..errors import ShapeCorrespondenceError
from ..work.atomic import replacing
from .manifest import PRIVATE
from .results import Results
from .study import Study

# Not in run.json, which is shared: a path can name a person or a project.
_POINTER = Path(PRIVATE, "study.txt")


def remember_study(folder: Path, study: Study) -> None:
    with replacing(folder / _POINTER) as draft:
        draft.write_text(str(study.path.resolve()), encoding="utf-8")


def changed_covariates(results: Results) -> dict[str, dict[str, str]] | None:
    """The study's covariates, if it is still in its place and they were edited after the run."""
    pointer = results.folder / _POINTER
    path = Path(pointer.read_text(encoding="utf-8")) if pointer.is_file() else None
    if path is None or not path.exists():
        return None
    try:
        study = Study(path)
    except ShapeCorrespondenceError:
        return None
    stored = results.covariates.to_dict("index")
    if not set(stored) <= set(study.ids):
        return None
    current = {name: study.covariates.get(name, {}) for name in stored}
    same = all(_filled(current[name]) == _filled(stored[name]) for name in stored)
    return None if same else current


def _filled(row: dict[str, str]) -> dict[str, str]:
    return {column: text for column, text in row.items() if text}
