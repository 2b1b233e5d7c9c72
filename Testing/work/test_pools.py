import os
import subprocess
import sys

import psutil

from ShapeCorrespondenceLib.work.pools import pool_for
from Testing.helpers import ROOT

BUSY_JOB = """
import os, time
from ShapeCorrespondenceLib.work.pools import pool_for

def work():
    print(os.getpid(), flush=True)
    time.sleep(600)

with pool_for(2, None, processes=True) as pool:
    pool.submit(work).result()
"""


def test_a_busy_worker_ends_when_its_job_is_killed():
    with subprocess.Popen(
        [sys.executable, "-c", BUSY_JOB], stdout=subprocess.PIPE, cwd=ROOT
    ) as job:
        worker = psutil.Process(int(job.stdout.readline()))
        job.kill()
    try:
        worker.wait(timeout=30)
    except psutil.TimeoutExpired:
        status = worker.status()
        worker.kill()
        assert status == psutil.STATUS_ZOMBIE  # In a container, nothing may collect orphans.


def test_workers_start_with_accelerate_on_one_thread(monkeypatch):
    monkeypatch.setenv("VECLIB_MAXIMUM_THREADS", "8")
    with pool_for(2, None, processes=True) as pool:
        assert pool.submit(os.getenv, "VECLIB_MAXIMUM_THREADS").result() == "1"
