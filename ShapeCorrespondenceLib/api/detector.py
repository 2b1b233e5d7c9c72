"""Learning landmarks once, and finding them on any later cohort."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from ..core.fit import LandmarkSummary
from ..errors import ShapeCorrespondenceError
from ..geometry.arrays import Array
from ..geometry.image import Image
from ..geometry.landmarks import Landmarks
from ..geometry.shape import Shape
from ..io.files import file_hash
from ..landmarks.methods import methods_for
from ..landmarks.trained import TrainedDetector, is_detector
from ..settings import Settings
from ..study.job import check_kind
from ..study.overwrite import saving
from ..study.reading.cohort import Cohort
from ..study.study import Study
from ..study.writing.verdicts import Verdict, judge
from ..work.workers import JobOptions, Workers, scratch_workers
from .inputs import PerSubject, as_settings, as_study, gather, warn_of_doubts


class LandmarkDetector:
    """Learns named landmarks from a few examples, and finds them on other subjects.

    Shapes, landmarks and images are lists in one order, or dicts by ID. A `Study` brings its own
    landmarks and images.

    Attributes, after `fit` or `load`:
        summaries_: For each landmark, its name, chosen features and expected error.
        kind_: "contour" or "surface".
        unit_: "mm", or None if the examples had no scale.
        verdicts_: The status and message of each subject of the last `fit` or `predict`.

    Example:
        >>> detector = LandmarkDetector().fit(shapes[:5], landmarks)
        >>> detector.predict(shapes[5:])[0].points
    """

    def __init__(self, settings: Settings | None = None, **options: Unpack[JobOptions]) -> None:
        self.settings, self.options = as_settings(settings), options
        self.verdicts_: list[Verdict] = []
        self._trained: TrainedDetector | None = None

    def fit(
        self,
        shapes: Study | str | Path | PerSubject[Shape],
        landmarks: PerSubject[Landmarks] | None = None,
        images: PerSubject[Image] | None = None,
    ) -> LandmarkDetector:
        """Learn from the subjects that have landmarks. Each may have any subset of the names."""
        with scratch_workers(**self.options) as work:
            if isinstance(shapes, Study | str | Path):
                shapes = as_study(shapes)
                examples = [entry.id for entry in shapes.entries if entry.landmarks]
                shapes = shapes.only(examples or shapes.ids[:1])
            cohort = gather(shapes, landmarks, images, None, self.settings, work)
            self.settings.method_for(cohort.kind)
            self._trained = TrainedDetector.train(
                cohort.subjects, cohort.kind, cohort.unit, self.settings, work
            )
            self._record(judge(cohort, work.failures, {}))
        return self

    def predict(
        self,
        shapes: Study | str | Path | PerSubject[Shape],
        images: PerSubject[Image] | None = None,
    ) -> list[Landmarks] | dict[str, Landmarks]:
        """Each subject's landmarks with their `radius90`: a list for a list, or else by ID.

        A doubtful subject raises a warning, and the landmarks of one that fails are all missing.
        """
        shapes = as_study(shapes) if isinstance(shapes, str | Path) else shapes
        with scratch_workers(**self.options) as work:
            cohort = self._cohort(shapes, images, work)
            placements = self.trained_.place(cohort.subjects, work)
            self._record(judge(cohort, work.failures, placements))
        found = {name: Landmarks.missing(self.trained_.names) for name in cohort.ids}
        for name, placement in placements.items():
            found[name] = placement.landmarks.scaled(1 / cohort.scales.get(name, 1.0))
        return list(found.values()) if isinstance(shapes, Sequence) else found

    def paint(
        self, shape: Study | Shape, image: Image | None = None
    ) -> tuple[Shape, dict[str, Array]]:
        """The repaired shape, and each landmark's score from 0 to 1 at each of its points.

        A `Study` must have a single subject.
        """
        with scratch_workers(**self.options) as work:
            cohort = self._cohort(shape if isinstance(shape, Study) else [shape], [image], work)
            (subject,) = cohort.subjects
            scores = methods_for(self.kind_).paint(self.trained_.knowledge, subject, work)
            painted = subject.shape.load()
        painted = painted.with_points(painted.points / cohort.scales.get(subject.id, 1.0))
        return painted, dict(zip(self.trained_.names, scores, strict=True))

    def save(self, path: str | Path) -> None:
        """Write one file, which embeds the examples' shapes but no IDs and no images."""
        path = Path(path)
        # Only the product writes detectors, so one is its own record.
        with saving(path, [file_hash(path)] if is_detector(path) else []) as draft:
            self.trained_.save(draft)

    @classmethod
    def load(
        cls, path: str | Path, settings: Settings | None = None, **options: Unpack[JobOptions]
    ) -> LandmarkDetector:
        detector = cls(settings, **options)
        detector._trained = TrainedDetector.load(Path(path))
        return detector

    @property
    def trained_(self) -> TrainedDetector:
        if self._trained is None:
            raise ShapeCorrespondenceError("The detector has learned nothing. Call fit or load.")
        return self._trained

    @property
    def summaries_(self) -> tuple[LandmarkSummary, ...]:
        return self.trained_.knowledge.summaries

    @property
    def kind_(self) -> str:
        return self.trained_.kind

    @property
    def unit_(self) -> str | None:
        return self.trained_.unit

    def _cohort(
        self, shapes: Study | PerSubject[Shape], images: PerSubject[Image] | None, work: Workers
    ) -> Cohort:
        cohort = gather(shapes, None, images, None, self.settings, work, self.trained_.names)
        check_kind(cohort, self.kind_, "The detector")
        return cohort

    def _record(self, verdicts: list[Verdict]) -> None:
        self.verdicts_ = verdicts
        warn_of_doubts(verdicts)


def as_detector(detector: LandmarkDetector | str | Path) -> LandmarkDetector:
    return detector if isinstance(detector, LandmarkDetector) else LandmarkDetector.load(detector)
