"""Writing report.html: one file that needs no network and no graphics card."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..core.structures import structure_rows
from ..figures import colours
from ..figures.effects import THRESHOLDS
from ..geometry.arrays import Array
from ..io.files import write_bytes
from ..stats.description import LEVEL
from ..study.analysis.stored import all_analyses
from ..study.analysis.stored_test import stored_analyses
from ..study.result_files import REPORT
from ..study.results import Results
from .analyses import analysis_sections, overview
from .methods import describe_methods
from .models import column_data, model_data, newcomer_data
from .packing import VIEWS, Packer
from .subjects import subject_data
from .tables import curve_table, landmark_table, measurement_table, subject_table

_PAGES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("assets")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ORDER = ("test", "anova", "classification", "symmetry")


def write_report(results: Results, draft: Path | None = None) -> Path:
    """Write the report of a run, or of subjects applied to one, into its folder or a `draft`."""
    draft = draft or results.folder
    stored = all_analyses(results.folder, draft)
    problems = [one.summary["error"] for one in stored if "error" in one.summary]
    analyses = [one for kind in _ORDER for one in stored_analyses(results, kind, draft)]
    packer, parts = Packer(bool(results.info.get("y_up"))), _structure_points(results)
    subjects, names = subject_table(results), results.info["landmark_names"]
    ids = [row.id for row in subjects.rows]
    sections = analysis_sections(results, analyses, parts, packer)
    data = {
        **_conventions(results),
        **column_data(results, ids),
        "ids": ids,
        "names": names if results.kind == "landmarks" else [],
        "subjects": subject_data(results, ids, packer),
        "models": model_data(results, parts, packer),
        "newcomers": newcomer_data(results),
        "analyses": [section.data for section in sections],
    }
    page = _PAGES.get_template("report.html").render(
        results=results,
        notes=list(dict.fromkeys([*results.info["notes"], *problems])),
        counts=results.subjects["status"].value_counts().to_dict(),
        subjects=subjects,
        landmarks=landmark_table(results),
        curves=curve_table(results),
        measurements=measurement_table(results),
        analyses=sections,
        overview=overview(sections),
        methods=describe_methods(results, analyses),
        data=data | {"arrays": packer.arrays},
        plotly=_plotly_script(),
    )
    path = draft / REPORT
    write_bytes(path, page.encode("utf-8", "backslashreplace"))
    return path


def _structure_points(results: Results) -> dict[str, Array]:
    first = results.fits(results.ids[:1]).values() if results.structures else ()
    return {name: rows for fit in first for name, rows in structure_rows(fit.load()).items()}


def _conventions(results: Results) -> dict[str, Any]:
    """What the page shares with the figures for print."""
    return {
        "unit": results.unit or "file units",
        "level": LEVEL,
        "thresholds": {name: wording for name, (_, wording) in THRESHOLDS.items()},
        "views": [{"name": view.name, "axes": view.axes.tolist()} for view in VIEWS],
        "colours": {name.lower(): x for name, x in vars(colours).items() if name.isupper()},
    }


def _plotly_script() -> str:
    # Found without importing plotly, which would take longer than the whole report.
    package = find_spec("plotly")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("The report needs plotly", name="plotly")
    script = Path(package.origin).parent / "package_data" / "plotly.min.js"
    return script.read_text(encoding="utf-8")
