"""The commands that come before a run: a sample study, a check, and whom to landmark."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import ShapeCorrespondenceLib as library

from . import summaries
from .console import session
from .options import (
    AsJson,
    Curves,
    Images,
    Jobs,
    LandmarksPath,
    Measurements,
    Segment,
    SettingsFile,
    Shapes,
    StopFile,
    Structures,
    StudyPath,
    Table,
    settings_from,
    structure_segments,
)


def demo(
    name: Annotated[str, Argument(help="organ, joint, tubes, peaks, texture or bumps.")] = "organ",
    output: Annotated[
        Path | None, Option("--output", "-o", help="By default, shapecorr-demo-NAME.")
    ] = None,
    run: Annotated[bool, Option(help="With --no-run, only write the study.")] = True,
    jobs: Jobs = None,
    as_json: AsJson = False,
    stop_file: StopFile = None,
) -> None:
    """Generate a sample study in OUT/study, and run it into OUT."""
    from ..samples.catalogue import SETTINGS, write_sample
    from ..study.writing.folder import check_claim

    with session(as_json, stop_file) as console:
        output = output or Path(f"shapecorr-demo-{name}")
        check_claim(output, "run", output / "study", ())
        write_sample(name, output / "study")
        console.say(f"The sample study is in {output / 'study'}")
        if run:
            summaries.show_results(
                console,
                library.run(output / "study", output, SETTINGS.get(name), **console.options(jobs)),
            )


def check(
    study: StudyPath = None,
    shapes: Shapes = None,
    landmarks: LandmarksPath = None,
    images: Images = None,
    table: Table = None,
    curves: Curves = None,
    measurements: Measurements = None,
    segment: Segment = None,
    structures: Structures = None,
    settings: SettingsFile = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
    stop_file: StopFile = None,
) -> None:
    """List what was paired and every problem with the files and the placed landmarks."""
    from ..configurations import cohort as configurations
    from ..correspondence.structures import check
    from ..methods import method_for
    from ..study.reading.cohort import load_cohort
    from ..study.reading.definitions import protocol_of
    from ..study.writing.verdicts import judge_examples
    from ..work.workers import scratch_workers

    with session(as_json, stop_file) as console, scratch_workers(**console.options(jobs)) as work:
        paired = library.Study(
            study,
            shapes=shapes,
            landmarks=landmarks,
            images=images,
            table=table,
            curves=curves,
            measurements=measurements,
        )
        chosen = settings_from(settings, segment=segment, structures=structure_segments(structures))
        paired = paired.with_structures(chosen.structures)
        cohort = load_cohort(paired, chosen, work)
        protocol_of(cohort, paired.definitions)
        if paired.landmarks_alone:
            issues = configurations.check(cohort.subjects, cohort.scheme, work)
        else:
            issues = check(cohort.subjects, method_for(cohort.kind, chosen), work)
        summaries.show_study(console, paired, cohort, judge_examples(cohort, work.failures, issues))


def suggest(
    count: Annotated[int, Option("--count", "-n", min=1, help="How many subjects.")] = 5,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Also write the IDs to this new JSON file.")
    ] = None,
    study: StudyPath = None,
    shapes: Shapes = None,
    landmarks: LandmarksPath = None,
    images: Images = None,
    table: Table = None,
    segment: Segment = None,
    structures: Structures = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
    stop_file: StopFile = None,
) -> None:
    """Name the subjects to landmark: those that cover the cohort best."""
    from ..io.files import write_json
    from ..study.overwrite import saving

    with session(as_json, stop_file) as console:
        paired = library.Study(
            study, shapes=shapes, landmarks=landmarks, images=images, table=table
        )
        ids = library.suggest(
            paired,
            count,
            segment=segment,
            structures=structure_segments(structures),
            **console.options(jobs),
        )
        if output:
            with saving(output) as draft:
                write_json(draft, ids)
        console.say("\n".join(["Place landmarks on:", *ids]))
