"""The `shapecorr` command."""

import atexit
import gc
import io
import os
import sys


def main() -> None:
    # Steps run on one BLAS thread each, and starting idle ones slows every command.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # An ID may have letters that a Windows pipe's code page lacks.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Spare the start and the exit from searching all the libraries' objects for cycles.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    from .commands import app

    app(prog_name="shapecorr")
