"""Writing report.html: one file that needs no network."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ..io.files import write_bytes
from ..study.analysis.stored_test import all_tests
from ..study.manifest import REPORT
from ..study.results import Results
from .methods import describe_methods
from .plots import plot_data
from .tables import landmark_rows, subject_table

_ASSETS = Path(__file__).with_name("assets")


def write_report(results: Results, draft: Path | None = None) -> Path:
    """Write the report of a run, or of subjects applied to one, into its folder or a `draft`."""
    draft = draft or results.folder
    stored = all_tests(results.folder, draft)
    tests = [test for test in stored if "error" not in test.summary]
    problems = [test.summary["error"] for test in stored if "error" in test.summary]
    pages = Environment(
        loader=FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = pages.get_template("report.html").render(
        results=results,
        unit=results.unit or "file units",
        notes=list(dict.fromkeys([*results.info["notes"], *problems])),
        counts=results.subjects["status"].value_counts().to_dict(),
        subjects=subject_table(results),
        landmarks=landmark_rows(results),
        tests=tests,
        methods=describe_methods(results, tests),
        data=plot_data(results, tests),
        plotly=_plotly_script(),
    )
    path = draft / REPORT
    write_bytes(path, page.encode("utf-8", "backslashreplace"))
    return path


def _plotly_script() -> str:
    # Found without importing plotly, which would take longer than the whole report.
    package = find_spec("plotly")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("The report needs plotly", name="plotly")
    script = Path(package.origin).parent / "package_data" / "plotly.min.js"
    return script.read_text(encoding="utf-8")
