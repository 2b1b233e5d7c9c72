"""What the panels do, for the Python console too: MRML, and no Qt."""

from .correspondence import ContourCorrespondenceLogic
from .explorer import ShapeModelExplorerLogic
from .study import SceneStudy
from .surfaces import SurfaceCorrespondenceLogic
from .training import LandmarkTrainingLogic

__all__ = [
    "ContourCorrespondenceLogic",
    "LandmarkTrainingLogic",
    "SceneStudy",
    "ShapeModelExplorerLogic",
    "SurfaceCorrespondenceLogic",
]
