"""The commands. Each imports the library only when it runs, so that --help answers at once."""

import warnings
from pathlib import Path
from typing import Annotated

from typer import Exit, Option, Typer, echo

import ShapeCorrespondenceLib as library

from ..errors import DoubtfulSubject
from . import analyses, summaries
from .console import emit, session
from .figure import figure
from .options import (
    AsJson,
    Curves,
    DetectorPath,
    Images,
    Jobs,
    LandmarksPath,
    Measurements,
    Method,
    Output,
    RunPath,
    Scheduler,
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
from .preparing import check, demo, suggest

app = Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        echo(f"ShapeCorrespondence {library.__version__}")
        raise Exit


@app.callback()
def _start(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find landmarks from a few examples, correspond a cohort, and test where groups differ.

    Exit status: 0 done; 2 refused; 3 done, but some subjects failed; 130 cancelled.
    """
    # Commands print these themselves.
    warnings.simplefilter("ignore", DoubtfulSubject)


for command in (demo, check, suggest):
    app.command()(command)


@app.command()
def run(
    output: Output,
    template: Annotated[
        str | None, Option(help="The ID of the subject to start from. By default a typical one.")
    ] = None,
    points: Annotated[
        int | None, Option(help="Points per subject. By default 5000, or 128 on contours.")
    ] = None,
    region: Annotated[
        str | None,
        Option(
            help="Model only what this closed curve bounds; or outer, what is seen from outside."
        ),
    ] = None,
    semilandmarks: Annotated[
        int | None, Option(help="Evenly spaced points on each curve. By default 20.")
    ] = None,
    method: Method = None,
    space: Annotated[
        str | None, Option(help="size-and-shape, the default, or shape to scale size away.")
    ] = None,
    study: StudyPath = None,
    shapes: Shapes = None,
    landmarks: LandmarksPath = None,
    images: Images = None,
    table: Table = None,
    curves: Curves = None,
    measurements: Measurements = None,
    segment: Segment = None,
    structures: Structures = None,
    align: Annotated[
        str | None,
        Option(help="How structures are superimposed: each (the default), together, or on a NAME."),
    ] = None,
    fields: Annotated[
        list[str] | None,
        Option(
            "--field",
            metavar="NAME",
            help="Take this at every point: intensity, thickness, gap, or a mesh's own array.",
        ),
    ] = None,
    depth: Annotated[
        float | None, Option(help="How far under the surface to read intensity, in mm.")
    ] = None,
    detector: Annotated[
        Path | None, Option(help="Find this saved detector's landmarks, and be guided by them.")
    ] = None,
    settings: SettingsFile = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
    stop_file: StopFile = None,
) -> None:
    """Find the landmarks, correspond everyone, and write the model and the report."""
    with session(as_json, stop_file) as console:
        paired = library.Study(
            study,
            shapes=shapes,
            landmarks=landmarks,
            images=images,
            table=table,
            curves=curves,
            measurements=measurements,
        )
        chosen = settings_from(
            settings,
            template=template,
            points=points,
            method=method,
            align=align,
            fields=fields or None,
            depth=depth,
            segment=segment,
            structures=structure_segments(structures),
            region=region,
            semilandmarks=semilandmarks,
            space=space,
        )
        options = console.options(jobs, scheduler)
        summaries.show_results(
            console, library.run(paired, output, chosen, detector=detector, **options)
        )


@app.command()
def train(
    output: Output,
    method: Method = None,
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
    """Learn the landmarks from the subjects that have them, and save a detector."""
    with session(as_json, stop_file) as console:
        paired = library.Study(
            study,
            shapes=shapes,
            landmarks=landmarks,
            images=images,
            table=table,
            curves=curves,
            measurements=measurements,
        )
        chosen = settings_from(
            settings, method=method, segment=segment, structures=structure_segments(structures)
        )
        detector = library.LandmarkDetector(chosen, **console.options(jobs))
        detector.fit(paired).save(output)
        summaries.show_detector(console, detector, output)


@app.command()
def place(
    detector: DetectorPath,
    output: Output,
    study: StudyPath = None,
    shapes: Shapes = None,
    landmarks: LandmarksPath = None,
    images: Images = None,
    table: Table = None,
    curves: Curves = None,
    measurements: Measurements = None,
    segment: Segment = None,
    structures: Structures = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
    stop_file: StopFile = None,
) -> None:
    """Find a saved detector's landmarks on a study."""
    with session(as_json, stop_file) as console:
        paired = library.Study(
            study,
            shapes=shapes,
            landmarks=landmarks,
            images=images,
            table=table,
            curves=curves,
            measurements=measurements,
        )
        chosen, options = (
            settings_from(None, segment=segment, structures=structure_segments(structures)),
            console.options(jobs, scheduler),
        )
        summaries.show_results(console, library.place(detector, paired, output, chosen, **options))


@app.command(hidden=True)
def propose(
    study: Path,
    requests: Path,
    cache: Path,
    detector: Path | None = None,
    settings: SettingsFile = None,
    as_json: AsJson = False,
    stop_file: StopFile = None,
) -> None:
    """Propose landmarks to an application while its user places them."""
    from ..host.serving import serve

    with session(as_json, stop_file) as console:
        guide = library.LandmarkDetector.load(detector).reference if detector else None
        paired, chosen = library.Study(study), settings_from(settings)
        serve(paired, chosen, guide, requests, cache, console.advance, emit)


@app.command()
def paint(
    detector: DetectorPath,
    subject: Annotated[str, Option(help="The subject's ID.")],
    output: Output,
    study: StudyPath = None,
    shapes: Shapes = None,
    landmarks: LandmarksPath = None,
    images: Images = None,
    table: Table = None,
    segment: Segment = None,
    structures: Structures = None,
    as_json: AsJson = False,
    stop_file: StopFile = None,
) -> None:
    """Write one subject as a new .vtp file, with each landmark's score at each point."""
    from ..io.shapes import write_shape
    from ..study.overwrite import saving

    with session(as_json, stop_file) as console:
        paired = library.Study(
            study, shapes=shapes, landmarks=landmarks, images=images, table=table
        )
        chosen = settings_from(None, segment=segment, structures=structure_segments(structures))
        loaded = library.LandmarkDetector.load(detector, chosen, **console.options())
        with saving(output) as draft:
            write_shape(draft, *loaded.paint(paired.only([subject])))
        console.say(f"The scores are in {output}")


@app.command()
def apply(
    results: RunPath,
    output: Output,
    study: StudyPath = None,
    shapes: Shapes = None,
    landmarks: LandmarksPath = None,
    images: Images = None,
    table: Table = None,
    curves: Curves = None,
    measurements: Measurements = None,
    segment: Segment = None,
    structures: Structures = None,
    adjust: Annotated[
        str | None, Option(help='Compare with people alike in these, such as "age + sex".')
    ] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
    stop_file: StopFile = None,
) -> None:
    """Fit and score new subjects against a finished run, which does not change."""
    with session(as_json, stop_file) as console:
        paired = library.Study(
            study,
            shapes=shapes,
            landmarks=landmarks,
            images=images,
            table=table,
            curves=curves,
            measurements=measurements,
        )
        options = console.options(jobs, scheduler)
        summaries.show_results(
            console,
            library.apply(
                results,
                paired,
                output,
                segment=segment,
                structures=structure_segments(structures),
                adjust=adjust,
                **options,
            ),
        )


for analysis in (analyses.test, analyses.classify, analyses.symmetry, figure, analyses.export):
    app.command()(analysis)
