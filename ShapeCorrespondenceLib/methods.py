"""The strategy that a study's settings ask for."""

from __future__ import annotations

from dataclasses import replace

from .core.issues import Issue
from .correspondence.contour.method import Joint
from .correspondence.method import Method
from .correspondence.surface.method import Fitted
from .errors import ShapeCorrespondenceError
from .papers.paulsen_hilger import Mrf, Projection, RestoredFit
from .papers.ward_hamarneh import Guided, Mdl
from .settings import Restoration, Settings


def method_for(kind: str, settings: Settings) -> Method:
    """The method for a study whose shapes are of `kind`, "contour" or "surface"."""
    if kind == "landmarks":
        raise ShapeCorrespondenceError(Issue.of("shapes_needed"))
    size, restoration = settings.points_for(kind), settings.restoration
    fitted = Fitted(size, settings.groupwise)
    method: Method = {
        "mdl": Mdl(size),
        "guided": Guided(size, settings.classifier),
        "joint": Joint(size),
        "projection": Projection(size),
        "mrf": Mrf(size, restoration=restoration),
        "fitted": fitted
        if restoration == Restoration()
        else RestoredFit(size, settings.groupwise, restoration),
    }[settings.method_for(kind)]
    if isinstance(method, Fitted):
        method = replace(method, adaptive=settings.points is None)
    return replace(method, region=settings.region)
