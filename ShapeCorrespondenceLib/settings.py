"""The settings that the API, the command line and the panels share."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any

from .errors import ShapeCorrespondenceError

# Each paper's baseline, each paper's method, and ours, which is the default.
METHODS = {"contour": ("mdl", "guided", "joint"), "surface": ("projection", "mrf", "fitted")}
DEFAULT_POINTS = {"contour": 128, "surface": 5000}
POINT_RANGE = {"contour": (16, 4096), "surface": (100, 200_000)}
UPDATES = ("mean", "gaussian", "adaptive", "median")
OPTIMISERS = ("icm", "annealing")
ALIGNMENTS = ("robust", "procrustes")
OUTER = "outer"
"""The region that can be seen from outside."""
SYMMETRIES = ("paired", "object")
SPACES = ("size-and-shape", "shape")
POSE = "pose"
INTENSITY, THICKNESS, GAP = "intensity", "thickness", "gap"
NOT_FIELDS = ("error", "displacement", "projection", "valid", "structure", "points", POSE)
_NOT_STRUCTURES = ("each", "together", POSE)


@dataclass(frozen=True)
class Restoration:
    """The Markov random field of Paulsen and Hilger. Lengths are in mean template edges."""

    p: float = 2.0
    """The norm of the prior on neighbouring displacements, from 1 to 2."""
    update: str = "mean"
    """How a site weighs its neighbours: "mean", "gaussian", "adaptive" or "median"."""
    kernel: float = 1.0
    """The standard deviation of the fixed Gaussian update."""
    alpha: float = 1.0
    """The prior's share of the energy. Below 1, the rest goes to matching normals."""
    q: float = 1.0
    """The exponent of the normal term."""
    optimiser: str = "icm"
    """Iterated conditional modes, "icm"; or "annealing"."""
    sweeps: int | None = None
    """The most sweeps over the mesh. By default the method decides when it has converged."""

    def __post_init__(self) -> None:
        _check_number("p", self.p, 1, 2)
        _check_choice("update", self.update, UPDATES)
        _check_number("kernel", self.kernel, 0.01, 100)
        _check_number("alpha", self.alpha, 0, 1)
        _check_number("q", self.q, 0.01, 100)
        _check_choice("optimiser", self.optimiser, OPTIMISERS)
        if self.sweeps is not None:
            _check_number("sweeps", self.sweeps, 0, 100_000, whole=True)


