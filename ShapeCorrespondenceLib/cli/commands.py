"""The commands. Each imports the library only when it runs, so that --help answers at once."""

import warnings
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer, echo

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


@app.command()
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


@app.command()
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


@app.command()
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


for analysis in (analyses.test, analyses.classify, analyses.symmetry):
    app.command()(analysis)


app.command()(figure)


@app.command()
def export(
    results: RunPath,
    output: Output,
    form: Annotated[
        str, Option("--format", help="tps, csv or particles; or, for one shape, ply, stl or vtp.")
    ],
    shape: Annotated[
        str | None, Option(help="For a mesh: mean (the default), mode_1=2 or group=patient.")
    ] = None,
    detail: Annotated[bool, Option("--detail", help="Make the mesh as fine as a scan.")] = False,
    on: Annotated[str, Option(help="points, or landmarks with their sliders.")] = "points",
    structure: Annotated[str | None, Option(help="Only this structure.")] = None,
    adjust: Annotated[
        str | None, Option(help='Remove these from the shapes, such as "log(centroid_size)".')
    ] = None,
    keep: Annotated[str | None, Option(help="Terms that --adjust allows for but leaves.")] = None,
    space: Annotated[str | None, Option(help="For a mesh: shape or size-and-shape.")] = None,
    as_json: AsJson = False,
    stop_file: StopFile = None,
) -> None:
    """Write the points or landmarks for other programs, or one shape as a mesh."""
    with session(as_json, stop_file) as console:
        loaded = library.Results(results)
        loaded = loaded.part(structure) if structure else loaded
        written = library.export(
            loaded,
            form,
            output,
            on=on,
            shape=shape,
            detail=detail,
            adjust=adjust,
            keep=keep,
            space=space,
        )
        if form.lower() in ("ply", "stl", "vtp"):
            console.say(f"The shape {shape or 'mean'} is in {output}")
        elif adjust:
            console.say(f"The aligned shapes, with {adjust} removed, are in {output}")
        else:
            console.say(f"{len(loaded.ids)} subjects are in {output}")
        if tables := [path.name for path in written if path.suffix == ".csv" and path != output]:
            console.say(f"The landmarks are counted from 1 in {', '.join(tables)}.")
        if loaded.left_out:
            console.say(f"Left out, as from the model: {', '.join(loaded.left_out)}")
