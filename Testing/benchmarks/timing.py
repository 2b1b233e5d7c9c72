"""Timing whole commands, each in a process of its own. Needs Linux, for pinning to cores."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    output: str


def measure(*command, cores=1):
    """Wall time and peak memory of a Python command that may use only `cores` cores."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *map(str, command)],
            stdout=log,
            stderr=log,
            env=os.environ | ONE_THREAD,
            preexec_fn=lambda: os.sched_setaffinity(0, allowed),
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read()
    if process.returncode:
        raise SystemExit(f"{command} ended with {process.returncode}:\n{output[-2000:]}")
    return Cost(seconds, usage.ru_maxrss / 1024, output)


def shapecorr(*arguments, cores=1):
    return measure("-m", "ShapeCorrespondenceLib", *arguments, cores=cores)
