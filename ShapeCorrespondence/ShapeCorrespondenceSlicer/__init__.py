"""What the four Slicer modules share. Nothing here is imported until a module is opened."""

import sys
from pathlib import Path

RESOURCES = Path(__file__).parents[1] / "Resources"

# Installed, the library lies beside this package. In a checkout it lies one folder further up,
# which Slicer does not search.
_CHECKOUT = Path(__file__).parents[2]
if (_CHECKOUT / "ShapeCorrespondenceLib").is_dir() and str(_CHECKOUT) not in sys.path:
    sys.path.insert(0, str(_CHECKOUT))

_HOME = _CHECKOUT if (_CHECKOUT / "ShapeCorrespondenceLib").is_dir() else RESOURCES.parent
MANUAL = _HOME.resolve() / "docs" / "slicer.md"
