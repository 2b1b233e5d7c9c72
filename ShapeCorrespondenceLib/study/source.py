"""Keeping a run in step with the table of the study that it came from."""

from pathlib import Path

from ..errors import ShapeCorrespondenceError
from ..work.atomic import replacing
from .manifest import PRIVATE
from .pairing import some_of
from .results import Results
from .study import Study

# Not in run.json, which is shared: a path can name a person or a project.
_POINTER = Path(PRIVATE, "study.txt")


def remember_study(folder: Path, study: Study) -> None:
    with replacing(folder / _POINTER) as draft:
        draft.write_text(f"{folder.resolve()}\n{study.path}", encoding="utf-8")


def changed_covariates(results: Results) -> dict[str, dict[str, str]] | None:
    """The study's covariates, if they were edited after the run.

    An edit to `include` is refused, since the model would have to change with it.
    """
    study = _source(results)
    stored = results.covariates.to_dict("index")
    if study is None or not set(stored) <= set(study.ids):
        return None
    entries = [entry for entry in study.entries if entry.id in stored]
    if changed := [one.id for one in entries if _standing_changed(one.id, one.include, results)]:
        raise ShapeCorrespondenceError(
            f"The study's 'include' has changed for {some_of(changed)} since this run. "
            "Run again first: only what the change affects is recomputed."
        )
    current = {entry.id: entry.covariates for entry in entries}
    return None if current == stored else current


def _source(results: Results) -> Study | None:
    """The run's study, unless either has moved: a copy of the results stands on its own."""
    pointer = results.folder / _POINTER
    if not pointer.is_file():
        return None
    folder, study = map(Path, pointer.read_text(encoding="utf-8").split("\n", 1))
    return Study(study) if folder == results.folder.resolve() and study.exists() else None


def _standing_changed(subject: str, include: bool | None, results: Results) -> bool:
    standing = results.left_out.get(subject, "ok")
    if standing == "ok":
        return include is False or (not include and subject in results.info["accepted"])
    return include is not False if standing == "excluded" else standing == "check" and bool(include)
