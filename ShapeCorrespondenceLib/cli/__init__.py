"""The `shapecorr` command."""

import atexit
import gc
import io
import os
import sys

from ..work.pools import ONE_BLAS_THREAD


def main() -> None:
    # Steps run on one BLAS thread each, and starting idle ones slows every command.
    os.environ.update(ONE_BLAS_THREAD)
    # An ID may have letters that a Windows pipe's code page lacks.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Spare the start and the exit from searching all the libraries' objects for cycles.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    from .commands import app

    # On Windows, typer would take "cohort [2]" for a pattern and "~ group" for a home folder.
    app(prog_name="shapecorr", windows_expand_args=False)
