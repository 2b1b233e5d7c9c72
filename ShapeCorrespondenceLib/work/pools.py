"""Where steps run: on threads, on processes, or on a Dask cluster."""

import os
import signal
import time
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from threading import Thread

from ..errors import ShapeCorrespondenceError

# Each process holds its own copy of the libraries, and more would mostly wait.
_MOST_JOBS = 8
_IDLE = 60  # Seconds after which a worker with nothing to do ends.


def pool_for(
    jobs: int | None, scheduler: str | None, processes: bool
) -> AbstractContextManager[Executor]:
    if jobs is not None and jobs < 1:
        raise ShapeCorrespondenceError(f"The number of jobs is {jobs}. Give 1 or more.")
    if scheduler:
        return _cluster(scheduler)
    jobs = jobs or min(_usable_cores(), _MOST_JOBS)
    return _processes(jobs) if processes and jobs > 1 else ThreadPoolExecutor(jobs)


def _usable_cores() -> int:
    # A cluster's job is often given fewer cores than its machine has.
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _processes(jobs: int) -> Executor:
    # Unlike the standard pool, this one never imports the user's script again.
    from loky import ProcessPoolExecutor

    return ProcessPoolExecutor(jobs, timeout=_IDLE, initializer=_serve, initargs=(os.getpid(),))


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the job's own process, and end with that process if it is killed."""

    def watch() -> None:
        while os.getppid() == first:
            time.sleep(0.1)
        os._exit(1)

    # On Windows the parent may be a launcher, and its number outlives it.
    first = parent if os.name == "posix" else os.getppid()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=watch, daemon=True).start()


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
