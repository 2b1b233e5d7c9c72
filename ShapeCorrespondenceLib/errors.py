"""The errors that users see."""


class ShapeCorrespondenceError(Exception):
    """A problem that the user can mend. The message gives the cause, then the remedy."""


class DoubtfulSubject(UserWarning):
    """A subject in memory was flagged or failed. Results on disk say so in subjects.csv."""


class Cancelled(Exception):
    """The user stopped the job. The same call resumes it."""