@dataclass(frozen=True)
class Settings:
    """Everything that can change a result. The defaults suit any cohort."""

    method: str | None = None
    """For contours "mdl", "guided" or "joint"; for surfaces "projection", "mrf" or "fitted".
    The last of each is the default."""
    points: int | None = None
    """Corresponding points a subject. By default 128 on a contour, 5,000 or more on a surface."""
    template: str | None = None
    """The ID of the subject to start from. By default a typical one."""
    segment: str | None = None
    """A segment name, or labels such as "1,2", for subjects that name none themselves."""
    confidence: Mapping[str, float] = field(default_factory=dict)
    """Confidence by landmark name, from 0.01 to 1. It multiplies each point's own."""
    groupwise: bool = True
    """Whether `fitted` refits everyone to the cohort's own mean."""
    space: str = SPACES[0]
    """Whether the model keeps size, "size-and-shape", or scales it away, "shape"."""
    restoration: Restoration = field(default_factory=Restoration)
    """The options of the method "mrf"."""
    classifier: Any = None
    """A scikit-learn classifier for `guided`. A detector that uses one cannot be saved."""
    region: str | None = None
    """The only part to be modelled: the name of a closed curve, or "outer" for what is visible."""
    semilandmarks: int = 20
    """How many evenly spaced points each curve gives."""
    structures: Mapping[str, str] = field(default_factory=dict)
    """The segment or labels of each structure, by name. Among folders of shapes, those to use."""
    align: str | None = None
    """How structures are superimposed: "each" alone (the default), "together", or on one named."""
    fields: Sequence[str] = ()
    """The values to take at every point: "intensity", "thickness", "gap" or a mesh's own array."""
    depth: float = 0.0
    """How far under the surface intensity is read, in the study's unit. Negative is outside."""

    def __post_init__(self) -> None:
        if self.method is not None:
            _check_choice("method", self.method, METHODS["contour"] + METHODS["surface"])
        if self.points is not None:
            low, high = POINT_RANGE["contour"][0], POINT_RANGE["surface"][1]
            _check_number("points", self.points, low, high, whole=True)
        _check_choice("space", self.space, SPACES)
        _check_number("semilandmarks", self.semilandmarks, 3, 1000, whole=True)
        for name, kind, wanted in (
            ("template", str | None, "text in quotes"),
            ("segment", str | None, "text in quotes"),
            ("region", str | None, "text in quotes"),
            ("groupwise", bool, "true or false"),
            ("confidence", Mapping, "a table of landmark names and numbers"),
            ("structures", Mapping, "a table of names and their segments"),
            ("align", str | None, "each, together or a structure's name, in quotes"),
            ("restoration", Restoration, "a table of restoration settings"),
        ):
            if not isinstance(getattr(self, name), kind):
                raise _refusal(name, getattr(self, name), wanted)
        if self.region and self.region.strip().casefold() == OUTER:
            object.__setattr__(self, "region", OUTER)
        for name, value in self.confidence.items():
            _check_number(f"confidence of {name}", value, 0.01, 1)
        check_structure_names(self.structures)
        segments = {name: str(segment).strip() for name, segment in self.structures.items()}
        if blank := [name for name, segment in segments.items() if not segment]:
            raise _refusal(f"structure {blank[0]}", "", "a segment's name, or labels such as 1,2")
        object.__setattr__(self, "structures", segments)
        object.__setattr__(self, "fields", _field_names(self.fields))
        _check_number("depth", self.depth, -1_000_000, 1_000_000)
        if self.depth and INTENSITY not in self.fields:
            raise _refusal("depth", self.depth, "it together with the field intensity")

    def method_for(self, kind: str) -> str:
        """The method to use on a "contour" or a "surface" study."""
        method = self.method or METHODS[kind][-1]
        if method not in METHODS[kind]:
            raise _refusal("method", method, f"one of {', '.join(METHODS[kind])} for {kind}s")
        return method

    def points_for(self, kind: str) -> int:
        """The number of points to use on a "contour" or a "surface" study."""
        points = self.points or DEFAULT_POINTS[kind]
        _check_number(f"points on a {kind}", points, *POINT_RANGE[kind], whole=True)
        return points

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Settings:
        """Settings from plain values, as in a settings file or `run.json`."""
        values = dict(values)
        _check_names(values, cls)
        if isinstance(values.get("segment"), int):
            values["segment"] = str(values["segment"])
        if isinstance(values.get("restoration"), Mapping):
            _check_names(values["restoration"], Restoration)
            values["restoration"] = Restoration(**values["restoration"])
        return cls(**values)


def check_structure_names(names: Collection[str]) -> None:
    """Refuse names that could not be told apart, in options or as folders."""
    keys = [str(name).strip().casefold() for name in names]
    for name, key in zip(names, keys, strict=True):
        if not key or key in _NOT_STRUCTURES or "/" in key or keys.count(key) > 1:
            raise ShapeCorrespondenceError(
                f"A structure cannot be called '{name}'. Give each a name of its own, without a "
                f"slash, and other than {', '.join(_NOT_STRUCTURES)}."
            )


def _field_names(given: Any) -> tuple[str, ...]:
    names = [given] if isinstance(given, str) else given
    if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise _refusal("fields", given, "a list of names in quotes")
    by_key = {name.strip().casefold(): name.strip() for name in names}
    for key in by_key.keys() & {"", *NOT_FIELDS}:
        raise _refusal("field", by_key[key], "a name that the results do not use themselves")
    # Labels come out without being asked for.
    known = (INTENSITY, THICKNESS, GAP)
    return tuple(key if key in known else name for key, name in by_key.items() if key != "label")


def _refusal(name: str, value: object, wanted: str) -> ShapeCorrespondenceError:
    return ShapeCorrespondenceError(f"The setting '{name}' is {value!r}. Give {wanted}.")


def _check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise _refusal(name, value, f"one of {', '.join(choices)}")


def _check_number(name: str, value: Any, low: float, high: float, *, whole: bool = False) -> None:
    numeric = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (numeric and low <= value <= high):
        raise _refusal(name, value, f"a {'whole ' * whole}number from {low:,} to {high:,}")


def _check_names(values: Mapping[str, Any], owner: type) -> None:
    known = [item.name for item in fields(owner) if item.name != "classifier"]
    for name in values:
        if name not in known:
            raise ShapeCorrespondenceError(
                f"There is no setting called '{name}'. Use one of {', '.join(known)}."
            )
