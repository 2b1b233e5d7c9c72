"""What the estimators that fit shapes share."""

from __future__ import annotations

import warnings
from contextlib import AbstractContextManager

from ..core.estimator import Estimator
from ..errors import DoubtfulSubject
from ..settings import Settings
from ..study.writing.verdicts import Verdict
from ..work.workers import Progress, Workers, scratch_workers


class ShapeEstimator(Estimator):
    """`settings` can change a result. The other arguments say how a job runs, as for `run`."""

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        jobs: int | None = None,
        processes: bool | None = None,
        scheduler: str | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.settings = settings
        self.jobs = jobs
        self.processes = processes
        self.scheduler = scheduler
        self.progress = progress

    def _workers(self) -> AbstractContextManager[Workers]:
        return scratch_workers(
            jobs=self.jobs,
            processes=self.processes,
            scheduler=self.scheduler,
            progress=self.progress,
        )

    def _record(self, verdicts: list[Verdict]) -> None:
        self.verdicts_ = verdicts
        for verdict in verdicts:
            if verdict.status != "ok":
                warnings.warn(verdict.message, DoubtfulSubject, stacklevel=3)
