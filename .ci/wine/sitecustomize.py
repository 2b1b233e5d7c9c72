"""Fills the gaps of Wine 8, in every Python that .ci/windows starts."""

import _winapi
import os

# Wine takes TEMP from its registry, and reads TMPDIR as a Linux path.
os.environ["TEMP"] = os.environ["TMP"] = os.environ["SHAPECORR_WINE_TEMP"]

del _winapi.CopyFile2  # Not implemented. shutil does without it.
