"""Paulsen and Hilger's results beside ours: python paper_surfaces.py [DATA]."""

import sys
from pathlib import Path

import numpy as np

from ShapeCorrespondenceLib.core.scan import Scan
from ShapeCorrespondenceLib.correspondence.cohort import correspond
from ShapeCorrespondenceLib.io.landmarks import read_landmarks
from ShapeCorrespondenceLib.io.shapes import read_shape
from ShapeCorrespondenceLib.methods import method_for
from ShapeCorrespondenceLib.samples.tubes import tubes
from ShapeCorrespondenceLib.settings import Restoration, Settings
from ShapeCorrespondenceLib.stats.shape_model import ShapeModel
from ShapeCorrespondenceLib.work.archive import Lazy
from ShapeCorrespondenceLib.work.workers import Workers

# The columns of the paper's table 1, with its mean reconstruction errors in mm.
VARIANTS = {
    "projection": (Settings(method="projection"), 0.048),
    "mrf, p = 2": (Settings(method="mrf"), 0.042),
    "mrf, p = 1": (Settings(method="mrf", restoration=Restoration(p=1)), 0.045),
    "mrf, p = 2, q = 1": (Settings(method="mrf", restoration=Restoration(alpha=0.5)), 0.045),
}
REMARKS = """\
The paper's 29 ear canals are not public, so only changes against projection can be compared.
The template's own subject is not counted, as its points do not move.
Variance is of shape alone: the teeth's sizes, which no method changes, would swamp it.
The paper does not say how it scales its two energies, so its last column is not quite ours."""


def table(data: Path | None) -> None:
    """Print the paper's figures, ours on generated tubes and, given `data`, on real teeth."""
    cohorts = {"tubes": [Scan(s.id, Lazy.of(s.shape), s.truth, planes=s.planes) for s in tubes(29)]}
    if data:
        cohorts["teeth"] = _read(data / "teeth")
    columns = {"paper": _paper()} | {name: _ours(subjects) for name, subjects in cohorts.items()}
    print("Paulsen and Hilger (2003): restoration against projection")
    print(f"{'':48}" + "".join(f"{name:>12}" for name in columns))
    for row in columns["paper"]:
        print(f"{row:48}" + "".join(f"{column[row]:>12}" for column in columns.values()))
    print(REMARKS)


def _read(study):
    return [
        Scan(
            path.stem,
            Lazy.of(read_shape(path)),
            read_landmarks(study / "landmarks" / f"{path.stem}.mrk.json"),
        )
        for path in sorted((study / "shapes").iterdir())
    ]


def _paper():
    errors = {name: error for name, (_, error) in VARIANTS.items()}
    return _rows(errors, "29 of 29", "over 4%", "some", "none")


def _ours(subjects):
    runs = {name: _run(subjects, settings) for name, (settings, _) in VARIANTS.items()}
    before, after = runs["projection"], runs["mrf, p = 2"]
    return _rows(
        {name: run["reconstruction_error"].mean() for name, run in runs.items()},
        f"{(after['edge_variation'] < before['edge_variation']).sum()} of {len(subjects) - 1}",
        f"{1 - after['variance'] / before['variance']:.1%}",
        f"{before['folded']:.3%}",
        f"{after['folded']:.3%}",
    )


def _rows(errors, evener, variance, folded_before, folded_after):
    baseline = errors.pop("projection")
    return {
        "Reconstruction error of projection": f"{baseline:.2g}",
        **{f"  lower by, with {name}": f"{1 - x / baseline:.1%}" for name, x in errors.items()},
        "Subjects whose edge lengths vary less": evener,
        "Total shape variance per point lower by": variance,
        "Folded triangles, projection": folded_before,
        "Folded triangles, mrf": folded_after,
    }


def _run(subjects, settings):
    with Workers() as work:
        result = correspond(subjects, method_for("surface", settings), work, settings.template)
    fits = [fit.load() for fit in result.fits.values()]
    others = [fit for name, fit in zip(result.fits, fits, strict=True) if name != result.template]
    measures = {
        name: np.array([fit.placement.measures[name] for fit in others])
        for name in fits[0].placement.measures
    }
    mesh = fits[0].shape
    model = ShapeModel(scaling=True).fit([fit.shape.points for fit in fits])
    return measures | {
        "variance": model.total_variance_ / len(mesh.points) / model.sizes_.mean() ** 2,
        "folded": measures["folds"].mean() / len(mesh.triangles),
    }


if __name__ == "__main__":
    table(Path(sys.argv[1]) if len(sys.argv) > 1 else None)
