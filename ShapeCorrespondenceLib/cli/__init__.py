"""The `shapecorr` command."""

import os


def main() -> None:
    # Steps run on one BLAS thread each, and starting idle ones slows every command.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from .commands import app

    app(prog_name="shapecorr")
