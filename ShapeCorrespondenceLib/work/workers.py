"""Running a step for every subject: on threads or a cluster, remembering what is done."""

from __future__ import annotations

import hashlib
import logging
import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory
from typing import Any, Self, TypedDict, TypeVar, Unpack
from zipfile import is_zipfile

import scipy.linalg  # noqa: F401  (loads scipy's own BLAS, so that it is limited too)
from threadpoolctl import threadpool_limits

from ..errors import Cancelled, ShapeCorrespondenceError
from . import archive
from .archive import Lazy, fingerprint

K = TypeVar("K")
T = TypeVar("T")
Progress = Callable[[str, int, int], None]
"""Called with the stage's name, the items done and the items in all."""

_HEARTBEAT = 0.2  # Seconds between chances to cancel while steps run.
_log = logging.getLogger(__name__)


class JobOptions(TypedDict, total=False):
    """How a job runs. None of these changes its result."""

    jobs: int | None
    """Threads; by default one for each core."""
    scheduler: str | None
    """The address of a Dask scheduler whose workers see the same files."""
    progress: Progress | None
    """Called several times a second. It may raise `Cancelled` to stop the job."""


class Workers:
    """Runs the steps of one job. Use it as a context manager.

    A step is a module-level function of storable arguments (see `Record`) with a storable result,
    and it must give the same result for the same arguments. `Lazy` arguments arrive loaded. With a
    `cache` folder, a step whose arguments have not changed is not computed again, so pass a step
    only what it depends on. Steps share their arguments across threads and must not alter them.
    """

    def __init__(
        self,
        *,
        jobs: int | None = None,
        scheduler: str | None = None,
        cache: Path | None = None,
        progress: Progress | None = None,
    ) -> None:
        if jobs is not None and jobs < 1:
            raise ShapeCorrespondenceError(f"The number of jobs is {jobs}. Give 1 or more.")
        self.failures: dict[str, str] = {}
        """Why each subject dropped out, by ID."""
        self._jobs, self._scheduler = jobs or _usable_cores(), scheduler
        self._cache = cache and cache.resolve()
        self._progress = progress
        self._used: set[str] = set()
        self._resources = ExitStack()

    def __enter__(self) -> Self:
        # The order of a threaded BLAS sum, and so its rounding, depends on the thread count.
        with ExitStack() as resources:
            resources.enter_context(threadpool_limits(1))
            pool = _cluster(self._scheduler) if self._scheduler else _threads(self._jobs)
            self._executor = resources.enter_context(pool)
            self._resources = resources.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def report(self, stage: str, done: int = 0, total: int = 1) -> None:
        """Tell the user how far the job is, and raise `Cancelled` if they have stopped it."""
        if self._progress:
            self._progress(stage, done, total)

    def map(
        self,
        stage: str,
        step: Callable[..., T],
        items: Mapping[K, tuple[Any, ...]],
        *shared: Any,
        strict: bool = False,
    ) -> dict[K, Lazy[T]]:
        """`step(*arguments, *shared)` for each item, in the items' order.

        Items are keyed by subject ID. One whose step raises is left out and noted in `failures`.
        With `strict`, keys may be anything and an error ends the job.
        """
        common = self._signature(step, shared)
        results: dict[K, Lazy[T]] = {}
        running: dict[Future[Any], tuple[K, str]] = {}
        finished: SimpleQueue[Future[Any]] = SimpleQueue()
        try:
            for name, arguments in items.items():
                key = fingerprint((common, arguments))
                path = self._path(key)
                if path and is_zipfile(path):
                    results[name] = Lazy(key, partial(archive.read, path))
                else:
                    task = partial(_compute, step, arguments + shared, path, bool(self._scheduler))
                    future = self._executor.submit(task)
                    running[future] = name, key
                    future.add_done_callback(finished.put)
            while running:
                self.report(stage, len(items) - len(running), len(items))
                try:
                    future = finished.get(timeout=_HEARTBEAT)
                except Empty:
                    continue
                name, key = running.pop(future)
                try:
                    results[name] = Lazy(key, future.result())
                except Exception as error:
                    # A full disk is nobody's fault in particular, and must stop the job.
                    if strict or isinstance(error, OSError | MemoryError | Cancelled):
                        raise
                    self.failures.setdefault(str(name), _explain(stage, error))
        finally:
            for future in running:
                future.cancel()
        self.report(stage, len(items), len(items))
        return {name: results[name] for name in items if name in results}

    def once(self, stage: str, step: Callable[..., T], *arguments: Any) -> T:
        """One remembered step for the whole cohort, run in this thread."""
        self.report(stage)
        path = self._path(self._signature(step, arguments))
        if path and is_zipfile(path):
            return archive.read(path)
        return _compute(step, arguments, path, remote=False)()

    def forget_unused(self) -> None:
        """Delete the remembered steps that this job did not ask for."""
        for path in self._cache.glob("*") if self._cache else ():
            if path.stem not in self._used:
                path.unlink()

    def _signature(self, step: Callable[..., Any], arguments: tuple[Any, ...]) -> str:
        return fingerprint((_code_version(), step.__module__, step.__qualname__, arguments))

    def _path(self, key: str) -> Path | None:
        """Where a step is remembered. A power cut can leave that file empty or cut short."""
        self._used.add(key)
        return self._cache / f"{key}.npz" if self._cache else None


@contextmanager
def scratch_workers(**options: Unpack[JobOptions]) -> Iterator[Workers]:
    """Workers for a study with no results folder, whose shapes might not all fit in memory."""
    with TemporaryDirectory() as folder, Workers(cache=Path(folder), **options) as work:
        yield work


def _compute(
    step: Callable[..., T], arguments: tuple[Any, ...], path: Path | None, remote: bool
) -> Callable[[], T]:
    if remote:
        threadpool_limits(1)
    value = step(*(item.load() if isinstance(item, Lazy) else item for item in arguments))
    if path is None:
        stored = archive.as_stored(value)
        return lambda: stored
    archive.write(path, value)
    return partial(archive.read, path)


def _explain(stage: str, error: Exception) -> str:
    if isinstance(error, ShapeCorrespondenceError):
        return str(error)
    _log.error("%s failed", stage, exc_info=error)
    return (
        f"{stage} failed unexpectedly ({type(error).__name__}: {error}). "
        "Look at this subject's files; if they are sound, report it as a fault."
    )


@cache
def _code_version() -> str:
    """A hash of the library's source, so that steps done by other code are never reused."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _usable_cores() -> int:
    # A cluster's job is often given fewer cores than its machine has.
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def _threads(jobs: int) -> Iterator[Executor]:
    with ThreadPoolExecutor(jobs) as pool:
        yield pool


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client

        client = Client(address, timeout=10, set_as_default=False)
    except ImportError as error:
        raise ShapeCorrespondenceError(
            "A scheduler needs Dask. Install the package 'distributed' and try again."
        ) from error
    except (OSError, ValueError) as error:
        raise ShapeCorrespondenceError(
            f"No Dask scheduler answers at {address}. Check the address, such as tcp://host:8786."
        ) from error
    with client:
        yield client.get_executor(pure=False)
