"""Installing missing Python packages, after asking."""

import importlib
import tempfile
from pathlib import Path
from subprocess import CalledProcessError

import slicer

from .. import requirements
from ..translation import _


def ensurePackages() -> bool:
    """Offer to install what is missing, and say whether everything is then there.

    Slicer 5.10 has no `slicer.packaging` to do this.
    """
    missing = requirements.missing()
    if not missing:
        return True
    question = _(
        "Shape Correspondence needs these Python packages:\n\n{packages}\n\n"
        "Download them and install them into Slicer? This takes a few minutes, once."
    ).format(packages=", ".join(missing))
    # A test must not change the application that it runs in.
    if slicer.app.testingEnabled() or not slicer.util.confirmOkCancelDisplay(question):
        return False
    with tempfile.TemporaryDirectory() as folder:
        constraints = Path(folder, "constraints.txt")
        constraints.write_text("\n".join(requirements.constraints()), encoding="utf-8")
        try:
            with slicer.util.WaitCursor():
                slicer.util.pip_install(["--only-binary=:all:", "-c", str(constraints), *missing])
        except CalledProcessError:
            slicer.util.errorDisplay(
                _(
                    "The packages could not be installed. Check the network connection and that "
                    "you may write to Slicer's folder, then try again. The Python console has "
                    "pip's log."
                )
            )
    importlib.invalidate_caches()
    return not requirements.missing()
