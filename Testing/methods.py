"""Running the methods on scans in memory, with none of the checks that reading makes."""

from ShapeCorrespondenceLib.correspondence import cohort
from ShapeCorrespondenceLib.methods import method_for
from ShapeCorrespondenceLib.settings import Settings
from ShapeCorrespondenceLib.study.store.files import read_reference, write_reference
from ShapeCorrespondenceLib.work.workers import Workers


def method(scans, settings=None):
    return method_for(scans[0].shape.load().kind, settings or Settings())


def correspond(scans, settings=None, **options):
    """What was learned, and the loaded fits. No subject may fail."""
    with Workers(jobs=1, **options) as work:
        result = cohort.correspond(
            scans, method(scans, settings), work, settings and settings.template
        )
    assert not work.failures
    return result, {name: fit.load() for name, fit in result.fits.items()}


def extend(reference, scans, settings=None):
    with Workers(jobs=1) as work:
        fits = cohort.extend(reference, scans, method(scans, settings), work)
    return [fit.load() for fit in fits.values()]


def train(scans, settings=None):
    with Workers(jobs=1) as work:
        return cohort.train(scans, method(scans, settings), work).reference


def place(reference, scan):
    with Workers(jobs=1) as work:
        return cohort.place(reference, [scan], work)[scan.id]


def stored(reference, folder):
    write_reference(folder / "stored.npz", reference)
    return read_reference(folder / "stored.npz")


def codes(placement):
    return [issue.code for issue in placement.issues]
